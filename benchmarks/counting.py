"""Token counts against real bills, views against real tokenizers, and the speed of counting."""

import argparse
import collections
import functools
import json
import math
import os
import random
import time
import zlib
from pathlib import Path

import numpy as np
from langchain_core.messages import convert_to_messages, convert_to_openai_messages, trim_messages
from langchain_core.messages.utils import count_tokens_approximately

from benchmarks import counting_requests, fit_framing
from benchmarks.common import rows, table
from benchmarks.counting_texts import KINDS, LANGUAGES, generate, speak
from tests.support import judge, o200k
from threadview import Memory, count_tokens
from threadview.tokens.meter import meter_for

FOLDS = 5


def run(data: Path) -> dict[str, str]:
    recorded = rows(data, "billed")
    counts = cross_validate(recorded)
    plain = [row for row in recorded if not row["has_reasoning"]]
    return {
        "counting-billed": against_bills(plain, counts),
        "counting-reasoning": against_bills([row for row in recorded if row["has_reasoning"]], counts),
        "counting-requests": counting_requests.against_bills(rows(data, "requests")),
        "counting-review": review_calls(rows(data, "gemini-review-calls")),
        "counting-views": views(),
        "counting-speed": speed(),
    }


def cross_validate(recorded):
    """Each row's count, with the framing fitted to other cassettes."""

    def fold(row):
        return zlib.crc32(row["source"].encode()) % FOLDS

    examples = [(fold(row), fit_framing.features(row)) for row in recorded if fit_framing.usable(row)]
    fits = [fit_framing.fit([example for at, example in examples if at != left]) for left in range(FOLDS)]
    counts = {}
    for row in recorded:
        raw = fit_framing.count(with_reasoning(row), fits[fold(row)][fit_framing.family_of(row).fit])
        counts[row["id"]] = round(raw.estimate), math.ceil(raw.upper)
    return counts


def with_reasoning(row):
    """The row with its reasoning put back from the raw request, as a gateway's `reasoning_details`."""
    if not row["has_reasoning"]:
        return row
    request, found, inputs = row["request"], collections.defaultdict(list), 0
    for item in request.get("input") or request.get("contents") or request["messages"]:
        parts = item.get("parts") or item.get("content")
        parts = [item, *(parts if isinstance(parts, list) else ())]
        if item.get("role") == "user" or item.get("type") == "function_call_output":
            results = sum("functionResponse" in part or "tool_use_id" in part for part in parts)
            inputs += max(1, results)
        for part in parts:
            keys = ("thoughtSignature", "thought_signature", "signature", "encrypted_content")
            signature = "".join(part.get(key) or "" for key in keys)
            text = part.get("text") if part.get("thought") else part.get("thinking")
            if signature or text:
                found[inputs].append({"text": text or "", "signature": signature})
    messages, inputs = [], 0
    for message in row["messages"]:
        inputs += message["role"] in ("user", "tool")
        details = found.pop(inputs, None) if message["role"] == "assistant" else None
        messages.append(message | {"reasoning_details": details} if details else message)
    return row | {"messages": messages}


def by_langchain(row):
    return count_tokens_approximately(row["messages"], tools=row.get("tools"))


def by_litellm(row):
    os.environ["LITELLM_LOCAL_MODEL_COST_MAP"] = "True"
    import litellm

    tools = {"tools": row["tools"], "tool_choice": row["tool_choice"]} if row.get("tools") else {}
    return litellm.token_counter(model=row["model"].partition(":")[2], messages=row["messages"], **tools)


def by_tiktoken(row):
    texts = (judge.text_of(m) + json.dumps(m.get("tool_calls") or "").strip('"') for m in row["messages"])
    tools = o200k.tokens(json.dumps(row["tools"], separators=(",", ":"))) if row.get("tools") else 0
    return sum(o200k.tokens(text) + 4 for text in texts) + tools


PEERS = {"LangChain": by_langchain, "litellm": by_litellm, "tiktoken + 4": by_tiktoken}


def against_bills(recorded, counts):
    billed = np.array([row["input_tokens"] for row in recorded])
    results = {"**threadview**": np.array([counts[row["id"]] for row in recorded]).T}
    for name, peer in PEERS.items():
        estimate = np.array([peer(row) for row in recorded])
        results[name] = estimate, estimate * 1.1 + 16
    body = [
        [
            name,
            *(f"{error:.1%}" for error in np.percentile(np.abs(estimate / billed - 1), [50, 95])),
            f"{np.mean(upper < billed):.1%}",
            f"{np.median((upper / billed - 1)[billed >= 400]):+.1%}",
        ]
        for name, (estimate, upper) in results.items()
    ]
    header = ["Median error", "95th percentile", "Bound too low", "Bound over a bill of 400 or more"]
    return table([f"{len(recorded)} requests", *header], body)


