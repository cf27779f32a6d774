"""Each provider's rules, judged by the strict server: its verdict, and its count of tokens and images."""

import base64
import io
import json

import pytest
from pypdf import PdfWriter

from tests.providers.test_refusals import ADDITION, picture, said
from tests.support.native import body_of
from tests.support.provider_server import PROTOCOLS, check
from tests.support.threads import A, H, S, T, chat, image, loop, prose
from threadview import Memory

OLD, NEW = "claude-haiku-4-5", "claude-opus-5-5"
ON, OFF = "Plan mode is on.", "Plan mode is off."
SUMMARY = {"type": "compaction", "content": "They spoke of trees."}


def sent(messages, model, budget=50_000, *, state=None, memory=None, fields=None, **additions):
    """The view of a chat or Claude thread, which the server accepts and bills within the budget."""
    format = "anthropic" if model.startswith("claude") else "openai"
    body = {"model": model, "max_tokens": 100, "messages": messages} | (fields or {})
    view = (memory or Memory(budget=budget)).view_request(body, state, format=format, **additions)
    assert check(PROTOCOLS[format], view.request).tokens <= budget
    return view


def replayed(messages, model, budget, *, summarizer=None, **options):
    memory, views = Memory(budget=budget, summarizer=summarizer), []
    for at in range(1, len(messages) + 1):
        if at == len(messages) or messages[at]["role"] == "assistant":
            state = views[-1].state if views else None
            views.append(sent(messages[:at], model, budget, state=state, memory=memory, **options))
    return views


def cache_breaks(views):
    bodies = [[view.request.get("system"), *view.request["messages"]] for view in views]
    return sum(after[: len(before)] != before for before, after in zip(bodies, bodies[1:], strict=False))  # noqa: RUF007


def text(view):
    return json.dumps(view.request)


class TestRolesAlternate:
    def test_our_notes_are_part_of_the_users_message(self):
        thread = [H("My locker code is 4471."), A(), *chat(30), H("What is my locker code?")]
        views = replayed(thread, "gemma-3", 900, summarizer=lambda prompt: "Routine.", notes={"a": "b"})
        first, *_, last = views[-1].request["messages"]
        assert "<earlier_summary>" in first["content"] and "<model_notes>" in first["content"]
        assert "4471" in last["content"] and last["content"].endswith("\n\nWhat is my locker code?")
        assert views[-1].report.sent == len(views[-1].request["messages"])

    def test_a_joined_note_stays_as_it_was_sent(self):
        thread = [
            H("My locker code is 4471."),
            A(),
            *chat(60),
            H("What is my locker code?"),
            A(),
            H("Thanks."),
        ]
        before, after = replayed(thread, "gemma-3", 2_000)[-2:]
        assert "4471" in text(before)
        assert cache_breaks([before, after]) == 0

    @pytest.mark.parametrize("model", ["gemma-3", "mistral-large"])
    def test_a_thread_that_does_not(self, model):
        thread = [A(), H("One."), H("Two."), A(), A(), A("a"), T("a"), H("Stop."), A("b"), H("Three.")]
        assert all(word in text(sent(thread, model)) for word in ("One.", "Two.", "Stop.", "Three."))

    def test_a_question_that_is_left_alone(self):
        thread = [H("One."), H("Two."), A("a", arguments={"text": prose(3_000)}), T("a")]
        assert "Two." in text(sent(thread, "gemma-3", 700))

    def test_a_message_for_one_call(self):
        view = Memory(budget=900).view([H(), A("a"), T("a")], tail=[H("A reminder.")])
        assert [message["role"] for message in view.messages[-3:]] == ["tool", "assistant", "user"]

    def test_two_opening_system_messages_become_one(self):
        assert sent([S("One."), S("Two."), H()], "gemma-3").request["messages"] == [S("One.\n\nTwo."), H()]

    @pytest.mark.parametrize("model", ["gpt-4.1", NEW])
    def test_a_provider_that_does_not_care_gets_the_thread_as_it_is(self, model):
        thread = [A(), H("One."), H("Two."), A(), A(), H()]
        assert sent(thread, model).request["messages"] == thread


