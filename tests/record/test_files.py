"""The latest lines of the files being worked on, and never a line that has since been changed."""

import pytest

from tests.support.runs import call, record_after, views_of
from tests.support.threads import H

GO = H("Raise the number of retries in the settings of the worker.")
PATH = "/srv/app/worker/settings.py"
OLD, NEW = "MOST_RETRIES_ALLOWED = 3", "MOST_RETRIES_ALLOWED = 9"
TEXT = f"import os\n\nclass Settings:\n    QUEUE_NAME = 'reports'\n    {OLD}\n    POOL_SIZE_LIMIT = 20\n"
NUMBERED = "\n".join(f"{n:6}\t{line}" for n, line in enumerate(TEXT.splitlines(), 1))
PATCH = f"*** Begin Patch\n*** Update File: worker/settings.py\n@@\n-    {OLD}\n+    {NEW}\n*** End Patch"

READS = [
    call("open", TEXT, path=PATH),
    call("look", NUMBERED, file=PATH, start=1, old_text="", new_text=""),
    call("sh", TEXT, command=f"cat {PATH}"),
    call("relay", TEXT, tool="open", params={"path": PATH}),
]


@pytest.mark.parametrize("read", READS)
@pytest.mark.parametrize(
    "change",
    [
        call("change", path=PATH, old_text=OLD, new_text=NEW),
        call("change", path="worker/settings.py", edits=[{"search": OLD, "replace": NEW}]),
        call("save", path=PATH, content=TEXT.replace(OLD, NEW)),
        call("apply", input=PATCH),
    ],
)
def test_a_change_is_applied_to_what_was_read(read, change):
    record = record_after([GO, *read, *change])
    assert f"    QUEUE_NAME = 'reports'\n    {NEW}\n" in record and OLD not in record


@pytest.mark.parametrize(
    "change",
    [
        call("sh", "", command=f"sed -i s/3/9/ {PATH}"),
        call("sh", "", command="git stash"),
        call("remove", "Removed.", path=PATH),
        call("open", TEXT.replace(OLD, NEW), path=PATH),
    ],
)
def test_lines_that_may_have_changed_are_not_shown(change):
    search = call("find", f"Matches:\nworker/settings.py:5:    {OLD}", pattern="RETRIES")
    assert OLD in record_after([GO, *READS[0], *search])
    assert OLD not in record_after([GO, *READS[0], *search, *change])


def test_a_change_that_failed_is_not_applied():
    failed = call(
        "change", "Error: the file is read-only", path=PATH, old_text=OLD, new_text="RETRIES = 0\nX = 1"
    )
    record = record_after([GO, *READS[0], *failed])
    assert OLD in record and "RETRIES = 0" not in record and "read-only" in record


def test_a_file_of_one_line_that_was_written_since():
    history = [GO, *call("open", "version = 1.4.2", path="conf/version.txt")]
    record = record_after([*history, *call("save", path="conf/version.txt", content="version = 2.0.0")])
    assert "1.4.2" not in record


def test_what_had_to_be_read_again_is_not_lost_again():
    def reads(*numbers):
        texts = {n: "\n".join(f"entry_{n}_{at} = lookup({at * 7})" for at in range(40)) for n in numbers}
        return [m for n in numbers for m in call("open", texts[n], path=f"src/table_{n}.py")]

    def is_kept(history):
        return "entry_47_5 = " in str(views_of([H("Tidy up the code."), *history], 4_000)[-1].messages)

    assert not is_kept(reads(*range(10, 20), 47, *range(20, 34)))
    assert is_kept(reads(47, *range(10, 20), 47, *range(20, 34)))
