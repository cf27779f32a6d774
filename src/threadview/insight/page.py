"""A replay as one HTML file that needs no network."""

import base64
import hashlib
import json
from collections.abc import Sequence
from importlib.resources import files
from string import Template
from typing import Any

from threadview.insight.conversation import Conversation
from threadview.insight.replay import Replay
from threadview.insight.search import readable
from threadview.view.report import PARTS

_SCRIPTS = ("data.js", "chart.js", "messages.js", "main.js")


def render(conversation: Conversation, replays: Sequence[Replay]) -> str:
    """The page for `replays`, each made with `page=True`.

    All that came from the conversation is in one block of JSON, which the script shows only as text.
    """
    texts: dict[str, int] = {}
    data = {
        "name": conversation.name,
        "parts": PARTS,
        "messages": [[entry.role, entry.name, readable(entry)] for entry in conversation.entries],
        "runs": [_run(conversation, replay, texts) for replay in replays],
        "texts": list(texts),
    }
    style, script = _asset("page.css"), "\n".join(map(_asset, _SCRIPTS))
    return Template(_asset("page.html")).substitute(
        policy=f"default-src 'none'; style-src {_hash(style)}; script-src {_hash(script)}; img-src data:",
        style=style,
        script=script,
        data=json.dumps(data, separators=(",", ":")).replace("<", "\\u003c"),
    )


def _run(conversation: Conversation, replay: Replay, texts: dict[str, int]) -> dict[str, Any]:
    if replay.timeline is None:
        raise ValueError("The page needs replays that were made with page=True.")
    columns = zip(replay.numbers, replay.reports, replay.everything, replay.timeline.changes, strict=True)
    return {
        "budget": replay.budget,
        "model": replay.last.report.model,
        "served": replay.last.served,
        "exact": replay.exact,
        "scores": {method: score.to_dict() for method, score in replay.scores.items()},
        "rows": replay.timeline.rows(texts),
        "calls": [
            {
                "number": number,
                "budget": report.budget,
                "stored": report.stored,
                "tokens": report.estimate,
                "parts": [report.parts.get(part, 0) for part in PARTS],
                "reused": report.reused,
                "whole": whole,
                "bill": report.billed if replay.last.served else conversation.bill(report.stored),
                "compacted": report.compacted,
                "changes": changes,
            }
            for number, report, whole, changes in columns
        ],
    }


def _asset(name: str) -> str:
    return (files("threadview.insight") / "assets" / name).read_text(encoding="utf-8")


def _hash(source: str) -> str:
    return f"'sha256-{base64.b64encode(hashlib.sha256(source.encode()).digest()).decode()}'"
