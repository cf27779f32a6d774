"""Small sessions in the forms that other programs save, for the tests of their readers."""

import io
import json

from threadview.insight.formats import load

TIME = "2026-03-01T10:00:00.000Z"


def jsonl(lines):
    return "".join(json.dumps(line, ensure_ascii=False) + "\n" for line in lines)


def loaded(data, thread=None):
    text = data if isinstance(data, str | bytes) else json.dumps(data)
    return load(io.BytesIO(text if isinstance(text, bytes) else text.encode()), name="saved", thread=thread)


def told(conversation):
    """Each message in a line: its role, its text, and the ids of its calls or of the call that it answers."""
    return [
        " ".join(filter(None, [f"{one.role}:", one.text, *(call.id for call in one.calls), one.call_id]))
        + " (failed)" * one.failed
        for one in conversation.entries
    ]


def text(words, kind="text"):
    return {"type": kind, "text": words}


def claude_user(uuid, parent, content, **more):
    message = {"role": "user", "content": content}
    return {"type": "user", "uuid": uuid, "parentUuid": parent, "timestamp": TIME, "message": message} | more


def claude_reply(uuid, parent, block, id=None, output=1, model="claude-sonnet-4-5", **more):
    usage = {
        "input_tokens": 3,
        "cache_read_input_tokens": 900,
        "cache_creation_input_tokens": 97,
        "output_tokens": output,
        "server_tool_use": {"web_search_requests": 0},
    }
    message = {"id": id or uuid, "role": "assistant", "model": model, "content": [block], "usage": usage}
    return {
        "type": "assistant",
        "uuid": uuid,
        "parentUuid": parent,
        "timestamp": TIME,
        "message": message,
    } | more


def claude_call(id):
    return {"type": "tool_use", "id": id, "name": "Read", "input": {"file_path": id}}


def claude_result(uuid, parent, id, content, failed=False):
    block = {"type": "tool_result", "tool_use_id": id, "content": content, "is_error": failed}
    return claude_user(uuid, parent, [block])


def codex_line(kind, **payload):
    return {"timestamp": TIME, "type": kind, "payload": payload}


def codex_said(role, words):
    part = text(words, "output_text" if role == "assistant" else "input_text")
    return codex_line("response_item", type="message", role=role, content=[part])


def codex_call(id):
    return codex_line("response_item", type="function_call", call_id=id, name="shell", arguments="{}")


def codex_output(id, output):
    return codex_line("response_item", type="function_call_output", call_id=id, output=output)


