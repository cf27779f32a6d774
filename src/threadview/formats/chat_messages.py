"""Read one message of the chat shape, which OpenAI's dicts and LangChain's objects share."""

from collections.abc import Sequence

from threadview.errors import InvalidInput
from threadview.formats.content import calls
from threadview.formats.content.reading import read_content
from threadview.formats.content.spelling import Block, BlockKind, Spelling
from threadview.formats.content.typed import TypedBlocks, plain_kind, reasoning_text, signature_size
from threadview.formats.objects import Fields, JsonObject, fields_of, without
from threadview.private_names import GEMINI_SIGNATURES, OPENAI_ITEM_IDS
from threadview.thread.entry import Call, Entry, Reasoning, Role

ROLES: dict[str, Role] = {
    "system": "system",
    "developer": "system",
    "user": "user",
    "human": "user",
    "assistant": "assistant",
    "ai": "assistant",
    "tool": "tool",
    "SystemMessageChunk": "system",
    "HumanMessageChunk": "user",
    "AIMessageChunk": "assistant",
    "ToolMessageChunk": "tool",
}
REASONING_FIELDS = ("reasoning_content", "reasoning", "reasoning_details", "thinking_blocks", "thinking")

_MAKERS = {
    "anthropic": "anthropic",
    "google_genai": "google",
    "google_vertexai": "google",
    "openai": "openai",
}
_TEXT_ELSEWHERE = ("parts", "text", "message", "value", "toolInvocations")
_FOREIGN_BLOCKS = {
    "tool_result": "an Anthropic tool_result block (pass the whole body to `view_request`)",
    **dict.fromkeys(("toolUse", "toolResult"), "a tool block of Bedrock Converse, which is not supported"),
    **dict.fromkeys(("tool-call", "tool-result"), "a tool part of the Vercel AI SDK, which is not supported"),
    **dict.fromkeys(
        ("functionCall", "functionResponse", "inlineData"),
        "a Gemini part (pass the whole body to `view_request`)",
    ),
}


class ChatBlocks(TypedBlocks):
    """Refuses the blocks of other formats, whose calls and results would lose their pairing."""

    def kind(self, block: Block) -> BlockKind:
        name = block.get("type") or next(iter(block), None)
        if name in _FOREIGN_BLOCKS:
            raise InvalidInput(f"it holds {_FOREIGN_BLOCKS[name]}")
        return super().kind(block)


class FingerprintBlocks(TypedBlocks):
    """The reading that a thread's fingerprint is taken from. Stored states depend on it, so it is fixed."""

    def kind(self, block: Block) -> BlockKind:
        return plain_kind(block)

    def call(self, block: Block) -> Call:
        return calls.read_plain_call(block)

    def opaque(self, block: Block, kind: BlockKind) -> Block | None:
        return block


CHAT = ChatBlocks()
_FINGERPRINT = FingerprintBlocks()


def read_message(fields: Fields, spelling: Spelling = CHAT) -> Entry:
    extra = fields.get("additional_kwargs", fields) or {}
    content = fields.get("content") or fields.get("refusal") or ""
    role = _role(fields, content)
    text = content if isinstance(content, str) else ""
    call_id, name = str(fields.get("tool_call_id") or ""), str(fields.get("name") or "")
    timestamp = str(extra.get("timestamp") or "")
    made, reasoning = _calls_and_reasoning(fields, extra, spelling) if role == "assistant" else ((), None)
    entry = Entry(role, text, made, call_id, name, timestamp, (), reasoning)
    if role == "tool" and fields.get("status") == "error":
        entry = entry._replace(failed=True)
    if not isinstance(content, str):
        entry = read_content(entry, content, spelling)
    return _with_metadata(entry, fields) if role == "assistant" else entry


def fingerprint_reading(fields: Fields, entry: Entry) -> Entry | None:
    """The message as the thread's fingerprint reads it, where that may differ from `entry`."""
    if "thinking" in fields:  # Ollama's. Stored fingerprints were taken without it.
        return read_message(without(fields, ("thinking",)), _FINGERPRINT)
    content = fields.get("content")
    if content and not isinstance(content, str):
        kinds = map(plain_kind, map(_FINGERPRINT.fields, content))
        if any(kind is not BlockKind.TEXT for kind in kinds):
            return read_message(fields, _FINGERPRINT)
    # Only a free-form call is read differently, and its text then stands under this key.
    if entry.calls and any(call.arguments.startswith('{"input":') for call in entry.calls):
        return read_message(fields, _FINGERPRINT)
    return None


