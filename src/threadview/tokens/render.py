"""Write a schema as the provider does when it puts it into the prompt."""

import json
from collections.abc import Iterator
from typing import Any, NamedTuple

from threadview.formats.objects import JsonObject
from threadview.providers.facts import SchemaStyle
from threadview.thread.entry import to_json
from threadview.tokens.definitions import Definition

# Definitions that refer to each other can expand without end, so each is written out only so often.
_EXPANSIONS = 8
_STRUCTURE = {"type", "properties", "required", "items", "enum", "anyOf", "oneOf", "allOf", "$ref", "$defs"}
_STRUCTURE |= {"definitions", "additionalProperties", "description", "title", "default", "strict", "$schema"}
_STRUCTURE |= {"any_of", "property_ordering", "propertyOrdering", "additional_properties"}  # Gemini's.


class Rendered(NamedTuple):
    text: str
    parameters: int
    """How many properties the schema has, at any depth."""
    nested: int
    """The depths of its objects, added up."""


def render(style: SchemaStyle, tool: Definition) -> Rendered:
    schema = _inline(tool.parameters or {}, tool.parameters or {}, (), {})
    nodes = list(_walk(schema))
    if style == "typescript":
        argument = f"_: {_comment(schema)}{_type(schema)}" if schema.get("properties") else ""
        text = f"{_comment({'description': tool.description})}type {tool.name} = ({argument}) => any;\n\n"
    elif style == "strings":
        strings = [tool.name, tool.description, *(string for node, _ in nodes for string in _strings(node))]
        text = " ".join(filter(None, strings))
    else:
        fields = {"description": tool.description, "name": tool.name, "parameters": tool.parameters}
        text = json.dumps(fields, ensure_ascii=False)
    objects = [(len(own), depth) for node, depth in nodes if (own := _properties(node))]
    return Rendered(text, sum(size for size, _ in objects), sum(depth for _, depth in objects))


def render_format(style: SchemaStyle, response: Definition) -> str:
    schema = response.parameters
    if style == "json":
        return json.dumps(schema, ensure_ascii=False)
    if style == "typescript":
        return f"{response.name}\n\n{_comment(response._asdict())}{to_json(_unenforced(schema))}"
    return to_json(schema or {})


def _unenforced(value: Any) -> Any:
    """OpenAI enforces these two keywords while it decodes, and leaves them out of the prompt."""
    if isinstance(value, list):
        return list(map(_unenforced, value))
    if not isinstance(value, dict):
        return value
    return {
        key: _unenforced(inner)
        for key, inner in value.items()
        if key not in ("required", "additionalProperties") or isinstance(inner, dict)
    }


def _inline(value: Any, root: JsonObject, path: tuple[str, ...], uses: dict[str, int]) -> Any:
    """`value` with each `$ref` written out. `path` holds the references that it is inside."""
    if isinstance(value, list):
        return [_inline(inner, root, path, uses) for inner in value]
    if not isinstance(value, dict):
        return value
    own = {
        key: _inline(inner, root, path, uses)
        for key, inner in value.items()
        if value is not root or key not in ("$defs", "definitions")
    }
    reference = value.get("$ref")
    if not isinstance(reference, str) or reference in path or uses.get(reference, 0) >= _EXPANSIONS:
        return own
    uses[reference] = uses.get(reference, 0) + 1
    target = _resolve(reference, root)
    return _inline(target, root, (*path, reference), uses) | own if isinstance(target, dict) else own


def _resolve(reference: str, root: Any) -> Any:
    for key in reference.split("/")[1:]:
        root = root.get(key) if isinstance(root, dict) else None
    return root


def _properties(schema: JsonObject) -> dict[str, JsonObject]:
    found = schema.get("properties")
    items = found.items() if isinstance(found, dict) else ()
    return {name: inner if isinstance(inner, dict) else {} for name, inner in items}


def _listed(schema: JsonObject, *keys: str) -> list[Any]:
    values = (schema[key] for key in keys if key in schema)
    return [item for value in values for item in (value if isinstance(value, list) else [value])]


def _walk(schema: Any, depth: int = 0) -> Iterator[tuple[JsonObject, int]]:
    if isinstance(schema, dict):
        yield schema, depth
        others = _listed(schema, "items", "anyOf", "any_of", "oneOf", "allOf", "additionalProperties")
        for inner in (*_properties(schema).values(), *others):
            yield from _walk(inner, depth + ("properties" in schema))


def _constraints(schema: JsonObject) -> JsonObject:
    return {key: value for key, value in schema.items() if key not in _STRUCTURE}


def _strings(schema: JsonObject) -> list[str]:
    values = _listed(schema, "description", "title", "enum", "required", "default")
    return [*_properties(schema), *map(str, (*values, *_constraints(schema).values()))]


def _comment(schema: JsonObject) -> str:
    text = "\n\n".join(str(schema[key]) for key in ("title", "description") if schema.get(key))
    return "".join(f"// {line}\n" for line in text.splitlines())


def _type(schema: Any) -> str:
    if not isinstance(schema, dict):
        return "any"
    if "enum" in schema:
        return " | ".join(json.dumps(value, ensure_ascii=False) for value in _listed(schema, "enum"))
    if choices := _listed(schema, "anyOf", "oneOf", "allOf"):
        return " | ".join(_comment(c) + _type(c) for c in choices if isinstance(c, dict))
    kinds = _listed(schema, "type")
    if properties := _properties(schema):
        required = set(map(str, _listed(schema, "required")))
        return "{\n" + "".join(_field(*item, item[0] in required) for item in properties.items()) + "}"
    if "array" in kinds:
        items = schema.get("items")
        return f"{_comment(items) if isinstance(items, dict) else ''}{_type(items)}[]"
    return " | ".join(map(str, kinds)) or "any"


def _field(name: str, schema: JsonObject, required: bool) -> str:
    notes = _constraints(schema) | ({} if schema.get("default") is None else {"default": schema["default"]})
    note = " // " + ", ".join(f"{key}: {value}" for key, value in notes.items()) if notes else ""
    return f"{_comment(schema)}{name}{'' if required else '?'}: {_type(schema)},{note}\n"
