"""Rebuild `src/threadview/tokens/vocabularies.npz`: `python -m benchmarks.fit_text`.

It needs Python 3.12 and `pip install ctok scipy splintr-rs tokenizers`, and reads the text that a Debian
machine has: translations, manuals, source code and package descriptions. It reads no benchmark data.
"""

import argparse
import collections
import functools
import gettext
import itertools
import random
import re
import string
import sysconfig
from pathlib import Path

import ctok
import numpy as np
import splintr
import tokenizers
from scipy import optimize, sparse

from benchmarks.counting_texts import KINDS, generate
from threadview.tokens import characters, text

TARGET = Path(text.__file__).with_name("vocabularies.npz")
CELLS, HEAD = text.CELLS, 1 + characters.JOINS
SIZE = HEAD + CELLS
# The least margin on the pieces in the table: the tokenizers of Claude and unknown models are not public.
KNOWN_MARGIN = {
    "o200k": 0.01,
    "cl100k": 0.01,
    "gemma": 0.015,
    "claude": 0.03,
    "claude-4.7": 0.03,
    "general": 0.03,
}
# On top of what the samples need, for text unlike any of them.
UNSEEN = 1.04
SPLITTER = text.Splitter()


def machine_texts():
    """(kind, text) pairs."""
    library, packages = Path(sysconfig.get_path("stdlib")), Path(sysconfig.get_path("purelib"))
    sources = {
        "code": [*library.glob("*.py"), *library.glob("[a-r]*/*.py"), *Path("/usr/include").glob("*.h")],
        "prose": [
            *packages.glob("*/METADATA"),
            *Path("/usr/share/perl").rglob("*.pod"),
            *Path("/usr/share/vim").rglob("usr_*.txt"),
            *Path("/usr/share/common-licenses").iterdir(),
        ],
        "data": [*packages.rglob("*.json"), *Path("/usr/share/doc").rglob("*.html")][:300],
    }
    sources["data"] += sorted(Path("/usr/share/doc").rglob("*.js"))[:100]
    for kind, paths in sources.items():
        for path in sorted(filter(Path.is_file, paths)):
            yield kind, path.read_text(errors="replace")[:60_000]
    for folder in sorted(Path("/usr/share/locale").glob("*/LC_MESSAGES")):
        messages = []
        for path in sorted(folder.glob("*.mo")):
            try:
                with path.open("rb") as file:
                    messages += [m for key, m in gettext.GNUTranslations(file)._catalog.items() if key]
            except (UnicodeError, ValueError, IndexError):
                continue
        # Long messages are the nearest to running text.
        messages.sort(key=lambda message: -len(message) * ("%" not in message and "--" not in message))
        yield "language", "\n".join(messages[: max(300, len(messages) // 8)])[:150_000]


def samples(documents, rng):
    by_kind = collections.defaultdict(list)
    for kind, document in documents:
        by_kind[kind] += [document] if len(document) > 2000 else []
    for kind, number in {"prose": 1500, "code": 1200, "data": 500, "language": 5000}.items():
        sizes = [min(len(document), 40_000) for document in by_kind[kind]]
        for document in rng.choices(by_kind[kind], sizes, k=number):
            size = rng.choice([120, 300, 600])
            start = rng.randrange(len(document) - size)
            sample = document[start : start + size]
            if kind == "prose":  # Chat is not wrapped, and is sometimes shouted.
                sample = " ".join(sample.split()[1:-1]) or sample
                kind_of_sample, sample = (
                    ("shouting", sample.upper()) if rng.random() < 0.04 else (kind, sample)
                )
                yield kind_of_sample, sample
            else:
                yield kind, sample
    for kind in KINDS:
        for _ in range(900 if kind in ("any script", "one character") else 300):
            yield kind, generate(kind, rng, rng.choice([120, 300, 600]))
    for mark in string.printable + "\xa0\u3000\u200b\ufffd─━═█░▒■□●★☆•·…—–。・ー！\0":
        yield "one character", mark * 3000
    for document in rng.choices(by_kind["language"] + by_kind["prose"][:60], k=2500):
        start = rng.randrange(len(document) - 100)
        words = document[start : start + 100].split()
        unit = " ".join(words[1 : rng.choice([2, 2, 3, 6])]) or words[0]
        unit = rng.choice([unit + " ", unit + " ", unit + "\n", unit[: rng.randint(2, 8)]])
        yield "repeated words", unit * (600 // len(unit))


def pieces_of(document):
    for at in range(0, len(document), text.CHUNK):
        chunk = document[at : at + text.CHUNK]
        starts = SPLITTER.split(chunk)[2].tolist()
        yield from (chunk[a:b] for a, b in zip(starts, [*starts[1:], len(chunk)], strict=True))


def candidates(documents, smol):
    """The vocabularies' own tokens, and the pieces of several tokens that are common."""
    spread = collections.Counter()
    for kind, document in documents:
        spread.update(
            {piece for piece in pieces_of(document) if kind != "language" or not piece[-1].isalpha()}
        )
    found = [lead + "7" * size for size in range(1, 41) for lead in ("", " ", "\t")]
    found += [piece for piece, files in spread.most_common() if files >= 3]
    found += [
        f"{end}{line}{indent}"
        for end in (
            "",
            *string.punctuation,
            '",',
            '"},',
            "},",
            "],",
            "),",
            "):",
            ");",
            " {",
            " [",
            " }",
            " ]",
        )
        for line in ("\n", "\n\n", "\r\n")
        for indent in (*(" " * size for size in range(32)), *("\t" * size for size in range(1, 6)))
    ]
    for mark, lead, tail in itertools.product(" -=*#_.~─━═█", ("", " ", "\t"), ("", "\n")):
        found += [lead + mark * size + tail for size in range(2, 256 if mark == " " else 121)]
    for gap, indent in itertools.product(range(0, 17, 4), range(32)):
        found += [lead + " " * gap + "\n" + " " * indent for lead in ("", " ", "\t")]
    ranked = [(token * 2, smol.decode([token])) for token in range(smol.get_vocab_size())]
    for name, size in (("o200k_base", 199_998), ("cl100k_base", 100_256)):
        decode = tokenizer(name).decode_token_bytes
        ranked += [(token, bytes(decode(token)).decode(errors="replace")) for token in range(size)]
    tokens = [token for _, token in sorted(ranked) if token and "\ufffd" not in token]
    words = [token[1:] for token in dict.fromkeys(tokens) if re.fullmatch(" [a-z]{3,}", token)]
    found += [
        form for word in words[:12_000] for form in (word, word.title(), f" {word.title()}", f"_{word}")
    ]
    found += [lead + word for word in words[:4000] for lead in "/.-\t"]
    found += [form for word in words[:3000] for form in (word.upper(), f" {word.upper()}", f" {word}'s")]
    return list(dict.fromkeys(re.sub("[0-9]", "7", piece) for piece in [*tokens, *found] if len(piece) < 260))


def place(pieces):
    """The pieces in the order of their slots, and the tables of the perfect hash that finds them."""
    first = np.array([0])
    hashes = np.concatenate([SPLITTER.hashes(np.array([*map(ord, piece)]), first) for piece in pieces])
    slots, keys = text.slots_and_keys(hashes)
    buckets = collections.defaultdict(dict)
    for piece, slot, key in zip(pieces, (slots % (1 << text.SLOT_BITS)).tolist(), keys.tolist(), strict=True):
        buckets[key].setdefault(slot, piece)
    taken, shifts = {}, np.zeros(1 << 16, np.uint16)
    for key, bucket in sorted(buckets.items(), key=lambda item: -len(item[1])):
        shift = next(
            shift for shift in itertools.count() if all(slot ^ shift not in taken for slot in bucket)
        )
        shifts[key] = shift
        taken |= {slot ^ shift: (piece, key) for slot, piece in bucket.items()}
    filled = np.zeros(1 << text.SLOT_BITS, bool)
    filled[list(taken)] = True
    placed, keys = zip(*(taken[slot] for slot in sorted(taken)), strict=True)
    return placed, {"filled": np.packbits(filled), "keys": np.array(keys, np.uint16), "shifts": shifts}


tokenizer = functools.cache(splintr.Tokenizer.from_pretrained)


def counters(smol):
    def public(name):
        return lambda sample: len(tokenizer(name).encode_ordinary(sample))

    def claude(version):
        def count(sample):
            # Claude trims a message and marks the edges of words, so a piece is measured between two words.
            before = "" if sample[0].isalpha() else "a"
            after = " b" if sample[-1] in " \t" else "b" if sample[-1].isspace() else ""
            frame = ctok.token_count("a", version) - 1 + bool(before) + bool(after)
            return max(1, ctok.token_count(before + sample + after, version) - frame)

        return count

    others = [
        public(name) for name in ("o200k_base", "gemma4", "llama3", "qwen3", "mistral_v3", "deepseek_v3")
    ]
    return {
        "o200k": public("o200k_base"),
        "cl100k": public("cl100k_base"),
        "gemma": public("gemma4"),
        "claude": claude("3.0"),
        "claude-4.7": claude("4.7"),
        "general": lambda sample: max(len(smol.encode(sample).ids), *(count(sample) for count in others)),
    }


def measure(name, count, pieces, texts):
    points = [chr(0xFFFD if 0xD800 <= point < 0xE000 else point) for point in range(characters.CODE_POINTS)]
    # Claude's marks for the edges of a word are paid once for the word, not for each character.
    costs = (count(p * 2) - count(p) if "claude" in name and p.isalpha() else count(p) for p in points)
    alone = [max(1, min(cost, len(point.encode()))) for cost, point in zip(costs, points, strict=True)][:-1]
    return {
        f"{name}.counts": np.array([min(255, count(piece)) for piece in pieces], np.uint8),
        f"{name}.alone": np.array([*alone, 4], np.uint8),
    }, np.array([count(sample) for sample in texts])


def design(vocabulary, texts):
    def row(sample):
        known, joins, cells, alone = vocabulary.features(sample)
        rest = np.zeros(2 * CELLS) if cells is None else np.bincount(cells, alone, 2 * CELLS)
        return sparse.csr_array(np.r_[known, np.bincount(joins, minlength=characters.JOINS), rest][None])

    return sparse.vstack([row(sample) for sample in texts]).tocsr()


def fit_estimate(rows, truth, importance):
    """Least squares on the relative error. Scripts share a weight for each state and may depart from it."""
    shared = sparse.vstack([sparse.eye_array(characters.STATES)] * len(characters.SCRIPTS))
    shared = sparse.vstack([sparse.csr_array((HEAD, characters.STATES)), shared])
    expand = sparse.hstack([sparse.eye_array(SIZE).tocsr()[:, 1:], shared * 5]).tocsr()
    prior = np.r_[1, np.zeros(characters.JOINS), np.full(CELLS, 0.5)]
    scale = np.sqrt(importance) / (truth + 10)
    for _ in range(4):  # Reweighting keeps the odd samples from pulling the usual ones off.
        left = sparse.diags_array(scale) @ rows @ expand
        gram = (left.T @ left).toarray() + 0.003 * np.eye(left.shape[1])
        weights = prior + expand @ np.linalg.solve(gram, left.T @ (scale * (truth - rows @ prior)))
        error = np.abs(rows @ weights - truth) / (truth + 10)
        scale = np.sqrt(importance / np.maximum(1, error / 0.03)) / (truth + 10)
    weights[-CELLS:] = weights[-CELLS:].clip(0.02)
    return weights


def fit_margin(name, rows, truth, importance, estimate):
    """The cheapest margin that leaves no sample more than one token short. Repeated text gets a second."""
    state = np.arange(characters.STATES)
    level = np.select([state == state[-1], state >= 18, state >= 6, state >= 3], [4, 3, 2, 1], 0)
    groups = (np.arange(len(characters.SCRIPTS))[:, None] * 5 + level).ravel()
    each = sparse.csr_array((np.ones(CELLS), (np.arange(CELLS), groups)))
    expand = sparse.block_diag([sparse.eye_array(HEAD), sparse.block_array([[each, None], [each, each]])])
    left = sparse.diags_array(1 / truth) @ rows @ expand
    # A tie that few samples show must not be trusted.
    seen = np.asarray((left > 0).sum(axis=0))[HEAD:]
    floor = np.r_[KNOWN_MARGIN[name], np.zeros(characters.JOINS), np.where(seen < 10, 0.3, 0.02)]
    # Claude's pieces are less independent, and covering its oddest samples would add 50% to prose.
    shortfall = np.full(len(truth), 100 if "claude" in name else 1e6)
    solved = optimize.linprog(
        np.r_[importance @ left + 1e-3, shortfall],
        -sparse.hstack([left, sparse.eye_array(len(truth))]),
        (rows @ estimate + 1) / truth - 1,
        bounds=[(low, None) for low in np.r_[floor, np.zeros(len(truth))]],
    )
    upper = estimate + expand @ solved.x[: len(floor)]
    upper[1:HEAD] = upper[1:HEAD].clip(-0.02)
    upper[HEAD:] *= UNSEEN
    # Where no known token spans the gap before a character, repeated text is sure to start a token.
    untied = SIZE + np.flatnonzero(np.isin(groups % 5, (0, 4)))
    upper[untied] = upper[untied].clip(1)
    return upper


def fit(name, tables, labelled, truth):
    if "claude" in name:  # It drops private-use characters, which would make all rare scripts look cheap.
        kept = [at for at, (_, sample) in enumerate(labelled) if not re.search("[\ue000-\uf8ff]", sample)]
        labelled, truth = [labelled[at] for at in kept], truth[kept]
    kinds = np.array([kind for kind, _ in labelled])
    common = {"prose": 6, "code": 3, "json": 6, "logs": 6, "data": 2, "language": 1}
    importance = np.array([common.get(kind, 0.2) for kind in kinds])
    unweighted = text.Vocabulary({**tables, f"{name}.weights": np.zeros((SIZE, 2))}, name)
    rows = design(unweighted, [sample for _, sample in labelled])
    both = sparse.hstack([rows[:, :HEAD], rows[:, HEAD:SIZE] + rows[:, SIZE:]])
    estimate = fit_estimate(both, truth, importance)
    estimate = np.r_[estimate, estimate[HEAD:]]
    upper = fit_margin(name, rows, truth, importance, estimate)
    error, margin = np.abs(rows @ estimate / truth - 1), rows @ upper / truth - 1
    figures = (
        f"{kind} {np.median(error[kinds == kind]):.1%} +{np.median(margin[kinds == kind]):.0%}"
        for kind in dict.fromkeys(kinds)
    )
    print(f"{name}, median error and margin:", ", ".join(figures), flush=True)
    return np.stack([estimate, upper], axis=1).astype(np.float32)


def main():
    argparse.ArgumentParser(description=__doc__).parse_args()
    smol = tokenizers.Tokenizer.from_pretrained("HuggingFaceTB/SmolLM2-135M-Instruct")
    documents = list(machine_texts())
    labelled = list(samples(documents, random.Random(0)))
    pieces, tables = place(candidates(documents, smol))
    for name, count in counters(smol).items():
        measured, truth = measure(name, count, pieces, [sample for _, sample in labelled])
        tables |= measured
        tables[f"{name}.weights"] = fit(name, tables, labelled, truth)
    np.savez_compressed(TARGET, **tables)


if __name__ == "__main__":
    main()
