"""The labels round text that threadview adds to a request."""

import re
from typing import Literal, get_args

Label = Literal["current_task", "pinned_facts", "earlier_summary", "model_notes", "recalled_messages"]

_TAG = re.compile(rf"<(?=[\s/]{{0,16}}(?:{'|'.join(get_args(Label))}))", re.IGNORECASE)


def label(name: Label, body: str) -> str:
    """`body` between tags that it can neither close nor forge."""
    return f"<{name}>\n{_TAG.sub('&lt;', body)}\n</{name}>"


def bullet(text: str) -> str:
    """One list item. Further lines are indented, so that they cannot pass for items of their own."""
    return "- " + "\n  ".join(text.splitlines())
