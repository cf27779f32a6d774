"""What was done, and the values in use."""

import json

import pytest

from tests.support.runs import busywork, call, line_with, record_after, record_in, views_of
from tests.support.threads import A, H, T, prose, text_in

GO = H("Sort out the devices in our offices, and tell me when you are done.")


def test_every_call_is_told_of():
    sends = [m for n in range(50) for m in call("notify", f"Queued. {prose(200, n)}", to=f"staff-{n:02}")]
    shown = views_of([GO, *sends], 6_000)[-1]
    assert all(f"staff-{n:02}" in str(shown.messages) for n in range(50))


def test_calls_that_have_no_room_are_counted():
    sends = [m for n in range(300) for m in call("notify", f"Queued. {prose(40, n)}", to=f"staff-{n:03}")]
    assert line_with("Not listed", record_in(views_of([GO, *sends], 1_500)[-1])).startswith(
        "Not listed: notify ×2"
    )


@pytest.mark.parametrize(
    ("result", "words"),
    [
        ("Error: the card was declined", "declined"),
        ("Connecting\n" + "retrying\n" * 40 + "ConnectionError: no route to host", "no route to host"),
        ("collected 9 items\n" + "test passed\n" * 40 + "=== 2 failed, 7 passed ===", "2 failed"),
        ({"id": "pay_1", "error": {"code": "card_declined", "note": prose(30)}}, "card_declined"),
        ({"id": "pay_1", "status": "rejected", "note": prose(30)}, "rejected"),
        ({"content": [{"type": "text", "text": "Quota is used up"}], "isError": True}, "FAILED: Quota"),
        ({"output": "Nothing to do here", "metadata": {"exit_code": 2}}, "FAILED: Nothing"),
        ("Zahlung fehlgeschlagen: Konto gesperrt", "fehlgeschlagen"),
    ],
)
def test_no_failure_reads_as_a_success(result, words):
    assert words in line_with(" charge ", record_after([GO, *call("charge", result, account="acc_771")]))


def test_a_result_that_is_only_marked_as_failed_and_a_call_with_none():
    from langchain_core.messages import convert_to_messages

    from threadview import Memory

    history = convert_to_messages([GO, *call("charge", "See the log."), call("refund")[0], *busywork(20)])
    history[2].status = "error"
    record = record_in(Memory(budget=2_000).view(history))
    assert "charge → FAILED: See the log." in record and "refund → no result was recorded" in record


def test_a_retry_that_fails_does_not_hide_what_was_done():
    history = [GO, *call("send", "Sent.", to="ana_1"), *call("send", "Error: already sent", to="ana_1")]
    record = record_after(history)
    assert "→ Sent." in record and "→ Error: already sent" in record


def test_a_value_stands_beside_its_key_and_its_owner():
    devices = [
        {"city": city, "device_id": f"dev_{48213 + n}", "notes": prose(60, n)}
        for n, city in enumerate(["Oslo", "Lima", "Pune"])
    ]
    record = record_after([GO, *call("list_devices", {"devices": devices})])
    assert (
        "devices (city, device_id):" in record and "Oslo, dev_48213" in record and "Pune, dev_48215" in record
    )


def test_the_row_that_the_request_names_is_kept_from_a_long_list():
    people = [{"name": f"Person {n}", "id": f"usr_{7000 + n}"} for n in range(400)]
    people[250]["name"] = "Thandiwe Moyo"
    history = [H("Give Thandiwe access to the archive."), *call("list_people", people)]
    assert "Thandiwe Moyo, usr_7250" in record_after(history)


def test_a_newer_result_replaces_an_older_one_of_the_same_thing():
    def order(carrier):
        return {"order_id": "ord_5521", "carrier_id": carrier, "total": 80, "note": prose(20)}

    def changed(tool):
        return record_after([GO, *call("get_order", order("car_old1"), order_id="ord_5521"), *tool])

    for later in ("get_order", "reroute"):
        record = changed(call(later, order("car_new2"), order_id="ord_5521"))
        assert "car_new2" in record and "car_old1" not in record
    record = changed(call("set_carrier", "Done.", order_id="ord_5521", carrier_id="car_new2"))
    assert "car_old1" not in record and "as it was before" in record


