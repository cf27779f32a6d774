"""Short ways to write threads, and to check and replay them."""

import base64
import copy
import io
import json

from tests.support import judge

GPT = "openai:gpt-4o"
CLAUDE = "anthropic:claude-opus-5-5"


def S(text="Be brief."):
    return {"role": "system", "content": text}


def H(text="What is next?"):
    return {"role": "user", "content": text}


def A(*ids, text=None, arguments=None):
    if not ids:
        return {"role": "assistant", "content": "Done." if text is None else text}
    function = {"name": "run", "arguments": json.dumps(arguments or {"command": "make"})}
    return {
        "role": "assistant",
        "content": text,
        "tool_calls": [{"id": id, "type": "function", "function": dict(function)} for id in ids],
    }


def T(id, text="ok"):
    return {"role": "tool", "tool_call_id": id, "content": text}


def prose(words, seed=0):
    """Text with no repeated line, so that an excerpt cannot fold it."""
    pool = ["amber", "birch", "cedar", "delta", "ember", "fjord", "grove", "heath", "islet", "jetty", "knoll"]
    return "".join(
        pool[(seed + n * n + n // 7) % 11] + (" " if n % 13 < 12 else ".\n") for n in range(words)
    ).strip()


def chat(turns, words=20):
    return [
        message
        for n in range(turns)
        for message in (H(f"Question {n}: {prose(words, n)}"), A(text=f"Answer {n}: {prose(words, n + 3)}"))
    ]


def loop(steps, words=150):
    return [
        message
        for n in range(steps)
        for message in (A(f"c{n}"), T(f"c{n}", f"Result {n}: {prose(words, n)}"))
    ]


def image(side=512, padding=0):
    from PIL import Image

    file = io.BytesIO()
    Image.new("RGB", (side, side)).save(file, "PNG")
    data = base64.b64encode(file.getvalue() + bytes(padding)).decode()
    return {"type": "image_url", "image_url": {"url": f"data:image/png;base64,{data}"}}


def text_in(view):
    return "\n".join(piece.entry.text for piece in view.pieces)


def checked(memory, history, state=None, **request):
    """A view, checked to fit, to be valid, and to have left the thread alone."""
    before = copy.deepcopy(history)
    view = memory.view(history, state, **request)
    assert history == before
    assert judge.problems(view.messages, alternating=view.report.model == "general") == []
    assert judge.request_tokens(view.messages, request.get("tools")) <= view.report.budget
    assert view.report.upper <= view.report.budget
    return view


def replayed(memory, history, **request):
    """The view for each call that made `history`, and for the next, with state carried through JSON."""
    views, state = [], None
    for at in range(1, len(history) + 1):
        if at == len(history) or history[at]["role"] == "assistant":
            views.append(checked(memory, history[:at], state, **request))
            state = json.loads(json.dumps(views[-1].state))
    return views
