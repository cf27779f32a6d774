"""SWE-agent's trajectories: INSTANCE.traj.

`history` is the thread, in OpenAI's chat form with fields of SWE-agent's own. `trajectory` tells the same
steps again for people. A run that retried has each attempt whole under `attempts`.
"""

import json
import math
from collections import defaultdict
from dataclasses import replace
from functools import partial

from threadview.errors import InvalidInput
from threadview.formats.as_chat import Message
from threadview.formats.objects import JsonObject
from threadview.insight.conversation import Conversation
from threadview.insight.files.dialects import messages_of
from threadview.insight.readers.common import Relation, SavedThread, SourceFile
from threadview.insight.wording import counted

NAME = "SWE-agent"


_SENT = (
    "role",
    "content",
    "tool_calls",
    "tool_call_id",
    "tool_call_ids",
    "thinking_blocks",
    "reasoning_content",
)
_NOT_MODELS = ("replay", "human", "human_thought", "instant_empty_submit")


def recognises(record: JsonObject) -> bool:
    if isinstance(attempts := record.get("attempts"), list):
        return any(isinstance(attempt, dict) and "history" in attempt for attempt in attempts)
    if "messages" in record:
        return False
    has_history = isinstance(record.get("history"), list)
    return (has_history and not record.keys().isdisjoint(("trajectory", "info", "environment"))) or (
        "trajectory" in record and "info" in record
    )


def read(file: SourceFile) -> list[SavedThread]:
    found = []
    for record in file.records:
        with file.at(record):
            attempts = record.data.get("attempts") or ()
            named = [replace(_saved(run), name=f"attempt-{number}") for number, run in enumerate(attempts, 1)]
            found += named or [_saved(record.data)]
    return found


def _saved(run: JsonObject) -> SavedThread:
    last_step = (run.get("trajectory") or [{}])[-1]
    history = run.get("history") or last_step.get("messages") or last_step.get("query")
    if not history:
        raise InvalidInput('it has no "history"')
    by_agent: dict[str, list[Message]] = defaultdict(list)
    main = history[0].get("agent")
    for message in history:
        # A demonstration keeps the name of the agent that recorded it.
        agent = main if message.get("is_demo") else message.get("agent", main)
        by_agent[agent].append({key: message[key] for key in _SENT if message.get(key) is not None})
    sub_agents = [
        SavedThread(partial(_conversation, run, messages, []), f"agent-{agent}", kind=Relation.SUB_AGENT)
        for agent, messages in by_agent.items()
        if agent != main
    ]
    return SavedThread(partial(_conversation, run, by_agent[main], _totals(run)), beside=sub_agents)


def _conversation(run: JsonObject, history: list[Message], remarks: list[str]) -> Conversation:
    messages = messages_of({"content": ""} | message for message in history)
    return Conversation(messages, model=_model(run), remarks=remarks)


def _model(run: JsonObject) -> str | None:
    config = run.get("replay_config") or {}
    config = json.loads(config) if isinstance(config, str) else config
    name = ((config.get("agent") or {}).get("model") or {}).get("name")
    return None if not name or name in _NOT_MODELS else str(name).replace("/", ":", 1)  # LiteLLM's spelling.


def _totals(run: JsonObject) -> list[str]:
    stats = (run.get("info") or {}).get("model_stats") or {}
    cost, calls = stats.get("instance_cost"), stats.get("api_calls")
    if not (isinstance(cost, int | float) and 0 < cost < math.inf and isinstance(calls, int)):
        return []
    total = f"${cost:,.2f} for {counted(calls, 'call')}"
    return [f"SWE-agent keeps no bill for each call. Its own total is {total}."]
