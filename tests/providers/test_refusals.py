"""What the server refuses in a provider's own format, each beside the nearest thing that it accepts."""

import pytest

from tests.support.provider_server import PROTOCOLS, Refused, Reply, check
from tests.support.provider_server.sdks import send
from tests.support.threads import A, H, S, T, image

OLD, NEW = "claude-haiku-4-5", "claude-opus-5-5"
SEARCH = {"type": "server_tool_use", "id": "s", "name": "web_search", "input": {}}
FOUND = {"type": "web_search_tool_result", "tool_use_id": "s", "content": []}
USE = {"type": "tool_use", "id": "a", "name": "run", "input": {}}
RESULT = {"type": "tool_result", "tool_use_id": "a", "content": "ok"}
SIGNED = {"type": "compaction", "content": "So far.", "signature": "sealed"}
MARKED = {"type": "text", "text": "Hi.", "cache_control": {"type": "ephemeral"}}
ADDITION = {"type": "tool_addition", "tool": {"type": "tool_reference", "name": "run"}}
CLICK = {"type": "computer_call", "call_id": "a", "action": {"type": "screenshot"}}
SHOT = {"type": "computer_screenshot", "image_url": image(8)["image_url"]["url"]}


def picture(side, padding=0):
    data = image(side, padding)["image_url"]["url"].partition(",")[2]
    return {"type": "image", "source": {"type": "base64", "media_type": "image/png", "data": data}}


def claude(*messages, model=NEW):
    return "anthropic", {"model": model, "max_tokens": 100, "messages": list(messages)}


def chat(model, *messages):
    return "openai", {"model": model, "messages": list(messages)}


def responses(*items):
    return "openai-responses", {"model": "gpt-5.4", "input": list(items)}


def said(*blocks):
    return A(text=list(blocks))


CASES = {
    "must alternate": lambda: (chat("gemma-3", H(), H()), chat("gpt-4.1", H(), H())),
    "after role 'tool'": lambda: (
        chat("mistral-large", H(), A(), A("abcdefghi"), T("abcdefghi"), H()),
        chat("mistral-large", H(), A("abcdefghi"), T("abcdefghi"), A(), H()),
    ),
    "string too long": lambda: (
        chat("gpt-4.1", H(), A("x" * 65), T("x" * 65)),
        chat("gpt-4.1", H(), A("x" * 40), T("x" * 40)),
    ),
    "array too long": lambda: (chat("gpt-4.1", *[H()] * 16_385), chat("gpt-4.1", *[H()] * 16_384)),
    "not supported on this model": lambda: (claude(H(), S(), model=OLD), claude(H(), S())),
    "must follow a user turn": lambda: (claude(H(), A(), S(), H()), claude(H(), S(), A(), H())),
    "needs a system message": lambda: (claude(H([ADDITION])), claude(H(), S([ADDITION]))),
    "must follow its call": lambda: (
        claude(H(), said(FOUND), H()),
        claude(H(), said(SEARCH, USE), H([RESULT]), said(FOUND), H()),
    ),
    "without a corresponding result": lambda: (claude(H(), said(SEARCH), H()), claude(H(), said(SEARCH))),
    "prefill": lambda: (claude(H(), A()), claude(H(), A(), model=OLD)),
    "must come first": lambda: (claude(H(), said(SIGNED), H()), claude(said(SIGNED), H())),
    "Too many images": lambda: (
        claude(H([picture(8)] * 101), model=OLD),
        claude(H([picture(8)] * 100), model=OLD),
    ),
    "2000 pixels": lambda: (claude(H([picture(2_001)] * 21)), claude(H([picture(2_001)] * 20))),
    "maximum size": lambda: (claude(H([picture(8, 2_500_000)] * 10)), claude(H([picture(8, 2_500_000)] * 9))),
    "maximum of 4": lambda: (claude(H([MARKED] * 5)), claude(H([MARKED] * 4))),
    "No tool output found": lambda: (
        responses(H(), CLICK),
        responses(H(), CLICK, {"type": "computer_call_output", "call_id": "a", "output": SHOT}),
    ),
    "Supported content types": lambda: (
        responses(S([{"type": "text", "text": "Be brief."}]), H()),
        responses(S([{"type": "input_text", "text": "Be brief."}]), H()),
    ),
}


@pytest.mark.parametrize("reason", CASES)
def test_refused_and_accepted(reason):
    (format, refused), (_, accepted) = CASES[reason]()
    with pytest.raises(Refused, match=reason):
        check(PROTOCOLS[format], refused)
    assert check(PROTOCOLS[format], accepted).tokens > 0


def test_what_precedes_a_compaction_block_is_not_billed():
    summary = said({"type": "compaction", "content": "So far."})
    assert check(PROTOCOLS["anthropic"], claude(H("word " * 900), summary, H())[1]).tokens < 20


@pytest.mark.slow
@pytest.mark.parametrize("stream", [False, True])
@pytest.mark.parametrize(
    ("format", "body"),
    [
        chat("gpt-4.1", H()),
        responses(H()),
        claude(H()),
        ("gemini", {"model": "gemini-3.5-flash", "contents": [{"role": "user", "parts": [{"text": "Hi"}]}]}),
    ],
)
def test_each_sdk_reads_the_reply_and_the_bill(server, format, body, stream):
    server.plan.append(Reply("Hello."))
    reply = send(server, format, body, stream=stream)
    usage = reply.usage_metadata if format == "gemini" else reply.usage
    assert server.log[0].prompt.tokens in usage.model_dump().values()
    assert bool(server.log[0].body.get("stream")) == stream
    assert "Hello." in str(reply) or (format == "gemini" and stream)
