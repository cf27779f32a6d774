"""Tell a standing preference by its wording, and whether a later one repeats or replaces it.

The summariser does this better and in any language. These rules catch what a weak one misses.
"""

import functools
import re

_OPENING = r"(?:^|[:,] )(?:(?:please|also|and|but|actually|oh|ok|okay|so|just|you must|you should),? )*"
_NO_VERB = (
    r"an?|the|so|such|here|there|good|great|nice|fun|happy|glad|with|mind|been|heard|thought|had|seen|saw|said"
    r"|knew|\w+[^e]ed|\w{3,}ing|\w+[^su]s"
)
_COMMAND = (
    rf"(?:always|never)(?! (?:{_NO_VERB})\b)|avoid|prefer|only (?:ever )?use"
    r"|(?:do not|don['’]t) (?:use|include|add|mention|suggest|change|touch|modify|call|send|ever)"
    r"|stop (?:using|adding|calling)|call me|address me|(?:answer|reply|respond) (?:only )?(?:in|with|using)"
    r"|keep (?:your |all |the )?(?:answers|replies|responses)"
    r"|use \S+(?: \S+)?,? (?:instead|rather than|not)"
)
_STATEMENT = (
    r"from now on|going forward|from here on|at all times|(?:my|standing) preference"
    r"|(?:I|we)(?: \w+ly| now|['’]d| would)? prefer|(?:must|should|you to) (?:always|never)"
    r"|I(?:['’]d| would)? (?:like|want) (?:my|your|all)(?: \w+)? (?:answers|replies|responses)"
    r"|please,? no(?! (?:worries|rush|need)\b) \w+|^no(?! (?:worries|rush|need)\b)(?: \w+){1,3},? please"
    r"|I(?: am|['’]m) (?:allergic|(?:a )?vegan|(?:a )?vegetarian)"
)
_STANDING = re.compile(
    rf"{_OPENING}(?:{_COMMAND})\b|\b(?:{_STATEMENT})\b|^(?:preference|rule):", re.IGNORECASE
)
_CUES = re.split(
    r"\|",
    "always|never|avoid|prefer|use |do not|don't|don’t|stop |call me|address me|answer|repl|respon|now on"
    "|forward|here on|all times|allergic|vega|vege|rule:|please",
)
_FILLER = frozenset(
    re.findall(
        r"\w+",
        "a actually all also always am an and anymore are at be but by d do don ever for forward from "
        "going i in instead is it just keep like longer m me must my never no not now of on only or please "
        "prefer preference rather s should stop t than that the to use user using want we with would "
        "you your",
    )
)
_NEGATIVE = re.compile(r"\b(?:never|not|no|avoid|stop|don['’]t)\b", re.IGNORECASE)
_REJECTED = re.compile(r"(?:instead of|rather than|, not) ([^,.;]+)", re.IGNORECASE)
_CORRECTION = re.compile(
    r"\b(?:actually|instead|changed my mind|on second thought|scratch that)", re.IGNORECASE
)
_SETTING = re.compile(r"\b(at|to|under|below|within|is|most|least|use) \d[\d,.]*", re.IGNORECASE)
_NAME = re.compile(r"\b(?:call|address) me\b", re.IGNORECASE)
_CHOICES = [
    frozenset(choices.split())
    for choices in (
        "english french german spanish italian portuguese dutch russian chinese japanese korean arabic hindi",
        "metric imperial",
        "celsiu fahrenheit",
        "tab space",
        "short brief concise terse long detailed verbose",
        "formal informal casual",
        "british american",
    )
]
_SAYING = frozenset(("answer", "reply", "replie", "respond", "response", "write", "speak", "give"))


def may_have_preference(text: str) -> bool:
    """A quick test that rules out most messages. Every wording above has one of these in it."""
    return any(map(text.lower().__contains__, _CUES))


def is_preference(sentence: str) -> bool:
    return not sentence.endswith("?") and bool(_STANDING.search(sentence))


def corrects(sentence: str) -> bool:
    return bool(_CORRECTION.search(sentence))


def repeats(new: str, old: str) -> bool:
    return topic(new) == topic(old) and _negative(new) == _negative(old)


def replaces(new: str, old: str) -> bool:
    """Whether `new` plainly contradicts `old`. In doubt both stay, in order."""
    wanted, before = topic(_REJECTED.sub("", new)), topic(_REJECTED.sub("", old))
    if _negative(new) != _negative(old):
        return wanted == before
    if _negative(new):
        return False
    rejected = topic(" ".join(_REJECTED.findall(new))) - wanted
    rejects_the_old = bool(rejected) and rejected <= before
    gives_another_name = bool(_NAME.search(new) and _NAME.search(old))
    corrects_one_word = corrects(new) and bool(wanted & before) and len(before - wanted) == 1
    return (
        rejects_the_old
        or gives_another_name
        or corrects_one_word
        or _changes_a_number(new, old)
        or _makes_another_choice(wanted, before)
    )


def _changes_a_number(new: str, old: str) -> bool:
    """Whether the two differ only in a setting, as "under 100 words" and "under 50 words" do."""
    return bool(_SETTING.search(new)) and topic(_SETTING.sub(r"\1", new)) == topic(_SETTING.sub(r"\1", old))


def _makes_another_choice(wanted: frozenset[str], before: frozenset[str]) -> bool:
    """Whether two topics differ only in words that rule each other out, such as metric and imperial."""
    return any(
        wanted & choices and before & choices and wanted - choices == before - choices for choices in _CHOICES
    )


@functools.lru_cache(256)
def _negative(text: str) -> bool:
    return bool(_NEGATIVE.search(_REJECTED.sub("", text)))


@functools.lru_cache(256)
def topic(sentence: str) -> frozenset[str]:
    return topic_words(sentence)


def topic_words(text: str) -> frozenset[str]:
    """The words that say what `text` is about."""
    words = {word.removesuffix("s") for word in re.findall(r"\w+", text.casefold()) if word not in _FILLER}
    return frozenset(words - _FILLER - _SAYING or words)


def forget_sentences() -> None:
    _negative.cache_clear()
    topic.cache_clear()
