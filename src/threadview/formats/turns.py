"""Help for formats in which one user message holds several results, and maybe the user's own words too."""

from collections.abc import Callable, Iterator, Sequence

from threadview.formats.format import Outgoing, Source, is_unchanged


def turns(outgoing: Sequence[Outgoing]) -> Iterator[Sequence[Outgoing]]:
    """Groups that may each be one message: results with what was stored among them, or one other entry."""
    start = 0
    while start < len(outgoing):
        first, _ = outgoing[start]
        stop = _results_end(outgoing, start) if first.role == "tool" else start + 1
        yield outgoing[start:stop]
        start = stop


def _results_end(outgoing: Sequence[Outgoing], start: int) -> int:
    stop = start + 1
    while stop < len(outgoing) and outgoing[stop][0].role == "tool":
        stop += 1
    stored_in = {source.start for _, source in outgoing[start:stop] if source is not None}
    # Notes may have been put between the results and the words that were stored with them.
    for at in range(stop, len(outgoing)):
        entry, source = outgoing[at]
        if entry.role != "user" or source is not None:
            return at + 1 if source is not None and source.start in stored_in else stop
    return stop


def whole_runs(turn: Sequence[Outgoing], count_blocks: Callable[[Source], int]) -> list[Source] | None:
    """One source for each run of messages in `turn`, if it holds all of each, unchanged and in order."""
    runs: list[Source] = []
    seen: list[list[int]] = []
    for item in turn:
        _, source = item
        if source is None or not is_unchanged(item):
            return None
        if not runs or runs[-1].start != source.start:
            runs.append(source)
            seen.append([])
        seen[-1] += source.blocks or ()
    complete = all(
        run.blocks is None or own == list(range(count_blocks(run)))
        for run, own in zip(runs, seen, strict=True)
    )
    return runs if complete else None
