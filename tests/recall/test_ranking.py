import pytest

from threadview.recall import Shown, render
from threadview.thread.entry import Call, Entry, Quote

NOTHING = Shown((), ())


@pytest.fixture
def recalled(rank, measure):
    def note(entries, question, tokens=70, shown=NOTHING):
        quotes = rank(entries, question).select(shown, tokens, measure)
        text = render(quotes, entries) if quotes else ""
        assert measure(text) <= tokens
        return text

    return note


@pytest.mark.parametrize(
    ("fact", "question"),
    [
        ("Priya reviews #412 by Friday.", "Who has #412?"),
        ("PAY-17 belongs to Dana.", "Whose is PAY-17?"),
        ("The bug is in src/billing/retry_policy.py.", "What was wrong with retry_policy.py?"),
        ("getUserProfile drops the locale.", "What about get_user_profile?"),
        ("get_user_profile drops the locale.", "What about getUserProfile?"),
        ("RetryPolicy stops at seven.", "What is the retry policy?"),
        ("PR #912 waits on legal.", "Status of PR912?"),
        ("Hi, I'm Oluwaseun.", "What is my name?"),
        ("Hi, I'm Oluwaseun.", "Who am I?"),
        (r'{"city": "M\u00fcnchen"}', "Was ist mit München?"),
        (r'{"log": "started\nrollback at noon"}', "When was the rollback?"),
        (r"It is in C:\reports\taxes.", "Where are the taxes?"),
        ("I bought two bicycles.", "How many did I buy?"),
        ("I am allergic to peanuts.", "Do I have any allergies?"),
        ("Our puppy is called Biscuit.", "What is my dog's name?"),
        ("I avoid peanuts and shellfish.", "Is the buffet safe for me?"),
        ("The Café Müller opens at nine.", "When does cafe muller open?"),
        ("我的猫叫小白。", "猫叫什么名字？"),
        ("会議は金曜日の午後です。", "会議はいつですか"),
        ("고양이 이름은 나비입니다.", "고양이를 뭐라고 불러요?"),
        ("แมวชื่อส้มโอ", "แมวชื่ออะไร?"),
        ("Мою собаку зовут Рекс.", "Где собака?"),
        ("Meine Katzen heißen Tom und Mimi.", "Wie heißt meine Katze?"),
        ("The hint is blue heron.", '"hint" OR (blue* AND ['),
    ],
)
def test_a_planted_fact_comes_back(recalled, filler, fact, question):
    turns = filler(200)
    assert fact in recalled([*turns[:150], Entry("user", fact), *turns[150:]], question)


def test_a_changed_decision_reads_in_order(recalled, filler):
    decisions = [
        "Use Postgres as the database.",
        "Use MySQL as the database.",
        "Use Postgres as the database.",
    ]
    entries = [entry for text in decisions for entry in (Entry("user", text), *filler(20))]
    note = recalled(entries, "Which database do we use?", 200)
    assert [line for line in note.splitlines() if "database" in line] == [
        f"user: {text}" for text in decisions
    ]


def test_the_speaker_and_the_date_decide_between_equals(recalled):
    entries = [
        Entry("user", f"I cooked {dish}.", name=name, timestamp=f"2024-{month:02}-03T10:00")
        for month, dishes in ((1, ("soup", "stew")), (5, ("rice", "fish")), (9, ("eggs", "kale")))
        for name, dish in zip(("Ann", "Robert"), dishes, strict=True)
    ]
    for question, dish in [
        ("What did Robert cook in May?", "fish"),
        ("What did Ann cook on 2024-09-03?", "eggs"),
        ("What did Rob cook on 3 January, 2024?", "stew"),
        ("What did Ann cook four months ago?", "rice"),
    ]:
        assert recalled(entries, question, 33).count("cooked") == 1
        assert dish in recalled(entries, question, 33)


def test_a_follow_up_takes_its_subject_from_the_turn_before(recalled, filler):
    facts = [
        Entry("user", "Priya owns billing."),
        *filler(20),
        Entry("user", "Marek owns search."),
        *filler(20),
    ]
    for subject, owner in (("billing", "Priya"), ("search", "Marek")):
        entries = [*facts, Entry("user", f"Tell me about {subject}."), Entry("assistant", "It is a service.")]
        shown = Shown({len(facts), len(facts) + 1}, ())
        assert owner in recalled(entries, "And who owns it?", 32, shown)


