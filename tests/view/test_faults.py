"""The ways in which short-term memory is known to go wrong, each with its right result."""

import re

import pytest

from tests.support import judge
from tests.support.threads import (
    CLAUDE,
    GPT,
    A,
    H,
    S,
    T,
    chat,
    checked,
    image,
    loop,
    prose,
    replayed,
    text_in,
)
from threadview import ContextTooLarge, Memory

HUGE = prose(6_000)


def memory(budget=400, **options):
    return Memory(**{"budget": budget, "model": GPT, "recall": False} | options)


def fates(view):
    return [view.report.fate(at).fate for at in range(view.report.stored)]


class TestTheCutBreaksAnExchange:
    def test_room_for_two_messages(self):
        history = [H(), A("a"), T("a"), A()]
        assert checked(memory(max_messages=2, keep=1.0), history).messages == [history[0], history[3]]

    @pytest.mark.parametrize("budget", range(60, 700, 40))
    def test_parallel_calls_with_one_huge_result(self, budget):
        history = [H(), A("a", "b"), T("a", HUGE), T("b"), A(), H("And now?")]
        assert checked(memory(budget), history).messages[-1] is history[-1]

    def test_nothing_goes_when_all_fits(self):
        history = [S(), H(), A("a"), T("a")]
        view = checked(memory(), history)
        assert [id(message) for message in view.messages] == [id(message) for message in history]
        assert (view.report.strategy, set(fates(view))) == ("none", {"sent"})


class TestTheStoredHistoryIsBroken:
    def test_a_call_with_no_result(self):
        view = checked(memory(), [H(), A("a"), H("Never mind.")])
        assert [message["role"] for message in view.messages] == ["user", "assistant", "tool", "user"]
        assert "no result" in view.report.fate(1).reason

    def test_a_result_with_no_call(self):
        view = checked(memory(), [H(), T("a"), A(), H()])
        assert fates(view) == ["sent", "left out", "sent", "sent"]
        assert "no call" in view.report.fate(1).reason

    def test_a_result_stored_after_an_interruption(self):
        history = [H(), A("a"), H("Hurry."), T("a", "42")]
        view = checked(memory(), history)
        assert view.messages == [history[0], history[1], history[3], history[2]]
        assert view.report.fate(3).fate == "repaired"

    def test_a_second_result_for_one_call(self):
        assert fates(checked(memory(), [H(), A("a"), T("a"), T("a")]))[3] == "left out"

    def test_reused_ids_pair_by_position(self):
        history = [H(), A("a"), H(), A("a"), T("a", "second")]
        results = [
            message["content"] for message in checked(memory(), history).messages if message["role"] == "tool"
        ]
        assert results == ["(No result was recorded.)", "second"]

    def test_reused_ids_are_renamed_for_providers_that_refuse_them(self):
        view = checked(memory(model=CLAUDE, budget=2_000), [H(), A("a"), T("a"), A(), H(), A("a"), T("a")])
        assert len({message["tool_call_id"] for message in view.messages if message["role"] == "tool"}) == 2
        assert fates(view)[5:] == ["repaired", "repaired"]

    def test_empty_text(self):
        assert fates(checked(memory(), [H(""), A(text=" "), H()])) == ["repaired", "left out", "sent"]

    def test_the_assistant_spoke_first(self):
        history = [S(), A(text="Welcome!"), H()]
        assert checked(memory(), history).messages == history
        opening, *rest = Memory(budget=1_000).view(history).messages[1:]
        assert (opening["role"], rest) == ("user", history[1:])


