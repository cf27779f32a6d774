"""Anthropic Messages: the bill, the prompt cache and the reply. `anthropic_rules.py` has the refusals."""

import itertools
import json
import math

from tests.support.o200k import tokens
from tests.support.provider_server import anthropic_rules as rules
from tests.support.provider_server.anthropic_rules import THINKING, blocks_of, chain, flatten, is_question
from tests.support.provider_server.common import (
    MEGABYTE,
    Prompt,
    Refused,
    file_tokens,
    halves,
    image_size,
    schema_tokens,
    sign,
    words_in,
)

MOST_BYTES = 32 * MEGABYTE
TOOL_PREAMBLE = 280
CACHE_MINIMUM = 512
CACHE_LOOK_BACK = 20


def check(body):
    prefix = rules.check(body)
    added = [block["tool"] for _, block in flatten(body) if block.get("type") == "tool_addition"]
    tools = [tool.get("definition", tool).get("name") for tool in [*(body.get("tools") or ()), *added]]
    return Prompt(tools, sum(_costs(body)), prefix, images=len(rules.images_in(body)))


def _costs(body):
    """The tokens of each block. Messages before a compaction block are not read, so they cost nothing."""
    flat = flatten(body)
    asked = max(
        (n for n, (role, block) in enumerate(flat) if role == "user" and is_question(block)), default=0
    )
    compacted = max((n for n, (_, block) in enumerate(flat) if rules.is_compaction(block)), default=0)
    costs = []
    for number, (role, block) in enumerate(flat):
        discarded = block.get("type") in THINKING and number < asked and not rules.binds(body["model"])
        unread = number < compacted and role not in ("tool", "instructions")
        costs.append(0 if discarded or unread else _cost(role, block))
    costs[0] += (TOOL_PREAMBLE if body.get("tools") else 0) + schema_tokens(body.get("output_config"))
    return costs


def _cost(role, block):
    if role == "tool":
        return 0 if block.get("defer_loading") else schema_tokens(block) + 20
    kind, source = block["type"], block.get("source")
    if kind == "image":
        return min(math.prod(math.ceil(side / 28) for side in image_size(source.get("data", ""))), 1_568)
    if kind == "document" and source["type"] not in ("text", "content"):
        return file_tokens(source.get("data", ""))
    if kind == "tool_result":
        return 10 + sum(_cost(role, inner) for inner in blocks_of(block.get("content") or []))
    if kind == "tool_use":
        return 20 + tokens(json.dumps(block["input"], ensure_ascii=False))
    if kind in THINKING:
        return 2 + round(1.1 * tokens(rules.signed(block).thought))
    if kind == "compaction":
        return words_in(block.get("content"))
    return 2 + round(1.1 * (tokens(block["text"]) if kind == "text" else words_in(block)))


def use_cache(body, prompt, cache):
    """Each marker stores its prefix, and looks a little way back for one that was stored before."""
    flat = flatten(body)
    keys = list(itertools.accumulate(flat, lambda key, pair: chain(key, *pair), initial=body["model"]))[1:]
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
    kind = "request_too_large" if refusal.status == 413 else "invalid_request_error"
    return {"type": "error", "error": {"type": kind, "message": str(refusal)}}


def respond(body, prompt, reply, number):
    content = []
    mode = (body.get("thinking") or {}).get("type")
    # In manual mode Claude thinks once, at the start of its turn.
    if mode == "adaptive" or (mode == "enabled" and is_question(flatten(body)[-1][1])):
        held = json.dumps([*prompt.prefix, number, reply.thought])
        if int(number) % 5:
            signature = sign(held, "anthropic", reply.thought)
            content.append({"type": "thinking", "thinking": reply.thought, "signature": signature})
        else:
            content.append({"type": "redacted_thinking", "data": sign(held, "anthropic", None)})
    written = tokens(reply.text) + 30 * len(reply.calls) + len(content) * tokens(reply.thought)
    content += reply.native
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
        "stop_reason": reply.stop_reason or ("tool_use" if reply.calls else "end_turn"),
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
            if key in block and block["type"] in ("thinking", "text"):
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
