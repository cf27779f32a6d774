"""Refit `src/threadview/providers/framing.json` to bills: `python -m benchmarks.fit_framing --data DIR`."""

import argparse
import json
from pathlib import Path

import numpy as np

from benchmarks.common import rows
from threadview.providers import families
from threadview.providers.facts import Framing
from threadview.tokens.count import count_request
from threadview.tokens.meter import Meter
from threadview.tokens.models import identify

TARGET = Path(families.__file__).with_name("framing.json")
OPTIONS = ("tools", "response_format", "tool_choice", "thinking")
# Where a fit starts. Recorded calls are too short to show what a long argument costs, so that is not fitted.
START = Framing(call_name=1, arguments_text=1, schema_text=1)
FITTED = [name for name in Framing._fields if name not in ("no_system", "deferred", "arguments_text")]
# Recordings are short and threads are long, so a constant that is paid many times needs more evidence.
CAUTION = dict.fromkeys(("system", "user", "assistant", "argument", "parameter"), 3) | {
    "parallel": 3,
    "parallel_call": 6,
    "call_name": 20,
    "schema_text": 40,
    "tools": 0.3,
    "nested": 0.3,
    "schema": 0.3,
}
# Only what overlaps text that is also counted may be negative.
LEAST = {
    "field": -3,
    "argument": -1.5,
    "parameter": -1.5,
    "definition": -4,
    "call_name": -1,
    "schema_text": -1,
}
FAMILIES = sorted(
    {family.fit for *_, family in families.MODELS if family.fit}
    | {"openai/4-responses", "openai/5-responses"}
)


def family_of(row):
    return families.look_up(row["model"])[1]


def count(row, constants):
    """The raw count of a recorded request under these constants."""
    meter = Meter(identify(row["model"]), framing=START._replace(**constants | family_of(row).stated))
    return count_request(meter, row["messages"], **{name: row.get(name) for name in OPTIONS})


def features(row):
    """What the constants have to explain, and how much each one counts: the estimate is linear in them."""
    base = count(row, {}).estimate
    slopes = [count(row, {name: getattr(START, name) + 1}).estimate - base for name in FITTED]
    if not family_of(row).fit.startswith("vertex"):  # Only Vertex leaves JSON's punctuation unbilled.
        slopes[FITTED.index("field")] = 0
    return family_of(row).fit, row["input_tokens"], row["input_tokens"] - base, np.round(slopes, 6)


def fit(examples):
    """Least absolute relative error. A vendor's families share each constant until their bills disagree."""
    constants = {}
    for vendor in sorted({name.partition("/")[0] for name in FAMILIES}):
        names = [name for name in FAMILIES if name.startswith(vendor)]
        own = [example for example in examples if example[0] in names]
        left = np.array(
            [np.kron([1, *(name == family for name in names)], slopes) for family, *_, slopes in own]
        )
        weight = np.array([1 / (billed + 50) for _, billed, *_ in own])
        right = np.array([excess for _, _, excess, _ in own])
        penalty = np.kron([0.001, *[0.003] * len(names)], [CAUTION.get(name, 1) for name in FITTED])
        error, solution = np.ones(len(own)), np.ones(left.shape[1])
        totals = np.kron(np.c_[np.ones(len(names)), np.eye(len(names))], np.eye(len(FITTED)))
        least = np.tile([LEAST.get(name, 0) for name in FITTED], len(names))
        held = np.zeros(len(least), bool)
        for step in range(80):
            # Later steps discount far outliers: a few recordings were edited after they were billed.
            doubt = 1 + (error * weight / 0.1) ** 2 * (step > 20)
            scaled = left.T * (weight / np.maximum(np.abs(error), 0.3) / doubt)
            gram = scaled @ left + np.diag(penalty / np.maximum(np.abs(solution), 0.02))
            gram += 100 * totals[held].T @ totals[held]
            solution = np.linalg.solve(gram, scaled @ right + 100 * totals[held].T @ least[held])
            held |= (totals @ solution < least - 0.1) & (step > 30)
            error = left @ solution - right
        shared, *departures = solution.reshape(-1, len(FITTED))
        for name, departure in zip(names, departures, strict=True):
            values = START._asdict()
            for field, change in zip(FITTED, shared + departure, strict=True):
                values[field] = round(values[field] + float(change), 2 if field == "schema_text" else 1)
            constants[name] = {field: value + 0.0 for field, value in values.items()}
    return constants


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True, help="the folder with billed*.jsonl")
    recorded = rows(parser.parse_args().data, "billed")
    constants = fit([features(row) for row in recorded if usable(row)])
    lines = (
        f'  "{name}": {json.dumps({k: v for k, v in own.items() if v})}' for name, own in constants.items()
    )
    TARGET.write_text("{\n" + ",\n".join(lines) + "\n}\n")


def usable(row):
    """Gemini's only recorded calls carry reasoning, so rows are used wherever that is not billed."""
    return not row["has_reasoning"] or family_of(row).resent.billed == "never"


if __name__ == "__main__":
    main()
