"""LangChain's messages, alone or mixed with OpenAI chat dicts. This is what `Memory.view` reads by default.

LangChain itself is imported only to create a message, so a thread of dicts does not need it.
"""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from threadview.formats import chat_messages, function_calls, openai_chat
from threadview.formats.chat_messages import ChatBlocks
from threadview.formats.content import calls
from threadview.formats.content.editing import edit_content, loses_reasoning
from threadview.formats.content.spelling import Block, BlockKind
from threadview.formats.content.typed import media_of
from threadview.formats.format import Format, Outgoing, Source
from threadview.formats.objects import Fields, JsonObject, RawMessages, field, is_langchain, without
from threadview.formats.responses_items import BLANK_SCREENSHOT
from threadview.formats.usage import Usage, tokens
from threadview.private_names import GEMINI_SIGNATURES
from threadview.thread.entry import Call, Entry, Role

if TYPE_CHECKING:
    from langchain_core.messages import BaseMessage

_COMPUTER_OUTPUT = "computer_call_output"
_SPEAKERS: dict[object, Role] = {"human": "user", "ai": "assistant"}
_BESIDE_TEXT = (
    *("additional_kwargs", "name", "role", "tool_call_id"),
    *("tool_calls", "invalid_tool_calls", "reasoning_tokens"),
)
"""The other fields that can change how a user's message or a reply reads."""
_DICTS = openai_chat.OpenAIChat()


class LangChainBlocks(ChatBlocks):
    """LangChain does not list a computer call in `tool_calls`, though a tool message answers it."""

    def kind(self, block: Block) -> BlockKind:
        if _unwrapped(block).get("type") == "computer_call":
            return BlockKind.CALL
        return super().kind(block)

    def call(self, block: Block) -> Call:
        return super().call(_unwrapped(block))

    def call_id(self, block: Block) -> str:
        return super().call_id(_unwrapped(block))

    def with_call(self, block: Block, call: Call) -> Block:
        edited = super().with_call(_unwrapped(block), call)
        return {**block, "value": edited} if block.get("type") == "non_standard" else edited


_BLOCKS = LangChainBlocks()


class LangChain(Format):
    name = "langchain"
    one_entry_each = True
    overflow_phrases = ("input is too long|too many input tokens|input tokens exceeded",)  # Bedrock

    def decode(self, messages: RawMessages, start: int, stop: int) -> list[Source]:
        message = messages[start]
        if isinstance(message, dict) or not is_langchain(message):
            return _DICTS.decode(messages, start, stop)
        fields = vars(message)
        if (role := _SPEAKERS.get(fields.get("type"))) and _is_only_text(fields):
            return [Source(Entry(role, fields["content"]), start, stop)]  # Most messages, at half the cost.
        newer = function_calls.in_newer_form(fields, messages, start)
        entry = chat_messages.read_message(newer, _BLOCKS)
        marked_as = chat_messages.fingerprint_reading(newer, entry)
        if entry.role == "tool" and (screenshot := _screenshot(message)):
            marked_as = marked_as or entry
            entry = entry._replace(text="", opaque="", media=(media_of(screenshot),))
        # This key makes the Responses client take blocks for its oldest format, and send each call twice.
        sendable = not ("refusal" in message.additional_kwargs and isinstance(message.content, list))
        return [Source(entry, start, stop, None, sendable, marked_as)]

    def encode(self, messages: RawMessages, outgoing: Sequence[Outgoing]) -> list[Any]:
        as_objects = any(
            map(is_langchain, messages[-1:])
        )  # What we add is of the same kind as the last message.
        encoded: list[Any] = []
        for entry, source in outgoing:
            if source is None:
                encoded.append((_create if as_objects else openai_chat.create)(entry, encoded))
            elif entry is source.entry and source.sendable:
                encoded.append(messages[source.start])
            elif type(message := messages[source.start]) is dict and entry is source.entry:
                encoded.append(openai_chat.made_sendable(message))
            else:
                rewrite = _rewrite if is_langchain(message) else openai_chat.rewrite
                encoded.append(rewrite(message, source.entry, entry))
        return encoded

    def instructions(self, systems: RawMessages, added: str, messages: RawMessages) -> list[Any]:
        """One message, because several of LangChain's clients refuse or drop a second."""
        if not systems and not added:
            return []
        as_objects = any(map(is_langchain, messages[-1:] or systems))
        same_kind = [system for system in systems if is_langchain(system) == as_objects]
        if len(systems) == len(same_kind) == 1 and not added and _is_sendable(systems[0]):
            return same_kind
        content = openai_chat.joined_content(systems, added)
        if not as_objects:
            return [openai_chat.join_systems(same_kind[:1], "") | {"content": content}]
        base = same_kind[0] if same_kind else _create(Entry("system"), [])
        return [base.model_copy(update={"content": content})]

    def read_usage(self, usage: Fields) -> Usage | None:
        """LangChain's own, and the raw usage of the providers that are reached only through it."""
        if "input_token_details" in usage and (total := tokens(usage, "input_tokens")):
            details = "input_token_details"
            lifetimes = ("ephemeral_5m_input_tokens", "ephemeral_1h_input_tokens")
            written = tokens(usage, details, "cache_creation") or sum(
                tokens(usage, details, lifetime) for lifetime in lifetimes
            )
            return Usage(total, tokens(usage, details, "cache_read"), written, tokens(usage, "output_tokens"))
        if total := tokens(usage, "prompt_eval_count"):  # Ollama
            return Usage(total, output=tokens(usage, "eval_count"))
        cached, written = tokens(usage, "cacheReadInputTokens"), tokens(usage, "cacheWriteInputTokens")
        total = tokens(usage, "inputTokens") + cached + written  # Bedrock
        return Usage(total, cached, written, tokens(usage, "outputTokens")) if total else None


