"""threadview for LangGraph: middleware for `create_agent`, and parts for a hand-built graph."""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from threadview.langgraph.middleware import MemoryMiddleware
    from threadview.langgraph.node import model_node
    from threadview.langgraph.saver import PagedSaver
    from threadview.langgraph.state import ThreadState
    from threadview.langgraph.tools import memory_tools

__all__ = ["MemoryMiddleware", "PagedSaver", "ThreadState", "memory_tools", "model_node"]

# Loaded on first use: reading a database should not wait seconds for `langchain.agents`.
_HOMES = {
    "MemoryMiddleware": "middleware",
    "PagedSaver": "saver",
    "ThreadState": "state",
    "memory_tools": "tools",
    "model_node": "node",
}

if not TYPE_CHECKING:

    def __getattr__(name: str) -> Any:
        if name not in _HOMES:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(importlib.import_module(f"{__name__}.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