def test_one_page_of_a_listing_does_not_replace_another():
    def page(n):
        return call(
            "list",
            {"items": [{"id": f"doc_{n}001"}, {"id": f"doc_{n}002"}], "more": True},
            box="box_17",
            page=n,
        )

    record = record_after([GO, *page(1), *page(2)])
    assert "doc_1001" in record and "doc_2001" in record


def test_the_latest_to_do_list_stays():
    def todos(*states):
        items = [{"text": f"Move the service number {n}", "state": state} for n, state in enumerate(states)]
        return call("plan", items=items)

    record = record_after([GO, *todos("pending", "pending"), *todos("done", "in_progress")])
    assert "[done] Move the service number 0\n[in_progress] Move the service number 1" in record


@pytest.mark.parametrize(
    ("tool", "arguments", "start"),
    [
        ("open", {"path": "docs/AGENTS.md"}, "# Rules\n"),
        ("fetch", {"which": "audit"}, "---\nname: audit\ndescription: How to audit.\n---\n"),
        ("load", {"skill": "audit"}, ""),
    ],
)
def test_instructions_that_a_tool_loaded_stay_whole(tool, arguments, start):
    text = f"{start}Report each finding as LEVEL|FILE.\n{prose(150)}"
    assert text in record_after([GO, *call(tool, text, **arguments)])


class TestWhatTheApplicationSays:
    def test_a_kept_result_stays_whole(self):
        terms = prose(900, 5)
        history = [GO, *call("terms", terms, plan="gold")]
        assert terms in record_after(history, tool_results={"terms": "keep"})
        assert terms not in record_after(history)

    def test_results_that_may_go_first_do_before_anything_else(self):
        history = [GO, *call("terms", prose(200)), *busywork(9)]
        view = views_of(history, tool_results={"browse": "drop"})[-1]
        fates = [view.report.fate(at).fate for at in range(len(history))]
        assert set(fates) == {"sent", "masked"} and fates[2] == fates[-1] == "sent"

    @pytest.mark.parametrize("option", [["terms"], {"terms": "stay"}, {3: "keep"}])
    def test_a_wrong_option_is_refused(self, option):
        with pytest.raises(ValueError, match='"keep" or "drop"'):
            views_of([GO], tool_results=option)


def test_no_call_in_a_view_is_shortened():
    writes = [
        m for n in range(12) for m in call("save", "Saved.", path=f"m{n}.py", text=prose(100 + 150 * n, n))
    ]
    stored = {json.dumps(each) for message in writes for each in message.get("tool_calls", ())}
    views = views_of([GO, *writes], 2_000)
    sent = {
        json.dumps(each)
        for view in views
        for message in view.messages
        for each in message.get("tool_calls", ())
    }
    assert sent < stored and "save m11.py → Saved." in text_in(views[-1])


def test_a_new_result_is_seen_although_a_reminder_follows_it():
    history = [GO, *busywork(8), A("big"), T("big", prose(5_000)), H("<reminder>Be brief.</reminder>")]
    assert views_of(history)[-1].report.fate(len(history) - 2).fate == "excerpted"


def test_the_ids_of_finished_requests_make_way_for_those_of_the_current_one():
    def handled(n):
        order, parcel = f"ord_{5100 + n}", f"pcl_{8200 + n}"
        return [
            H(f"{prose(9, n)} Please find my parcel and have it sent to my office."),
            *call("find_parcel", {"parcel_id": parcel, "order_id": order}, order_id=order),
            *call("hold_parcel", "Held.", parcel_id=parcel, order_id=order),
            *call("redirect_parcel", "Redirected.", parcel_id=parcel, order_id=order),
            A(text="It is on its way to your office."),
        ]

    returns = [{"return_id": f"ret_{3300 + n}", "item": f"Lamp {n}"} for n in range(24)]
    history = [message for n in range(40) for message in handled(n)]
    history += [H("Now go through the open returns, and refund each one that has arrived.")]
    record = record_after([*history, *call("list_returns", {"returns": returns})], 3_500)
    assert all(each["return_id"] in record for each in returns)