class TestTheCountIsWrong:
    def test_base64_is_not_prose(self):
        question = H([{"type": "text", "text": "What is this?"}, image(padding=300_000)])
        assert checked(memory(1_000), [question]).messages[0] is question

    def test_chinese(self):
        assert fates(
            checked(memory(), [H("请总结：" + "".join(chr(0x4E00 + n * 7) for n in range(600)))])
        ) == ["excerpted"]

    def test_large_schemas_on_the_first_call(self):
        fields = {f"field_{n}": {"type": "string", "description": prose(12, n)} for n in range(12)}
        tools = [
            {
                "type": "function",
                "function": {"name": "file", "parameters": {"type": "object", "properties": fields}},
            }
        ]
        assert checked(memory(600), [*chat(10), H()], tools=tools).report.parts["tools"] > 200

    def test_a_call_too_long_to_send_is_told_of_and_not_shortened(self):
        view = checked(memory(), [H(), A("a", arguments={"path": "a.txt", "text": HUGE}), T("a", "Saved.")])
        assert [message["role"] for message in view.messages] == ["user", "user"]
        assert "run a.txt → Saved." in text_in(view)

    @pytest.mark.parametrize(
        "usage", [None, {}, "?", {"prompt_tokens": -5}, {"prompt_tokens": 1}, {"prompt_tokens": 10**9}]
    )
    def test_bad_usage_poisons_nothing(self, usage):
        history = [*chat(30), H()]
        first = memory().view(history)
        clean = first.state
        history += [A(), H()]
        assert (
            checked(memory(), history, first.record(usage)).messages == memory().view(history, clean).messages
        )


class TestEssentialsAreLost:
    def test_a_huge_result(self):
        history = [H("Why did it fail?"), A("a"), T("a", HUGE)]
        view = checked(memory(), history)
        assert view.messages[:2] == history[:2]
        assert fates(view)[2] == "excerpted"
        assert "excerpt" in view.messages[2]["content"].lower()

    def test_a_pasted_document_then_many_reads(self):
        history = [S(), H(f"Check this against the code:\n{prose(300)}"), *loop(60)]
        views = replayed(memory(2_000), history, task="Find every mismatch.")
        assert all(view.messages[1] is history[1] for view in views)
        assert all(view.messages[-1] is history[view.report.stored - 1] for view in views)
        assert all("Find every mismatch." in view.messages[0]["content"] for view in views)
        assert "<earlier_tool_use>" in text_in(views[-1])
        assert "[earlier steps left out]" in text_in(checked(memory(2_000, working_memory=False), history))

    def test_huge_text_beside_an_image(self):
        result = T("a", [{"type": "text", "text": HUGE}, picture := image(200)])
        view = memory(1_200, model=CLAUDE).view([H(), A("a"), result])
        text, kept = view.messages[-1]["content"]
        assert kept is picture
        assert len(text["text"]) < len(HUGE) / 5

    def test_an_image_that_cannot_fit_is_marked(self):
        view = memory(200).view([H([{"type": "text", "text": "What is this?"}, image(1_500)])])
        assert view.messages[0]["content"] == [
            {"type": "text", "text": "What is this?\n[1 attachment(s) left out]"}
        ]

    def test_an_early_standing_rule(self):
        history = [S(), *chat(2), S("Never use tabs."), *chat(40), H()]
        assert checked(memory(), history).messages[0]["content"] == "Be brief.\n\nNever use tabs."

    @pytest.mark.parametrize("calls", [8, 300])
    def test_many_parallel_results(self, calls):
        ids = [f"c{n}" for n in range(calls)]
        view = checked(memory(1_500), [H(), A(*ids), *(T(id, prose(400)) for id in ids)])
        answered = sum(message["role"] == "tool" for message in view.messages)
        assert answered == 8 if calls == 8 else f"[{calls - answered} more calls" in text_in(view)


class TestCompactionLoops:
    def test_protected_content_alone_is_too_large(self):
        pins = {"small": "Use UTC.", "release-plan": prose(200)}
        with pytest.raises(
            ContextTooLarge, match=r'instructions \(\d+\) and pins \(\d+\).* 400 tokens.*"release-plan"'
        ) as raised:
            memory().view([H()], system=prose(150), pins=pins)
        advised = int(re.search(r"to ([\d,]+) or more", str(raised.value))[1].replace(",", ""))
        checked(memory(advised), [H()], system=prose(150), pins=pins)

    def test_100_000_characters_on_5_lines(self):
        lines = "\n".join(prose(3_400, n).replace("\n", " ") for n in range(5))
        assert checked(memory(), [H(), A("a"), T("a", lines)]).report.estimate > 100

    def test_compaction_is_rare(self):
        views = replayed(memory(2_000), chat(150)[:-1])
        assert 3 <= sum(view.report.compacted for view in views) <= 10


