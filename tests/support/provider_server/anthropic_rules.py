"""What Anthropic's Messages API refuses."""

import hashlib
import itertools
import json
import re
from typing import NamedTuple

from tests.support.provider_server.common import canonical, image_size, is_recorded, require, unseal

FIELDS = {
    "text": {"text", "citations"},
    "image": {"source", "transformations"},
    "document": {"source", "citations", "context", "title"},
    "search_result": {"source", "title", "content", "citations"},
    "tool_use": {"id", "name", "input", "caller", "toolset_name"},
    "tool_result": {"tool_use_id", "content", "is_error", "toolset_name"},
    "thinking": {"thinking", "signature"},
    "redacted_thinking": {"data"},
    "compaction": {"content", "encrypted_content", "signature", "tool_changes"},
}
THINKING = ("thinking", "redacted_thinking")
SERVER_CALLS = ("server_tool_use", "mcp_tool_use")
TOOL_CHANGES = ("tool_addition", "tool_removal")
OTHERS = (*SERVER_CALLS, *TOOL_CHANGES, "container_upload", "tool_reference", "mcp_tool_listing", "fallback")


class Signed(NamedTuple):
    """What a thinking signature holds."""

    prefix: str | None
    before: str | None
    own: str | None
    thought: str


def binds(model):
    return not re.search(r"-[34](-|$)", model)


def _before_4_6(model):
    return bool(re.search(r"claude-3|-4(-[015])?(-20\d+)?$", model))


def _takes_system_messages(model):
    return binds(model) or "-4-8" in model


def blocks_of(content):
    return [{"type": "text", "text": content}] if isinstance(content, str) else content


def is_question(block):
    return block["type"] != "tool_result"


def is_compaction(block):
    return block.get("type") == "compaction" and block.get("content") is not None


def _is_server_result(block):
    return block["type"].endswith("_tool_result")


def _turns(body):
    """Neighbours of the same role are one turn."""
    return [
        (role, [block for message in group for block in blocks_of(message["content"])])
        for role, group in itertools.groupby(body["messages"], key=lambda message: message["role"])
    ]


def flatten(body):
    """Each block with its role, in the order that is cached and signed."""
    front = [("tool", tool) for tool in body.get("tools") or ()]
    front += [("instructions", block) for block in blocks_of(body.get("system") or [])]
    return front + [(role, block) for role, blocks in _turns(body) for block in blocks]


def chain(digest, role, block):
    bare = {key: value for key, value in block.items() if key != "cache_control"}
    return hashlib.sha256((digest + role + canonical(bare)).encode()).hexdigest()


def _with_inner_blocks(body):
    for _, block in flatten(body):
        yield block
        if block.get("type") == "tool_result":
            yield from blocks_of(block.get("content") or [])


def images_in(body):
    return [block for block in _with_inner_blocks(body) if block.get("type") == "image"]


def check(body):
    """Raise `Refused`, or return what the reply's thinking is bound to."""
    require(0 < len(body["messages"]) <= 100_000, "messages: between 1 and 100000 messages are required.")
    for message in body["messages"]:
        _check_message(message)
    for block in blocks_of(body.get("system") or []):
        require(block["type"] == "text" and block["text"].strip(), "system: only text blocks, with text.")
    turns = _turns(body)
    _check_end(turns, body["model"])
    _check_system_turns(turns, body["model"])
    _check_pairs(turns)
    _check_server_tools(turns)
    _check_compaction(turns)
    _check_limits(body)
    if (body.get("thinking") or {}).get("type") == "enabled":
        _check_opening(turns)
    return _check_thinking(body)


def _check_message(message):
    role, blocks = message["role"], blocks_of(message["content"])
    require(role in ("user", "assistant", "system"), f"Unexpected role '{role}'.")
    allowed = {"role", "content", *(("clear_at", "output_config") if role == "system" else ())}
    require(message.keys() <= allowed, f"messages: Extra inputs are not permitted: {[*message]}.")
    require(message["content"], "messages: content must be non-empty.")
    # Claude writes blocks of one space between citations, and takes them back.
    spaces = role == "assistant" and any(block.get("text", "other").strip() for block in blocks)
    for block in blocks:
        _check_block(block, spaces_allowed=spaces)
        require(
            role == "system" or block["type"] not in TOOL_CHANGES, "A tool change needs a system message."
        )


