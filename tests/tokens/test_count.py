import copy
import json

import pytest
from langchain_core.messages import convert_to_messages
from langchain_core.tools import tool
from langchain_core.utils.function_calling import convert_to_openai_tool
from tokenizers import Tokenizer, models, pre_tokenizers

from tests.support import judge, o200k
from threadview import count_tokens
from threadview.errors import InvalidInput

QUESTION = {"role": "user", "content": "What is the capital of France?"}
MODELS = [
    None,
    "gpt-4o",
    "openai-responses:gpt-5.4",
    "claude-sonnet-4-5",
    "claude-opus-5",
    "gemini-3.8-flash",
]


def weather(city: str, days: int = 1) -> str:
    """Get the forecast for a city."""
    return city


TOOL = convert_to_openai_tool(weather)


def exchange(arguments='{"city":"Paris"}', **fields):
    call = {"id": "a", "type": "function", "function": {"name": "weather", "arguments": arguments}}
    return [
        {"role": "assistant", "content": "", "tool_calls": [call], **fields},
        {"role": "tool", "tool_call_id": "a", "content": "Sunny"},
    ]


def estimate(messages=(QUESTION,), **options):
    return count_tokens(messages, **options).estimate


@pytest.mark.parametrize(
    ("model", "framing"),
    [("gpt-4o", 7), ("gpt-5", 6), ("gemini-2.5-flash", 1), ("google_vertexai:gemini-2.5-pro", 0)],
)
def test_a_question_costs_its_text_and_the_framing(model, framing):
    assert estimate(model=model) == 7 + framing


def test_the_bound_covers_an_independent_count():
    messages = [{"role": "system", "content": "Be brief."}, QUESTION, *exchange() * 20]
    assert (
        judge.request_tokens(messages, [TOOL]) <= count_tokens(messages, model="gpt-4o", tools=[TOOL]).upper
    )


@pytest.mark.parametrize("model", MODELS)
def test_every_spelling_of_a_request_counts_the_same(model):
    messages, function = [QUESTION, *exchange()], TOOL["function"]
    anthropic = {
        "name": "weather",
        "description": function["description"],
        "input_schema": function["parameters"],
    }
    spellings = [weather, tool(weather), anthropic, {"type": "function", **function}]
    expected = count_tokens(messages, model=model, tools=[TOOL])
    for spelling in (*spellings, {"function_declarations": [function]}):
        assert count_tokens(convert_to_messages(messages), model=model, tools=[spelling]) == expected


@pytest.mark.parametrize("model", MODELS)
def test_long_arguments_are_counted_as_text(model):
    content = '{"name": "value"}\n' * 300
    added = estimate([QUESTION, *exchange(json.dumps({"file": content}))], model=model) - estimate(
        model=model
    )
    assert 1500 < added < 4000


def test_a_tool_changed_in_place_is_counted_anew():
    as_dict, as_object = copy.deepcopy(TOOL), tool(weather)
    before = estimate(tools=[as_dict]), estimate(tools=[as_object])
    as_dict["function"]["description"] = as_object.description = "word " * 100
    assert estimate(tools=[as_dict]) > before[0] + 80
    assert estimate(tools=[as_object]) > before[1] + 80


def test_claude_pays_for_tools_a_forced_choice_and_a_schema():
    model = "claude-sonnet-4-5"
    with_tools = estimate(model=model, tools=[TOOL])
    assert with_tools > 500
    assert estimate(model=model, tools=[TOOL], tool_choice={"type": "auto"}) == with_tools
    for choice in ("required", "weather", {"type": "function", "function": {"name": "weather"}}):
        assert estimate(model=model, tools=[TOOL], tool_choice=choice) == with_tools + 92
    assert estimate(model=model, response_format=TOOL["function"]["parameters"]) > 150
    assert estimate(model=model, response_format={"type": "json_object"}) == estimate(model=model)