def _is_only_text(fields: Fields) -> bool:
    text = fields.get("content")
    return type(text) is str and text != "" and not any(map(fields.get, _BESIDE_TEXT))


def _is_sendable(system: object) -> bool:
    """Whether a system message has nothing that a provider would refuse."""
    content = field(system, "content")
    is_clean = isinstance(content, str) or openai_chat.joined_content([system], "") == content
    return is_clean and not field(system, "timestamp")


def _unwrapped(block: Block) -> Block:
    """LangChain wraps a provider's block that has no standard form."""
    inner: Block = block["value"] if block.get("type") == "non_standard" else block
    return inner


def _screenshot(message: "BaseMessage") -> Block | None:
    """The image in a tool message that answers a computer call."""
    content, declared = message.content, message.additional_kwargs.get("type") == _COMPUTER_OUTPUT
    if isinstance(content, str):
        return {"type": "input_image", "image_url": content} if declared else None
    for block in map(_unwrapped, map(_BLOCKS.fields, content)):
        if block.get("type") == _COMPUTER_OUTPUT:
            return {**block["output"], "type": "input_image"}
        if declared and block.get("type") == "input_image":
            return block
    return None


def _create(entry: Entry, earlier: RawMessages) -> "BaseMessage":
    from langchain_core.messages import AIMessage, FunctionMessage, HumanMessage, SystemMessage, ToolMessage

    match entry.role:
        case "system":
            return SystemMessage(entry.text)
        case "user":
            return HumanMessage(entry.text)
        case "assistant":
            return AIMessage(entry.text)
    if function_calls.awaits_result(earlier):
        return FunctionMessage(content=entry.text, name=entry.name)
    if entry.name == "computer_call" and not _is_listed(entry.call_id, earlier):
        extra = {"type": _COMPUTER_OUTPUT}
        return ToolMessage(BLANK_SCREENSHOT, tool_call_id=entry.call_id, additional_kwargs=extra)
    return ToolMessage(entry.text, tool_call_id=entry.call_id, name=entry.name or None)


def _is_listed(call_id: str, earlier: RawMessages) -> bool:
    """Whether an earlier reply has the call in its `tool_calls`, as an ordinary one."""
    return any(call["id"] == call_id for message in earlier for call in field(message, "tool_calls") or ())


def _rewrite(message: "BaseMessage", before: Entry, after: Entry) -> "BaseMessage":
    """`message`, which reads as `before`, made to read as `after`."""
    if before.role == "tool" and _screenshot(message):
        return _rewrite_screenshot(message, after)
    changes = {"content": edit_content(message.content, before, after, _BLOCKS)}
    extra = dict(message.additional_kwargs)
    if not extra.get("refusal"):
        extra.pop("refusal", None)
    if after.call_id != before.call_id:
        changes["tool_call_id"] = after.call_id
    if loses_reasoning(before, after):
        extra = chat_messages.without_reasoning(extra)
        if before.maker == "openai":
            changes["id"] = None  # In LangChain's oldest format this is the id of the message's item.
    if after.calls != before.calls and function_calls.call_in(vars(message)):
        extra |= function_calls.edited_call(vars(message), after)
    elif after.calls != before.calls:
        listed = after.calls[: len(chat_messages.raw_calls(vars(message)))]
        changes |= {"tool_calls": list(map(calls.langchain_call, listed)), "invalid_tool_calls": []}
        extra = _with_renamed_signatures(without(extra, ("tool_calls", "function_call")), before, after)
    return message.model_copy(update=changes | {"additional_kwargs": extra})


def _rewrite_screenshot(message: "BaseMessage", after: Entry) -> "BaseMessage":
    """A computer call is answered with an image and nothing else."""
    changes: JsonObject = {"tool_call_id": after.call_id}
    image = _screenshot(message) if after.media else {"type": "input_image", "image_url": BLANK_SCREENSHOT}
    extra = message.additional_kwargs | {"type": _COMPUTER_OUTPUT}
    return message.model_copy(update=changes | {"content": [image], "additional_kwargs": extra})


def _with_renamed_signatures(extra: JsonObject, before: Entry, after: Entry) -> JsonObject:
    if not (signatures := extra.get(GEMINI_SIGNATURES)):
        return extra
    pairs = zip(before.calls, after.calls, strict=False)
    return extra | {
        GEMINI_SIGNATURES: {new.id: signatures[old.id] for old, new in pairs if old.id in signatures}
    }
