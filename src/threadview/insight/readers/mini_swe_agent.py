"""mini-swe-agent's trajectories: INSTANCE.traj.json.

Its messages are a provider's own. Each has its time, and a reply has its bill, under `extra`.
"""

from functools import partial

from threadview.formats.as_chat import Message
from threadview.formats.objects import JsonObject
from threadview.insight.conversation import Conversation
from threadview.insight.files.dialects import messages_of
from threadview.insight.readers.common import SavedThread, SourceFile, last_model, stamped

NAME = "mini-swe-agent"


def recognises(record: JsonObject) -> bool:
    return str(record.get("trajectory_format")).startswith(NAME)


def read(file: SourceFile) -> list[SavedThread]:
    return [
        SavedThread(partial(_conversation, record.data), str(record.data.get("instance_id") or ""))
        for record in file.records
    ]


def _conversation(run: JsonObject) -> Conversation:
    items = [item for saved in run["messages"] if saved.get("role") != "exit" for item in _items(saved)]
    messages = messages_of(items)
    configured = run.get("info", {}).get("config", {}).get("model", {}).get("model_name")
    return Conversation(
        messages, model=last_model(messages) or (configured and configured.replace("/", ":", 1))
    )


def _items(saved: Message) -> list[Message]:
    """A message, or the items of a whole reply from OpenAI's Responses API."""
    extra = saved.get("extra") or {}
    if saved.get("object") == "response":
        items, beside = saved["output"], _model_and_bill(saved)
    else:
        items = [{key: value for key, value in saved.items() if key not in ("extra", "timestamp")}]
        beside = _model_and_bill(extra.get("response"))
    if extra.get("returncode") and saved.get("role") != "user":
        beside["status"] = "error" if "role" in saved else "failed"
    return [stamped(item | beside, extra.get("timestamp") or saved.get("timestamp")) for item in items]


def _model_and_bill(response: object) -> JsonObject:
    if not isinstance(response, dict):
        return {}
    return {key: response[key] for key in ("model", "usage") if response.get(key)}
