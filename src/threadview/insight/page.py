"""A replay as one HTML file that needs no network.

All that came from a conversation is in one block of JSON, which the script shows only as text.
"""

import base64
import hashlib
import json
from collections.abc import Sequence
from importlib.resources import files
from string import Template

from threadview.formats.objects import JsonObject
from threadview.insight import page_data
from threadview.insight.advice import Advice
from threadview.insight.conversation import Conversation
from threadview.insight.replay import Replay
from threadview.insight.trial import Trial

_SHARED_SCRIPTS = ("dom.js", "tradeoff.js", "overview.js")
_SCRIPTS = {
    "thread": ("views.js", "search.js", "chart.js", "rows.js", "messages.js", "call.js", "thread.js"),
    "folder": ("folder.js",),
}


def render(
    conversation: Conversation,
    replays: Sequence[Replay],
    *,
    advice: Advice | None = None,
    index: str | None = None,
) -> str:
    """The page for `replays` of `conversation`, one a budget and each made with `page=True`.

    Args:
        conversation: What was replayed.
        replays: The budgets to choose between.
        advice: Which of them to use.
        index: The address of the folder's page, if this is one conversation of many.
    """
    trials = [Trial([replay]) for replay in replays]
    if advice is not None and (chosen := advice.trial) is not None:
        advice = advice._replace(trial=next(trial for trial in trials if trial.budget == chosen.budget))
    overview = page_data.overview(trials, advice)
    data = {"name": conversation.name, "index": index, **overview, **page_data.thread(conversation, replays)}
    return _document("thread", data)


def render_folder(trials: Sequence[Trial], links: Sequence[str], *, advice: Advice | None = None) -> str:
    """The totals of many conversations. `links` has the address of each one's own page."""
    overview = page_data.overview(trials, advice)
    data = {"name": f"{len(links):,} conversations", **overview, **page_data.folder(trials, links)}
    return _document("folder", data)


def _document(kind: str, data: JsonObject) -> str:
    style = "\n".join(map(_asset, ("page.css", "thread.css")))
    script = "\n".join(map(_asset, (*_SHARED_SCRIPTS, *_SCRIPTS[kind])))
    return Template(_asset("page.html")).substitute(
        policy=f"default-src 'none'; style-src {_hash(style)}; script-src {_hash(script)}; img-src data:",
        style=style,
        body=_asset(f"{kind}.html"),
        script=script,
        data=json.dumps(data, separators=(",", ":")).replace("<", "\\u003c"),
    )


def _asset(name: str) -> str:
    return (files("threadview.insight") / "assets" / name).read_text(encoding="utf-8")


def _hash(source: str) -> str:
    return f"'sha256-{base64.b64encode(hashlib.sha256(source.encode()).digest()).decode()}'"
