"""Text that a program sends in the user's role: reminders, and the output of a command in a reply."""

import re
from collections.abc import Sequence

from threadview.recall.language.question import QUESTION_MARK
from threadview.thread.entry import Call, Entry, to_json
from threadview.thread.thread import Thread

_OPENING_TAG = re.compile(r"\s*+<([\w-]++)[^<>]*+>")
_NOTICE = re.compile(r"\s*\[[^\]\n]*\]\s*")
_HOLDS_A_REQUEST = re.compile(r"user(?![_-]info)|query|^task$|request|question|feedback|^message$", re.I)
_OBSERVATION = re.compile(
    r"\s*(?:OBSERVATION|Observation|EXECUTION RESULT|\[[^\n]{1,200}\] Result:"
    r"|<(?:\w{0,12}code|output|observation|\w{0,12}_(?:response|results?))>)"
)
_CALL_IN_TEXT = re.compile(r"^(?:```\w*\n|Action: |<(?!think)[\w=]{3,60}>)", re.M)
_MOST_TAGS = 20
_NUDGES_COMPARED = 5


def holds_a_request(caption: str) -> bool:
    """Whether a tag or a caption is one that applications put before their user's own words."""
    return bool(_HOLDS_A_REQUEST.search(caption.strip("<[#* \n")))


def is_wrapped(text: str) -> bool:
    """Whether `text` is a notice in brackets, or has nothing outside tags that are not for a user's words."""
    if _NOTICE.fullmatch(text):
        return True
    at = 0
    for _ in range(_MOST_TAGS):
        if not (tag := _OPENING_TAG.match(text, at)):
            break
        closing = f"</{tag[1]}>"
        if (end := text.find(closing, tag.end())) < 0 or holds_a_request(tag[1]):
            return False
        at = end + len(closing)
    return at > 0 and not text[at:].strip()


def is_from_a_program(thread: Thread) -> bool:
    """Whether the latest user message is a command's output, or a nudge to an agent that asks nothing."""
    if call_answered_by(thread.entries, thread.question):
        return True
    *earlier, text = (thread.entries[position].text for position in thread.users[-_NUDGES_COMPARED:])
    return thread.is_agent and not QUESTION_MARK.search(text) and (text in earlier or is_wrapped(text))


def call_answered_by(entries: Sequence[Entry], position: int) -> Call | None:
    """The command in the text of a reply, if the user's message at `position` is plainly its output.

    It is if it has such a caption, or ends on the same shell prompt as the message before the reply.
    """
    if position < 2:
        return None
    before, reply, following = entries[position - 2 : position + 1]
    if reply.role != "assistant" or reply.calls or following.role != "user":
        return None
    prompt = following.text[-200:].rstrip().rpartition("\n")[2]
    same_prompt = prompt.endswith(("$", "#")) and before.text.rstrip().endswith(prompt)
    if not (same_prompt or _OBSERVATION.match(following.text)):
        return None
    if not (start := _CALL_IN_TEXT.search(reply.text)):
        return None
    is_fenced = start[0].startswith("`")
    command = reply.text[start.end() :].partition("\n```")[0] if is_fenced else reply.text[start.start() :]
    return Call("", "you ran", to_json({"command": command.strip()}))
