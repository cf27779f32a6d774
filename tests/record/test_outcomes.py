"""How a call ended, and what later calls have made of its result."""

import pytest

from tests.support.runs import busywork, call, line_with, record_after
from tests.support.threads import A, H, prose

GO = H("Move every Nordic deal to Freya, and tell me when you are done with all of them.")
BATCH = [{"id": f"deal_{n}700", "success": n != 3, "errors": ["locked"] if n == 3 else []} for n in range(5)]


@pytest.mark.parametrize(
    ("result", "words"),
    [
        ("The request was accepted by the gateway, but the quota is used up.", "quota is used up"),
        ("El mensaje para la dirección indicada no se pudo entregar", "no se pudo entregar"),
        ({"delivered": False, "channel": "operations", "retry_after": 30}, "delivered: False"),
        ({"job": {"state": "FAILED", "detail": "the image is missing", "zone": "a"}}, "image is missing"),
        ({"type": "about:blank", "title": "Conflict", "detail": "stale version"}, "stale version"),
        ({"sent": 8, "failed": 2, "campaign": "Winter newsletter"}, "failed: 2"),
        ({"processed": 5, "results": BATCH}, "1 with an error (id: deal_3700"),
        ({"data": {"save": {"note": None, "userErrors": [{"message": "too long"}]}}}, "too long"),
        ("=" * 60 + "\nNothing was sent\n" + "=" * 60, "Nothing was sent"),
    ],
)
def test_what_went_wrong_is_on_the_call_s_line(result, words):
    assert words in line_with("dispatch", record_after([GO, *call("dispatch", result, to="sales")]))


def test_two_payments_with_the_same_arguments_both_stay():
    history = [GO]
    for reference in ("TR-99120", "TR-99121"):
        history += call("transferir", {"referencia": reference, "estado": "completada"}, a="ES-100777")
    record = record_after(history)
    assert "TR-99120" in record and "TR-99121" in record and "replaced" not in record


def test_one_tool_that_both_reads_and_changes():
    history = [
        GO,
        *call("pager", {"incident": {"id": "PD-88213", "status": "open"}}, op="get", id="PD-88213"),
    ]
    history += call("pager", "ok", op="resolve", id="PD-88213")
    assert "before #4" in line_with("op=get", record_after(history))


def test_a_listed_record_that_was_changed_since_says_so():
    tickets = [{"id": f"T-{9000 + n}", "subject": f"Nordic deal {n}", "owner": "Bob"} for n in range(3)]
    history = [GO, *call("list_tickets", tickets), *call("close_ticket", id="T-9001")]
    record = record_after(history)
    assert "Nordic deal 1; owner=Bob (as it was before #4)" in record
    assert record.count("as it was") == 1


def test_only_the_latest_screen_offers_its_controls():
    def screen(name, first):
        return "\n".join([f"Title: {name}", *(f'- button "Buy" [ref=e{first + n}]' for n in range(8))])

    history = [
        GO,
        *call("go", screen("Home", 1000), to="home"),
        *call("press", screen("Cart", 2000), ref="e1003"),
    ]
    record = record_after(history)
    assert "[ref=e200" in record and "[ref=e100" not in record


def test_the_records_that_the_request_names_outlast_many_calls():
    deals = [
        {"id": f"006Dn{n:05}AB", "link": f"/api/deals/006Dn{n:05}AB", "area": "US" if n % 30 else "Nordic"}
        for n in range(1, 301)
    ]
    record = record_after([GO, *call("crm", {"records": deals}), *busywork(25)], 6_000)
    assert all(deal["id"] in record for deal in deals if deal["area"] == "Nordic")
    assert "a list of 300" in record and "Paths seen" not in record


def test_a_task_filed_for_a_person_is_not_the_agent_s_to_do_list():
    filed = call("create_task", {"id": "00T8812"}, subject="Call Acme about renewal", owner="Freya")
    record = record_after([GO, *filed])
    assert "00T8812" in record and "to-do" not in record


def test_a_figure_that_the_agent_took_from_a_page_stays():
    page = call(
        "open_page", f"{prose(200)}\nThe grant is at most 10,000 kroner.\n{prose(200, 1)}", at="grants"
    )
    following = call("note", topic="next")
    following[0]["content"] = "Norway pays up to 10,000 kroner."
    assert "you wrote: Norway pays up to 10,000 kroner." in record_after([GO, *page, *following])


def test_a_plan_outlasts_a_remark_made_while_it_is_carried_out():
    plan = "1. List the deals.\n2. Move each to Freya.\n3. Write to Mateo.\nShall I start?"
    history = [GO, A(text=plan), H("Yes."), *busywork(3)]
    history += [H("One more thing: copy the sales channel in on whatever you write.")]
    assert plan in record_after(history)


def test_a_plan_and_an_answer_that_pass_through_tools_stay_whole():
    plan, answer = f"Steps:\n{prose(80)}", f"I can't say.\n{prose(60, 1)}"
    history = [GO, *call("ask_user", answer, question="Which?"), *call("propose", "Approved.", plan=plan)]
    record = record_after(history, 4_000)
    assert plan in record and answer in record


@pytest.mark.parametrize("key", ["result", "data"])
def test_data_under_one_key_is_read_as_it_is_without(key):
    def record(wrap):
        steps = [
            call("pay", wrap({"id": f"pay_{n}8812", "amount": 20, "note": "for the autumn fair"}), to="Freya")
            for n in range(2)
        ]
        return record_after([GO, *steps[0], *steps[1]])

    assert record(lambda receipt: {key: receipt}) == record(lambda receipt: receipt)


@pytest.mark.parametrize(
    ("rule", "change"),
    [
        ("Never touch the orders table.", "The orders table is fine to change now."),
        ("Nunca toques la tabla pedidos.", "Ya puedes modificar la tabla pedidos."),
    ],
)
def test_a_rule_does_not_outlast_what_the_user_later_said_of_it(rule, change):
    history = [GO, *busywork(1), H(rule), *busywork(1), H(change)]
    for number in range(40):
        history += [*call("look", at=number), A(), H(f"{number} {prose(25, number)}".replace("\n", " "))]
    record = record_after(history)
    assert 0 <= record.find(rule) < record.find(change)
