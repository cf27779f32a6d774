"""What `threadview replay --html` writes: one page, or for a folder, an index and a page a conversation."""

from collections.abc import Sequence
from pathlib import Path
from urllib.parse import quote

from threadview.cli.output import progress, write
from threadview.errors import InvalidInput
from threadview.insight import page
from threadview.insight.advice import Advice
from threadview.insight.trial import Trial


def write_pages(path: Path, trials: Sequence[Trial], advice: Advice | None) -> str:
    """Write the pages, and return a sentence that says where they are."""
    by_conversation = list(zip(*(trial.replays for trial in trials), strict=True))
    if len(by_conversation) == 1:
        replays = by_conversation[0]
        write(path, page.render(replays[0].conversation, replays, advice=advice))
        return f"Wrote {path}."
    folder, links = _folder_beside(path), []
    index = f"../{quote(path.name)}"
    for number, replays in enumerate(progress(by_conversation, len(by_conversation), "Writing pages"), 1):
        name = f"conversation-{number}.html"
        text = page.render(replays[0].conversation, replays, index=index)
        write(folder / name, text)
        links.append(f"{quote(folder.name)}/{name}")
    write(path, page.render_folder(trials, links, advice=advice))
    return f"Wrote {path}, and a page for each conversation in {folder}."


def _folder_beside(path: Path) -> Path:
    folder = path.with_name(f"{path.stem}-pages")
    try:
        folder.mkdir(mode=0o700, exist_ok=True)
    except OSError as error:
        raise InvalidInput(f"Cannot make the folder {folder}: {error.strerror}. Name another file.") from None
    return folder
