"""What holds until it is replaced: a user's rule, a to-do list, and instructions loaded through a tool."""

import re
from typing import Any

from threadview.record.action import Action
from threadview.record.text import clipped
from threadview.summary.preferences import is_preference, may_have_preference
from threadview.summary.sentences import sentences
from threadview.thread.authorship import own_text

_SEARCHED_CHARACTERS = 4_000
_ENGLISH_RULE = re.compile(
    r"(?:^|[,:;] |\b(?:and|but) )(?:please )?(?:do not|don['’]t|make sure|remember)\b"
    r"(?! (?:worry|know|think|you|when)\b)"
    r"|\bmust(?: not|n['’]t)?\b(?! (?:be|have|feel|admit|say|try)\b)|\bunder no circumstances\b",
    re.I,
)
_RULE_IN_ANOTHER_LANGUAGE = re.compile(
    r"\b(?:niemals|nie|immer|ab (?:jetzt|sofort)|auf keinen fall|jamais|toujours|désormais|nunca|siempre"
    r"|sempre|jamás|a partir de (?:ahora|agora)|nooit|altijd|nigdy|zawsze|никогда|всегда|нельзя|ніколи|завжди"
    r"|asla|daima|jangan|selalu|أبدا|دائما|תמיד|לעולם)\b|\bnon \w+ mai\b|कभी|हमेशा"
    r"|不要|不得|不许|不准|禁止|务必|必须|始终|永远|千万|以后都|必ず|絶対|常に|ないで|항상|절대|반드시",
    re.I,
)

_STATUS = re.compile(r"pending|to.?do|open|not.started|in.?progress|doing|active|completed?|done|cancell?ed")
_LIST_KEY = re.compile(r"to_?dos?|tasks|plan|steps|checklist", re.I)
_CHECKBOX = re.compile(r"^\s*(?:[-*]|\d+\.)? ?\[[ xX-]\] \S", re.M)

_FRONT_MATTER = re.compile(r"^[\s\d→]*---\s*\n[\s\d→]*name:.*\n(?:.*\n){0,4}?[\s\d→]*description:", re.M)
_INSTRUCTION_FILE = re.compile(
    r"\b(?:SKILL|AGENTS?|CLAUDE|GEMINI)\.md\b|\.mdc\b|\.\w+rules\b|instructions\.md\b"
)
_ABOUT_INSTRUCTIONS = re.compile(
    r"skill|instruction|guideline|playbook|runbook|style.?guide|polic[yi]|rules", re.I
)


def rules_in(text: str) -> list[str]:
    """The sentences of a user's message that read as meant for the rest of the thread."""
    text = text[:_SEARCHED_CHARACTERS]
    if not (
        may_have_preference(text) or _ENGLISH_RULE.search(text) or _RULE_IN_ANOTHER_LANGUAGE.search(text)
    ):
        return []
    return [sentence for sentence in sentences(own_text(text)) if _is_rule(sentence)]


def _is_rule(sentence: str) -> bool:
    if sentence.endswith(("?", "？")):
        return False
    return is_preference(sentence) or bool(
        _ENGLISH_RULE.search(sentence) or _RULE_IN_ANOTHER_LANGUAGE.search(sentence)
    )


def todo_list(action: Action) -> str:
    """The to-do list that a call wrote, an item a line, or nothing."""
    for key, value in action.arguments.items():
        if isinstance(value, list) and value and all(_is_todo(item, key) for item in value):
            return "" if action.outcome.failed else "\n".join(map(_todo_line, value))
        if isinstance(value, str) and len(_CHECKBOX.findall(value)) * 2 > max(value.count("\n"), 3):
            return "" if action.outcome.failed else value
    return ""


def _is_todo(item: Any, key: str) -> bool:
    if not isinstance(item, dict):
        return False
    has_text = any(isinstance(value, str) and " " in value for value in item.values())
    return bool(_status(item)) and (has_text or bool(_LIST_KEY.search(key)))


def _status(item: dict[str, Any]) -> str:
    for key, value in item.items():
        if isinstance(value, bool) and _STATUS.fullmatch(key.lower()):
            return key if value else f"not {key}"
        if isinstance(value, str) and _STATUS.fullmatch(value.lower()):
            return value
    return ""


def _todo_line(item: dict[str, Any]) -> str:
    status = _status(item)
    texts = [
        str(value)
        for key, value in item.items()
        if key != "id" and isinstance(value, str) and value != status
    ]
    text = next((text for text in texts if " " in text), " ".join(texts))
    number = f"{item['id']}. " if "id" in item else ""
    return clipped(f"{number}[{status}] {text}", 500)


def loads_instructions(action: Action) -> bool:
    """Whether a result is a skill, a project's rules for agents, or the like."""
    if action.result is None or len(action.result.text) < 80 or len(action.call.arguments) > 400:
        return False
    # This runs on every call of a thread, so the result is read only if something speaks for it.
    call = f"{action.call.name} {action.call.arguments}"
    if not (
        _INSTRUCTION_FILE.search(call)
        or _ABOUT_INSTRUCTIONS.search(call)
        or "name:" in action.result.text[:400]
    ):
        return False
    text = action.text
    opens_a_file = any(touch.text and (touch.first_line or 1) == 1 for touch in action.touches)
    named = opens_a_file and _INSTRUCTION_FILE.search(action.touches[0].path)
    asked_for = _ABOUT_INSTRUCTIONS.search(" ".join([action.call.name, *action.arguments]))
    if named or _FRONT_MATTER.search(text, 0, 600) or (asked_for and action.data is None):
        return not action.outcome.failed and not any(touch.changes for touch in action.touches)
    return False
