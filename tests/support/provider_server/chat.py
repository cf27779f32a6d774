"""OpenAI Chat Completions, with the rules of DeepSeek, Mistral, Gemini's route and open models' templates."""

import json
import re

from tests.support.o200k import tokens
from tests.support.provider_server.common import (
    MEGABYTE,
    Prompt,
    Refused,
    file_tokens,
    halves,
    is_recorded,
    openai_image_tokens,
    require,
    schema_tokens,
    sign,
    unseal,
)

MOST_BYTES = 50 * MEGABYTE
MOST_MESSAGES = 16_384
MOST_IMAGES = 1_500
FIELDS = {"role", "content", "name", "tool_calls", "tool_call_id", "refusal", "annotations", "audio"}
FIELDS |= {"function_call", "reasoning_content"}
PARTS = {"user": ("text", "image_url", "file", "input_audio"), "assistant": ("text", "refusal")}
OPENAI = r"(chat)?gpt-(?!oss)|o\d"
MISTRAL = r"(mistral|ministral|devstral|codestral)"
TEMPLATED = r"gemma|command|mistral|ministral|devstral|codestral|local"
"""Models whose chat template demands that the roles alternate."""


def check(body):
    messages, model = body["messages"], body["model"].lower()
    require(messages, "Invalid 'messages': empty array.")
    require(body.get("tools") != [], "Invalid 'tools': empty array.")
    _check_pairs(messages)
    billed = (
        3
        + sum(_message(message, model) for message in messages)
        + schema_tokens([body.get("tools"), body.get("response_format")])
    )
    lists = [message["content"] for message in messages if isinstance(message.get("content"), list)]
    images = sum(part["type"] == "image_url" for parts in lists for part in parts)
    if re.match(OPENAI, model):
        _check_openai(messages, images)
    if model.startswith("deepseek") and body.get("tools"):
        thoughts = [
            message.get("reasoning_content") for message in messages if message["role"] == "assistant"
        ]
        require(None not in thoughts, "The `reasoning_content` in the thinking mode must be passed back.")
        billed += sum(map(tokens, thoughts))
    if re.search(TEMPLATED, model):
        _check_alternation(messages)
    if re.match(MISTRAL, model):
        _check_mistral(messages)
    if model.startswith("gemini"):
        _check_signatures(messages)
    return Prompt([tool[tool["type"]]["name"] for tool in body.get("tools") or ()], billed, images=images)


def _check_pairs(messages):
    waiting = []
    for message in [*messages, {"role": "end"}]:
        if message["role"] == "tool":
            require(
                message.get("tool_call_id") in waiting,
                "A message with role 'tool' must be a response to a preceding message with 'tool_calls'.",
            )
            waiting.remove(message["tool_call_id"])
        else:
            require(not waiting, f"'tool_calls' must be followed by tool messages responding to {waiting}.")
            waiting = [call["id"] for call in message.get("tool_calls") or ()]


def _message(message, model):
    role, content, calls = message["role"], message.get("content"), message.get("tool_calls")
    require(message.keys() <= FIELDS, f"Unknown fields in a message: {message.keys() - FIELDS}.")
    require(calls != [], "Invalid 'tool_calls': empty array.")
    older = message.get("function_call")
    may_be_null = calls or older or role == "function"
    require(content is not None or may_be_null, "Invalid value for 'content': expected a string, got null.")
    require(role != "function" or message.get("name"), "A message with role 'function' must have a 'name'.")
    require(content != [] or calls, "Invalid 'content': empty array.")
    # Only OpenAI and DeepSeek are known to refuse an image in a result.
    parts = PARTS if model.startswith(("gpt", "deepseek")) else PARTS | {"tool": PARTS["user"]}
    billed = 4 + (3 + tokens(older["name"]) + tokens(older["arguments"]) if older else 0)
    for part in [{"type": "text", "text": content}] if isinstance(content, str) else content or ():
        require(part["type"] in parts.get(role, ["text"]), f"Invalid value for role {role}: {part['type']}.")
        billed += _part(part)
    for call in calls or ():
        inner = call.get("function") or call["custom"]
        arguments = inner.get("arguments", inner.get("input"))
        require(call["id"] and isinstance(arguments, str), "Invalid tool call.")
        billed += 3 + tokens(inner["name"]) + tokens(arguments)
    return billed


