"""The tools that providers define themselves, such as web search. Each adds instructions to the prompt."""

import re
from typing import NamedTuple


class OwnTool(NamedTuple):
    estimate: int = 700
    upper: int = 1500
    """Tokens of its instructions. The defaults are a guess, for a tool that is not in the table."""
    sums_passes: bool = True
    """Whether the provider runs it, and adds the model's later passes to the request's input tokens."""


# A pattern for the start of "family tool-type". The first row that matches holds. The figures for Claude's
# bash and editor are published; the rest are read from recorded bills.
_TOOLS = (
    (r"(gemini|vertex)", OwnTool(0, 450, sums_passes=False)),
    (r"claude/3 tool_search", OwnTool(130, 250)),
    (r".* tool_search_tool", OwnTool(300, 450)),
    (r".* tool_search", OwnTool(200, 450)),
    (r"claude.* web_search", OwnTool(1700, 2400)),
    (r"openai/4.* web_search", OwnTool(300, 600)),
    (r"openai.* web_search", OwnTool(4400, 4700)),
    (r".* image_generation", OwnTool(1700, 2400)),
    (r".* bash_", OwnTool(245, 400, sums_passes=False)),
    (r".* text_editor_", OwnTool(700, 1000, sums_passes=False)),
    (r".* memory_", OwnTool(1070, 1500, sums_passes=False)),
    (r".* (computer|apply_patch|local_shell)", OwnTool(sums_passes=False)),
)


def own_tool(family: str, kind: str) -> OwnTool:
    """`family` is `Family.fit`, and `kind` the tool's type."""
    return next((tool for pattern, tool in _TOOLS if re.match(pattern, f"{family} {kind}")), OwnTool())
