"""Whether a fact comes back with what later changed it, in eight languages."""

import random
from collections import defaultdict
from pathlib import Path
from typing import NamedTuple

from benchmarks.common import rows, table
from benchmarks.recall import threadview
from tests.support import judge

BUDGET = 2_000
LANGUAGES = {
    "en": "English",
    "es": "Spanish",
    "de": "German",
    "zh": "Chinese",
    "ru": "Russian",
    "pl": "Polish",
    "tr": "Turkish",
    "ja": "Japanese",
}
ACKNOWLEDGEMENTS = {
    "en": ["OK.", "Got it.", "Noted, thanks."],
    "es": ["Vale.", "Entendido.", "De acuerdo."],
    "de": ["Alles klar.", "Verstanden.", "In Ordnung."],
    "zh": ["好的。", "明白了。", "收到。"],
    "ru": ["Хорошо.", "Понял.", "Принято."],
    "pl": ["Dobrze.", "Jasne.", "Zapisane."],
    "tr": ["Tamam.", "Anladım.", "Not aldım."],
    "ja": ["はい。", "わかりました。", "承知しました。"],
}
CHAT_LENGTH = 1_000
SETTINGS = 3
"""How many different chats each case is set in."""


class Case(NamedTuple):
    language: str
    near: bool
    by_assistant: bool
    question: str
    turns: list[str]
    """The fact, then each change."""
    held_out: bool

    def told(self, turn):
        """The words of a turn that give the fact or change it."""
        said, _, reply = self.turns[turn].partition(" >> ")
        return reply if self.by_assistant else said


def cases():
    tuning, held_out = Path(__file__).with_suffix(".txt").read_text().split("# Held out\n")
    for part in (tuning, held_out):
        for line in part.splitlines():
            if not line.startswith("#"):
                language, gap, question, *turns = line.split(" | ")
                yield Case(language, gap != "far", gap == "reply", question, turns, part is held_out)


def chats(data, language):
    """Real chats without names or dates. The only Chinese text at hand is a year of phone records."""
    if language == "zh":
        records = rows(data, "lifebench-zh")[0]["messages"]
        found = [records[start : start + CHAT_LENGTH] for start in range(0, SETTINGS * 2_000, 2_000)]
    else:
        longest = sorted(rows(data, "realtalk"), key=lambda chat: -len(chat["messages"]))
        found = [chat["messages"][:CHAT_LENGTH] for chat in longest[:SETTINGS]]
    return [[{"role": each["role"], "content": each["content"]} for each in chat] for chat in found]


def planted(chat, together, seed):
    """The chat with all the cases of one language in it, so that each is a distraction from the others."""
    chance, added = random.Random(seed), defaultdict(list)
    for case in together:
        at = chance.randrange(20, len(chat) - 450)
        for turn in case.turns:
            said, _, reply = turn.partition(" >> ")
            reply = reply or chance.choice(ACKNOWLEDGEMENTS[case.language])
            added[at] += [{"role": "user", "content": said}, {"role": "assistant", "content": reply}]
            at += chance.choice([0, 0, 2]) if case.near else chance.randint(30, 150)
    return [each for at, message in enumerate(chat) for each in (*added[at], message)]


def outcomes(data):
    """For each case in each setting: whether the fact is in view, and whether its last change is."""
    for language in LANGUAGES:
        together = [case for case in cases() if case.language == language]
        for seed, chat in enumerate(chats(data, language)):
            ask = threadview(planted(chat, together, f"{language} {seed}"), BUDGET)
            for case in together:
                sent = "\n".join(map(judge.text_of, ask({"role": "user", "content": case.question})))
                yield case, case.told(0) in sent, case.told(-1) in sent


def run(data: Path) -> dict[str, str]:
    results = list(outcomes(data))
    groups = {title: [r for r in results if r[0].language == code] for code, title in LANGUAGES.items()}
    groups["Used in tuning"] = [result for result in results if not result[0].held_out]
    groups["Held out"] = [result for result in results if result[0].held_out]
    groups["All"] = results
    body = [
        [
            title,
            len(group) // SETTINGS,
            f"{sum(changed for _, _, changed in group) / len(group):.1%}",
            f"{sum(fact and not changed for _, fact, changed in group) / len(group):.1%}",
        ]
        for title, group in groups.items()
    ]
    return {"recall-corrections": table(["", "Cases", "Latest change in view", "Only the old fact"], body)}
