"""Counts of providers' own request bodies, through `Memory.view_request`, against their bills."""

import zlib

import numpy as np

from benchmarks.common import table
from threadview import Memory

NO_LIMIT = 10_000_000
OWN_FIELDS = ("mcp_servers", "web_search_options")
HELD_FIELDS = ("previous_response_id", "conversation", "cachedContent")
LINK_KEYS = {"file_id", "file_url", "fileUri", "file_uri"}
INLINE_KEYS = {"inlineData", "inline_data", "input_audio"}


def bill_of(row):
    """Read without threadview's own reader of usage."""
    usage = row["usage"]
    if row["format"] == "anthropic":
        parts = ("input_tokens", "cache_read_input_tokens", "cache_creation_input_tokens")
        return sum(usage.get(part) or 0 for part in parts)
    return usage.get("prompt_tokens") or usage.get("input_tokens") or usage.get("promptTokenCount", 0)


def objects(value):
    if isinstance(value, dict):
        yield value
        value = list(value.values())
    for inner in value if isinstance(value, list) else ():
        yield from objects(inner)


def messages_of(body):
    return body.get("messages") or body.get("input") or body.get("contents")


def urls(body):
    for fields in objects(messages_of(body)):
        source = fields.get("image_url") or fields.get("file_data")
        source = source.get("url") if isinstance(source, dict) else source
        if fields.get("type") == "url":
            source = fields.get("url")
        if isinstance(source, str):
            yield source


def has_own_tools(body):
    tools = body.get("tools") or []
    tools = [tools] if isinstance(tools, dict) else tools
    declared = {"functionDeclarations", "function_declarations"}

    def is_own(tool):
        if "type" in tool:
            return tool["type"] not in ("function", "custom")
        return "name" not in tool and bool(tool.keys() - declared)

    return any(map(is_own, tools)) or any(body.get(field) for field in OWN_FIELDS)


def has_links(body):
    named = any(fields.keys() & LINK_KEYS for fields in objects(messages_of(body)))
    return named or any(not url.startswith("data:") for url in urls(body))


def has_media(body):
    found = objects(messages_of(body))
    inline = any(
        fields.keys() & INLINE_KEYS or fields.get("type") in ("base64", "document") for fields in found
    )
    return inline or any(urls(body))


def kind_of(row):
    """Why the body alone cannot say what the bill is, or else whether it has media."""
    body = row["request"]
    if any(body.get(field) for field in HELD_FIELDS):
        return "held history"
    if has_own_tools(body):
        return "own tools"
    if has_links(body):
        return "linked"
    return "media" if has_media(body) else "text"


def count(row):
    memory = Memory(budget=NO_LIMIT, model=row["model"], recall=False)
    report = memory.view_request(row["request"], format=row["format"]).report
    return report.estimate, report.upper


def is_held_out(row):
    """A quarter of the recordings, which were not looked at when the prices of media and blocks were set."""
    return zlib.crc32(row["source"].encode()) % 4 == 3


def against_bills(recorded):
    recorded = [row for row in recorded if bill_of(row)]
    billed = np.array([bill_of(row) for row in recorded])
    estimate, upper = np.array([count(row) for row in recorded]).T
    held_out = np.array([is_held_out(row) for row in recorded])
    kinds = np.array([kind_of(row) for row in recorded])
    formats = np.array([row["format"] for row in recorded])
    shown = np.isin(kinds, ["text", "media"])
    groups = {
        "**All that the body shows**": shown,
        "With inline media": kinds == "media",
        "All, held-out quarter": shown & held_out,
        "With inline media, held-out quarter": (kinds == "media") & held_out,
        **{f"`{name}`": shown & (formats == name) for name in sorted(set(formats))},
        "Left aside: linked files": kinds == "linked",
        "Left aside: a provider's own tools": kinds == "own tools",
    }
    body = [
        [
            name,
            int(chosen.sum()),
            *(f"{error:.1%}" for error in np.percentile(np.abs(estimate / billed - 1)[chosen], [50, 95])),
            f"{np.mean((upper < billed)[chosen]):.1%}",
            f"{np.median((upper / billed - 1)[chosen & (billed >= 400)]):+.1%}",
        ]
        for name, chosen in groups.items()
    ]
    header = ["Median error", "95th percentile", "Bound too low", "Bound over a bill of 400 or more"]
    return table(["", "Requests", *header], body)
