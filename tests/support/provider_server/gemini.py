"""Gemini's generateContent: the order of turns, and thought signatures."""

import base64
import json

from tests.support.o200k import tokens
from tests.support.provider_server.common import Prompt, Refused, require, schema_tokens, sign, unseal

SKIP = "skip_thought_signature_validator"
IMAGE_TOKENS = 1_090


def _names(turn, key):
    return [part[key]["name"] for part in turn["parts"] if key in part]


def check(body):
    turns = body.get("contents")
    require(turns and all(turn.get("parts") for turn in turns), "contents.parts must not be empty.")
    require(turns[-1]["role"] == "user", "Requests ending with a model turn are not supported.")
    for before, turn in zip([{"role": None, "parts": []}, *turns], turns, strict=False):
        results = _names(turn, "functionResponse")
        require(
            not _names(turn, "functionCall") or before["role"] == "user",
            "A function call turn must come immediately after a user turn or a function response turn.",
        )
        require(
            results == _names(before, "functionCall"),
            "The function response parts must match the function call parts of the turn before.",
        )
        require(not (results and any("text" in part for part in turn["parts"])), "Text in a response turn.")
        require(any(part != {"text": ""} for part in turn["parts"]), "A turn must have a text parameter.")
    asked = [
        n for n, turn in enumerate(turns) if turn["role"] == "user" and not _names(turn, "functionResponse")
    ]
    for turn in turns[asked[-1] :]:
        first = [part for part in turn["parts"] if "functionCall" in part][:1]
        require(all("thoughtSignature" in part for part in first), "Function call is missing a signature.")
    parts = [part for turn in [body.get("systemInstruction", {}), *turns] for part in turn.get("parts", ())]
    schemas = schema_tokens([body.get("tools"), body.get("generationConfig")])
    tools = [each["name"] for tool in body.get("tools", ()) for each in tool["functionDeclarations"]]
    return Prompt(tools, len(turns) + schemas + sum(map(_tokens, parts)))


def _tokens(part):
    billed = (
        IMAGE_TOKENS if "inlineData" in part else 0 if part.get("thought") else tokens(part.get("text", ""))
    )
    for key, field in (("functionCall", "args"), ("functionResponse", "response")):
        if key in part:
            values = part[key].get(field, {}).values()
            billed += 6 + sum(tokens(each if isinstance(each, str) else json.dumps(each)) for each in values)
    signature = part.get("thoughtSignature", SKIP)
    if signature != SKIP and base64.urlsafe_b64decode(signature) != SKIP.encode():
        require(thought := unseal(signature, "google"), "Corrupted thought signature.")
        billed += tokens(thought)
    return billed


def too_long(billed, window):
    return Refused(
        f"The input token count ({billed}) exceeds the maximum number of tokens allowed ({window})."
    )


def error(refusal):
    status = "INVALID_ARGUMENT" if refusal.status == 400 else "UNAVAILABLE"
    return {"error": {"code": refusal.status, "message": str(refusal), "status": status}}


def respond(body, prompt, reply, number):
    parts = [{"text": reply.text}] if reply.text else []
    calls = [{"functionCall": {"name": name, "args": arguments}} for name, arguments in reply.calls]
    (calls or parts)[0]["thoughtSignature"] = sign(reply.thought, "google")
    thinking = body.get("generationConfig", {}).get("thinkingConfig", {})
    shown = thinking.get("includeThoughts") or thinking.get("include_thoughts")
    thoughts = [{"text": "Deciding what to do.", "thought": True}] if shown else []
    written, thought = tokens(reply.text) + 10 * len(calls), tokens(reply.thought)
    return {
        "candidates": [
            {"content": {"role": "model", "parts": thoughts + parts + calls}, "finishReason": "STOP"}
        ],
        "modelVersion": body["model"],
        "responseId": number,
        "usageMetadata": {
            "promptTokenCount": prompt.tokens,
            "candidatesTokenCount": written,
            "thoughtsTokenCount": thought,
            "totalTokenCount": prompt.tokens + written + thought,
        },
    }


def stream(response):
    """A text's signature arrives after it, on an empty part."""
    *parts, last = response["candidates"][0]["content"]["parts"]
    if "text" in last:
        parts, last = [*parts, {"text": last["text"]}], last | {"text": ""}
    for part in parts:
        yield response | {"candidates": [{"content": {"role": "model", "parts": [part]}}]}
    yield response | {"candidates": [{"content": {"role": "model", "parts": [last]}, "finishReason": "STOP"}]}