def _check_block(block, *, spaces_allowed=False):
    kind = block["type"]
    if kind in OTHERS or _is_server_result(block):
        return
    require(kind in FIELDS, f"Input tag '{kind}' does not match any of the expected tags.")
    unknown = block.keys() - FIELDS[kind] - {"type", "cache_control"}
    require(not unknown, f"{kind}: Extra inputs are not permitted: {unknown}.")
    if kind == "text":
        text = block["text"] if spaces_allowed else block["text"].strip()
        require(text, "Text content blocks must contain non-whitespace text.")
    if kind == "tool_use":
        require(
            re.fullmatch(r"[\w-]{1,64}", block["id"] or "", re.ASCII), "tool_use.id should match a pattern."
        )
        require(isinstance(block["input"], dict), "tool_use.input: Input should be a valid dictionary.")
    if kind == "tool_result":
        require(
            block.get("content") or not block.get("is_error"), "content cannot be empty if is_error is true."
        )
        for inner in blocks_of(block.get("content") or []):
            _check_block(inner)


def _check_end(turns, model):
    role, blocks = turns[-1]
    if role != "assistant":
        return
    paused = blocks[-1]["type"] in (*SERVER_CALLS, "compaction") or _is_server_result(blocks[-1])
    require(paused or _before_4_6(model), "This model does not support assistant message prefill.")
    text = blocks[-1].get("text", "")
    require(text == text.rstrip(), "Final assistant content cannot end with trailing whitespace.")


def _check_system_turns(turns, model):
    for number, (role, _) in enumerate(turns):
        if role != "system":
            continue
        require(_takes_system_messages(model), "role 'system' is not supported on this model.")
        require(number > 0, "Use the top-level `system` parameter for the first system message.")
        before, said = turns[number - 1]
        require(before == "user" or _is_server_result(said[-1]), "A system message must follow a user turn.")
        following = [role for role, _ in turns[number + 1 : number + 2]]
        require(following != ["user"], "A system message must be last, or precede an assistant turn.")


def _check_pairs(turns):
    calls, seen = [], []
    for _, blocks in [*turns, ("end", [])]:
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


def _check_server_tools(turns):
    """A result may open the next assistant turn, if nothing but client results came between."""
    waiting = set()
    for role, blocks in turns:
        if role == "user" and any(map(is_question, blocks)):
            require(not waiting, f"Server tool use {waiting} was found without a corresponding result block.")
        earlier = set(waiting)
        for block in blocks:
            if block["type"] in SERVER_CALLS:
                waiting.add(block["id"])
            elif _is_server_result(block):
                require(block["tool_use_id"] in waiting, "A server tool's result must follow its call.")
                waiting.remove(block["tool_use_id"])
        if role == "assistant":
            require(not earlier & waiting, f"Server tool use {earlier} has no corresponding result block.")


def _check_compaction(turns):
    blocks = [block for _, turn in turns for block in turn]
    for number, block in enumerate(blocks):
        if block["type"] == "compaction":
            require(block.get("content") != "", "compaction.content: cannot be empty.")
            require(not block.get("signature") or number == 0, "A signed `compaction` block must come first.")


def _check_limits(body):
    markers = sum(bool(block.get("cache_control")) for block in [body, *_with_inner_blocks(body)])
    require(markers <= 4, "A maximum of 4 blocks with cache_control may be provided.")
    images = images_in(body)
    most = 100 if _before_4_6(body["model"]) else 600
    require(len(images) <= most, f"Too many images: {len(images)} > {most}.")
    longest = 2_000 if len(images) > 20 else 8_000
    for image in images:
        require(
            max(image_size(image["source"].get("data", ""))) <= longest,
            f"At least one of the image dimensions exceed max allowed size: {longest} pixels.",
        )


def _check_opening(turns):
    asked = [n for n, (role, blocks) in enumerate(turns) if role == "user" and is_question(blocks[-1])]
    answers = [blocks for role, blocks in turns[max(asked, default=0) :] if role == "assistant"]
    for blocks in answers[:1]:
        require(
            blocks[0]["type"] in (*THINKING, "compaction"),
            "A final `assistant` message must start with a thinking block.",
        )


def signed(block):
    signature = block.get("signature") or block.get("data") or ""
    if is_recorded(signature):
        return Signed(None, None, None, block.get("thinking", ""))
    held = unseal(signature, "anthropic", block.get("thinking"))
    require(held, "Invalid `signature` in `thinking` block.")
    return Signed(*json.loads(held))


def _check_thinking(body):
    """Thinking may go from the front or the end. The first block that is left may have had others before."""
    digest, previous = "", None
    for role, block in flatten(body):
        if block.get("type") not in THINKING:
            digest = chain(digest, role, block)
            continue
        prefix, before, own, _ = signed(block)
        if binds(body["model"]) and prefix is not None:
            require(prefix == digest[:12], "The `thinking` block is bound to a different conversation.")
            require(previous in (None, before), "The `thinking` blocks have a gap, or one was restored.")
        previous = own
    return digest[:12], previous
