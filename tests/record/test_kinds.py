"""Tools and applications of many kinds."""

import json

import pytest

from tests.support.runs import busywork, call, line_with, record_after, record_in, views_of
from tests.support.threads import A, H, prose, text_in

GO = H("Send Kestrel a reminder for each overdue invoice, and tell me when you are done.")
SOURCE = [f"limit_for_region_{n} = {n * 7}" for n in range(30)]


def numbered(start, stop, lines=SOURCE):
    return "\n".join(f"{n + 1:6}\t{lines[n]}" for n in range(start, stop))


def edit(answer):
    return call("edit", answer, path="app/limits.py", old=SOURCE[3], new="limit_for_region_3 = 9999")


@pytest.mark.parametrize(
    "answer",
    [
        "No replacement was performed. The text occurs in several places.",
        "The file has been modified since it was read. Read it again before you change it.",
        "Die Datei wurde nicht geändert, weil sie gesperrt ist.",
        "OBSERVATION:\nERROR:\nThe path is a folder.",
        '{"ok": false}',
    ],
)
def test_an_edit_that_was_refused_is_not_shown_as_made(answer):
    record = record_after([GO, *call("open", numbered(0, 9), path="app/limits.py"), *edit(answer)])
    assert "9999" not in record and answer.split("\n")[-1][:24] in record


def test_overlapping_sights_of_a_file_stand_once_and_in_order():
    changed = [*SOURCE[:3], "limit_for_region_3 = 9999", *SOURCE[4:]]
    history = [GO, *call("open", numbered(8, 20), path="app/limits.py", start=9)]
    history += call("open", numbered(0, 10), path="app/limits.py", start=1)
    history += edit(f"The file has been edited:\n{numbered(1, 6, changed)}")
    assert "\n".join(["[… line 1]", *changed[:20], '"""']) in record_after(history, 6_000)


def test_the_lines_on_how_a_command_ran_are_not_part_of_a_file():
    def ran(command, output, code):
        return call("sh", f"Wall time: 1 s\nProcess exited with code {code}\nOutput:\n{output}", cmd=command)

    record = record_after([GO, *ran("cat app/limits.py", "\n".join(SOURCE[:4]), 0), *ran("make", "Stop.", 2)])
    assert SOURCE[3] in record and "Wall time" not in record and "make → FAILED: Stop." in record


@pytest.mark.parametrize(
    ("result", "words"),
    [
        ({"成功": False, "原因": "余额不足", "备注": prose(40)}, "余额不足"),
        ({"status_code": 404, "body": prose(40)}, "404"),
        ({"stdout": prose(40), "stderr": "ld: no main", "exit_code": 1}, "ld: no main"),
        ([{"id": f"m_{n}000", "ok": n != 4} for n in range(6)], "1 with an error"),
    ],
)
def test_a_failure_in_data_is_on_the_call_s_line(result, words):
    assert words in line_with(" charge ", record_after([GO, *call("charge", result, account="acc_771")]))


INVOICES = [(4400 + n, "Kestrel" if n == 33 else f"Firm{n}", n * 13) for n in range(60)]


@pytest.mark.parametrize(
    "table",
    [
        "| id | customer | due |\n|---|---|---|\n"
        + "\n".join(f"| {a} | {b} | {c} |" for a, b, c in INVOICES),
        "id,customer,due\n" + "\n".join(f"{a},{b},{c}" for a, b, c in INVOICES),
        {"columns": ["id", "customer", "due"], "rows": INVOICES},
        str([{"id": a, "customer": b, "due": c} for a, b, c in INVOICES]),
    ],
    ids=["markdown", "csv", "rows", "python"],
)
def test_a_row_of_a_table_stands_under_its_columns(table):
    record = record_after([GO, *call("query", table, sql="select * from invoices")])
    assert "(id, customer):" in record and "4433, Kestrel; due=429" in record


@pytest.mark.parametrize("receipt", [lambda name: {"id": name, "up": True}, lambda name: f"Created {name}"])
def test_calls_that_each_create_something_all_stay(receipt):
    names = [f"box_{n}8a7f" for n in range(3)]
    record = record_after([GO, *(m for name in names for m in call("spawn", receipt(name), image="slim"))])
    assert all(name in record for name in names)


def test_a_link_in_a_page_of_one_line_keeps_its_query():
    link = f"https://example.org/pay?firm=kestrel&token={'a1' * 40}"
    page = f"{prose(3_000)} Pay at {link} today. {prose(3_000, 1)}".replace("\n", " ")
    blocks = {"content": [{"type": "text", "text": page}], "structuredContent": {"result": page}}
    assert link in record_after([GO, *call("fetch", json.dumps(blocks), site="billing")])


