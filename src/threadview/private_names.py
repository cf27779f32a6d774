"""Every private name of another library that threadview relies on.

Any release of those libraries may move one. `tests/test_private_names.py` then says which, and it fails if
another module starts to use one. Libraries are imported only when asked for, so any layer can import this.
"""

import inspect
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

GEMINI_SIGNATURES = "__gemini_function_call_thought_signatures__"
"""langchain-google-genai: the key in `additional_kwargs` of each tool call's thought signature."""
OPENAI_ITEM_IDS = "__openai_function_call_ids__"
"""langchain-openai: the key in `additional_kwargs` of each tool call's item id."""
USES_VERTEX = "_use_vertexai"
"""langchain-google-genai: the attribute that says whether a model calls Vertex AI."""
SUPPORTS_THREADS = "_supports_message_threads"
"""anthropic: the attribute that lets a client's tool runner leave its history with the server."""
OVERWRITE = "__overwrite__"
"""LangGraph: the key of an `Overwrite` that is written as a dict."""


class Configurable(NamedTuple):
    """What a model from `init_chat_model(configurable_fields=...)` will be built from."""

    settings: Mapping[str, Any]
    calls: list[tuple[str, tuple[Any, ...], dict[str, Any]]]
    """The methods to call on it, such as `bind_tools`, each with its arguments and keywords."""


def configurable_model(attributes: Mapping[str, Any]) -> Configurable | None:
    """Read LangChain's configurable model from its `vars`. `None` for any other model."""
    if "_default_config" not in attributes:
        return None
    return Configurable(attributes["_default_config"], attributes["_queued_declarative_operations"])


def parallel_steps(attributes: Mapping[str, Any]) -> Mapping[str, Any]:
    """The branches of a `RunnableParallel`, from its `vars`. Empty for anything else."""
    steps: Mapping[str, Any] = attributes.get("steps__", {})
    return steps


def uses_responses_api(model: Any, settings: Mapping[str, Any]) -> bool:
    """Whether a `ChatOpenAI` would send a call with these settings to the Responses API."""
    return bool(model._use_responses_api(settings))


def with_plain_body(client: Any, options: Any) -> Any:
    """An `anthropic` client's request options, with the body as JSON. An `openai` client's already are.

    Until then the body may hold iterators, files to be read and marks for fields that are left out.
    """
    return client._copy_and_prepare(options) if hasattr(client, "_copy_and_prepare") else options


async def awith_plain_body(client: Any, options: Any) -> Any:
    """`with_plain_body`, for an async client."""
    return await client._copy_and_prepare(options) if hasattr(client, "_copy_and_prepare") else options


def gemini_api_client(client: Any) -> Any:
    """What the modules of a `genai.Client` send their requests through."""
    return client._api_client


def set_gemini_modules(client: Any, models: Any, aio: Any, aio_models: Any) -> None:
    """Set a `genai.Client`'s `models`, `aio` and `aio.models`, which are read-only properties."""
    client._models, client._aio, aio._models = models, aio, aio_models


def delta_snapshot_type() -> Any:
    """The named tuple in whose `value` LangGraph stores the whole of a `DeltaChannel`."""
    from langgraph.checkpoint.serde.types import _DeltaSnapshot

    return _DeltaSnapshot


def set_has_task_path(sqlite_saver: Any, has_column: bool) -> None:
    """Tell a `SqliteSaver` whether its `writes` table has the column `task_path`, as its `setup` would."""
    sqlite_saver._has_task_path = has_column


def postgres_cursor(postgres_saver: Any) -> Any:
    """A context manager for a cursor, with the saver's lock held. It is async if the saver is."""
    return postgres_saver._cursor()


class ModelSetters(NamedTuple):
    """Each takes a pydantic model and a value. Together they do what pydantic's own `__copy__` does."""

    fields: Callable[[Any, Any], None]
    extra: Callable[[Any, Any], None]
    fields_set: Callable[[Any, Any], None]
    private: Callable[[Any, Any], None]


def model_setters() -> ModelSetters:
    """The way to fill in a pydantic model without validating it again, which costs ten times as much."""
    from pydantic import BaseModel

    slots = ("__dict__", "__pydantic_extra__", "__pydantic_fields_set__", "__pydantic_private__")
    return ModelSetters(*(vars(BaseModel)[slot].__set__ for slot in slots))


def graph_channels(configurable: Mapping[str, Any]) -> Mapping[str, object]:
    """The channels of the graph that is running a node, from that node's `config["configurable"]`."""
    read = configurable.get("__pregel_read")
    channels: Mapping[str, object] = read.args[1] if read else {}
    return channels


def deep_agent_is_merging_middleware() -> bool:
    """Whether the property that calls this is being read by `create_deep_agent`, to see what it replaces.

    This is the one place that looks at the call stack. A deep agent gives up its summariser, and passes
    middleware on to its general-purpose sub-agent, only for middleware with the summariser's name. But
    `create_agent` refuses that name beside LangChain's own summariser. Both read the same attribute of the
    same object and pass nothing, so only the caller tells them apart.
    """
    here = inspect.currentframe()
    reader = here and here.f_back and here.f_back.f_back
    module = reader.f_globals.get("__name__", "") if reader else ""
    # A profile that excludes the summariser by its name must not exclude us with it.
    return module.partition(".")[0] == "deepagents" and module != "deepagents._excluded_middleware"
