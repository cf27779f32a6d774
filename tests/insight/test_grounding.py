import json

from threadview.insight.scoring import cache
from threadview.insight.scoring.copied_values import CopiedValue, CopiedValues, ValueKind
from threadview.insight.scoring.grounding import Coverage, Grounding
from threadview.thread.entry import Call, Entry


def step(tool="act", **arguments):
    return Entry("assistant", calls=(Call("c1", tool, json.dumps(arguments)),))


def result(text):
    return Entry("tool", text, call_id="c1")


def copied(*entries, given=""):
    return [(need.kind, need.text) for need in CopiedValues(entries, given).of(len(entries) - 1)]


def test_a_step_needs_the_ids_and_paths_that_it_copied_and_not_those_it_made_up():
    entries = [
        Entry("user", "Restart the Oslo device."),
        result("Oslo: dev_48213, configured in etc/oslo.yaml. Waits 120000 ms."),
        step("restart", target={"ids": ["dev_48213"]}, run="cat etc/oslo.yaml > new/copy.yaml", wait=120000),
    ]
    assert CopiedValues(entries).of(2) == (
        CopiedValue(ValueKind.ID, "dev_48213", "restart", 1),
        CopiedValue(ValueKind.PATH, "etc/oslo.yaml", "restart", 1),
    )


def test_what_every_call_is_given_is_no_need():
    earlier = [Entry("system", "Work in /srv/app."), result("/srv/app is in_progress for job_77")]
    assert copied(*earlier, step(a="/srv/app in_progress job_77"), given="in_progress") == [("id", "job_77")]


def test_an_edit_needs_the_lines_that_it_replaces_even_if_an_earlier_call_wrote_them():
    written = step(content='def greet():\n    return "hello, world"\n' + "#" * 300)
    edit = step(oldText='():\n    return "hello, world"', newText="pass")
    patch = step(input='*** Update File: a.py\n@@\n-    return "hello, world"\n+    pass')
    assert copied(written, edit) == copied(written, patch) == [("edit line", 'return "hello, world"')]


def test_malformed_arguments_are_read_as_text():
    broken = Entry("assistant", calls=(Call("c1", "act", '{"id": "job_77'),))
    assert copied(result("job_77"), broken) == [("id", "job_77")]


def test_a_view_is_scored_by_what_it_holds_wherever_it_stands():
    rule = Entry("user", "Never touch the orders table.")
    entries = [rule, step(), result("job_77 and job_78"), rule, step(jobs=["job_77", "job_78"])]
    grounding, whole, partial = Grounding(entries), Coverage(), Coverage()
    grounding.score(whole, 2, 4, entries[:4])
    grounding.score(partial, 2, 4, [Entry("user", "A record: job_77")])
    assert (whole.grounded, whole.users_words, whole.said) == (1, 1, 1)
    assert (partial.grounded, partial.users_words) == (0, 0)
    assert [need.text for need in partial.ungrounded[0].missing] == ["job_78"]
    assert (whole + partial).grounded == 0.5
    assert Coverage().grounded is None


def test_pauses_are_between_calls_and_unknown_without_times():
    times = ["2026-01-01T10:00:00Z", "2026-01-01T11:06:00+01:00", "yesterday", ""]
    entries = [Entry("user", "Hi", timestamp=time) for time in times]
    assert cache.pauses(entries, [1, 2, 3, 4]) == [0, 360, 0, 0]
