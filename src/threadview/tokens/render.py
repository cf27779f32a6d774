"""Write a schema as the provider does when it puts it into the prompt."""

import json
from collections import Counter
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
    root = tool.parameters or {}
    schema = _Inliner(root).inline(root)
    nodes = list(_walk(schema))
    if style == "typescript":
        text = _as_typescript(tool, schema)
    elif style == "strings":
        text = _as_strings(tool, [node for node, _ in nodes])
    else:
        fields = {"description": tool.description, "name": tool.name, "parameters": tool.parameters}
        text = json.dumps(fields, ensure_ascii=False)
    objects = [(len(own), depth) for node, depth in nodes if (own := _properties(node))]
    return Rendered(text, sum(size for size, _ in objects), sum(depth for _, depth in objects))


def _as_typescript(tool: Definition, schema: JsonObject) -> str:
    """OpenAI declares each tool as a function type."""
    argument = f"_: {_comment(schema)}{_type(schema)}" if schema.get("properties") else ""
    return f"{_comment({'description': tool.description})}type {tool.name} = ({argument}) => any;\n\n"


def _as_strings(tool: Definition, nodes: list[JsonObject]) -> str:
    """Gemini bills the names and the texts in a schema, and none of its punctuation."""
    strings = [tool.name, tool.description, *(string for node in nodes for string in _strings(node))]
    return " ".join(filter(None, strings))


def render_format(style: SchemaStyle, response: Definition) -> str:
    schema = response.parameters
    if style == "json":
        return json.dumps(schema, ensure_ascii=False)
    if style == "typescript":
        return f"{response.name}\n\n{_comment(response._asdict())}{to_json(_without_enforced(schema))}"
    return to_json(schema or {})


def _without_enforced(value: object) -> Any:
    """OpenAI enforces these two keywords while it decodes, and leaves them out of the prompt."""
    if isinstance(value, list):
        return list(map(_without_enforced, value))
    if not isinstance(value, dict):
        return value
    return {
        key: _without_enforced(inner)
        for key, inner in value.items()
        if key not in ("required", "additionalProperties") or isinstance(inner, dict)
    }


class _Inliner:
    """Writes out each `$ref` in one schema."""

    def __init__(self, root: JsonObject) -> None:
        self._root = root
        self._uses = Counter[str]()

    def inline(self, value: object, inside: tuple[str, ...] = ()) -> Any:
        """`inside` holds the references that are being written out, which `value` must not expand again."""
        if isinstance(value, list):
            return [self.inline(inner, inside) for inner in value]
        if not isinstance(value, dict):
            return value
        left_out = ("$defs", "definitions") if value is self._root else ()
        own = {key: self.inline(inner, inside) for key, inner in value.items() if key not in left_out}
        return self._target(value.get("$ref"), inside) | own

    def _target(self, reference: object, inside: tuple[str, ...]) -> JsonObject:
        """What `reference` stands for, or nothing if it is not to be written out."""
        if not isinstance(reference, str) or reference in inside or self._uses[reference] >= _EXPANSIONS:
            return {}
        self._uses[reference] += 1
        target: object = self._root
        for key in reference.split("/")[1:]:
            target = target.get(key) if isinstance(target, dict) else None
        return self.inline(target, (*inside, reference)) if isinstance(target, dict) else {}


def _properties(schema: JsonObject) -> dict[str, JsonObject]:
    found = schema.get("properties")
    items = found.items() if isinstance(found, dict) else ()
    return {name: inner if isinstance(inner, dict) else {} for name, inner in items}


def _listed(schema: JsonObject, *keys: str) -> list[Any]:
    """The values under `keys` as one list, whether each is a list or a single value."""
    values = (schema[key] for key in keys if key in schema)
    return [item for value in values for item in (value if isinstance(value, list) else [value])]


def _walk(schema: object, depth: int = 0) -> Iterator[tuple[JsonObject, int]]:
    """Each schema in `schema`, itself included, and how many objects it lies within."""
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


def _type(schema: object) -> str:
    if not isinstance(schema, dict):
        return "any"
    if "enum" in schema:
        return " | ".join(json.dumps(value, ensure_ascii=False) for value in _listed(schema, "enum"))
    if choices := _listed(schema, "anyOf", "oneOf", "allOf"):
        return " | ".join(_comment(choice) + _type(choice) for choice in choices if isinstance(choice, dict))
    kinds = _listed(schema, "type")
    if properties := _properties(schema):
        required = set(map(str, _listed(schema, "required")))
        fields = (_field(name, inner, required=name in required) for name, inner in properties.items())
        return "{\n" + "".join(fields) + "}"
    if "array" in kinds:
        items = schema.get("items")
        return f"{_comment(items) if isinstance(items, dict) else ''}{_type(items)}[]"
    return " | ".join(map(str, kinds)) or "any"


def _field(name: str, schema: JsonObject, *, required: bool) -> str:
    notes = _constraints(schema) | ({} if schema.get("default") is None else {"default": schema["default"]})
    note = " // " + ", ".join(f"{key}: {value}" for key, value in notes.items()) if notes else ""
    return f"{_comment(schema)}{name}{'' if required else '?'}: {_type(schema)},{note}\n"
