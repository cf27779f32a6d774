"""Whether recall changes the answers of a real model: the embedded one, on LoCoMo's single-hop questions."""

import random
import re
from collections import Counter
from functools import partial
from pathlib import Path
from statistics import mean

from benchmarks.common import rows, table
from benchmarks.recall import messages_of, questions_of, threadview

BUDGET = 400  # The model reads only tens of tokens a second.
QUESTIONS = 50
BRIEFLY = "Reply with a short phrase, not a sentence."
INSTRUCTIONS = {
    "role": "system",
    "content": "Answer the last question from the conversation.",
}


def token_f1(answer, truth):
    """As in SQuAD: without case, punctuation or articles."""
    given, wanted = (
        Counter(word for word in re.findall(r"\w+", str(text).lower()) if word not in ("a", "an", "the"))
        for text in (answer, truth)
    )
    return 2 * (given & wanted).total() / (given.total() + wanted.total() or 1)


def answers(data, count):
    """For each method, the questions of a fixed sample with the model's answers."""
    from threadview.agents.models import load_model

    model, chats = load_model(None), rows(data, "locomo")
    single = [
        (number, question)
        for number, chat in enumerate(chats)
        for question, _ in questions_of(chat)
        if question["category"] == "single-hop"
    ]
    sample = random.Random(0).sample(single, count)
    methods = {"Trimming (`recall=False`)": partial(threadview, recall=False), "Recall": threadview}
    results = {label: [] for label in methods}
    for label, method in methods.items():
        # A chat's trimmed views share their opening, so asking in this order lets the model reuse it.
        for number in sorted({number for number, _ in sample}):
            ask = method([INSTRUCTIONS, *messages_of(chats[number])], BUDGET, model=model)
            for question in (question for chat, question in sample if chat == number):
                request = ask({"role": "user", "content": f"{question['question']} {BRIEFLY}"})
                results[label].append((question, model.invoke(request, max_tokens=16).text))
    return results


def run(data: Path) -> dict[str, str]:
    body = [
        [label, len(pairs), f"{100 * mean(token_f1(given, asked['answer']) for asked, given in pairs):.1f}"]
        for label, pairs in answers(data, QUESTIONS).items()
    ]
    return {"recall-answers": table([f"Budget of {BUDGET}", "Questions", "Token F1"], body)}
