"""An OpenAI chat thread of text and calls, as the request body that each provider would be sent."""

import json

MODELS = {
    "openai": "gpt-4.1",
    "openai-responses": "gpt-5.4",
    "anthropic": "claude-sonnet-4-5",
    "gemini": "gemini-2.5-flash",
}
LIST_FIELDS = {
    "openai": "messages",
    "openai-responses": "input",
    "anthropic": "messages",
    "gemini": "contents",
}


def body_of(format, messages, tools=(), model=None):
    """The leading system messages become the format's instructions. `tools` are OpenAI chat schemas."""
    opening = next((at for at, message in enumerate(messages) if message["role"] != "system"), len(messages))
    system = "\n\n".join(map(_text, messages[:opening]))
    functions = [tool["function"] for tool in tools]
    body = _BUILDERS[format](system, messages[opening:], functions)
    return {"model": model or MODELS[format]} | {key: value for key, value in body.items() if value}


def _text(message):
    content = message.get("content") or ""
    return content if isinstance(content, str) else "\n".join(block.get("text", "") for block in content)


def _calls(message):
    return [
        (call["id"], call["function"]["name"], call["function"]["arguments"])
        for call in message.get("tool_calls") or ()
    ]


def _arguments(text):
    try:
        parsed = json.loads(text)
    except ValueError:
        parsed = None
    return parsed if isinstance(parsed, dict) else {"input": text}


def _openai(system, messages, functions):
    sent = ("role", "content", "name", "tool_calls", "tool_call_id")
    opening = [{"role": "system", "content": system}] if system else []
    return {
        "messages": opening + [{key: message[key] for key in sent if key in message} for message in messages],
        "tools": [{"type": "function", "function": function} for function in functions],
    }


def _responses(system, messages, functions):
    items = []
    for message in messages:
        if message["role"] == "tool":
            items.append(
                {"type": "function_call_output", "call_id": message["tool_call_id"], "output": _text(message)}
            )
        elif _text(message) or not _calls(message):
            items.append({"role": message["role"], "content": _text(message)})
        for call_id, name, arguments in _calls(message):
            items.append({"type": "function_call", "call_id": call_id, "name": name, "arguments": arguments})
    return {
        "instructions": system,
        "input": items,
        "tools": [{"type": "function", **function} for function in functions],
    }


def _anthropic(system, messages, functions):
    turns, previous = [], None
    for message in messages:
        if message["role"] == "tool":
            result = {
                "type": "tool_result",
                "tool_use_id": message["tool_call_id"],
                "content": _text(message),
            }
            if previous != "tool":
                turns.append({"role": "user", "content": []})
            turns[-1]["content"].append(result)
        else:
            blocks = [{"type": "text", "text": _text(message)}] if _text(message) else []
            for call_id, name, arguments in _calls(message):
                blocks.append(
                    {"type": "tool_use", "id": call_id, "name": name, "input": _arguments(arguments)}
                )
            turns.append(
                {"role": "assistant" if message["role"] == "assistant" else "user", "content": blocks}
            )
        previous = message["role"]
    tools = [
        {
            "name": one["name"],
            "description": one.get("description", ""),
            "input_schema": one.get("parameters") or {"type": "object"},
        }
        for one in functions
    ]
    return {"max_tokens": 1024, "system": system, "messages": turns, "tools": tools}


def _gemini(system, messages, functions):
    contents, names, previous = [], {}, None
    for message in messages:
        if message["role"] == "tool":
            call_id = message["tool_call_id"]
            answer = {
                "id": call_id,
                "name": names.get(call_id, "unknown"),
                "response": {"output": _text(message)},
            }
            if previous != "tool":
                contents.append({"role": "user", "parts": []})
            contents[-1]["parts"].append({"functionResponse": answer})
        else:
            parts = [{"text": _text(message)}] if _text(message) else []
            for call_id, name, arguments in _calls(message):
                names[call_id] = name
                parts.append({"functionCall": {"id": call_id, "name": name, "args": _arguments(arguments)}})
            contents.append({"role": "model" if message["role"] == "assistant" else "user", "parts": parts})
        previous = message["role"]
    return {
        "systemInstruction": system and {"parts": [{"text": system}]},
        "contents": contents,
        "tools": functions and [{"functionDeclarations": functions}],
    }


_BUILDERS = {"openai": _openai, "openai-responses": _responses, "anthropic": _anthropic, "gemini": _gemini}
