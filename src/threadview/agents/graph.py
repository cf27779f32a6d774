"""The type of an agent."""

from typing import Any

from langgraph.graph.state import CompiledStateGraph

AgentGraph = CompiledStateGraph[Any, Any, Any, Any]
"""A compiled graph, whatever its state, context, input and output."""