@pytest.mark.parametrize(
    "question", ["Yes, go ahead.", "What is the capital of Peru?", "Tell me a joke.", ""]
)
def test_no_demand_without_a_need(rank, filler, question):
    entries = [Entry("user", "Yes, go ahead with the release."), *filler(50)]
    assert rank(entries, question).demand(NOTHING) == 0


def test_demand_ends_once_the_answer_is_shown(rank, filler, measure):
    fact = "Priya reviews #412, and it must merge by Friday."
    ranking = rank([Entry("user", fact), *filler(50)], "Who reviews #412, and when must it merge?")
    assert ranking.demand(NOTHING) == 1
    for shown in (Shown({0}, ()), Shown((), [Quote(0, 0, len(fact))])):
        assert ranking.demand(shown) == 0
        assert 0 not in [quote.message for quote in ranking.select(shown, 500, measure)]


def test_spare_room_is_not_filled_with_templates(recalled, filler):
    assert recalled(filler(1000), "What happened to PAY-517?", 4000).count("\n") < 15


def test_a_large_result_is_quoted_by_passage(recalled, filler):
    log = "\n".join(f"worker {n % 7} processed batch {n} checksum {n * 7919:x}" for n in range(5000))
    entries = [Entry("tool", log, name="run"), *filler(5)]
    for tokens in (60, 400):
        note = recalled(entries, "What was the checksum of batch 3456?", tokens)
        assert f"batch 3456 checksum {3456 * 7919:x}" in note
        assert "tool run (part of stored message 0)" in note


def test_only_the_omitted_part_of_an_excerpt_is_quoted(recalled):
    text = "The weather was mild. The vault code is 4729. " + "Nothing else happened. " * 60
    entries, question = [Entry("tool", text)], "What is the vault code?"
    note = recalled(entries, question, 400, Shown((), [Quote(0, 0, 22)]))
    assert "4729" in note and "weather" not in note
    assert not recalled(entries, question, 400, Shown((), [Quote(0, 0, 46)]))


def test_system_messages_are_never_recalled(recalled):
    assert not recalled([Entry("system", "The vault code is 4729."), Entry("user", "Hello.")], "Vault code?")


def test_a_question_that_went_unanswered_does_not_pass_for_its_answer(rank, filler):
    question = "Which venue hosts the spring offsite dinner?"
    entries = [Entry("user", "I booked Luigi's for the offsite."), *filler(50)]
    entries += [Entry("user", question), Entry("assistant", "No idea.")]
    assert rank(entries, question).demand(Shown({101, 102}, ())) > 0.5


def test_a_result_is_found_by_its_call_and_quoted_with_it(recalled, filler):
    calls = (Call("a", "weather", '{"city":\n"Oslo"}'), Call("b", "weather", '{"city": "Lima"}'))
    entries = [Entry("assistant", calls=calls), Entry("tool", "24 C", answers=calls[1])]
    entries += [Entry("tool", "-3 C", answers=calls[0]), *filler(50)]
    note = recalled(entries, "What was the weather in Oslo?", 42)
    assert 'tool weather {"city": "Oslo"} (stored message 2): -3 C' in note and "24 C" not in note


LOG = "CI log:\n" + "".join(
    "test_refund FAILED\n" if n == 171 else f"test_case_{n} PASSED in {n % 9} ms\n" for n in range(300)
)


@pytest.mark.parametrize("tokens", [60, 300])
@pytest.mark.parametrize("question", ["fix that test", "Why was CI red?", "What was the error in the log?"])
def test_a_question_about_a_fault_gets_the_failing_line(recalled, question, tokens):
    chatter = [Entry("user", f"I pushed a fix for my test of logging, take {n}.") for n in range(20)]
    assert "test_refund FAILED" in recalled([Entry("user", LOG), *chatter], question, tokens)


def test_a_failing_line_does_not_displace_the_line_that_was_asked_for(recalled):
    assert "test_case_42 PASSED" in recalled([Entry("user", LOG)], "How long did test_case_42 take?", 60)


def test_the_lines_beside_a_failure_that_is_shown_are_not_needed(rank):
    line = Quote(0, start := LOG.index("test_refund"), LOG.index("\n", start) + 1)
    ranking = rank([Entry("user", LOG)], "fix that test")
    assert ranking.demand(NOTHING) > 0 and ranking.demand(Shown((), [line])) == 0


def test_what_an_excerpt_cut_mid_sentence_comes_back_as_a_sentence(recalled):
    text = "The weather was mild. Never share the vault code 4729. " + "Nothing else happened. " * 60
    shown = Shown((), [Quote(0, 0, text.index("share"))])
    assert "Never share the vault" in recalled([Entry("tool", text)], "What is the vault code?", 400, shown)