def raw_calls(fields: Fields) -> list[Block]:
    """The calls that the message lists beside its content, in the order of `Entry.calls`."""
    listed = [*(fields.get("tool_calls") or ()), *(fields.get("invalid_tool_calls") or ())]
    listed = listed or list((fields.get("additional_kwargs") or {}).get("tool_calls") or ())
    return listed and list(map(CHAT.fields, listed))


def without_reasoning(fields: Fields) -> JsonObject:
    """A reply's fields without its thoughts, and without the signatures and ids that depend on them."""
    kept = without(fields, (*REASONING_FIELDS, "reasoning_tokens", GEMINI_SIGNATURES, OPENAI_ITEM_IDS))
    return kept | {"reasoning_content": ""} if "reasoning_content" in fields else kept  # DeepSeek needs it.


def _role(fields: Fields, content: object) -> Role:
    if not content and (key := next(filter(fields.get, _TEXT_ELSEWHERE), None)):
        hint = " (pass a Gemini body to `view_request`)" if key == "parts" else ""
        raise InvalidInput(f'it has "{key}" where "content" is expected{hint}')
    given = fields.get("role") or fields.get("type")
    role = ROLES.get(given) if isinstance(given, str) else None
    if role is None:
        is_item = "call_id" in fields or given == "reasoning"
        hint = " (pass a Responses body to `view_request`)" if is_item else ""
        raise InvalidInput(f"its role is {given!r}, not system, user, assistant or tool{hint}")
    return role


def _calls_and_reasoning(
    fields: Fields, extra: Fields, spelling: Spelling
) -> tuple[tuple[Call, ...], Reasoning | None]:
    """Those that a reply has beside its content."""
    if listed := raw_calls(fields):
        return tuple(map(spelling.call, listed)), _reasoning(extra, listed)
    return (), _reasoning(extra, ()) if extra else None


def _reasoning(extra: Fields, listed: Sequence[Block]) -> Reasoning | None:
    """The thoughts and signatures that stand beside a reply's content, or on the calls that it lists."""
    signature = sum(map(len, extra[GEMINI_SIGNATURES].values())) if GEMINI_SIGNATURES in extra else 0
    if signed := [call["extra_content"] for call in listed if "extra_content" in call]:
        signature += signature_size(signed)
    thoughts = list(filter(None, map(extra.get, REASONING_FIELDS)))
    if not thoughts and not signature:
        return None
    text = max(map(reasoning_text, thoughts), key=len, default="")  # Gateways repeat it in each field.
    return Reasoning(text, signature + signature_size(thoughts), thinking=bool(extra.get("thinking_blocks")))


def _with_metadata(entry: Entry, fields: Fields) -> Entry:
    """Add what the reply's reasoning cost, and whose model wrote it."""
    if (tokens := _reasoning_tokens(fields)) is not None:
        # LangChain reports reasoning tokens even when the provider returned nothing to send back.
        reasoning = entry.reasoning or (Reasoning() if fields.get("reasoning_tokens") else None)
        entry = entry._replace(reasoning=reasoning and reasoning._replace(tokens=tokens))
    if not (entry.reasoning or entry.opaque):
        return entry
    maker = _MAKERS.get(fields_of(fields.get("response_metadata")).get("model_provider", ""), "")
    if entry.reasoning and maker == "google":  # Gemini's thoughts are spelt like Claude's, but bind nothing.
        return entry._replace(maker=maker, reasoning=entry.reasoning._replace(thinking=False))
    return entry._replace(maker=maker)


def _reasoning_tokens(fields: Fields) -> int | None:
    if usage := fields.get("usage_metadata"):
        tokens = (usage.get("output_token_details") or {}).get("reasoning")
    else:
        tokens = fields.get("reasoning_tokens")
    return tokens if isinstance(tokens, int) and tokens >= 0 else None
