"""Claude Code's sessions: ~/.claude/projects/PROJECT/SESSION.jsonl.

Each line names its parent, but the chain from the last line is not the whole thread. A reply has a line for
each block, and each result hangs from its own call, so parallel calls look like branches. Lines are
therefore gathered into steps, a prompt or a reply with all that hangs from it, and only steps can branch.
"""

from collections import Counter, defaultdict
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import NamedTuple

from threadview.formats import FORMATS
from threadview.formats.as_chat import Message
from threadview.formats.objects import JsonObject
from threadview.insight.conversation import Conversation
from threadview.insight.files.dialects import read_native
from threadview.insight.readers.common import (
    JsonRecord,
    Relation,
    SavedThread,
    SourceFile,
    Tree,
    attach,
    compactions,
    last_model,
    skipped,
    stamped,
)

NAME = "Claude Code"

Step = list[JsonRecord]

_MAIN = ""
_SPOKEN = ("user", "assistant")


def recognises(record: JsonObject) -> bool:
    kind = record.get("type")
    is_spoken = kind in _SPOKEN and isinstance(record.get("message"), dict)
    is_linked = bool(kind) and not record.keys().isdisjoint(("leafUuid", "parentUuid"))
    return is_spoken or is_linked or kind == "file-history-snapshot"


def read(file: SourceFile) -> list[SavedThread]:
    agents = [_thread(file, name, records) for name, records in _by_agent(file).items()]
    main, *others = agents or [SavedThread(partial(Conversation, []))]
    inline = [replace(agent, kind=Relation.SUB_AGENT, beside=()) for agent in others]
    return [replace(main, name="", beside=[*main.beside, *inline, *_in_own_files(file)])]


def _by_agent(file: SourceFile) -> dict[str, list[JsonRecord]]:
    """The lines of the main agent, first, and of each sub-agent. Old versions give sub-agents no id."""
    lines: dict[str, list[JsonRecord]] = defaultdict(list, {_MAIN: []})
    agent_of: dict[str, str] = {}
    for record in file.records:
        with file.at(record):
            line, agent = record.data, _MAIN
            if own := line.get("parent_tool_use_id") or (line.get("isSidechain") and line.get("agentId")):
                agent = f"agent-{own}"
            elif line.get("isSidechain"):
                agent = agent_of.get(line.get("parentUuid")) or f"agent-{len(lines)}"
            elif f"agent-{line.get('agentId')}" in lines and "uuid" not in line:
                agent = f"agent-{line['agentId']}"
            if "uuid" in line:
                agent_of[line["uuid"]] = agent
            lines[agent].append(record)
    return {agent: own for agent, own in lines.items() if any(one.data.get("type") in _SPOKEN for one in own)}


def _in_own_files(file: SourceFile) -> list[SavedThread]:
    """Sub-agents are in a folder named for the session or, in older versions, next to it."""
    if file.path is None:
        return []
    results = (record.data.get("toolUseResult") for record in file.records)
    named = {
        f"agent-{result['agentId']}" for result in results if isinstance(result, dict) and "agentId" in result
    }
    paths = [path for path in file.path.parent.glob("agent-*.jsonl") if path.stem in named] if named else []
    paths += (file.path.with_suffix("") / "subagents").rglob("agent-*.jsonl")

    def read_own(path: Path) -> Conversation:
        return file.other(path).find(read)[0].read()

    return [
        SavedThread(partial(read_own, path), path.stem, kind=Relation.SUB_AGENT, has_own_file=True)
        for path in sorted(paths)
    ]


def _thread(file: SourceFile, name: str, records: list[JsonRecord]) -> SavedThread:
    steps = _StepTree(is_linked=any(record.data.get("parentUuid") for record in records))
    for record in records:
        with file.at(record):
            steps.add(record)
    saved = steps.tree.saved(steps.current, lambda path: _MessageBuilder(file).read(path, records))
    return replace(saved, name=name)


