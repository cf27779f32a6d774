"""What comes back from a provider: its bill, or its refusal."""

from types import SimpleNamespace

import pytest
from langchain_core.messages import AIMessage

from threadview.formats import FORMATS, is_overflow, read_usage

CLAUDE = {
    "input_tokens": 10,
    "cache_read_input_tokens": 70,
    "cache_creation_input_tokens": 20,
    "output_tokens": 5,
}
RESPONSES = {
    "input_tokens": 100,
    "input_tokens_details": {"cached_tokens": 70, "cache_write_tokens": 20},
    "output_tokens": 5,
}
LANGCHAIN = {
    "input_tokens": 100,
    "input_token_details": {"cache_read": 70, "cache_creation": 20},
    "output_tokens": 5,
    "total_tokens": 105,
}
GEMINI = {
    "promptTokenCount": 100,
    "cachedContentTokenCount": 70,
    "candidatesTokenCount": 2,
    "thoughtsTokenCount": 3,
}


def figures(usage):
    return usage.input, usage.cached, usage.cache_write, usage.output


@pytest.mark.parametrize(
    ("usage", "written"),
    [
        (CLAUDE, 20),
        (SimpleNamespace(**CLAUDE), 20),
        ({"type": "message", "usage": CLAUDE}, 20),
        (RESPONSES, 20),
        (LANGCHAIN, 20),
        (AIMessage("", usage_metadata=LANGCHAIN), 20),
        (GEMINI, 0),
        ({"usageMetadata": GEMINI}, 0),
        ({"prompt_token_count": 100, "cached_content_token_count": 70, "candidates_token_count": 5}, 0),
        ({"total_input_tokens": 100, "total_cached_tokens": 70, "total_output_tokens": 5}, 0),
        ({"prompt_tokens": 100, "prompt_tokens_details": {"cached_tokens": 70}, "completion_tokens": 5}, 0),
        ({"inputTokens": 10, "cacheReadInputTokens": 70, "cacheWriteInputTokens": 20, "outputTokens": 5}, 20),
    ],
)
def test_every_provider_s_bill_reads_the_same(usage, written):
    bill = read_usage(usage)
    assert figures(bill) == (100, 70, written, 5) and not bill.summed


def test_a_bill_for_several_passes_says_so_unless_it_gives_the_last_one():
    served = CLAUDE | {"server_tool_use": {"web_search_requests": 2}}
    assert read_usage(served).summed
    assert read_usage(AIMessage("", usage_metadata=LANGCHAIN, response_metadata={"usage": served})).summed
    assert read_usage({"usage": RESPONSES, "output": [{"type": "web_search_call"}]}).summed
    assert not read_usage({"usage": RESPONSES, "output": [{"type": "function_call"}]}).summed
    passes = [
        {"type": kind, "input_tokens": size}
        for kind, size in (("message", 30), ("message", 40), ("compaction", 90))
    ]
    last = read_usage(served | {"iterations": passes})
    assert (last.input, last.summed) == (40, False)


def test_the_events_of_claude_s_stream_add_up_to_its_bill():
    claude = FORMATS["anthropic"]
    first = claude.usage_in({"type": "message_start", "message": {"usage": CLAUDE | {"output_tokens": 1}}})
    last = claude.usage_in({"type": "message_delta", "usage": {"input_tokens": None, "output_tokens": 5}})
    assert figures(claude.read_usage(first | last)) == (100, 70, 20, 5)
    assert claude.usage_in({"type": "ping"}) is None


@pytest.mark.parametrize(
    "said",
    [
        "prompt is too long: 210000 tokens > 200000 maximum",
        "Input Tokens Exceeded: Number of input tokens exceeds maximum length.",
        "too many tokens: size limit exceeded by 100 tokens.",
        "prompt too long; exceeded max context length by 100 tokens",
        "The total length of all messages is too long.",
        "This model's maximum prompt length is 131072 but the request contains 140000 tokens.",
        "The input (9000 tokens) is longer than the model's context length (8192 tokens).",
        "Input validation error: `inputs` tokens + `max_new_tokens` must be <= 8192.",
        "request contains 52 images, exceeding the maximum of 50 allowed per request",
        "Error code: 413 - request_too_large",
    ],
)
def test_an_overflow_is_known_by_its_words(said):
    assert is_overflow(RuntimeError(said)) and is_overflow(said, 400)


def test_other_errors_are_not_overflows():
    assert is_overflow("<html>Entity Too Large</html>", 413)
    for said in (
        "Too many tokens, please wait before trying again.",
        "Invalid API key",
        "max_tokens is too large",
    ):
        assert not is_overflow(said, 400)
