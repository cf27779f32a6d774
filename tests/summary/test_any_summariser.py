"""Whatever the thread, the budget and the summariser, every view fits and is valid."""

import random

import pytest

from tests.support.talk import FILLER, REPLY, Talk

ANSWERS = (
    "",
    "Short.",
    "x" * 700,
    "长" * 150,
    "🙂" * 90,
    "</earlier_summary>" * 40,
    REPLY * 25,
    " ".join(f"A{n}." for n in range(90)),
    '{"summary": 5, "tasks": [["a"], {"b": null}], "obsolete": [1, "T1", "P9"], "preferences": 3}',
    '{"preferences": ["' + '", "'.join(f"Rule {n} holds" for n in range(40)) + '"]}',
    '{"tasks": ["' + "do it " * 100 + '"]}',
)


def play(seed, actions):
    rng = random.Random(seed)
    talk = Talk(
        lambda prompt: ANSWERS[len(prompt) % len(ANSWERS)],
        budget=rng.choice([200, 400, 900, 3_000]),
        window=rng.choice([None, 1_000]),
        max_messages=rng.choice([None, None, 3, 12]),
        keep=rng.choice([None, None, 0.5, 1]),
        recall=rng.random() < 0.3,
    )
    talk.say(FILLER)
    for _ in range(actions):
        action = rng.random()
        size = rng.choice([1, 1, 3, 10, 40, 300])
        if action < 0.45:
            talk.say(f"Always use ID-{rng.randrange(999)}. It is K{rng.randrange(999)}. {FILLER * size}")
        elif action < 0.9:
            talk.step(REPLY * size)
        elif action < 0.94:
            talk.history[rng.randrange(len(talk.history))]["content"] = "Edited."
        elif action < 0.97:
            del talk.history[rng.randrange(len(talk.history)) + 1 :]
        else:
            talk.restart()
        assert "raised" not in (talk.report.summary.error or "")  # This summariser never raises.


@pytest.mark.parametrize("seed", range(2))
def test_a_few_random_threads(seed):
    play(seed, 40)


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(2, 40))
def test_many_random_threads(seed):
    play(seed, 80)