class TestSystemMessagesInMidThread:
    def test_openai_takes_one_anywhere(self):
        thread = [S(ON), H(), A(), S(OFF), H(), A(), S(ON) | {"role": "developer"}, H()]
        assert sent(thread, "gpt-4.1").request["messages"] == thread

    def test_claude_takes_one_after_the_users_turn(self):
        views = replayed([H(), A(), S(OFF), H("Now."), A(), H()], NEW, 5_000)
        assert views[-1].request["messages"] == [H(), A(), H("Now."), S(OFF), A(), H()]
        assert cache_breaks(views) == 0

    def test_one_between_a_call_and_its_result_follows_the_result(self):
        assert sent([H(), A("a"), S(), T("a")], "gpt-4.1").request["messages"] == [H(), A("a"), T("a"), S()]

    @pytest.mark.parametrize("model", ["gpt-4.1", "gemma-3", OLD, NEW])
    @pytest.mark.parametrize("later", [[], chat(40)], ids=["whole", "cut"])
    def test_the_latest_comes_last(self, model, later):
        thread = [S(ON), H(), A(), H(), S(OFF), A(), H(), S(ON), A(), *later, H()]
        request = sent(thread, model, 900).request
        shown = str([request.get("system"), request["messages"]])
        assert shown.rfind(ON) > shown.rfind(OFF) > 0

    def test_one_before_a_gap_does_not_outlast_one_inside_it(self):
        steps = loop(30)
        shown = text(sent([H(), S(ON), *steps[:4], S(OFF), *steps[4:]], "gpt-4.1", 900))
        assert shown.rfind(OFF) > shown.rfind(ON) > 0

    @pytest.mark.parametrize("model", ["gpt-4.1", "gemma-3", OLD, NEW])
    def test_with_one_each_turn_the_oldest_give_way(self, model):
        thread = [m for n in range(60) for m in (H(f"Question {n}?"), S(f"Turn {n}: {prose(50, n)}"), A())]
        views = replayed(thread[:-1], model, 2_000, pins={"port": "Use port 8080."})
        shown, report = text(views[-1]), views[-1].report
        assert all(word in shown for word in ("Turn 59:", "Turn 55:", "8080")) and "Turn 0:" not in shown
        assert report.fate(1).fate == "left out" and "system messages were left out" in report.warnings[0]
        assert cache_breaks(views) < len(views) / 3 or model in ("gemma-3", OLD)

    def test_copies_of_the_instructions_are_not_moved(self):
        thread = [m for _ in range(5) for m in (S(), H(), A())]
        assert text(sent(thread[:-1], "gemma-3")).count("Be brief.") == 1

    @pytest.mark.parametrize("change", [S([ADDITION]), S("Hard.") | {"output_config": {"effort": "high"}}])
    def test_a_change_of_tools_or_settings_outlives_its_turn(self, change):
        views = replayed([H(), change, A(), *chat(40), H()], NEW, 900)
        assert views[-1].report.fate(2).fate == "left out"
        assert all(view.request["messages"].count(change) == 1 for view in views)

    def test_so_does_one_in_the_responses_api(self):
        change = {"type": "additional_tools", "role": "developer", "tools": []}
        body = {"model": "gpt-5.4", "input": [H(), change, A(), *chat(40), H()]}
        request = Memory(budget=900).view_request(body).request
        assert request["input"][0] is change and len(request["input"]) < 40


@pytest.mark.parametrize("format", ["anthropic", "gemini"])
def test_a_reply_that_is_stored_in_pieces(format):
    body = body_of(format, [H(), A(text="So."), A("a"), A(text=""), T("a")])
    assert check(PROTOCOLS[format], Memory(budget=900).view_request(body, format=format).request).tokens


@pytest.mark.parametrize(
    ("fields", "is_accepted"),
    [
        ({}, True),
        ({"content": ""}, True),
        ({"content": []}, True),
        ({"content": "", "is_error": True}, False),
        ({"content": [{"type": "text", "text": ""}]}, False),
    ],
)
def test_an_empty_result_is_filled_only_if_claude_would_refuse_it(fields, is_accepted):
    use = {"type": "tool_use", "id": "t", "name": "run", "input": {}}
    thread = [H(), said(use), H([{"type": "tool_result", "tool_use_id": "t", **fields}])]
    assert (sent(thread, NEW).request["messages"] == thread) == is_accepted


