"""The chat's loop and its slash commands."""

import re
from collections.abc import Callable, Iterable, Sequence

from langchain_core.tools import BaseTool

from threadview import ContextTooLarge, Memory, Monitor, ThreadviewError
from threadview.cli.chat.inputs import UserInput
from threadview.cli.chat.live_thread import LiveThread
from threadview.cli.chat.output import complain, note
from threadview.cli.output import say
from threadview.errors import InvalidInput

HELP = """\
/pin TEXT        Keep TEXT in every view.
/pin KEY = TEXT  The same, under a one-word key. Pinning that key again replaces its text.
/pins            List the pins.
/unpin N|KEY     Remove a pin.
/task [TEXT]     Show or set the task, which is in every view too. "/task -" clears it.
/compact         Make the next view as small as a compaction would. The thread stays stored.
/stats           Show the figures for the calls made since the chat started.
/quit            Leave, as Ctrl-D does.
A paste is one message, and Alt-Enter adds a line. Ctrl-C stops a reply."""

_COMMAND = re.compile(r"/([a-zA-Z]+)(?:\s+(.*))?", re.DOTALL)
_KEYED = re.compile(r"([\w#.-]+)\s*=(?!=)\s*(.+)", re.DOTALL)
_UNDECODED = re.compile(r"[\ud800-\udfff]")
_FIXED_SHARE = 0.75
"""Instructions, tools, pins and the task may take this much of the budget."""


class SlashCommands:
    """Carries out each command, and sends all other input to the agent.

    `memory`, `system` and `tools` are like the agent's own, to try a pin's size before it is stored.
    """

    def __init__(
        self, thread: LiveThread, monitor: Monitor, memory: Memory, system: str, tools: Sequence[BaseTool]
    ) -> None:
        self._thread, self._memory, self._system, self._tools = thread, memory, system, tools
        self._table: dict[str, Callable[[str], None]] = {
            "pin": self._pin,
            "pins": self._pins,
            "unpin": self._unpin,
            "task": self._task,
            "compact": self._compact,
            "stats": lambda _: say(str(monitor)),
            "help": lambda _: say(HELP),
        }

    def serve(self, inputs: Iterable[UserInput], *, interactive: bool) -> bool:
        """Act on each input, going on after errors. Returns whether there were none."""
        clean = True
        for given in inputs:
            if not given.literal and given.text.rstrip().lower() in ("/quit", "/exit"):
                break
            try:
                self._act(given)
            except ThreadviewError as error:
                complain(error)
                clean = False
            except KeyboardInterrupt:
                if not interactive:
                    raise
                note("Stopped. The thread keeps what was said.")
        return clean

    def _act(self, given: UserInput) -> None:
        text = given.text.rstrip()
        if _UNDECODED.search(text):  # Once stored, it would fail every later turn too.
            raise InvalidInput("The message is not UTF-8 text. Convert it, or check the terminal's encoding.")
        command = None if given.literal else _COMMAND.fullmatch(text)
        if command and (action := self._table.get(command[1].lower())):
            action(command[2] or "")
        elif command and "\n" not in text:
            raise InvalidInput(
                f"/{command[1]} is not a command. See /help, or start with a space to send it."
            )
        elif text:
            self._thread.send(text)

    def _pin(self, text: str) -> None:
        if not text:
            raise InvalidInput("There is nothing to pin. Write /pin TEXT, or /pin KEY = TEXT.")
        keyed = _KEYED.fullmatch(text)
        key, text = keyed.groups() if keyed else (text, text)
        state = self._thread.state()
        pins = state.get("pins", {})
        self._check_room("pin", pins | {key: text}, state.get("task"))
        self._thread.update(pins={key: text})
        note(f"Pinned, in place of: {pins[key]}" if pins.get(key, text) != text else "Pinned.")

    def _pins(self, _: str) -> None:
        pins = self._thread.state().get("pins", {})
        lines = [text if key == text else f"{key} = {text}" for key, text in pins.items()]
        say("\n".join(f"{number}. {line}" for number, line in enumerate(lines, 1)) or "No pins.")

    def _unpin(self, which: str) -> None:
        pins = self._thread.state().get("pins", {})
        numbered = {str(number): key for number, key in enumerate(pins, 1)}
        key = which if which in pins else numbered.get(which)
        if key is None:
            raise InvalidInput(f"There is no pin {which!r}. Give a number or a key that /pins lists.")
        self._thread.update(pins={key: None})
        note(f"Unpinned: {pins[key]}")

    def _task(self, text: str) -> None:
        state = self._thread.state()
        if not text:
            say(state.get("task") or "No task.")
        elif text == "-":
            self._thread.update(task=None)
            note("Task cleared.")
        else:
            self._check_room("task", state.get("pins", {}), text)
            self._thread.update(task=text)
            note("Task set.")

    def _compact(self, _: str) -> None:
        self._thread.compact_next = True
        note("The next call will compact.")

    def _check_room(self, what: str, pins: dict[str, str], task: str | None) -> None:
        try:
            taken = self._memory.view(
                [{"role": "user", "content": "?"}],
                system=self._system,
                tools=self._tools,
                pins=pins,
                task=task,
            ).report.upper
        except ContextTooLarge as error:
            taken = error.needed
        budget = self._memory.budget_for()
        if taken > budget * _FIXED_SHARE:
            raise ContextTooLarge(
                f"The {what} is refused: with it, what every call must carry takes up to {taken:,} of "
                f"{budget:,} tokens, which leaves too little room to talk. Shorten it, /unpin something, or "
                f"resume with --budget {int(taken / _FIXED_SHARE / 100 + 1) * 100}."
            )