class _SeenLine(NamedTuple):
    step: int | None
    line: JsonObject


class _StepTree:
    """Builds the tree of steps from one agent's lines."""

    def __init__(self, *, is_linked: bool) -> None:
        self.tree: Tree[Step] = Tree()
        self.current: int | None = None
        """The step of the latest message."""
        self._is_linked = is_linked
        self._seen: dict[str | None, _SeenLine] = {}
        """By uuid."""
        self._by_moment: dict[tuple[int | None, str], _SeenLine] = {}
        """By the parent's step and the time, because a copy of a line may have a new uuid."""

    def add(self, record: JsonRecord) -> None:
        line = record.data
        if "uuid" not in line and line.get("type") not in _SPOKEN:
            return
        step = self._parent_step(line)
        uuid = line.get("uuid") or record.place
        moment = (step, line.get("timestamp") or uuid)
        for earlier in (self._seen.get(uuid), self._by_moment.get(moment)):
            if earlier and _is_copy(line, earlier.line):  # Compacting and resuming write lines again.
                self._seen[uuid] = earlier
                return
        if self._starts_step(line, step):
            step = self.tree.add([], step)
        if step is not None:
            self.tree.nodes[step].append(record)
        if line.get("type") in _SPOKEN:
            self.current = step
        self._seen[uuid] = self._by_moment[moment] = _SeenLine(step, line)

    def _parent_step(self, line: JsonObject) -> int | None:
        """Where a link is missing, or leads to a hook's progress report, the line follows the latest."""
        link = line.get("parentUuid") or line.get("logicalParentUuid")
        if link is None and self._is_linked and _is_prompt(line):
            return None
        step, parent = self._seen.get(link, _SeenLine(self.current, {}))
        return self.current if parent.get("type") == "progress" and step is not None else step

    def _starts_step(self, line: JsonObject, step: int | None) -> bool:
        if line.get("type") != "assistant":
            return _is_prompt(line) or (step is None and (line.get("type") == "user" or "rendered" in line))
        if step is None:
            return True
        parent = self._seen.get(line.get("parentUuid"))
        continues = parent is not None and parent.line.get("type") == "assistant"
        first = self.tree.nodes[step][0].data
        return not continues and not (first["type"] == "assistant" and _is_same_reply(first, line))


def _is_copy(line: JsonObject, earlier: JsonObject) -> bool:
    return all(line.get(key) == earlier.get(key) for key in ("type", "message", "attachment", "subtype"))


def _is_prompt(line: JsonObject) -> bool:
    if line.get("type") != "user" or line.get("isMeta") or line.get("isCompactSummary"):
        return False
    return not FORMATS["anthropic"].recognises_message(line["message"])


def _is_same_reply(first: JsonObject, line: JsonObject) -> bool:
    ids = [(one["message"].get("id"), one.get("requestId")) for one in (first, line)]
    return ids[0] == ids[1] and any(ids[0])