def test_definitions_are_followed_but_not_for_ever():
    def node(to):
        return {"type": "object", "properties": {side: {"$ref": f"#/$defs/{to}"} for side in "ab"}}

    definitions = {str(level): node((level + 1) % 40) for level in range(40)}
    definitions["1"]["description"] = "word " * 500
    schema = {"name": "tree", "parameters": {**node(0), "$defs": definitions}}
    assert 500 < estimate(model="gpt-4o", tools=[schema]) < 20_000


@pytest.mark.parametrize(
    ("model", "in_turn", "later"),
    [
        ("gpt-5", False, False),
        ("openai-responses:gpt-5", True, False),
        ("openai-responses:gpt-5.6", True, True),
        ("claude-haiku-4-5", True, False),
        ("claude-opus-4-6", True, True),
        ("gemini-3-flash-preview", True, False),
        ("gemini-3.8-flash", True, True),
        ("google_vertexai:gemini-3-flash-preview", False, False),
    ],
)
def test_resent_reasoning_is_billed_by_each_providers_rule(model, in_turn, later):
    for fields in ({"reasoning_tokens": 1000}, {"reasoning_details": [{"signature": "A" * 5600}]}):
        for tail, billed in (([], in_turn), ([QUESTION], later)):
            plain = estimate([QUESTION, *exchange(), *tail], model=model)
            added = estimate([QUESTION, *exchange(**fields), *tail], model=model) - plain
            assert added == pytest.approx(1000 * billed, rel=0.25)


def test_an_unknown_model_may_be_billed_for_all_visible_reasoning():
    messages = [QUESTION, *exchange(reasoning_content="word " * 500), QUESTION]
    assert count_tokens(messages).upper > 500


def test_tiktoken_and_functions_as_counters():
    message = {"role": "user", "content": "<|endoftext|> 衞蠡 \ud800"}
    exact = o200k.tokens(message["content"].replace("\ud800", "\ufffd" * 3))
    assert estimate([message], model="gpt-4o", counter=o200k.encoding()) == exact + 7
    assert estimate(model="gpt-4o", counter=len) == len(QUESTION["content"]) + 7


class Templated:
    """The part of a `transformers` tokenizer that is used."""

    chat_template = "present"
    get_vocab = dict

    def encode(self, text, add_special_tokens):
        return text.split()

    def apply_chat_template(self, messages, **_):
        default = "" if messages[0]["role"] == "system" else "default " * 40
        return default + "".join(f"{'mark ' * 9}{m['content']} " for m in messages) + "now answer"


@pytest.mark.parametrize("first", [[], [{"role": "system", "content": "Be brief."}]])
def test_a_chat_template_gives_the_framing(first):
    messages = [*first, QUESTION, {"role": "assistant", "content": "Paris."}, QUESTION]
    assert estimate(messages, counter=Templated()) == len(Templated().apply_chat_template(messages).split())


def test_a_bare_tokenizer_is_used_unless_it_truncates():
    tokenizer = Tokenizer(models.WordLevel({"?": 0}, unk_token="?"))
    tokenizer.pre_tokenizer = pre_tokenizers.WhitespaceSplit()
    assert estimate(model="gpt-4o", counter=tokenizer) == 6 + 7
    truncating = copy.deepcopy(tokenizer)
    truncating.enable_truncation(3)
    with pytest.raises(InvalidInput, match="no_truncation"):
        estimate(counter=truncating)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"messages": "Hi"}, "`messages` is a str"),
        ({"messages": QUESTION}, "`messages` is a dict"),
        ({"tools": TOOL}, "Pass a list of tools"),
        ({"tools": [3]}, "Cannot read a schema from 3"),
        ({"tools": [{"function_declarations": [3]}]}, "malformed"),
        ({"counter": "o200k_base"}, "`counter` is a str"),
        ({"counter": str.split}, "function from a string to its number of tokens"),
        ({"counter": lambda messages: sum(len(m.content) for m in messages)}, "did not count a string"),
        ({"counter": lambda text: -1}, "returned -1"),
    ],
)
def test_bad_input_is_explained(options, message):
    with pytest.raises(InvalidInput, match=message):
        estimate(**options)
