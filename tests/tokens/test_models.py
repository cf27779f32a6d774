import re

import pytest
from langchain.chat_models import init_chat_model
from langchain_anthropic import ChatAnthropic
from langchain_core.runnables import ConfigurableField
from langchain_google_genai import ChatGoogleGenerativeAI
from langchain_ollama import ChatOllama
from langchain_openai import AzureChatOpenAI, ChatOpenAI
from pydantic import BaseModel

from threadview.errors import InvalidInput
from threadview.providers.families import MODELS, framing_of
from threadview.tokens.meter import meter_for


class Answer(BaseModel):
    """The answer."""

    city: str


@pytest.fixture(scope="module")
def gpt():
    return ChatOpenAI(model="gpt-4o", api_key="none")


@pytest.mark.parametrize(
    ("name", "vocabulary", "window"),
    [
        ("gpt-4o", "o200k", 128_000),
        ("openai:gpt-4-0613", "cl100k", 8_192),
        ("openai:ft:gpt-4o-mini-2024-07-18:acme::1", "o200k", 128_000),
        ("o3-mini", "o200k", 200_000),
        ("huggingface:o1-labs/model", "general", None),
        ("openai:gpt-9", "o200k", None),
        ("azure_openai:my-deployment", "o200k", None),
        ("claude-sonnet-4-5", "claude", 200_000),
        ("us.anthropic.claude-opus-4-7-v1:0", "claude-4.7", 1_000_000),
        ("openrouter:anthropic/claude-sonnet-4.5", "claude", 200_000),
        ("anthropic:claude-next", "claude-4.7", None),
        ("gemini-3.8-flash", "gemma", 1_048_576),
        ("ollama:gpt-oss:20b", "general", 4_096),
        ("openai:SmolLM2-1.7B-Instruct", "general", None),
        ("llama3.2:3b", "general", None),
        (None, "general", None),
    ],
)
def test_names(name, vocabulary, window):
    meter = meter_for(name)
    assert (meter.family.vocabulary, meter.window) == (vocabulary, window)
    assert meter_for(meter.name).family == meter.family


def test_every_row_has_its_framing():
    assert all(framing_of(family).arguments_text == 1 for *_, family in MODELS)


@pytest.mark.parametrize(
    ("name", "binds"),
    [
        ("claude-haiku-4-5", False),
        ("claude-opus-5", False),
        ("claude-opus-5-5", True),
        ("claude-fable-5-1", True),
        ("claude-next", True),
        ("gpt-4o", True),
    ],
)
def test_thinking_is_taken_as_bound_unless_known_otherwise(name, binds):
    assert meter_for(name).rules.binds_thinking is binds


def test_rules_follow_the_route_as_well_as_the_model():
    assert meter_for("openai:gpt-4o").rules.lenient
    assert not meter_for("openai:gpt-4o").rules.result_media
    assert not meter_for("deepseek:deepseek-chat").rules.result_media
    assert meter_for("openai-responses:gpt-4o").rules.result_media
    assert meter_for("bedrock_converse:amazon.nova-pro-v1:0").rules.ending.name == "USER"
    assert not re.fullmatch(meter_for("mistralai:mistral-large-latest").rules.call_id, "call_1")


def test_chat_models():
    azure = {"azure_endpoint": "http://127.0.0.1:1", "api_version": "1", "azure_deployment": "prod"}
    models = {
        "openai-responses:gpt-5.4": ChatOpenAI(model="gpt-5.4", api_key="none", reasoning={"effort": "low"}),
        "azure_openai:prod": AzureChatOpenAI(**azure, api_key="none"),
        "anthropic:claude-opus-5": ChatAnthropic(model="claude-opus-5", api_key="none"),
        "google_genai:gemini-3.8-flash": ChatGoogleGenerativeAI(model="gemini-3.8-flash", api_key="none"),
    }
    assert [meter_for(model).name for model in models.values()] == list(models)


def test_wrapped_models(gpt):
    wrapped = [
        gpt.bind(temperature=0).with_retry().with_fallbacks([gpt]),
        gpt.configurable_fields(temperature=ConfigurableField(id="heat")),
        gpt.with_structured_output(Answer, include_raw=True),
        init_chat_model("openai:gpt-4o", configurable_fields=["model"]),
    ]
    assert {meter_for(model).name for model in wrapped} == {"openai:gpt-4o"}
    assert meter_for(wrapped[0]) is meter_for(gpt)


def test_what_a_model_is_bound_to_is_counted(gpt):
    plain = meter_for(gpt)
    configurable = init_chat_model("gpt-4o", configurable_fields=["model"])
    for model in (gpt, configurable):
        assert meter_for(model.bind_tools([Answer])).request() == plain.request(tools=[Answer])
    assert meter_for(gpt.bind_tools([Answer])).request(tools=[]) == plain.request()
    assert meter_for(gpt.with_structured_output(Answer)).request() == plain.request(response_format=Answer)
    thinking = {"type": "enabled", "budget_tokens": 1024}
    model = ChatAnthropic(model="claude-haiku-4-5", api_key="none", thinking=thinking)
    claude, structured = (
        meter_for(model),
        meter_for(model.with_structured_output(Answer, method="json_schema")),
    )
    assert structured.request().estimate > claude.request().estimate + 100
    assert claude.request().estimate > claude.request(thinking=False).estimate + 20


def test_a_local_server_behind_the_openai_client():
    profile = {"max_input_tokens": 7680}
    meter = meter_for(
        ChatOpenAI(model="local", base_url="http://127.0.0.1:1", api_key="none", profile=profile)
    )
    assert (meter.family.vocabulary, meter.window, meter.rules.lenient) == ("general", 7680, False)


def test_ollama_is_held_under_its_context():
    assert meter_for("ollama:qwen3").hard_limit == meter_for(ChatOllama(model="qwen3")).hard_limit == 3072
    assert meter_for(ChatOllama(model="qwen3", num_ctx=512, num_predict=100)).hard_limit == 412
    assert meter_for(ChatOllama(model="qwen3").bind(options={"num_ctx": 8192})).window == 8192
    assert meter_for("gpt-4o").hard_limit is None


def test_something_else_is_refused():
    with pytest.raises(InvalidInput, match="`model` is a dict"):
        meter_for({"model": "gpt-4o"})


@pytest.mark.parametrize(
    ("model", "seconds"),
    [(None, 300), ("claude-sonnet-4-5", 300), ("gpt-4.1", 300), ("openai-responses:gpt-5.6", 1800)],
)
def test_the_lifetime_of_the_prompt_cache_is_known(model, seconds):
    assert meter_for(model).cache_seconds == seconds
