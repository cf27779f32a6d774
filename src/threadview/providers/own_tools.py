"""The tools that providers define themselves, such as web search. Each adds instructions to the prompt."""

import re
from typing import NamedTuple


class OwnTool(NamedTuple):
    estimate: int = 700
    upper: int = 1500
    """Tokens of its instructions. The defaults are a guess, because few providers publish them."""
    runs_on_server: bool = True
    """If not, the application runs it like any other tool."""


# A pattern for the start of the tool's type. The first row that matches holds.
_TOOLS = (
    (r"tool_search_tool", OwnTool(250, 450)),
    (r"tool_search", OwnTool(300, 450)),
    (r"bash_", OwnTool(245, 400, runs_on_server=False)),
    (r"text_editor_", OwnTool(700, 1000, runs_on_server=False)),
    (r"memory_|computer|apply_patch|local_shell", OwnTool(runs_on_server=False)),
)


def own_tool(kind: str) -> OwnTool:
    return next((tool for pattern, tool in _TOOLS if re.match(pattern, kind)), OwnTool())