def _part(part):
    held = part[part["type"]]
    if part["type"] == "image_url":
        return openai_image_tokens(held["url"])
    return tokens(held) if isinstance(held, str) else file_tokens(held.get("file_data") or "")


def _check_openai(messages, images):
    require(len(messages) <= MOST_MESSAGES, f"Invalid 'messages': array too long: over {MOST_MESSAGES}.")
    require(images <= MOST_IMAGES, f"Too many images in request: {images}, maximum allowed: {MOST_IMAGES}.")
    for calls in _calls(messages):
        require(all(len(call["id"]) <= 40 for call in calls), "Invalid 'id': string too long: over 40.")


def _check_alternation(messages):
    """As Mistral's templates have it: calls and results are passed over."""
    roles = [message["role"] for message in messages if not message.get("tool_calls")]
    roles = [role for role in (roles[1:] if roles[0] == "system" else roles) if role != "tool"]
    for number, role in enumerate(roles):
        require(
            role == ("assistant" if number % 2 else "user"),
            "Conversation roles must alternate user/assistant/user/assistant/...",
        )


def _calls(messages):
    return [message["tool_calls"] for message in messages if message.get("tool_calls")]


def _check_mistral(messages):
    roles = " ".join(message["role"] for message in messages)
    require(roles.endswith(("user", "tool")), "Expected last role User or Tool.")
    require(not re.search("(assistant|tool) system", roles), "Unexpected role 'system'.")
    require("tool user" not in roles, "Unexpected role 'user' after role 'tool'.")
    for calls in _calls(messages):
        for call in calls:
            require(re.fullmatch("[a-zA-Z0-9]{9}", call["id"]), "Tool call id must have a length of 9.")


def _check_signatures(messages):
    asked = max((number for number, message in enumerate(messages) if message["role"] == "user"), default=0)
    for first, *_ in _calls(messages[asked:]):
        signature = (first.get("extra_content") or {}).get("google", {}).get("thought_signature", "")
        require(
            signature == "skip_thought_signature_validator"
            or is_recorded(signature)
            or unseal(signature, "google"),
            "Function call is missing a thought_signature.",
        )


def too_long(billed, window):
    return Refused(
        f"This model's maximum context length is {window} tokens. However, your messages resulted in "
        f"{billed} tokens.",
        "context_length_exceeded",
    )


def error(refusal):
    return {"error": {"message": str(refusal), "type": "invalid_request_error", "code": refusal.code}}


def respond(body, prompt, reply, number):
    message = {"role": "assistant", "content": reply.text or None, "refusal": None, "annotations": []}
    calls = [
        {
            "id": f"call_{number}_{index}",
            "type": "function",
            "function": {"name": name, "arguments": json.dumps(arguments)},
        }
        for index, (name, arguments) in enumerate(reply.calls)
    ]
    if calls:
        message["tool_calls"] = calls
    if calls and body["model"].startswith("gemini"):
        calls[0]["extra_content"] = {"google": {"thought_signature": sign(reply.thought, "google")}}
    if body["model"].startswith("deepseek"):
        message["reasoning_content"] = reply.thought
    output = tokens(reply.text) + 10 * len(calls)
    return {
        "id": f"chatcmpl-{number}",
        "object": "chat.completion",
        "created": 1,
        "model": body["model"],
        "choices": [{"index": 0, "message": message, "finish_reason": "tool_calls" if calls else "stop"}],
        "usage": {
            "prompt_tokens": prompt.tokens,
            "completion_tokens": output,
            "total_tokens": prompt.tokens + output,
        },
    }


def stream(response):
    base = response | {"object": "chat.completion.chunk", "usage": None}
    choice = response["choices"][0]
    message = choice["message"]
    deltas = [{"role": "assistant"}]
    for key in ("reasoning_content", "content"):
        deltas += [{key: part} for part in halves(message.get(key) or "")]
    for index, call in enumerate(message.get("tool_calls", ())):
        function = call["function"]
        parts = [call | {"function": function | {"arguments": ""}}]
        parts += [{"function": {"arguments": part}} for part in halves(function["arguments"])]
        deltas += [{"tool_calls": [part | {"index": index}]} for part in parts]
    for delta in deltas:
        yield base | {"choices": [{"index": 0, "delta": delta, "finish_reason": None}]}
    yield base | {"choices": [{"index": 0, "delta": {}, "finish_reason": choice["finish_reason"]}]}
    yield base | {"choices": [], "usage": response["usage"]}
