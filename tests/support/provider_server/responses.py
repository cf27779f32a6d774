"""OpenAI Responses. An item's id says which reasoning item, if any, came directly before it."""

import json
from collections import Counter

from tests.support.o200k import tokens
from tests.support.provider_server.chat import MOST_BYTES, MOST_IMAGES, MOST_MESSAGES, error
from tests.support.provider_server.common import (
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
    words_in,
)

__all__ = ["MOST_BYTES", "check", "error", "respond", "stream", "too_long"]

FIELDS = {
    "message": {"role", "content", "phase"},
    "reasoning": {"summary", "content", "encrypted_content"},
    "function_call": {"call_id", "name", "arguments", "namespace", "caller"},
    "function_call_output": {"call_id", "output", "name", "namespace", "caller"},
    "custom_tool_call": {"call_id", "name", "input", "namespace", "caller"},
    "custom_tool_call_output": {"call_id", "output", "caller"},
    "compaction": {"encrypted_content"},
}
CLIENT_CALLS = [f"{kind}_call" for kind in ("function", "custom_tool", "computer", "shell", "apply_patch")]
OTHERS = {*CLIENT_CALLS, *(f"{call}_output" for call in CLIENT_CALLS)}
OTHERS |= {f"{kind}_call" for kind in ("web_search", "file_search", "code_interpreter", "image_generation")}
OTHERS |= {"mcp_call", "mcp_list_tools", "mcp_approval_request", "mcp_approval_response", "item_reference"}
OTHERS |= {"tool_search_call", "tool_search_output", "additional_tools", "compaction_trigger"}
OTHERS |= {"local_shell_call", "local_shell_call_output", "program", "program_output"}
THINKS_EVERY = 10
"""A long reply holds several reasoning items."""
HELD_TOKENS = 50_000
"""What the server's own copy of a thread adds to a request that refers to it."""
SEALED_CHARACTERS = 10
"""Of a compaction item, for each token that it costs."""


def check(body):
    items = body.get("input") or []
    items = [{"role": "user", "content": items}] if isinstance(items, str) else items
    held = body.get("previous_response_id") or body.get("conversation")
    require(items or held, "One of 'input' or 'previous_response_id' must be provided.")
    require(len(items) <= MOST_MESSAGES, f"Invalid 'input': array too long: over {MOST_MESSAGES}.")
    for item in items:
        _check_item(item)
    ids = [item["id"] for item in items if item.get("id")]
    require(len(ids) == len(set(ids)), "Duplicate item found.")
    _check_reasoning(items, stored=body.get("store") is not False)
    if not held:
        _check_pairs(items)
    images = sum(part["type"] in ("input_image", "computer_screenshot") for i in items for part in _parts(i))
    require(images <= MOST_IMAGES, f"Too many images in request: {images}, maximum allowed: {MOST_IMAGES}.")
    asked = max((number for number, item in enumerate(items) if item.get("role") == "user"), default=0)
    loaded = [tool for tool in body.get("tools") or () if not tool.get("defer_loading")]
    billed = 3 + schema_tokens([loaded, body.get("text")]) + (HELD_TOKENS if held else 0)
    billed += words_in(body.get("instructions"))
    billed += sum(_tokens(item, current=number > asked) for number, item in enumerate(items))
    tools = [tool.get("name", tool["type"]) for tool in body.get("tools") or ()]
    return Prompt(tools, billed, images=images)


def _kind(item):
    return item.get("type") or "message"


def _parts(item):
    """The content of a message or an output, if it is given in parts."""
    if _kind(item) == "computer_call_output":
        return [item["output"]]
    if _kind(item) not in ("message", "function_call_output", "custom_tool_call_output"):
        return []
    content = item.get("content", item.get("output"))
    return [] if isinstance(content, str) else content