class _MessageBuilder:
    """Turns one path of steps into messages."""

    def __init__(self, file: SourceFile) -> None:
        self._file = file
        self._messages: list[Message] = []
        self._compactions = 0
        self._skipped: Counter[str] = Counter()
        self._reply: tuple[JsonObject, Message] | None = None
        """The first line of the latest reply, and its message."""

    def read(self, path: list[Step], records: list[JsonRecord]) -> Conversation:
        for step in path:
            self._reply = None
            # An attachment is sent after all of a reply's results, wherever it was written.
            for record in sorted(step, key=lambda record: not _is_exchange(record.data)):
                with self._file.at(record):
                    self._add(record.data)
        if any("rendered" in record.data for record in records):
            self._skipped.clear()  # This version renders every attachment that it sends.
        remarks = compactions(self._compactions) + skipped(self._skipped)
        return Conversation(
            self._messages, model=last_model(self._messages), remarks=remarks, **_sent_beside(records)
        )

    def _add(self, line: JsonObject) -> None:
        if line.get("isCompactSummary") and self._messages:
            self._compactions += 1
        elif line["type"] == "user":
            said = {"role": "user", "content": line["message"]["content"]}
            self._messages += [
                stamped(one, line.get("timestamp")) for one in read_native(FORMATS["anthropic"], [said])
            ]
        elif line["type"] == "assistant":
            self._add_reply(line)
        elif line["type"] == "attachment":
            self._add_attachment(line)
        elif "message" in line and line["type"] != "system":
            self._skipped[line["type"]] += 1

    def _add_reply(self, line: JsonObject) -> None:
        given = line["message"]
        if given.get("model") == "<synthetic>" or line.get("isApiErrorMessage"):
            return  # Claude Code's own words. No model was called.
        if not (self._reply and _is_same_reply(self._reply[0], line)):
            self._messages.append(stamped({"role": "assistant", "content": []}, line.get("timestamp")))
            self._reply = (line, self._messages[-1])
        reply, content = self._reply[1], given["content"]
        if not isinstance(content, str):  # A later line may repeat the blocks of an earlier one.
            content = [block for block in content if block not in reply["content"]]
        attach(reply, content)
        if given.get("model"):
            reply["model"] = given["model"]
        if usage := given.get("usage"):  # Every line repeats the bill, and only the last has all the output.
            reply["usage"] = _as_billed(usage, reply)

    def _add_attachment(self, line: JsonObject) -> None:
        attachment = line["attachment"]
        if attachment.get("type") == "queued_command":  # Typed while the agent was at work.
            self._messages.append(
                stamped({"role": "user", "content": attachment["prompt"]}, line.get("timestamp"))
            )
            return
        contents = [part["content"] for part in line.get("rendered") or ()]
        if not contents and attachment.get("type") == "file" and attachment["content"].get("type") == "text":
            contents = [f"<file>\n{attachment['content']['file']['content']}\n</file>"]
        if not contents:
            self._skipped[f"{attachment.get('type')} attachment"] += 1
        for content in contents:
            if not self._messages or self._messages[-1]["role"] == "assistant":
                self._messages.append(stamped({"role": "user", "content": []}, line.get("timestamp")))
            attach(self._messages[-1], content)


def _as_billed(usage: JsonObject, reply: Message) -> JsonObject:
    """Claude Code writes `server_tool_use` on every bill, where the API does only when it ran a tool."""
    ran_tool = any(block["type"] == "server_tool_use" for block in reply["content"])
    return {key: value for key, value in usage.items() if ran_tool or key != "server_tool_use"}


def _is_exchange(line: JsonObject) -> bool:
    """Whether the line is a prompt, part of a reply, or a result."""
    return line.get("type") in _SPOKEN and not line.get("isMeta") and not line.get("isCompactSummary")


def _sent_beside(records: list[JsonRecord]) -> JsonObject:
    """The instructions and tools, which only newer versions store."""
    return _from_request_shapes(records) or _from_prompt_snapshots(records)


def _from_request_shapes(records: list[JsonRecord]) -> JsonObject:
    shapes = [record.data["shape"] for record in records if record.data.get("type") == "api-request-shape"]
    shape = _with_most_tools(shapes)
    return {"system": shape.get("system"), "tools": shape.get("tools")} if shape else {}


def _from_prompt_snapshots(records: list[JsonRecord]) -> JsonObject:
    attachments = (record.data.get("attachment") or {} for record in reversed(records))
    snapshot = _with_most_tools([one for one in attachments if one.get("type") == "prompt_snapshot"])
    if not snapshot:
        return {}
    tools = [tool.get("schema", tool) for tool in snapshot.get("tools") or ()]
    return {"system": "\n\n".join(snapshot.get("systemPrompt") or ()), "tools": tools or None}


def _with_most_tools(requests: list[JsonObject]) -> JsonObject | None:
    """Requests for a title or a summary are stored too, with fewer tools than the agent's own."""
    return max(requests, key=lambda request: len(request.get("tools") or ()), default=None)
