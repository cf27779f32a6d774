"""Anthropic Messages: tool pairs, thinking bound to its prefix, and the prompt cache."""

import hashlib
import itertools
import json
import math
import re

from tests.support.o200k import tokens
from tests.support.provider_server.common import (
    Prompt,
    Refused,
    canonical,
    halves,
    image_size,
    require,
    schema_tokens,
    sign,
    unseal,
)

FIELDS = {
    "text": {"text", "citations"},
    "image": {"source"},
    "tool_use": {"id", "name", "input", "caller"},
    "tool_result": {"tool_use_id", "content", "is_error"},
    "thinking": {"thinking", "signature"},
    "redacted_thinking": {"data"},
}
THINKING = ("thinking", "redacted_thinking")
TOOL_PREAMBLE = 280
CACHE_MINIMUM = 512
CACHE_LOOK_BACK = 20


def _binds(model):
    return not re.search(r"-4(-|$)", model)


def _blocks(content):
    return [{"type": "text", "text": content}] if isinstance(content, str) else content


def _turns(body):
    """Neighbours of the same role are one turn."""
    return [
        (role, [block for message in group for block in _blocks(message["content"])])
        for role, group in itertools.groupby(body["messages"], key=lambda message: message["role"])
    ]


def _flat(body):
    """Each block with its role, in the order that is cached and signed."""
    front = [("tool", tool) for tool in body.get("tools") or ()]
    front += [("system", block) for block in _blocks(body.get("system") or [])]
    return front + [(role, block) for role, blocks in _turns(body) for block in blocks]


def _chain(digest, role, block):
    bare = {key: value for key, value in block.items() if key != "cache_control"}
    return hashlib.sha256((digest + role + canonical(bare)).encode()).hexdigest()


def check(body):
    turns = _turns(body)
    require(turns and turns[0][0] == "user", "messages: the first message must use the 'user' role.")
    require(turns[-1][0] == "user", "This model does not support assistant message prefill.")
    require(all(message["content"] for message in body["messages"]), "messages: content must be non-empty.")
    flat = _flat(body)
    for role, block in flat:
        if role != "tool":
            _check_block(block)
    markers = sum("cache_control" in block for _, block in flat) + ("cache_control" in body)
    require(markers <= 4, "A maximum of 4 blocks with cache_control may be provided.")
    _check_pairs(turns)
    if body.get("thinking", {}).get("type") == "enabled":
        _check_opening(turns)
    return Prompt(
        [tool["name"] for tool in body.get("tools") or ()], sum(_costs(body)), _check_thinking(body)
    )


def _check_block(block):
    kind = block["type"]
    require(kind in FIELDS, f"Input tag '{kind}' does not match any of the expected tags.")
    unknown = block.keys() - FIELDS[kind] - {"type", "cache_control"}
    require(not unknown, f"{kind}: Extra inputs are not permitted: {unknown}.")
    require(kind != "text" or block["text"].strip(), "Text content blocks must contain non-whitespace text.")
    if kind == "tool_use":
        require(re.fullmatch(r"[\w-]+", block["id"] or "", re.ASCII), "tool_use.id should match a pattern.")
        require(isinstance(block["input"], dict), "tool_use.input: Input should be a valid dictionary.")
    if kind == "tool_result":
        require(block["content"] or not block.get("is_error"), "content cannot be empty if is_error is true.")
        for inner in _blocks(block["content"] or []):
            _check_block(inner)


def _check_pairs(turns):
    calls, seen = [], []
    for _, blocks in turns:
        results = [block["tool_use_id"] for block in blocks if block["type"] == "tool_result"]
        opening = [block.get("tool_use_id") for block in blocks[: len(calls)]]
        require(
            set(results) <= set(calls), "Each `tool_result` must have a `tool_use` in the previous message."
        )
        require(
            set(opening) == set(calls), "`tool_use` ids were found without `tool_result` blocks after them."
        )
        require(len(results) == len(calls), "Each `tool_use` must have a single result.")
        calls = [block["id"] for block in blocks if block["type"] == "tool_use"]
        seen += calls
    require(len(seen) == len(set(seen)), "`tool_use` ids must be unique.")


def _check_opening(turns):
    asked = max(n for n, (role, blocks) in enumerate(turns) if role == "user" and _is_question(blocks[-1]))
    for _, blocks in turns[asked + 1 : asked + 2]:
        require(
            blocks[0]["type"] in THINKING, "A final `assistant` message must start with a thinking block."
        )


def _is_question(block):
    return block["type"] != "tool_result"


def _thought(block):
    """A signature holds its prefix's digest, the block before it, its own number, and the thought."""
    held = unseal(block.get("signature") or block.get("data") or "", "anthropic", block.get("thinking"))
    require(held, "Invalid `signature` in `thinking` block.")
    return json.loads(held)


