"""Gemini's generateContent: the order of turns, and thought signatures."""

import json
import re

from tests.support.o200k import tokens
from tests.support.provider_server.common import (
    MEGABYTE,
    Prompt,
    Refused,
    decoded,
    file_tokens,
    is_recorded,
    require,
    schema_tokens,
    sign,
    unseal,
    words_in,
)

MOST_BYTES = 100 * MEGABYTE
MOST_IMAGES = 3_600
SKIP = "skip_thought_signature_validator"
IMAGE_TOKENS = 1_090
PARTS = {"text", "inlineData", "fileData", "functionCall", "functionResponse", "toolCall", "toolResponse"}
PARTS |= {"executableCode", "codeExecutionResult", "thought", "thoughtSignature"}
PARTS |= {"videoMetadata", "mediaResolution", "partMetadata"}


def _camel(fields):
    """Gemini reads both spellings of a field's name."""
    return {re.sub("_(.)", lambda found: found[1].upper(), key): value for key, value in fields.items()}


def _turn(content):
    return {"role": content.get("role") or "user", "parts": list(map(_camel, content.get("parts") or ()))}


def _names(turn, key):
    return [part[key]["name"] for part in turn["parts"] if key in part]


def check(body):
    body = _camel(body)
    turns = list(map(_turn, body.get("contents") or ()))
    require(turns and all(turn["parts"] for turn in turns), "contents.parts must not be empty.")
    require(all(turn["role"] in ("user", "model") for turn in turns), "Please use a valid role: user, model.")
    require(turns[-1]["role"] == "user", "Requests ending with a model turn are not supported.")
    _check_pairs(turns)
    if not re.search(r"gemini-[12]\.", body["model"]):
        _check_gemini_3(turns)
    parts = [part for turn in [_turn(body.get("systemInstruction") or {}), *turns] for part in turn["parts"]]
    images = sum(map(_is_image, parts))
    require(images <= MOST_IMAGES, f"Too many images: {images}. The limit is {MOST_IMAGES}.")
    tools = body.get("tools") or []
    tools = [tools] if isinstance(tools, dict) else tools
    names = [each["name"] for tool in tools for each in _camel(tool).get("functionDeclarations") or ()]
    billed = len(turns) + schema_tokens([tools, body.get("generationConfig")]) + sum(map(_tokens, parts))
    return Prompt(names, billed, images=images)


def _check_pairs(turns):
    for before, turn in zip([{"role": None, "parts": []}, *turns], turns, strict=False):
        require(
            not _names(turn, "functionCall") or before["role"] == "user",
            "A function call turn must come immediately after a user turn or a function response turn.",
        )
        require(
            _names(turn, "functionResponse") == _names(before, "functionCall"),
            "The function response parts must match the function call parts of the turn before.",
        )


def _check_gemini_3(turns):
    for turn in turns:
        text = any("text" in part for part in turn["parts"])
        require(not (text and _names(turn, "functionResponse")), "Text in a response turn.")
        require(any(part != {"text": ""} for part in turn["parts"]), "A turn must have a text parameter.")
    asked = [
        n for n, turn in enumerate(turns) if turn["role"] == "user" and not _names(turn, "functionResponse")
    ]
    for turn in turns[asked[-1] :]:
        first = [part for part in turn["parts"] if "functionCall" in part][:1]
        require(all("thoughtSignature" in part for part in first), "Function call is missing a signature.")


def _media(part):
    return _camel(part.get("inlineData") or part.get("fileData") or {})


def _is_image(part):
    return _media(part).get("mimeType", "").startswith("image")


def _tokens(part):
    require(part.keys() <= PARTS, f"Invalid JSON payload received. Unknown name: {part.keys() - PARTS}.")
    billed = 0 if part.get("thought") else tokens(part.get("text", ""))
    if media := _media(part):
        billed += IMAGE_TOKENS if _is_image(part) else file_tokens(media.get("data", ""))
    billed += words_in([part.get("executableCode"), part.get("codeExecutionResult")])
    for key, field in (("functionCall", "args"), ("functionResponse", "response")):
        if key in part:
            values = part[key].get(field) or {}
            require(isinstance(values, dict), f"Invalid value at '{field}': a Struct is needed.")
            texts = [
                each if isinstance(each, str) else json.dumps(each, ensure_ascii=False)
                for each in values.values()
            ]
            billed += 6 + sum(map(tokens, texts))
    signature = part.get("thoughtSignature", SKIP)
    if SKIP not in (signature, decoded(signature).decode("latin-1")) and not is_recorded(signature):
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
