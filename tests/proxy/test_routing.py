"""Where requests would go. Nothing here is sent."""

import pytest

from threadview.errors import InvalidInput
from threadview.proxy.refusals import Refusal
from threadview.proxy.routing import ANTHROPIC, GOOGLE, OPENAI, checked_upstream, maker_of
from threadview.proxy.variables import redirected


@pytest.mark.parametrize(
    ("request_line", "headers", "maker"),
    [
        ("POST /v1/chat/completions", {}, OPENAI),
        ("POST /v1/responses", {}, OPENAI),
        ("POST /v1/messages", {}, ANTHROPIC),
        ("POST /v1/models/gemini-3:generateContent", {}, GOOGLE),
        ("POST /v1beta/openai/chat/completions", {"authorization": "Bearer made-up"}, GOOGLE),
        ("POST /upload/v1beta/files", {}, GOOGLE),
        ("POST /v1/chat/completions", {"authorization": "Bearer sk-ant-made-up"}, ANTHROPIC),
        ("GET /v1/models", {"anthropic-version": "2023-06-01"}, ANTHROPIC),
        ("GET /v1/models", {"authorization": "Bearer sk-made-up"}, OPENAI),
        ("GET /v1/models?key=made-up", {}, GOOGLE),
    ],
)
def test_each_protocol_goes_to_its_maker(request_line, headers, maker):
    method, target = request_line.split()
    path, _, query = target.partition("?")
    assert maker_of(method, path, query, headers) == maker


def test_a_key_whose_maker_is_in_doubt_goes_nowhere():
    with pytest.raises(Refusal, match="--upstream"):
        maker_of("GET", "/v1/models", "", {"authorization": "Bearer made-up"})


@pytest.mark.parametrize(
    "url",
    [
        "",
        "localhost:8000",
        "ftp://a.test",
        "http://me:secret@a.test",
        "http://a.test?key=secret",
        "http://a:b",
    ],
)
def test_a_bad_upstream_is_refused_and_not_repeated(url):
    with pytest.raises(InvalidInput, match="must be an origin") as caught:
        checked_upstream(url)
    assert "secret" not in str(caught.value)


def test_a_base_url_that_is_already_set_stays_the_destination():
    changed = redirected({"OPENAI_BASE_URL": "https://gateway.test/api/v1/"}, None, lambda to: f"<{to}>")
    assert changed["OPENAI_BASE_URL"] == "<https://gateway.test>/api/v1"
    assert changed["ANTHROPIC_BASE_URL"] == changed["GOOGLE_GEMINI_BASE_URL"] == "<None>"
    assert "OPENAI_API_BASE" not in changed


def test_an_upstream_takes_every_call():
    environment = {
        "OPENAI_BASE_URL": "https://gateway.test/v1",
        "HTTP_PROXY": "http://a.test",
        "NO_PROXY": "b",
    }
    changed = redirected(environment, "http://chosen.test", lambda to: f"<{to}>")
    assert changed["OPENAI_BASE_URL"] == changed["OPENAI_API_BASE"] == "<http://chosen.test>/v1"
    assert changed["no_proxy"] == "b,127.0.0.1"
