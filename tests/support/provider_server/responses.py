"""OpenAI Responses. An item's id says which reasoning item, if any, came directly before it."""

import json
from collections import Counter

from tests.support.o200k import tokens
from tests.support.provider_server.chat import error
from tests.support.provider_server.common import (
    Prompt,
    Refused,
    halves,
    openai_image_tokens,
    require,
    schema_tokens,
    sign,
    unseal,
)

__all__ = ["check", "error", "respond", "stream", "too_long"]

FIELDS = {
    "message": {"role", "content", "phase"},
    "reasoning": {"summary", "content", "encrypted_content"},
    "function_call": {"call_id", "name", "arguments"},
    "function_call_output": {"call_id", "output"},
}
THINKS_EVERY = 10
"""A long reply holds several reasoning items."""
HELD_TOKENS = 50_000
"""What the server's own copy of a thread adds to a request that refers to it."""


def check(body):
    items = body["input"]
    require(items, "One of 'input' or 'previous_response_id' must be provided.")
    for item in items:
        kind = item.get("type", "message")
        require(kind in FIELDS, f"Invalid value for an input item's type: {kind}.")
        unknown = item.keys() - FIELDS[kind] - {"type", "id", "status"}
        require(not unknown, f"Unknown parameter in a {kind} item: {unknown}.")
    ids = [item["id"] for item in items if item.get("id")]
    require(len(ids) == len(set(ids)), "Duplicate item found.")
    _check_reasoning(items, stored=body.get("store") is not False)
    if not (held := body.get("previous_response_id")):
        _check_pairs(items)
    asked = max((number for number, item in enumerate(items) if item.get("role") == "user"), default=0)
    billed = 3 + schema_tokens([body.get("tools"), body.get("text")]) + (HELD_TOKENS if held else 0)
    billed += sum(_tokens(item, current=number > asked) for number, item in enumerate(items))
    return Prompt([tool["name"] for tool in body.get("tools") or ()], billed)


def _check_pairs(items):
    waiting = Counter()
    for item in items:
        if item.get("type") == "function_call":
            waiting[item["call_id"]] += 1
        elif item.get("type") == "function_call_output":
            require(
                waiting[item["call_id"]], f"No tool call found for function call output {item['call_id']}."
            )
            waiting[item["call_id"]] -= 1
    require(not +waiting, f"No tool output found for function call {list(+waiting)}.")


def _check_reasoning(items, *, stored):
    ids = ["", *(item.get("id") or "" for item in items), ""]
    for before, own, after, item in zip(ids, ids[1:], ids[2:], items, strict=False):
        if item.get("type") == "reasoning":
            require(own.startswith("rs_"), "Missing required parameter: a reasoning item's 'id'.")
            followed = after.endswith(f"_{own}") or (not stored and not after and item is not items[-1])
            require(followed, f"Item '{own}' was provided without its required following item.")
            sealed = item.get("encrypted_content")
            require(
                not sealed or unseal(sealed, own), f"The encrypted content of '{own}' could not be verified."
            )
        elif "_rs_" in own:
            require(
                before and own.endswith(before), f"Item '{own}' was provided without its 'reasoning' item."
            )


def _tokens(item, *, current):
    if item.get("type") == "reasoning":
        return tokens(unseal(item.get("encrypted_content") or "", item["id"]) or "") if current else 0
    if item.get("type") == "function_call":
        return 4 + tokens(item["name"]) + tokens(item["arguments"])
    content = item.get("content", item.get("output"))
    if isinstance(content, str):
        return 4 + tokens(content)
    allowed = ("output_text",) if item.get("role") == "assistant" else ("input_text", "input_image")
    require(all(part["type"] in allowed for part in content), f"Supported content types are {allowed}.")
    return 4 + sum(
        tokens(part["text"]) if "text" in part else openai_image_tokens(part["image_url"]) for part in content
    )


def too_long(billed, window):
    return Refused("Your input exceeds the context window of this model.", "context_length_exceeded")


def respond(body, prompt, reply, number):
    items = []
    if reply.text:
        items.append(
            {
                "type": "message",
                "id": f"msg_{number}",
                "role": "assistant",
                "phase": "commentary" if reply.calls else "final_answer",
                "content": [{"type": "output_text", "text": reply.text, "annotations": []}],
            }
        )
    for index, (name, arguments) in enumerate(reply.calls):
        call = {"call_id": f"call_{number}_{index}", "name": name, "arguments": json.dumps(arguments)}
        items.append({"type": "function_call", "id": f"fc_{number}_{index}", **call})
    output, thought = [], 0
    for index, item in enumerate(items):
        if "reasoning" in body and index % THINKS_EVERY == 0:
            own = f"rs_{number}x{index}"
            summary = [{"type": "summary_text", "text": "Deciding what to do."}]
            sealed = sign(reply.thought, own)
            output.append({"type": "reasoning", "id": own, "summary": summary, "encrypted_content": sealed})
            item["id"] += f"_{own}"
            thought += tokens(reply.thought)
        output.append(item | {"status": "completed"})
    written = tokens(reply.text) + 10 * len(reply.calls) + thought
    return {
        "id": f"resp_{number}",
        "object": "response",
        "created_at": 1,
        "model": body["model"],
        "status": "completed",
        "output": output,
        "parallel_tool_calls": True,
        "tool_choice": "auto",
        "tools": [],
        "text": body.get("text"),
        "usage": {
            "input_tokens": prompt.tokens,
            "input_tokens_details": {"cached_tokens": 0},
            "output_tokens": written,
            "output_tokens_details": {"reasoning_tokens": thought},
            "total_tokens": prompt.tokens + written,
        },
    }


def stream(response):
    started = response | {"status": "in_progress", "output": [], "usage": None}
    events = [("created", {"response": started})]
    for index, item in enumerate(response["output"]):
        at = {"output_index": index, "item_id": item["id"]}
        events += [(name, at | fields) for name, fields in _item_events(item)]
        events.append(("output_item.done", at | {"item": item}))
    for number, (name, fields) in enumerate([*events, ("completed", {"response": response})]):
        yield {"type": f"response.{name}", "sequence_number": number, **fields}


def _item_events(item):
    if item["type"] == "function_call":
        yield "output_item.added", {"item": item | {"arguments": ""}}
        yield from (("function_call_arguments.delta", {"delta": part}) for part in halves(item["arguments"]))
    elif item["type"] == "reasoning":
        at, part = {"summary_index": 0}, item["summary"][0]
        yield "output_item.added", {"item": {"type": "reasoning", "id": item["id"], "summary": []}}
        yield "reasoning_summary_part.added", at | {"part": part | {"text": ""}}
        yield "reasoning_summary_text.delta", at | {"delta": part["text"]}
    else:
        at, part = {"content_index": 0, "logprobs": []}, item["content"][0]
        yield "output_item.added", {"item": item | {"content": []}}
        yield "content_part.added", at | {"part": part | {"text": ""}}
        yield from (("output_text.delta", at | {"delta": text}) for text in halves(part["text"]))
        yield "output_text.done", at | {"text": part["text"]}
