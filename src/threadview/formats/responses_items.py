"""The items of OpenAI's Responses API: those that make up a reply, and those that answer its calls."""

from collections.abc import Sequence

from threadview.formats.content import calls
from threadview.formats.content.editing import edit_content
from threadview.formats.content.reading import read_content
from threadview.formats.content.spelling import Block, BlockKind
from threadview.formats.content.typed import INPUT_PARTS, TypedBlocks, media_of
from threadview.formats.objects import JsonObject, field, fields_of
from threadview.thread.entry import Entry, to_json

BLANK_SCREENSHOT = (
    "data:image/png;base64,"
    "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAAAAAA6fptVAAAACklEQVR4nGP4DwABAQEAsTj2FAAAAABJRU5ErkJggg=="
)
"""One white pixel. A computer call must be answered with an image, even when there is no room for its own."""

OUTPUT_OF = {
    **{call: f"{call}_output" for call in ("function_call", "custom_tool_call", *calls.BUILT_IN)},
    "tool_search_call": "tool_search_output",
    "mcp_approval_request": "mcp_approval_response",
}
"""The calls that the application answers, and the type of each one's answer."""
_OUTPUTS = frozenset(OUTPUT_OF.values())
_ID_FIELDS = {"mcp_approval_response": "approval_request_id", "local_shell_call_output": "id"}


class ReplyItems(TypedBlocks):
    """Treats each item of a reply as a block, and a whole message item as one text."""

    reasoning_needs_next = True

    def kind(self, block: Block) -> BlockKind:
        if block.get("role") == "assistant":
            return BlockKind.TEXT
        if block.get("type") in OUTPUT_OF and block.get("execution") != "server":
            return BlockKind.CALL
        return super().kind(block)

    def text(self, block: Block) -> str:
        if "role" not in block:
            return super().text(block)
        if isinstance(content := block.get("content") or "", str):
            return content
        return "\n".join(str(field(part, "text") or field(part, "refusal") or "") for part in content)

    def with_text(self, block: Block, text: str) -> Block:
        if isinstance(block.get("content"), str):
            return {**block, "content": text}
        return {**block, "content": [{"type": "output_text", "text": text, "annotations": []}]}

    def new_text(self, text: str) -> Block:
        return {"role": "assistant", "content": text}


REPLY_ITEMS = ReplyItems()


def is_output(item: object) -> bool:
    return field(item, "type") in _OUTPUTS and field(item, "execution") != "server"


def read_output(item: Block) -> Entry:
    kind, output = item["type"], item.get("output")
    failed = item.get("status") in ("failed", "incomplete")
    entry = Entry("tool", call_id=str(item.get(_id_field(item)) or ""), failed=failed)
    match kind:
        case "computer_call_output":
            return entry._replace(media=(media_of({**fields_of(output), "type": "input_image"}),))
        case "shell_call_output":
            return _read_shell_output(entry, output or ())
        case "tool_search_output":
            return entry._replace(opaque=to_json([item]))
        case "mcp_approval_response":
            return entry._replace(text="Approved." if item.get("approve") else "Refused.")
    return read_content(entry, output, INPUT_PARTS)


def _read_shell_output(entry: Entry, commands: Sequence[object]) -> Entry:
    streams = [field(command, name) for command in commands for name in ("stdout", "stderr")]
    failed = entry.failed or any(field(field(command, "outcome"), "exit_code") != 0 for command in commands)
    return entry._replace(text="\n".join(filter(None, streams)), failed=failed)


def edit_output(item: Block, before: Entry, after: Entry) -> Block:
    """`item`, which reads as `before`, made to read as `after`."""
    renamed = {**item, _id_field(item): after.call_id}
    match item["type"]:
        case "computer_call_output":
            return renamed if after.media else renamed | _answer("computer_call_output", "")
        case "shell_call_output" if after.text != before.text:
            last = fields_of(item["output"][-1]) if item.get("output") else _shell_part("")
            return renamed | {"output": [{**last, "stdout": after.text, "stderr": ""}]}
        case "tool_search_output":
            return renamed if after.opaque else renamed | {"tools": []}
        case "shell_call_output" | "mcp_approval_response":
            return renamed
    return renamed | {"output": edit_content(item.get("output"), before, after, INPUT_PARTS)}


def new_output(call_type: str, entry: Entry) -> Block:
    """An answer, of the type that the call needs, for a call that has none."""
    kind = OUTPUT_OF[call_type]
    return {"type": kind, _ID_FIELDS.get(kind, "call_id"): entry.call_id, **_answer(kind, entry.text)}


def _id_field(item: Block) -> str:
    return "call_id" if "call_id" in item else _ID_FIELDS.get(item["type"], "call_id")


def _answer(kind: str, text: str) -> JsonObject:
    """The fields of a made-up output of type `kind`, which says `text` where its type allows."""
    match kind:
        case "computer_call_output":
            return {"output": {"type": "computer_screenshot", "image_url": BLANK_SCREENSHOT}}
        case "shell_call_output":
            return {"output": [_shell_part(text)]}
        case "apply_patch_call_output":
            return {"output": text, "status": "failed"}
        case "tool_search_output":
            return {"tools": [], "execution": "client"}
        case "mcp_approval_response":
            return {"approve": False, "reason": text}
    return {"output": text}


def _shell_part(text: str) -> Block:
    return {"stdout": "", "stderr": text, "outcome": {"type": "exit", "exit_code": 1}}
