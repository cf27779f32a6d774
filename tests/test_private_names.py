"""A failure here means that another library has moved a private name. Follow it in `private_names.py`."""

import ast
import sqlite3
from contextlib import closing
from copy import copy as shallow_copy
from importlib import import_module
from pathlib import Path

import pytest
from google import genai
from langchain.chat_models import init_chat_model
from langchain_core.messages import HumanMessage
from langchain_core.runnables import RunnableParallel, RunnablePassthrough
from langchain_google_genai import ChatGoogleGenerativeAI
from langchain_openai import ChatOpenAI
from langgraph.checkpoint.postgres import PostgresSaver
from langgraph.checkpoint.postgres.aio import AsyncPostgresSaver
from langgraph.checkpoint.serde.jsonplus import JsonPlusSerializer
from langgraph.checkpoint.sqlite import SqliteSaver
from langgraph.graph import START, MessagesState, StateGraph

from tests.support.savers import graph, on, said
from threadview import private_names


def moved(name):
    return f"{name} has moved or changed its meaning. Follow it in threadview/private_names.py."


@pytest.mark.parametrize(
    ("key", "module"),
    [
        (private_names.GEMINI_SIGNATURES, "langchain_google_genai.chat_models"),
        (private_names.OPENAI_ITEM_IDS, "langchain_openai.chat_models._compat"),
        (private_names.OVERWRITE, "langgraph._internal._constants"),
    ],
)
def test_a_library_still_uses_its_key(key, module):
    is_there = f'"{key}"' in Path(import_module(module).__file__).read_text("utf-8")
    assert is_there, moved(f"The key {key} of {module}")


def test_a_configurable_model_shows_its_settings_and_calls():
    model = init_chat_model("openai:gpt-4o", configurable_fields=["model"]).bind_tools([], strict=True)
    found = private_names.configurable_model(vars(model))
    assert found, moved("LangChain's _default_config")
    assert found.settings["model"] == "openai:gpt-4o", moved("LangChain's _default_config")
    assert found.calls == [("bind_tools", ([],), {"strict": True})], moved("_queued_declarative_operations")


def test_a_parallel_runnable_shows_its_steps():
    step = RunnablePassthrough()
    assert private_names.parallel_steps(vars(RunnableParallel(raw=step))) == {"raw": step}, moved("steps__")


def test_anthropics_client_says_whether_it_has_threads_and_makes_a_body_plain():
    from anthropic import Anthropic
    from anthropic._models import FinalRequestOptions

    options = FinalRequestOptions.construct(method="post", url="/", json_data={"messages": iter("a")})
    with Anthropic(api_key="made-up") as client:
        assert getattr(client, private_names.SUPPORTS_THREADS, False), moved(private_names.SUPPORTS_THREADS)
        body = private_names.with_plain_body(client, options).json_data
    assert body == {"messages": ["a"]}, moved("Anthropic._copy_and_prepare")


def test_openai_says_which_api_it_calls():
    model = ChatOpenAI(model="gpt-4o", api_key="made-up")
    answers = [private_names.uses_responses_api(model, each) for each in ({}, {"truncation": "auto"})]
    assert answers == [False, True], moved("ChatOpenAI._use_responses_api")


def test_gemini_says_whether_it_calls_vertex():
    model = ChatGoogleGenerativeAI(model="gemini-2.5-flash", api_key="made-up", vertexai=False)
    assert vars(model).get(private_names.USES_VERTEX) is False, moved("ChatGoogleGenerativeAI._use_vertexai")


def test_a_gemini_clients_modules_can_be_replaced():
    with genai.Client(api_key="made-up", vertexai=False) as client:
        assert private_names.gemini_api_client(client).api_key == "made-up", moved("Client._api_client")
        copied, aio = shallow_copy(client), shallow_copy(client.aio)
        private_names.set_gemini_modules(copied, "sync", aio, "async")
        assert (copied.models, copied.aio.models) == ("sync", "async"), moved("Client._models or _aio")


def test_a_delta_snapshot_is_stored_as_itself():
    serde, kind = JsonPlusSerializer(), private_names.delta_snapshot_type()
    loaded = serde.loads_typed(serde.dumps_typed(kind([1])))
    assert (type(loaded), loaded.value) == (kind, [1]), moved("LangGraph's _DeltaSnapshot")


def test_a_sqlite_saver_can_be_told_that_a_column_is_missing():
    with closing(sqlite3.connect(":memory:", check_same_thread=False)) as connection:
        saver = SqliteSaver(connection)
        graph(saver).invoke({"messages": said(1)}, on())
        connection.execute("ALTER TABLE writes DROP COLUMN task_path")
        private_names.set_has_task_path(saver, False)
        try:
            saver.get_tuple(on())
        except sqlite3.OperationalError:
            pytest.fail(moved("SqliteSaver._has_task_path"))


@pytest.mark.parametrize("kind", [PostgresSaver, AsyncPostgresSaver])
def test_a_postgres_saver_has_a_cursor(kind):
    assert hasattr(kind, "_cursor"), moved(f"{kind.__name__}._cursor")
    manager = private_names.postgres_cursor(object.__new__(kind))
    assert hasattr(manager, "__enter__" if kind is PostgresSaver else "__aenter__"), moved("_cursor")


def test_the_setters_fill_in_all_of_a_pydantic_model():
    original, copy = HumanMessage("Hello", mood="glad"), object.__new__(HumanMessage)
    values = (dict(vars(original)), original.model_extra, original.model_fields_set, None)
    for setter, value in zip(private_names.model_setters(), values, strict=True):
        setter(copy, value)
    assert copy.__getstate__() == original.__getstate__(), moved("One of pydantic's slots")


def test_a_node_can_see_its_graphs_channels():
    seen = {}

    def node(state, config):
        seen.update(private_names.graph_channels(config["configurable"]))

    built = StateGraph(MessagesState).add_node(node).add_edge(START, "node").compile()
    built.invoke({"messages": []})
    assert type(seen.get("messages")) is type(built.channels["messages"]), moved("LangGraph's __pregel_read")


NAMED_TUPLE = {"_replace", "_asdict", "_fields", "_field_defaults", "_make"}


def is_private(name):
    return name.startswith("_") and not name.endswith("__")


def test_no_other_module_uses_a_private_name_of_another_library():
    home = Path(private_names.__file__)
    trees = {path: ast.parse(path.read_text("utf-8")) for path in home.parent.rglob("*.py") if path != home}
    nodes = [(path, node) for path, tree in trees.items() for node in ast.walk(tree)]
    ours = NAMED_TUPLE | {name for _, node in nodes for name in names_defined(node)}
    found = [
        f"{path.relative_to(home.parent)}:{node.lineno} uses {name}"
        for path, node in nodes
        for name in names_used(node)
        if is_private(name) and name not in ours
    ]
    assert not found, "Move these to threadview/private_names.py, and test them here."


def names_defined(node):
    match node:
        case ast.FunctionDef(name=name) | ast.AsyncFunctionDef(name=name) | ast.ClassDef(name=name):
            return [name]
        case ast.Name(id=name, ctx=ast.Store()):
            return [name]
        case ast.Attribute(value=ast.Name(id="self" | "cls"), attr=name, ctx=ast.Store()):
            return [name]
    return []


def names_used(node):
    match node:
        case ast.Attribute(attr=name):
            return [name]
        case ast.ImportFrom(module=module, names=names):
            return [*(module or "").split("."), *(alias.name for alias in names)]
        case ast.Import(names=names):
            return [part for alias in names for part in alias.name.split(".")]
    return []
