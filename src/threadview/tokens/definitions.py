"""Read what a tool or a response format declares, in the spelling of any provider."""

from collections.abc import Iterable
from typing import NamedTuple

from threadview.formats.objects import JsonObject
from threadview.thread.entry import to_json


class Definition(NamedTuple):
    name: str
    description: str
    parameters: JsonObject | None
    """`None` for a tool that the provider defines, such as web search. Its `name` is then its type."""
    deferred: bool = False
    """Whether it asks to stay out of the prompt until a tool search loads it."""
    extras: str = ""
    """The JSON of anything else that goes into the prompt: examples, a grammar, the schema of its result."""


_WRAPPERS = ("function", "json_schema", "toolSpec", "custom")
_DECLARATIONS = ("functionDeclarations", "function_declarations")
_SCHEMAS = (
    "parameters",
    "input_schema",
    "inputSchema",
    "schema",
    "parametersJsonSchema",
    "parameters_json_schema",
)
_JSON_TYPES = ("object", "array", "string", "number", "integer", "boolean")
_EXTRAS = ("input_examples", "format", "response", "responseJsonSchema", "response_json_schema")


def definitions(tool: JsonObject) -> list[Definition]:
    """Most tools declare one function, but a group may declare many."""
    found = _declared(tool)
    if tool.get("defer_loading"):
        return [definition._replace(deferred=True) for definition in found]
    return found


def _declared(tool: JsonObject) -> list[Definition]:
    if wrapper := next((key for key in _WRAPPERS if isinstance(tool.get(key), dict)), None):
        return definitions({"type": "function", **tool[wrapper]})
    if tool.get("type") == "namespace":  # OpenAI's group of tools.
        group = Definition(str(tool.get("name", "")), str(tool.get("description", "")), {})
        return [group, *_each(tool.get("tools") or ())]
    if tool.keys() & _DECLARATIONS:
        return _gemini_group(tool)
    if tool.keys() & {"properties", "anyOf", "$ref"} or str(tool.get("type")).lower() in _JSON_TYPES:
        return [_bare_schema(tool)]
    schema = _schema_in(tool)
    if schema is None:
        return [Definition(str(tool.get("type") or next(iter(tool), "")), "", None)]
    return [_function(tool, schema)]


def _each(tools: Iterable[JsonObject]) -> list[Definition]:
    return [definition for tool in tools for definition in definitions(tool)]


def _gemini_group(tool: JsonObject) -> list[Definition]:
    """Gemini lists its own tools beside the functions, each under a key."""
    own = [Definition(key, "", None) for key in tool if key not in _DECLARATIONS and tool[key] is not None]
    return _each(inner for key in _DECLARATIONS for inner in tool.get(key) or ()) + own


def _bare_schema(schema: JsonObject) -> Definition:
    rest = {key: value for key, value in schema.items() if key not in ("title", "description")}
    return Definition(str(schema.get("title", "")), str(schema.get("description", "")), rest)


def _schema_in(tool: JsonObject) -> JsonObject | None:
    """The schema of a function's parameters, or `None` if this is one of the provider's own tools."""
    for key in _SCHEMAS:
        if isinstance(schema := tool.get(key), dict):
            return schema["json"] if isinstance(schema.get("json"), dict) else schema  # As Bedrock wraps it.
    return {} if "name" in tool and tool.get("type") in (None, "function", "custom") else None


def _function(tool: JsonObject, schema: JsonObject) -> Definition:
    extras = [tool[key] for key in _EXTRAS if tool.get(key)]
    name, description = str(tool.get("name") or ""), str(tool.get("description") or "")
    return Definition(name, description, schema, extras=to_json(extras) if extras else "")