def _check_thinking(body):
    """Thinking may go from the front or the end. The first block that is left may have had others before."""
    digest, previous = "", None
    for role, block in _flat(body):
        if block.get("type") not in THINKING:
            digest = _chain(digest, role, block)
            continue
        prefix, before, own, _ = _thought(block)
        if _binds(body["model"]):
            require(prefix == digest[:12], "The `thinking` block is bound to a different conversation.")
            require(previous in (None, before), "The `thinking` blocks have a gap, or one was restored.")
        previous = own
    return digest[:12], previous


def _costs(body):
    flat = _flat(body)
    asked = max(n for n, (role, block) in enumerate(flat) if role == "user" and _is_question(block))
    costs = [
        0 if block.get("type") in THINKING and n < asked and not _binds(body["model"]) else _cost(role, block)
        for n, (role, block) in enumerate(flat)
    ]
    costs[0] += (TOOL_PREAMBLE if body.get("tools") else 0) + schema_tokens(body.get("output_config"))
    return costs


def _cost(role, block):
    if role == "tool":
        return schema_tokens(block) + 20
    if block["type"] == "image":
        return math.prod(math.ceil(side / 28) for side in image_size(block["source"]["data"]))
    if block["type"] == "tool_result":
        return 10 + sum(_cost(role, inner) for inner in _blocks(block["content"]))
    if block["type"] == "tool_use":
        return 20 + tokens(json.dumps(block["input"]))
    return 2 + round(1.1 * tokens(_thought(block)[3] if block["type"] in THINKING else block["text"]))


def use_cache(body, prompt, cache):
    """Each marker stores its prefix, and looks a little way back for one that was stored before."""
    flat = _flat(body)
    keys = list(itertools.accumulate(flat, lambda key, pair: _chain(key, *pair), initial=body["model"]))[1:]
    totals = list(itertools.accumulate(_costs(body)))
    marks = [n for n, (_, block) in enumerate(flat) if "cache_control" in block]
    marks = [n for n in marks + [len(flat) - 1] * ("cache_control" in body) if totals[n] >= CACHE_MINIMUM]
    near = [n for mark in marks for n in range(max(mark - CACHE_LOOK_BACK, 0), mark + 1)]
    prompt.cache_read = max((totals[n] for n in near if keys[n] in cache), default=0)
    prompt.cache_write = max((totals[n] for n in marks), default=0) - prompt.cache_read
    cache.update(keys[n] for n in marks)


def too_long(billed, window):
    return Refused(f"prompt is too long: {billed} tokens > {window} maximum")


def error(refusal):
    return {"type": "error", "error": {"type": "invalid_request_error", "message": str(refusal)}}


def respond(body, prompt, reply, number):
    content = []
    mode = body.get("thinking", {}).get("type")
    # In manual mode Claude thinks once, at the start of its turn.
    if mode == "adaptive" or (mode == "enabled" and _is_question(_flat(body)[-1][1])):
        held = json.dumps([*prompt.prefix, number, reply.thought])
        if int(number) % 5:
            signature = sign(held, "anthropic", reply.thought)
            content.append({"type": "thinking", "thinking": reply.thought, "signature": signature})
        else:
            content.append({"type": "redacted_thinking", "data": sign(held, "anthropic", None)})
    written = tokens(reply.text) + 30 * len(reply.calls) + len(content) * tokens(reply.thought)
    content += [{"type": "text", "text": reply.text}] if reply.text else []
    for index, (name, arguments) in enumerate(reply.calls):
        content.append(
            {"type": "tool_use", "id": f"toolu_{number}_{index}", "name": name, "input": arguments}
        )
    return {
        "id": f"msg_{number}",
        "type": "message",
        "role": "assistant",
        "model": body["model"],
        "content": content,
        "stop_reason": "tool_use" if reply.calls else "end_turn",
        "stop_sequence": None,
        "usage": {
            "input_tokens": prompt.tokens - prompt.cache_read - prompt.cache_write,
            "cache_read_input_tokens": prompt.cache_read,
            "cache_creation_input_tokens": prompt.cache_write,
            "output_tokens": written,
        },
    }


def stream(response):
    yield {"type": "message_start", "message": response | {"content": [], "stop_reason": None}}
    for index, block in enumerate(response["content"]):
        start, deltas = dict(block), []
        for key in ("thinking", "signature", "text"):
            if key in block:
                start[key] = ""
                parts = [block[key]] if key == "signature" else halves(block[key])
                deltas += [{"type": f"{key}_delta", key: part} for part in parts]
        if "input" in block:
            start["input"] = {}
            deltas = [
                {"type": "input_json_delta", "partial_json": x} for x in halves(json.dumps(block["input"]))
            ]
        yield {"type": "content_block_start", "index": index, "content_block": start}
        yield from ({"type": "content_block_delta", "index": index, "delta": delta} for delta in deltas)
        yield {"type": "content_block_stop", "index": index}
    delta = {"stop_reason": response["stop_reason"], "stop_sequence": None}
    yield {"type": "message_delta", "delta": delta, "usage": response["usage"]}
    yield {"type": "message_stop"}