def review_calls(calls):
    billed = np.array([call["input_tokens"] for call in calls])
    estimate, upper = np.array([count_tokens(call["messages"], model=call["model"]) for call in calls]).T
    results = {"**threadview**": (estimate, upper)}
    for name, peer in PEERS.items():
        estimate = np.array([peer(call) for call in calls])
        results[name] = estimate, estimate * 1.1 + 16
    body = [
        [name, f"{np.abs(estimate / billed - 1).max():.1%}", int((upper < billed).sum())]
        for name, (estimate, upper) in results.items()
    ]
    return table([f"{len(calls)} calls", "Largest error", "Billed above the bound"], body)


@functools.cache
def smol_tokenizer():
    from tokenizers import Tokenizer

    return Tokenizer.from_pretrained("HuggingFaceTB/SmolLM2-135M-Instruct")


def smol_tokens(messages):
    """The prompt as SmolLM2's chat template writes it, for messages that open with a system message."""
    turns = "".join(f"<|im_start|>{m['role']}\n{m['content']}<|im_end|>\n" for m in messages)
    return len(smol_tokenizer().encode(turns + "<|im_start|>assistant\n"))


def threads(rng):
    source = Path(argparse.__file__).read_text()
    writers = {kind: functools.partial(generate, kind) for kind in KINDS}
    writers["code"] = lambda rng, size: source[rng.randrange(len(source) - size) :][:size]
    writers |= {language: functools.partial(speak, language) for language in LANGUAGES}
    for kind, write in writers.items():
        group = "ten languages" if kind in LANGUAGES else kind
        texts = (write(rng, rng.choice([20, 80, 300, 300, 1200, 6000])) for _ in range(41))
        roles = ("user", "assistant")
        yield group, [{"role": roles[at % 2], "content": f"{at}: {text}"} for at, text in enumerate(texts)]


def views():
    system = {"role": "system", "content": "Answer briefly."}
    setups = {"o200k": ("openai:gpt-4o", judge.request_tokens), "SmolLM2": (None, smol_tokens)}
    shares = collections.defaultdict(lambda: collections.defaultdict(list))
    for group, history in threads(random.Random(1)):
        for budget in (400, 2000):
            for name, (model, tokens) in setups.items():
                memory, state = Memory(budget=budget, model=model, keep=1.0), None
                for end in range(1, len(history) + 1, 2):
                    view = memory.view([system, *history[:end]], state)
                    state = view.state
                    shares[group][name].append(tokens(view.messages) / budget)
            for end in range(1, len(history) + 1, 2):
                trimmed = trim_messages(
                    convert_to_messages([system, *history[:end]]),
                    max_tokens=budget,
                    token_counter=count_tokens_approximately,
                    include_system=True,
                )
                shares[group]["trimmed"].append(
                    judge.request_tokens(convert_to_openai_messages(trimmed)) / budget
                )
    body = [
        [
            group,
            len(own["o200k"]),
            *(f"{sum(s > 1 for s in found)} ({max(found):.0%})" for found in own.values()),
        ]
        for group, own in shares.items()
    ]
    return table(["Text", "Views", "By o200k", "By SmolLM2", "LangChain `trim_messages`, by o200k"], body)


def speed():
    rng, meter = random.Random(2), meter_for("openai:gpt-4o")
    size, prose = 10_000_000, " ".join(argparse.__doc__.split())
    samples = {kind: generate(kind, rng, 100_000) for kind in ("logs", "json", "hashes", "emoji", "rare han")}
    samples |= {"prose": prose, "Russian": speak("Russian", rng, 100_000)}
    samples |= {"random identifiers": "".join(rng.choices("abcdefghijKLMNOPQRST", k=100_000))}
    samples |= {f"only `{mark}`": mark for mark in "a7="} | {"only spaces": " "}
    meter.text(prose)

    def rate(text):
        started = time.process_time()
        meter.text(text)
        return f"{len(text.encode()) / (time.process_time() - started) / 1e6:.0f}"

    body = []
    for name, sample in samples.items():
        text = sample * (size // len(sample.encode()))
        body.append([name, rate(text[: len(text) // 10]), rate(text)])
    return table(["Text", "MB/s on 1 MB", "MB/s on 10 MB"], body)