class TestServerTools:
    def chain(self, steps):
        thread = [H("Research this.")]
        for n in range(steps):
            found = [{"type": "web_fetch_tool_result", "tool_use_id": f"s{n - 1}", "content": prose(20, n)}]
            fetch = {"type": "server_tool_use", "id": f"s{n}", "name": "web_fetch", "input": {}}
            use = {"type": "tool_use", "id": f"t{n}", "name": "run", "input": {}}
            thread.append(said(*found[: bool(n)], fetch, use))
            thread.append(H([{"type": "tool_result", "tool_use_id": f"t{n}", "content": "Done."}]))
        return thread

    def test_a_chain_of_halves_is_cut_without_orphans(self):
        views = replayed(self.chain(30), NEW, 1_500)
        assert views[3].request["messages"] == self.chain(3)
        assert "s0" not in text(views[-1]) and text(views[-1]).count('"s28"') == 2

    def test_a_call_that_the_user_interrupted_goes(self):
        assert "server_tool_use" not in text(sent([*self.chain(1), H("Stop.")], NEW))

    def test_a_paused_turn_is_sent_as_it_is(self):
        search = {"type": "server_tool_use", "id": "s", "name": "web_search", "input": {}}
        thread = [H(), said({"type": "text", "text": "Searching."}, search)]
        assert sent(thread, NEW).request["messages"] == thread
        assert sent([*chat(40), *thread], NEW, 900).request["messages"][-1] is thread[-1]

    @pytest.mark.parametrize("ending", ["running beside a call", "paused on a call", "paused on a result"])
    def test_a_turn_whose_opening_thinking_cannot_fit_starts_anew(self, ending):
        thought = {"type": "thinking", "thinking": prose(3_000), "signature": "x" * 100}
        search = {"type": "server_tool_use", "id": "s", "name": "web_search", "input": {}}
        found = {"type": "web_search_tool_result", "tool_use_id": "s", "content": []}
        use = {"type": "tool_use", "id": "t", "name": "run", "input": {}}
        done = H([{"type": "tool_result", "tool_use_id": "t", "content": "Done."}])
        turn = {
            "running beside a call": [said(thought, search, use), done],
            "paused on a call": [said(thought, use), done, said(search)],
            "paused on a result": [said(thought, use), done, said(search, found)],
        }[ending]
        thinking = {"thinking": {"type": "enabled", "budget_tokens": 1_024}}
        assert text(sent([H(), *turn], OLD, 900, fields=thinking)).count("(Continue.)") == 1

    def test_openais_search_goes_with_the_reasoning_that_led_to_it(self):
        items = [
            {"type": "reasoning", "id": "rs_1", "summary": [], "encrypted_content": "x" * 20_000},
            {"type": "web_search_call", "id": "ws_1_rs_1", "action": {"type": "search", "query": "oaks"}},
            {"type": "function_call", "id": "fc_1", "call_id": "a", "name": "run", "arguments": "{}"},
            {"type": "function_call_output", "call_id": "a", "output": "Done."},
        ]
        request = Memory(budget=900).view_request({"model": "gpt-5.4", "input": [H(), *items]}).request
        assert check(PROTOCOLS["openai-responses"], request).tokens <= 900
        assert [item.get("call_id") for item in request["input"]] == [None, "a", "a"]

    def test_a_prefill_is_kept_only_where_it_is_accepted(self):
        thread = [H(), A(text="{")]
        assert sent(thread, OLD).request["messages"] == thread
        assert sent(thread, NEW).request["messages"][-1]["role"] == "user"
        thinking = {"thinking": {"type": "enabled", "budget_tokens": 1_024}}
        assert sent(thread, OLD, fields=thinking).request["messages"][-1]["role"] == "user"


