"""`threadview demo`."""

import json
import shutil
from pathlib import Path

import click

from threadview.cli.model_choice import model_name, model_option
from threadview.cli.terminal import inert
from threadview.errors import InvalidInput, ThreadviewError

_LONGEST_LOCAL_REPLY = 60


@click.command("demo")
@model_option
@click.option(
    "--record",
    type=click.Path(dir_okay=False, writable=True, path_type=Path),
    help="Save every request and reply as JSON, which fit, replay and explain can read.",
)
def command(model: str | None, record: Path | None) -> None:
    """Play a code review on a real model: with trimming alone, with a pin, and with recall.

    The default model is a 3.4 GB download, once.

    \b
    Examples:
      threadview demo
      threadview demo --model ollama:llama3.2 --record demo.json
    """
    from rich.console import Console

    from threadview.agents.models import load_model, split_name
    from threadview.agents.review import BUDGET
    from threadview.cli.demo.play import play_paste, play_review
    from threadview.cli.demo.recorded import ReplyCache
    from threadview.insight.files.own_files import RECORDING, VERSION

    if record and not record.parent.is_dir():
        raise InvalidInput(f"There is no folder {record.parent} to record in. Make it, or name another file.")
    name = model_name(model)
    # The threads start alike, and a model on a processor takes seconds over each call.
    settings: dict[str, object] = {"cache": ReplyCache()}
    if split_name(name)[0] == "local":
        settings["max_tokens"] = _LONGEST_LOCAL_REPLY
    chat_model = load_model(name).model_copy(update=settings)

    console = Console(
        markup=False, highlight=False, emoji=False, width=min(shutil.get_terminal_size().columns, 100)
    )
    console.print(f"A code review on {inert(name)}, with a budget of {BUDGET} tokens a call.", style="bold")
    threads = [*play_review(console, chat_model), play_paste(console, chat_model)]
    bills = [call.report.billed for thread in threads for call in thread.calls]
    highest = "unknown" if None in bills else max(bill or 0 for bill in bills)
    console.print(f"\nHighest bill: {highest} of {BUDGET} tokens.", style="bold")
    console.print("Where two threads made the same request, the model was asked once.", style="dim")
    if record:
        recording = {"format": RECORDING, "version": VERSION, "model": name}
        text = json.dumps(recording | {"threads": [thread.to_dict() for thread in threads]}, indent=1)
        try:
            record.write_text(text + "\n", "utf-8")
        except OSError as error:
            raise ThreadviewError(f"Cannot write {record}: {error.strerror}. Name another file.") from None
        console.print(f"Recorded in {inert(str(record))}.")