def test_a_to_do_list_that_is_kept_an_item_at_a_time():
    history = [GO]
    for number, title in enumerate(["List them", "Write to them"], 1):
        history += call("add_task", f"Added task #{number}", title=title)
    history += call("change_task", task_id="1", status="done")
    history += call("invite", guests=[{"name": "Ann Berg", "status": "pending"}])
    assert '"""\n1. [done] List them\n2. [pending] Write to them\n"""' in record_after(history)


def test_a_skill_that_arrives_in_the_user_s_role_stays_beside_the_request():
    skill = f"# Reminders\nSign each one as the accounts team.\n{prose(120)}"
    history = [H("Tell me which reports we have for the last quarter."), A(), GO]
    history += [*call("use", "Loading.", skill="reminders"), H(skill), *busywork(4), A(), H("Go on.")]
    record = record_after(history)
    assert skill in record and GO["content"] in record


def test_commands_in_replies_whose_output_comes_in_the_user_s_role():
    history = [GO]
    for n in range(20):
        output = f"<returncode>{int(n == 2)}</returncode>\n<output>\nJob {n}\n{prose(200, n)}\n</output>"
        history += [A(text=f"Next.\n```sh\nremind --invoice inv_{n:03}\n```"), H(output)]
    record = record_in(views_of([*history, A()])[-1])
    assert "FAILED" in line_with("inv_002", record) and "FAILED" not in line_with("inv_003", record)


@pytest.mark.parametrize(
    "wrap",
    ["<user_query>{}</user_query>", "<note>Be brief.</note>{}<note>It is May.</note>", "[now] {} [please]"],
)
def test_a_request_between_an_application_s_tags_is_still_the_request(wrap):
    request = wrap.format(f"{GO['content']} {prose(300)}".replace("\n", " "))
    history = [H("Tell me which reports we have for the last quarter."), A(), H(request), A(), H("Go on.")]
    assert request in text_in(views_of([*history, *busywork(20)])[-1])


def test_a_task_that_follows_a_demonstration_outlasts_the_output_of_a_shell():
    task = f"{GO['content']}\nbash-$"
    history = [H(f"Here is how such work is done.\n{prose(3_000)}"), H(task)]
    for n in range(20):
        history += [A(text=f"Next.\n```\nremind inv_{n:03}\n```"), H(f"{prose(200, n)}\nbash-$")]
    record = record_in(views_of([*history, A()])[-1])
    assert task in record and "you ran command=remind inv_003" in record


def test_the_rest_of_a_batch_stays_while_the_agent_works_through_it():
    ids = [f"ch_{letter}x7Kq{letter}9ZpLm2" for letter in "abcde"]
    log = "\n".join(f"{prose(12, n)} charged twice as {each}" for n, each in enumerate(ids))
    history = [GO, *call("logs", log), *busywork(30), *call("refund", "Refunded.", charge=ids[0])]
    record = record_after(history)
    assert all(each in record for each in ids)


def test_the_record_on_topic_in_a_very_large_result_keeps_its_link():
    firms = [
        {"id": f"org_{n:05}", "name": f"Firm {n}", "files": [{"url": f"https://a.org/{n}/{k}"} for k in "xy"]}
        for n in range(2_000)
    ]
    firms[1_900]["name"] = "Kestrel"
    record = record_after([GO, *call("firms", firms)])
    assert "org_01900, Kestrel" in record and "https://a.org/1900/x" in record


@pytest.mark.parametrize(
    "change",
    [
        f"<<<<<<< SEARCH\n{SOURCE[3]}\n=======\nlimit_for_region_3 = 9999\n>>>>>>> REPLACE",
        f"------- SEARCH\n{SOURCE[3]}\n=======\nlimit_for_region_3 = 9999\n+++++++ REPLACE\n",
        f"@@ -4 +4 @@\n-{SOURCE[3]}\n+limit_for_region_3 = 9999\n",
    ],
)
def test_a_change_in_one_text_is_applied_to_a_file_that_came_in_an_object(change):
    read = call("load", {"path": "app/limits.py", "content": "\n".join(SOURCE[:6])}, path="app/limits.py")
    record = record_after([GO, *read, *call("amend", path="app/limits.py", diff=change)])
    assert "\n".join([*SOURCE[:3], "limit_for_region_3 = 9999", *SOURCE[4:6]]) in record
    assert SOURCE[3] not in record and "SEARCH" not in record


@pytest.mark.parametrize(
    "later",
    [
        call("lint", "Checked one file\nTwo names are unused", path="app/limits.py"),
        call("append_file", path="app/limits.py", content="limit_elsewhere = 1"),
    ],
)
def test_a_report_on_a_file_or_an_addition_to_it_leaves_its_lines(later):
    record = record_after([GO, *call("open", "\n".join(SOURCE[:6]), path="app/limits.py"), *later])
    lines = record.partition("as of")[2]
    assert "\n".join(SOURCE[:6]) in lines and "Checked" not in lines
