"""Rebuild recall's tables: `python -m benchmarks.fit_recall lexicon`, then `... weights --data DIR`."""

import argparse
from collections import defaultdict
from pathlib import Path

import numpy as np

from benchmarks.common import rows
from benchmarks.recall_embedder import MiniLM
from threadview.background import run as drive
from threadview.formats import read
from threadview.recall import Embedder, Index, weights
from threadview.recall.language import lexicon
from threadview.recall.language.terms import STOP_WORDS, stems
from threadview.thread.entry import Entry

TRAINING = (
    "realtalk",
    "beam",
    "memora",
)  # LoCoMo's licence allows no commercial use, so it is only ever scored.
RELATIVES = 48
UNRELATED = 0.25  # The cosine that counts for nothing.
PENALTY = 0.001


def build_lexicon():
    """Each stem of MiniLM's vocabulary, commonest first, with the stems whose vectors are nearest."""
    model = MiniLM()
    vocabulary = model.tokenizer.get_vocab()
    words = [word for word in sorted(vocabulary, key=vocabulary.get) if word.isascii() and word.isalpha()]
    words = [word for word in words if len(word) > 2 and word.encode() not in STOP_WORDS]
    vectors = np.array(model.embed_documents(words))
    vectors -= vectors.mean(axis=0)
    forms = defaultdict(list)
    for rank, stem in enumerate(stems([word.encode() for word in words])):
        forms[stem].append(rank)
    means = np.array(
        [np.average(vectors[ranks], 0, 1 / np.add(ranks, 500)) for ranks in forms.values()], "f4"
    )
    means /= np.linalg.norm(means, axis=1, keepdims=True)
    relatives, percent = [], []
    for block in np.array_split(means, 20):
        cosines = block @ means.T
        nearest = np.argsort(-cosines, axis=1)[:, :RELATIVES]
        relatives.append(nearest)
        percent.append((np.take_along_axis(cosines, nearest, 1) - UNRELATED) / (1 - UNRELATED) * 100)
    np.savez_compressed(
        lexicon.TABLE,
        words=np.frombuffer(" ".join(words[ranks[0]] for ranks in forms.values()).encode(), np.uint8),
        relatives=np.concatenate(relatives).astype(np.uint16),
        percent=(np.concatenate(percent) / 4).round().clip(0).astype(np.uint8)
        * 4,  # Coarse, to compress well.
    )


def examples(data, embedder, sets=TRAINING):
    """For each question, its signals and the positions of its evidence."""
    for chat in (chat for name in sets for chat in rows(data, name)):
        entries, index = [read(message) for message in chat["messages"]], Index()
        positions = {message["id"]: at for at, message in enumerate(chat["messages"])}
        for question in chat["questions"]:
            if evidence := [positions[name] for name in question["evidence"] if name in positions]:
                text = question["question"]
                asked = [*entries, Entry("user", text)]
                yield (
                    drive(index.search(asked, text, before=len(entries), embedder=embedder)).signals,
                    evidence,
                )


def fit(cases):
    """Maximise the evidence's likelihood under a softmax over each thread's messages, by Newton's method."""
    names = list(dict.fromkeys(name for signals, _ in cases for name in signals))
    grids = [
        np.array([signals.get(name, 0 * signals["words"]) for name in names], float) for signals, _ in cases
    ]
    target = np.mean([grid[:, case[1]].mean(axis=1) for grid, case in zip(grids, cases, strict=True)], axis=0)
    fitted = np.zeros(len(names))
    for _ in range(30):
        gradient, hessian = PENALTY * fitted - target, PENALTY * np.eye(len(names))
        for grid in grids:
            odds = np.exp(fitted @ grid)
            odds /= odds.sum()
            mean = grid @ odds
            gradient += mean / len(grids)
            hessian += ((grid * odds) @ grid.T - np.outer(mean, mean)) / len(grids)
        step = np.linalg.solve(hessian, gradient)
        fitted -= step / max(np.linalg.norm(step) * 2, 1)
    return dict(zip(names, fitted.round(2).tolist(), strict=True))


def fit_weights(data):
    source = f'"""{weights.__doc__}"""\n'
    for name, embedder in (("BY_WORDS", None), ("WITH_EMBEDDINGS", Embedder(MiniLM()))):
        fitted = fit(list(examples(data, embedder)))
        lines = "".join(f'    "{signal}": {weight},\n' for signal, weight in fitted.items())
        source += f"\n{name} = {{\n{lines}}}\n"
    Path(weights.__file__).write_text(source)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("what", choices=["lexicon", "weights"])
    parser.add_argument("--data", type=Path)
    options = parser.parse_args()
    build_lexicon() if options.what == "lexicon" else fit_weights(options.data)
