"""An independent judge of OpenAI chat requests: their size by o200k, their validity, and their cost."""

import json

from tests.support.o200k import tokens

CACHE_READ, CACHE_WRITE = 0.1, 1.25


def text_of(message):
    content = message.get("content") or ""
    return content if isinstance(content, str) else "\n".join(block.get("text", "") for block in content)


def message_tokens(message):
    calls = [call["function"] for call in message.get("tool_calls") or ()]
    return (
        4
        + tokens(text_of(message))
        + sum(3 + tokens(call["name"]) + tokens(call["arguments"]) for call in calls)
    )


def tool_tokens(tools):
    """OpenAI bills tools as it shows them to the model: as TypeScript declarations."""
    if not tools:
        return 0
    functions = [tool["function"] for tool in tools]
    body = "".join(
        f"// {function.get('description', '')}\n"
        f"type {function['name']} = (_: {_type(function.get('parameters', {}))}) => any;\n\n"
        for function in functions
    )
    return tokens(f"# Tools\n\n## functions\n\nnamespace functions {{\n\n{body}}} // namespace functions")


def _type(schema):
    if "enum" in schema:
        return " | ".join(map(json.dumps, schema["enum"]))
    if schema.get("type") == "array":
        return _type(schema.get("items", {})) + "[]"
    if "properties" not in schema:
        return str(schema.get("type", "any"))
    lines = [
        (f"// {field['description']}\n" if "description" in field else "")
        + f"{name}{'' if name in schema.get('required', ()) else '?'}: {_type(field)},\n"
        for name, field in schema["properties"].items()
    ]
    return "{\n" + "".join(lines) + "}"


def request_tokens(messages, tools=None):
    return 3 + tool_tokens(tools) + sum(map(message_tokens, messages))


def problems(messages, *, alternating=False):
    """Why OpenAI would refuse these messages, if it would. `alternating` adds the rules of chat templates."""
    found = [] if any(message["role"] != "system" for message in messages) else ["has no conversation"]
    if alternating:
        roles = [message["role"] for message in messages if not message.get("tool_calls")]
        roles = [role for role in roles[roles[0] == "system" :] if role != "tool"]
        if any(role != ("user", "assistant")[number % 2] for number, role in enumerate(roles)):
            found.append("does not alternate")
    waiting = []
    for message in messages:
        if message["role"] == "tool":
            if message["tool_call_id"] in waiting:
                waiting.remove(message["tool_call_id"])
            else:
                found.append("has a result without its call")
            continue
        if waiting:
            found.append("has a call without its result")
        waiting = [call["id"] for call in message.get("tool_calls") or ()]
        if not waiting and not text_of(message).strip() and not isinstance(message.get("content"), list):
            found.append("has an empty message")
    return [*found, "has a call without its result"] if waiting else found


def cost(messages, previous, tools=None):
    """In ordinary input tokens, with the prefix shared with the `previous` request read from the cache."""
    cached = tool_tokens(tools) if previous else 0
    for message, before in zip(messages, previous or (), strict=False):
        if message != before:
            break
        cached += message_tokens(message)
    return cached * CACHE_READ + (request_tokens(messages, tools) - cached) * CACHE_WRITE