class TestThePrefixMoves:
    def test_the_same_bytes_until_the_next_compaction(self):
        history = [H(), A("a"), T("a", HUGE), A(), *chat(40)][:-1]
        views = replayed(memory(1_500), history)
        for before, after in zip(views, views[1:], strict=False):  # noqa: RUF007
            if after.messages[: len(before.messages)] == before.messages:
                assert after.report.reused == pytest.approx(before.report.estimate, abs=2)
            else:
                grown = [*before.messages, *history[before.report.stored : after.report.stored]]
                assert judge.request_tokens(grown) > 1_200 or after.report.recalled
        assert sum("excerpted" in fates(view) for view in views) > 3

    def test_a_new_process_continues_the_same_view(self):
        history = [H(), A("a"), T("a", HUGE)]
        first = memory(1_500).view(history)
        assert memory(1_500).view([*history, A(), H()], first.state).messages[:3] == first.messages


class TestDerivedStateGoesStale:
    def test_an_edit_in_place(self):
        history, shared = [*chat(30), H([{"type": "text", "text": "Use port 80."}])], memory()
        state = shared.view(history).state
        history[-1]["content"][0]["text"] = prose(2_000)
        assert "port 80" not in text_in(checked(shared, history, state))

    def test_all_messages_removed(self):
        shared = memory()
        state = shared.view([*chat(30), H()]).state
        assert shared.view([], state).messages == []
        assert checked(shared, [H()], state).messages == [H()]

    def test_a_fork(self):
        history, shared = chat(30), memory()
        state = shared.view([*history, H()]).state
        assert checked(shared, [*history[:4], H("Other")], state).messages == [*history[:4], H("Other")]

    def test_a_larger_budget_brings_history_back(self):
        history = [*chat(100), H()]
        assert len(memory(3_000).view(history, memory().view(history).state).messages) > 10


def test_the_budget_never_exceeds_ollamas_window():
    from langchain_ollama import ChatOllama

    view = Memory(budget=8_000, model=ChatOllama(model="llama3.2", num_ctx=512)).view([*chat(50), H()])
    assert judge.request_tokens(view.messages) <= view.report.budget <= 512


class TestARefusalJamsTheThread:
    def test_a_refused_paste_blocks_nothing(self):
        strict, history = memory(600, oversize="refuse"), [H("Deploy on Tuesday."), A(), H(HUGE)]
        with pytest.raises(ContextTooLarge, match=r"the question takes up to [\d,]+ tokens") as raised:
            strict.view(history)
        assert checked(memory(raised.value.needed, oversize="refuse"), history).messages[-1] is history[-1]
        assert "Deploy on Tuesday." in text_in(checked(strict, [*history, H("When do we deploy?")]))

    def test_the_pin_that_is_one_too_many(self):
        pins = {f"pin-{n}": prose(14 + 10 * (n == 7), n) for n in range(20)}
        with pytest.raises(ContextTooLarge, match='remove a pin: the largest is "pin-7"'):
            memory().view([H()], pins=pins)
        checked(memory(), [H()], pins=pins | dict.fromkeys(list(pins)[5:]))


def test_what_a_question_needs_outlasts_a_compaction_in_its_tool_loop():
    fact = "The staging database listens on port 6432."
    history = [H(fact), A(), *chat(6), H("Which port does the staging database listen on?"), *loop(20)]
    views = replayed(memory(1_500, recall=True), history)
    assert all(fact in text_in(view) for view in views)
    assert views[-1].report.fate(0).fate == "recorded"