def _check_item(item):
    kind = _kind(item)
    require(kind in FIELDS or kind in OTHERS, f"Invalid value for an input item's type: {kind}.")
    unknown = item.keys() - FIELDS.get(kind, item.keys()) - {"type", "id", "status"}
    require(not unknown, f"Unknown parameter in a {kind} item: {unknown}.")
    require(len(item.get("call_id") or "") <= 64, "Invalid 'call_id': string too long: over 64.")
    if kind == "computer_call_output":
        require(isinstance(item["output"], dict), "The output of a computer call must be a screenshot.")
        require(
            item["output"].get("image_url") or item["output"].get("file_id"), "A screenshot needs an image."
        )
        return
    said = item.get("role") == "assistant"
    allowed = ("output_text", "refusal") if said else ("input_text", "input_image", "input_file")
    require(all(part["type"] in allowed for part in _parts(item)), f"Supported content types are {allowed}.")


def _check_pairs(items):
    """Each kind of call has an output of its own kind. A tool search may be answered as a function is."""
    waiting, searches = Counter(), set()
    for item in items:
        kind, call_id = _kind(item), item.get("call_id")
        if kind == "tool_search_call":
            searches.add(call_id)
        elif kind in CLIENT_CALLS:
            waiting[kind, call_id] += 1
        elif (call := kind.removesuffix("_output")) in CLIENT_CALLS and call_id not in searches:
            require(waiting[call, call_id], f"No tool call found for {kind} with call_id {call_id}.")
            waiting[call, call_id] -= 1
    require(not +waiting, f"No tool output found for {list(+waiting)}.")


def _check_reasoning(items, *, stored):
    ids = ["", *(item.get("id") or "" for item in items), ""]
    for number, item in enumerate(items):
        before, own, after = ids[number : number + 3]
        if _kind(item) != "reasoning":
            linked = "_rs_" not in own or (before and own.endswith(before))
            require(linked, f"Item '{own}' was provided without its 'reasoning' item.")
            continue
        sealed, following = item.get("encrypted_content") or "", items[number + 1 : number + 2]
        if is_recorded(sealed) or len(own) > 40:
            followed = following and following[0].get("role") in (None, "assistant")
        else:
            require(own.startswith("rs_"), "Missing required parameter: a reasoning item's 'id'.")
            require(
                not sealed or unseal(sealed, own), f"The encrypted content of '{own}' could not be verified."
            )
            followed = after.endswith(f"_{own}") or (following and not stored and not after)
        require(followed, f"Item '{own}' was provided without its required following item.")


def _tokens(item, *, current):
    kind = _kind(item)
    if kind == "reasoning":
        return tokens(unseal(item.get("encrypted_content") or "", item.get("id")) or "") if current else 0
    if kind == "compaction":
        return len(item["encrypted_content"]) // SEALED_CHARACTERS
    if parts := _parts(item):
        return 4 + sum(map(_part_tokens, parts))
    said = {key: item[key] for key in item.keys() - {"type", "id", "call_id", "status", "role", "phase"}}
    return 4 + words_in(said)


def _part_tokens(part):
    if part["type"] == "input_file":
        return file_tokens(part.get("file_data") or "")
    if part["type"] in ("input_image", "computer_screenshot"):
        return openai_image_tokens(part.get("image_url") or "")
    return tokens(part.get("text") or part.get("refusal") or "")


def too_long(billed, window):
    return Refused("Your input exceeds the context window of this model.", "context_length_exceeded")


def respond(body, prompt, reply, number):
    items = [dict(item) for item in reply.native]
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
    elif item["type"] != "message":
        yield "output_item.added", {"item": item}
    else:
        at, part = {"content_index": 0, "logprobs": []}, item["content"][0]
        yield "output_item.added", {"item": item | {"content": []}}
        yield "content_part.added", at | {"part": part | {"text": ""}}
        yield from (("output_text.delta", at | {"delta": text}) for text in halves(part["text"]))
        yield "output_text.done", at | {"text": part["text"]}
