"""Many conversations at once: those under a folder, or those of one export."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from threadview.errors import InvalidInput
from threadview.formats import Usage
from threadview.insight.calls import call_points
from threadview.insight.conversation import Conversation
from threadview.insight.files.generic import NotAConversation
from threadview.insight.files.json_text import without_packing
from threadview.insight.formats import choose, find, opened
from threadview.insight.readers.common import NoMessages, Relation, SavedThread
from threadview.insight.wording import counted

SUFFIXES = (".json", ".jsonl", ".traj")

_SIDECARS = (".meta.json", "sessions-index.json")
"""What Claude Code keeps beside its sessions. They hold no messages."""
_MOST_REMARKS = 8


def files_in(folder: Path) -> list[Path]:
    """Of a file that is there both compressed and unpacked, only the unpacked one."""
    by_plain_path: dict[Path, Path] = {}
    for path in sorted(folder.rglob("*")):
        plain = without_packing(path)
        if plain.suffix.lower() in SUFFIXES and path.is_file() and not plain.name.endswith(_SIDECARS):
            by_plain_path.setdefault(plain, path)
    found = list(by_plain_path.values())
    if not found:
        raise InvalidInput(f"The folder {folder} has no {', '.join(SUFFIXES)} file. Name another.")
    return found


def choose_file(folder: Path, wanted: str | None) -> Path:
    """The file under `folder` with the path, name or number `wanted`."""
    paths = files_in(folder)
    names = [[path.relative_to(folder).as_posix(), path.name, path.stem] for path in paths]
    return paths[choose(names, wanted, f"The folder {folder}", "file")]


@dataclass
class Collection:
    """Every conversation that has a model call, sub-agents included. One bad file does not stop the rest."""

    conversations: list[Conversation] = field(default_factory=list)
    _failures: list[str] = field(default_factory=list)
    _unknown_files: list[str] = field(default_factory=list)
    _without_calls: list[str] = field(default_factory=list)
    _branches: int = 0

    def add_files(self, folder: Path, paths: Iterable[Path]) -> None:
        """Each is named by its path within `folder`, as `choose_file` takes it."""
        for path in paths:
            name = path.relative_to(folder).as_posix()
            try:
                self.add(find(path, name), name)
            except NotAConversation:
                self._unknown_files.append(name)
            except InvalidInput as error:
                self._failures.append(str(error))

    def add(self, found: Sequence[SavedThread], file_name: str) -> None:
        for number, saved in enumerate(found, 1):
            name = f"{file_name} #{number} {saved.name}".rstrip() if len(found) > 1 else file_name
            self._read(saved, name)
            self._branches += sum(other.kind is not Relation.SUB_AGENT for other in saved.beside)
            for other in saved.beside:
                if other.kind is Relation.SUB_AGENT and not other.has_own_file:
                    self._read(other, f"{name} {other.name}")

    def _read(self, saved: SavedThread, name: str) -> None:
        try:
            conversation = opened(saved, name)
        except NoMessages:
            self._without_calls.append(name)
            return
        except InvalidInput as error:
            self._failures.append(str(error))
            return
        conversation.name = name
        if call_points(conversation):
            self.conversations.append(conversation)
        else:
            self._without_calls.append(name)

    def remarks(self) -> list[str]:
        """What was not read. Every failure is named, but of the conversations' own remarks only the first."""
        own = [f"{one.name}: {remark}" for one in self.conversations for remark in one.remarks]
        remarks = [f"Left out: {failure}" for failure in self._failures] + own[:_MOST_REMARKS]
        if rest := own[_MOST_REMARKS:]:
            remarks.append(
                f"And {counted(len(rest), 'more note')}. Replay one conversation alone to see its own."
            )
        if unknown := self._unknown_files:
            remarks.append(f"Left out {counted(len(unknown), 'file')} in no known format: {_listed(unknown)}")
        if empty := self._without_calls:
            remarks.append(
                f"Left out {counted(len(empty), 'conversation')} with no model call: {_listed(empty)}"
            )
        if self._branches:
            branches = counted(self._branches, Relation.BRANCH)
            remarks.append(f"Not read: {branches}. Replay one conversation alone to choose among its own.")
        if repeated := _repeated_calls(self.conversations):
            remarks.append(
                f"Counted again: {counted(repeated, 'call')} that a resumed or forked session copied."
            )
        return remarks


def _listed(names: Sequence[str]) -> str:
    return ", ".join(names[:_MOST_REMARKS]) + (", ..." if names[_MOST_REMARKS:] else ".")


def _repeated_calls(conversations: Sequence[Conversation]) -> int:
    """How many calls are copies of one in another conversation, going by their times and bills."""
    calls = [call for conversation in conversations for call in _billed_calls(conversation)]
    return len(calls) - len(set(calls))


def _billed_calls(conversation: Conversation) -> set[tuple[str, Usage]]:
    entries = conversation.entries
    dated = (at for at in call_points(conversation) if at < len(entries) and entries[at].timestamp)
    return {(entries[at].timestamp, bill) for at in dated if (bill := conversation.usage(at))}
