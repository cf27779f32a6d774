"""What a Gemini request holds beside its contents: the instructions, the tools and the response schema."""

from collections.abc import Mapping
from typing import Any

from threadview.errors import UnreadableBody
from threadview.formats.format import Body
from threadview.formats.gemini_contents import as_part, is_content, listed, parts_of
from threadview.formats.gemini_parts import (
    either_case,
    key_in,
)
from threadview.formats.objects import JsonObject, field


def settings_of(body: Body) -> Any:
    """A REST body holds them itself. The SDK gathers them under `config`, as a dict or as an object."""
    return body.get("config") or body


def system_in(settings: object) -> JsonObject | None:
    system = either_case(settings, "systemInstruction")
    return {"role": "system", "parts": parts_of(listed(system))} if system else None


def tools_in(settings: object) -> list[object] | None:
    return [_as_dict(tool) for tool in listed(either_case(settings, "tools") or [])] or None


def tool_choice_in(settings: object) -> str | None:
    mode = field(either_case(either_case(settings, "toolConfig"), "functionCallingConfig"), "mode")
    return "any" if str(getattr(mode, "value", mode)).upper() == "ANY" else None


def response_format_in(settings: object) -> object:
    generation = either_case(settings, "generationConfig") or settings
    schema = either_case(generation, "responseJsonSchema") or either_case(generation, "responseSchema")
    return schema and _response_format(schema)


def _as_dict(value: object) -> Any:
    """An SDK object as a dict. Functions and pydantic classes are left for the token counter to describe."""
    if hasattr(value, "model_dump") and not isinstance(value, type):
        return value.model_dump(mode="json", exclude_none=True)
    return value


def _response_format(schema: Any) -> object:
    schema = _as_dict(schema)
    if isinstance(schema, str | int | float | list):
        raise UnreadableBody(f"The response schema is a {type(schema).__name__}. Pass a schema or a type.")
    if isinstance(schema, Mapping):
        return {"type": "json_schema", "json_schema": {"name": "", "schema": schema}}
    if isinstance(schema, type) and hasattr(schema, "model_json_schema"):
        return schema
    # Only the SDK takes a type such as `list[Recipe]`, and it needs pydantic.
    from pydantic import TypeAdapter

    return _response_format(TypeAdapter(schema).json_schema())


def has_place_for_system(body: Body) -> bool:
    """A request that names a cache may have no instructions of its own.

    One with only `contents` and a model's path could be for REST or the SDK, which differ on the place.
    """
    could_be_either = body.keys() == {"model", "contents"} and "/" in str(body["model"])
    return not (could_be_either or either_case(settings_of(body), "cachedContent"))


def with_system(body: JsonObject, parts: list[Any]) -> JsonObject:
    """`body` with `parts` as its instructions, in the place and the spelling that it uses."""
    is_sdk_call = _is_sdk_call(body)
    settings = (body.get("config") or {}) if is_sdk_call else body
    given = either_case(settings, "systemInstruction")
    if given and parts_of(listed(given)) == parts:
        return body
    own_fields = given if isinstance(given, Mapping) and is_content(given) else {}
    system = {**own_fields, "parts": list(map(as_part, parts))}
    if is_sdk_call:
        return body | {"config": _config_with_system(settings, system)}
    return body | {key_in(body, "systemInstruction"): system}


def _is_sdk_call(body: Body) -> bool:
    """Without a `config`, only the model tells: a REST body names none."""
    return "config" in body or body.keys() == {"model", "contents"}


def _config_with_system(config: Any, system: JsonObject) -> object:
    if isinstance(config, Mapping):
        key = "systemInstruction" if "systemInstruction" in config else "system_instruction"
        return {**config, key: system}
    checked = type(config)(system_instruction=system).system_instruction
    return config.model_copy(update={"system_instruction": checked})