class TestTheProvidersOwnSummary:
    def test_what_precedes_it_is_passed_on_and_not_counted(self):
        thread = [*chat(100), H(), said(SUMMARY, {"type": "text", "text": "Oaks."}), H()]
        view = sent(thread, NEW, 900)
        assert view.request["messages"] == thread
        assert view.report.estimate < 200

    @pytest.mark.parametrize("later", [1, 40])
    def test_our_notes_follow_it(self, later):
        thread = [*chat(30), H(), said(SUMMARY, {"type": "text", "text": "Oaks."}), *chat(later), H()]
        view = sent(thread, NEW, 900, notes={"plan": "Prune."})
        assert view.request["messages"][0] == said(SUMMARY)
        assert text(view).count("They spoke of trees.") == 1 and "Prune." in text(view)

    @pytest.mark.parametrize("earlier", [[], chat(2)], ids=["first", "appended"])
    def test_a_signed_one_stays_first(self, earlier):
        signed = said(SUMMARY | {"signature": "sealed"})
        views = replayed([*earlier, signed, *chat(40), H()], NEW, 900)[len(earlier) // 2 + 1 :]
        assert all(view.request["messages"][0] == signed for view in views)
        assert "(empty message)" not in text(views[0])

    def test_one_that_cannot_fit_goes(self):
        thread = [said(SUMMARY | {"content": prose(2_000)}), H("Go on.")]
        note, question = sent(thread, NEW, 900).request["messages"]
        assert "a summary left out" in str(note) and question is thread[-1]

    def test_openais_item_opens_a_view_that_is_cut(self):
        item = {"type": "compaction", "id": "cmp_1", "encrypted_content": "x" * 1_000}
        body = {"model": "gpt-5.4", "input": [*chat(2), item, *chat(60), H()]}
        request = Memory(budget=2_000).view_request(body).request
        assert request["input"][0] is item and request["input"].count(item) == 1
        assert check(PROTOCOLS["openai-responses"], request).tokens <= 2_000


class TestLimits:
    def shots(self, number, block):
        return [m for n in range(number) for m in (H([{"type": "text", "text": f"Shot {n}"}, block]), A())][
            :-1
        ]

    def test_the_oldest_images_go_in_one_step(self):
        views = replayed(self.shots(125, picture(8)), OLD, 50_000)
        assert [text(view).count("image/png") for view in views[99:102]] == [100, 50, 51]
        assert cache_breaks(views) == 1
        assert [at for at, view in enumerate(views) if view.report.compacted] == [100]
        first, *_, last = views[-1].request["messages"]
        assert "attachment(s) left out" in str(first) and "image/png" in str(last)

    @pytest.mark.parametrize(("pages", "kept"), [([50, 50], 2), ([40, 40, 40], 1), ([10, 101], 1)])
    def test_claude_counts_the_pages_of_pdfs(self, pages, kept):
        def document(number):
            writer, file = PdfWriter(), io.BytesIO()
            for _ in range(number):
                writer.add_blank_page(72, 72)
            writer.write(file)
            data = base64.b64encode(file.getvalue()).decode()
            return {
                "type": "document",
                "source": {"type": "base64", "media_type": "application/pdf", "data": data},
            }

        messages = [message for number in pages for message in (H([document(number)]), A())]
        view = Memory(budget=900_000).view_request(
            {"model": OLD, "max_tokens": 9, "messages": [*messages, H()]}
        )
        assert text(view).count("application/pdf") == kept

    def test_many_images_must_be_small(self):
        assert text(sent(self.shots(20, picture(2_001)), OLD)).count("image/png") == 20
        assert 0 < text(sent(self.shots(21, picture(2_001)), OLD)).count("image/png") <= 20

    def test_one_message_keeps_as_many_as_it_may(self):
        assert text(sent([H([picture(8)] * 110)], OLD)).count("image/png") == 100

    @pytest.mark.slow
    def test_an_image_that_is_too_large_by_itself(self):
        assert "attachment(s) left out" in text(sent([H([picture(8_001)])], OLD))

    def test_bytes(self):
        assert 10e6 < len(text(sent(self.shots(12, picture(8, 2_500_000)), OLD))) <= 32e6

    def test_openais_images(self):
        assert text(sent(self.shots(1_501, image(8)), "gpt-4.1", 900_000)).count("image/png") == 750

    @pytest.mark.parametrize("format", ["openai", "openai-responses"])
    def test_messages_and_call_ids(self, format):
        long = "x" * 65
        body = body_of(format, [*[H("Hi."), A()] * 8_200, H(), A(long), T(long)])
        assert check(PROTOCOLS[format], Memory(budget=900_000).view_request(body).request).tokens > 5_000