def codex_count(tokens):
    usage = {"input_tokens": tokens, "cached_input_tokens": tokens // 2, "output_tokens": 7}
    return codex_line("event_msg", type="token_count", info={"last_token_usage": usage})


def pi_entry(id, parent, role, content, **more):
    message = {"role": role, "content": content} | more
    return {"type": "message", "id": id, "parentId": parent, "timestamp": TIME, "message": message}


def chatgpt_node(parent, role, *parts, kind="text", recipient="all", **content):
    message = {
        "author": {"role": role},
        "create_time": 1_772_359_200.0,
        "recipient": recipient,
        "content": {"content_type": kind} | (content or {"parts": list(parts)}),
        "metadata": {"model_slug": "gpt-4o"} if role == "assistant" else {},
    }
    return {"parent": parent, "message": message}


CLAUDE_CODE = [
    {"type": "queue-operation", "operation": "enqueue"},
    claude_user("u1", None, "Läs båda."),
    claude_reply("a1", "u1", text("Reading."), "m1"),
    claude_reply("a2", "a1", claude_call("c1"), "m1"),
    claude_result("r1", "a2", "c1", "one"),
    claude_reply("a3", "a2", claude_call("c2"), "m1", output=40),
    claude_result("r2", "a3", "c2", "missing", failed=True),
    {"type": "progress", "uuid": "p1", "parentUuid": "a3"},
    claude_reply("a4", "r2", text("Done.")),
]
CODEX = [
    codex_line("session_meta", id="s1", base_instructions={"text": "Be brief."}),
    codex_said("user", "<environment_context>\n/repo\n</environment_context>"),
    codex_line("turn_context", model="gpt-5.1"),
    codex_said("user", "List them."),
    codex_line("event_msg", type="user_message", message="List them."),
    codex_line("response_item", type="reasoning", summary=[], encrypted_content="c2VjcmV0"),
    codex_call("c1"),
    codex_call("c2"),
    codex_output("c1", "Exit code: 0\nOutput:\nExit code: 1"),
    codex_output("c2", "Wall time: 1 seconds\nProcess exited with code 2"),
    codex_count(1_000),
    codex_count(1_000),
    codex_said("assistant", "Done."),
    codex_count(1_200),
]
PI = [
    {"type": "session", "version": 3, "id": "s1"},
    pi_entry("1", None, "user", [text("Look."), {"type": "image", "data": "AAAA", "mimeType": "image/png"}]),
    pi_entry(
        "2",
        "1",
        "assistant",
        [
            {"type": "thinking", "thinking": "Hm.", "thinkingSignature": "c2ln"},
            {"type": "toolCall", "id": "c1", "name": "read", "arguments": {"path": "a"}},
        ],
        api="anthropic-messages",
        provider="anthropic",
        model="claude-sonnet-4-5",
        usage={"input": 3, "cacheRead": 900, "cacheWrite": 97, "output": 40},
    ),
    pi_entry("3", "2", "toolResult", [text("missing")], toolCallId="c1", isError=True),
    {"type": "model_change", "id": "4", "parentId": "3"},
    pi_entry("5", "4", "assistant", [text("Done.")]),
]
CHATGPT = {
    "title": "Sums",
    "id": "chat-1",
    "current_node": "answer",
    "mapping": {
        "answer": chatgpt_node("more", "assistant", "Four."),
        "root": {"parent": None, "message": None},
        "hidden": chatgpt_node("root", "system", ""),
        "custom": chatgpt_node("hidden", "user", kind="user_editable_context", user_instructions="Be brief."),
        "asked": chatgpt_node("custom", "user", "Two and two?"),
        "first try": chatgpt_node("asked", "assistant", "Five."),
        "thought": chatgpt_node("asked", "assistant", kind="thoughts", thoughts=[{"content": "Add them."}]),
        "code": chatgpt_node("thought", "assistant", kind="code", recipient="python", text="2 + 2"),
        "output": chatgpt_node("code", "tool", kind="execution_output", text="4"),
        "more": chatgpt_node("output", "tool", "No errors."),
    },
}
SHAREGPT = {
    "system": "Be brief.",
    "tools": '[{"name": "look"}]',
    "conversations": [
        {"from": "human", "value": "Both?"},
        {"from": "function_call", "value": '[{"name": "look", "arguments": {"at": 1}}, {"name": "look"}]'},
        {"from": "observation", "value": '["one", {"two": 2}]'},
        {"from": "gpt", "value": "Done."},
    ],
}
_CALLS = [{"id": "c1", "type": "function", "function": {"name": "bash", "arguments": "{}"}}]
SWE_AGENT = {
    "trajectory": [],
    "history": [
        {"role": "user", "content": "Fix it.", "agent": "main"},
        {"role": "assistant", "content": "Looking.", "action": "ls", "tool_calls": _CALLS, "agent": "main"},
        {"role": "user", "content": "Review it.", "agent": "critic"},
        {"role": "tool", "content": "a.py", "tool_call_ids": ["c1"], "agent": "main"},
    ],
    "info": {"model_stats": {"instance_cost": 1.5, "api_calls": 2}},
    "replay_config": '{"agent": {"model": {"name": "anthropic/claude-sonnet-4-5"}}}',
}
MINI_SWE_AGENT = {
    "trajectory_format": "mini-swe-agent-1.1",
    "messages": [
        {"role": "user", "content": "Fix it."},
        {
            "role": "assistant",
            "tool_calls": _CALLS,
            "extra": {
                "timestamp": 1_772_359_200,
                "response": {"model": "gpt-4o", "usage": {"prompt_tokens": 9}},
            },
        },
        {"role": "tool", "content": "no", "tool_call_id": "c1", "extra": {"returncode": 1}},
        {"role": "exit", "content": "Submitted"},
    ],
}
