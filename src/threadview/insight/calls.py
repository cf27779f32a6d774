"""The model calls of a conversation: replayed under a `Memory`, or as they were really served."""

from collections.abc import Iterator

from threadview.errors import InvalidInput
from threadview.formats.decoder import AppendOnly
from threadview.insight.conversation import CheckpointedCall, Conversation, RecordedCall
from threadview.insight.served.from_request import pieces_of
from threadview.insight.served.from_state import rebuilt
from threadview.insight.viewed_call import ViewedCall, tools_as_text
from threadview.memory import Memory
from threadview.view.workspace import Workspace


def call_points(conversation: Conversation) -> list[int]:
    """How many messages each call saw. One comes before each reply, and one after a last open question."""
    roles = [entry.role for entry in conversation.entries]
    first = next((at for at, role in enumerate(roles) if role != "system"), len(roles))
    points = [at for at, role in enumerate(roles) if role == "assistant" and at > first]
    last = next((role for role in reversed(roles) if role != "system"), "assistant")
    return points if last == "assistant" else [*points, len(roles)]


def replayed(conversation: Conversation, memory: Memory) -> Iterator[ViewedCall]:
    """Each call as `memory` would have made it. No model is called, unless `memory` has a summariser."""
    state, request, tools = None, conversation.request, tools_as_text(conversation.tools)
    history = AppendOnly()
    for number, point in enumerate(call_points(conversation), 1):
        history += conversation.messages[len(history) : point]
        view = memory.view(history, state, **request)
        state = view.state
        yield ViewedCall(number, view.report, view.pieces, conversation.entries, served=False, tools=tools)


def served(conversation: Conversation) -> Iterator[ViewedCall]:
    """Each call that threadview served, but for those whose messages have since been edited or removed."""
    workspace = Workspace()
    for number, record in enumerate(conversation.served, 1):
        call: ViewedCall | None
        if isinstance(record, RecordedCall):
            pieces = pieces_of(record, conversation.entries)
            call = ViewedCall(number, record.report, pieces, conversation.entries, served=True)
        else:
            call = rebuilt(number, record, conversation, workspace)
        if call is not None:
            yield _with_tools(call, conversation)


def count(conversation: Conversation, *, as_served: bool) -> int:
    """How many calls were served, or how many a replay has."""
    calls = len(conversation.served if as_served else call_points(conversation))
    if not calls:
        raise InvalidInput(f"{conversation.name} has no model calls: it needs a user message.")
    return calls


def until(
    conversation: Conversation, memory: Memory | None, number: int | None = None
) -> Iterator[ViewedCall]:
    """The calls up to and including `number`: replayed under `memory`, or with `None`, as served."""
    calls = count(conversation, as_served=memory is None)
    number = calls if number is None else number
    if not 1 <= number <= calls:
        raise InvalidInput(f"{conversation.name} has no call {number}. Choose one from 1 to {calls}.")
    for call in served(conversation) if memory is None else replayed(conversation, memory):
        if call.number > number:
            break
        yield call
        if call.number == number:
            return
    yield _from_own_checkpoint(conversation, number)


def _from_own_checkpoint(conversation: Conversation, number: int) -> ViewedCall:
    """A served call whose messages have since been changed, from the thread as it was then."""
    record = conversation.served[number - 1]
    if isinstance(record, CheckpointedCall) and record.messages is not None:
        as_it_was = Conversation(record.messages())
        if call := rebuilt(number, record, as_it_was):
            return _with_tools(call, as_it_was)
    raise InvalidInput(
        f"The messages that call {number} saw have since been changed, so it cannot be shown as it was "
        "served. To replay the thread as it is now, give a different --budget."
    )


def _with_tools(call: ViewedCall, conversation: Conversation) -> ViewedCall:
    """A served call's tools are known only if it was the last, and a recording kept them."""
    if conversation.tools and call.number == len(conversation.served):
        return call._replace(tools=tools_as_text(conversation.tools))
    if call.report.parts["tools"]:
        return call._replace(unknown=(*call.unknown, "tools"))
    return call
