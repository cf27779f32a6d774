"""What holds until it is replaced: a user's rule, and instructions loaded through a tool."""

import re

from threadview.record.action import Action
from threadview.summary.preferences import is_preference, may_have_preference
from threadview.summary.sentences import sentences
from threadview.thread.authorship import own_text

_SEARCHED_CHARACTERS = 4_000
_ENGLISH_RULE = re.compile(
    r"(?:^|[,:;] |\b(?:and|but) )(?:please )?(?:do not|don['’]t|make sure|remember)\b"
    r"(?! (?:worry|know|think|you|when)\b)"
    r"|(?<!\ba )\bmust(?: not|n['’]t)?\b(?![-'’]| (?:be|have|feel|admit|say|try)\b)"
    r"|\bunder no circumstances\b",
)
_OWN_PLAN = re.compile(r"\bi(?:['’]ll| will|(?: \w+ly)? (?:need|try|plan|want) to)\b[^,;:]*?\b(?:and|but) ")
"""In "I'll call her and make sure of it", the speaker is the one who makes sure."""
_RULE_IN_ANOTHER_LANGUAGE = re.compile(
    r"\b(?:niemals|nie|immer|ab (?:jetzt|sofort)|auf keinen fall|jamais|toujours|désormais|nunca|siempre"
    r"|sempre|jamás|a partir de (?:ahora|agora)|nooit|altijd|nigdy|zawsze|никогда|всегда|нельзя|ніколи|завжди"
    r"|asla|daima|jangan|selalu|أبدا|دائما|תמיד|לעולם)\b|\bnon \w+ mai\b|कभी|हमेशा"
    r"|不要|不得|不许|不准|禁止|务必|必须|始终|永远|千万|以后都|必ず|絶対|常に|ないで|항상|절대|반드시",
)

_FRONT_MATTER = re.compile(r"^[\s\d→]*---\s*\n[\s\d→]*name:.*\n(?:.*\n){0,4}?[\s\d→]*description:", re.M)
_INSTRUCTION_FILE = re.compile(
    r"\b(?:SKILL|AGENTS?|CLAUDE|GEMINI)\.md\b|\.mdc\b|\.\w+rules\b|instructions\.md\b"
)
_ASKS_A_PERSON = re.compile(
    r"(?:ask|request)_?(?:user|human|follow)|human_?(?:in|feed|assist)|^human$|clarif", re.I
)
_ABOUT_INSTRUCTIONS = re.compile(
    r"skill|instruction|guideline|playbook|runbook|style.?guide|polic[yi]|rules", re.I
)


def rules_in(text: str) -> list[str]:
    """The sentences of a user's message that read as meant for the rest of the thread."""
    text = text[:_SEARCHED_CHARACTERS]
    if not (may_have_preference(text) or _has_rule_words(text)):
        return []
    return [sentence for sentence in sentences(own_text(text)) if _is_rule(sentence)]


def _is_rule(sentence: str) -> bool:
    if sentence.endswith(("?", "？")):
        return False
    return is_preference(sentence) or _has_rule_words(sentence)


def _has_rule_words(text: str) -> bool:
    text = text.lower()  # Much faster than patterns that ignore case.
    return bool(_ENGLISH_RULE.search(_OWN_PLAN.sub("i ", text)) or _RULE_IN_ANOTHER_LANGUAGE.search(text))


def announces_instructions(action: Action) -> bool:
    """Whether a call asked for instructions and got only a receipt. They then follow in the user's role."""
    if action.result is None or len(action.result.text) >= 120 or action.outcome.failed:
        return False
    return "skill" in " ".join([action.call.name, *action.arguments]).lower()


def plan_in(action: Action) -> str:
    """The plan that a call put forward, as some agents do to have it approved."""
    plan = action.arguments.get("plan") if '"plan"' in action.call.arguments else None
    return plan if isinstance(plan, str) and "\n" in plan and not action.outcome.failed else ""


def asks_a_person(action: Action) -> bool:
    """Whether a call put a question to a person, and got an answer."""
    return bool(action.result and not action.result.failed and _ASKS_A_PERSON.search(action.call.name))


def loads_instructions(action: Action) -> bool:
    """Whether a result is a skill, a project's rules for agents, a person's answer, or the like."""
    if asks_a_person(action):
        return True
    if not _may_load_instructions(action) or action.outcome.failed:
        return False
    if any(touch.changes for touch in action.touches):
        return False
    asked_for = _ABOUT_INSTRUCTIONS.search(" ".join([action.call.name, *action.arguments]))
    if asked_for and action.data is None:
        return True
    return _opens_instruction_file(action) or bool(_FRONT_MATTER.search(action.text, 0, 600))


def _may_load_instructions(action: Action) -> bool:
    """This runs on every call of a thread, so it goes by the raw text and parses nothing."""
    if action.result is None or len(action.result.text) < 80 or len(action.call.arguments) > 400:
        return False
    call = f"{action.call.name} {action.call.arguments}"
    is_named = _INSTRUCTION_FILE.search(call) or _ABOUT_INSTRUCTIONS.search(call)
    return bool(is_named) or "name:" in action.result.text[:400]


def _opens_instruction_file(action: Action) -> bool:
    reads_the_top = any(touch.text and (touch.first_line or 1) == 1 for touch in action.touches)
    return reads_the_top and bool(_INSTRUCTION_FILE.search(action.touches[0].path))
