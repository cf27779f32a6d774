"""A fact comes back with what later changed it."""

import json

import pytest

from threadview import Memory
from threadview.thread.copies import GONE


def say(text):
    return [{"role": "user", "content": text}, {"role": "assistant", "content": "OK."}]


def chat(start, turns):
    return [message for n in range(start, start + turns) for message in say(f"Please check ticket PAY-{n}.")]


def step(name, result, **arguments):
    call = {"id": "a", "type": "function", "function": {"name": name, "arguments": json.dumps(arguments)}}
    return [
        {"role": "assistant", "tool_calls": [call]},
        {"role": "tool", "tool_call_id": "a", "content": result},
    ]


def sent(thread, question, budget=600):
    view = Memory(budget=budget, model="openai:gpt-4o").view([*thread, {"role": "user", "content": question}])
    return "\n".join(message.get("content") or "" for message in view.messages)


@pytest.mark.parametrize("budget", [400, 2000])
@pytest.mark.parametrize(
    ("question", "turns"),
    [
        ("When is the audit?", ["The audit is on Monday.", "Monday is out, so Thursday."]),
        ("Who drives the van?", ["Ines drives the van.", "Ines is ill; Karl will.", "Karl quit. Ask Bo."]),
        ("Où est la réunion ?", ["La réunion est à Nantes.", "Plus de salle à Nantes, on va à Brest."]),
        ("会議はどこですか？", ["会議は大阪で開きます。", "大阪はやめて、神戸にします。"]),
        ("Gdzie jest targ?", ["Targ jest w Radomiu.", "Radom odpada, zostaje Kalisz."]),
        ("Kuka ajaa pakua?", ["Pakua ajaa Heikki.", "Heikille tuli este, Sanna lupasi."]),
    ],
)
def test_a_change_that_shares_no_word_with_the_question(question, turns, budget):
    thread = [message for n, turn in enumerate(turns) for message in (*say(turn), *chat(200 * n, 200))]
    text = sent(thread, question, budget)
    assert sorted(turns, key=text.index) == turns


def test_a_correction_made_at_once_need_share_no_word_at_all():
    thread = [*say("The alarm code is 5521."), *chat(0, 1), *say("Oops, 5512."), *chat(1, 200)]
    assert "5512" in sent(thread, "What is the alarm code?")


def test_an_assistant_that_corrects_itself():
    thread = [
        {"role": "user", "content": "I need the ferry."},
        {"role": "assistant", "content": "The last ferry sails at 21:10."},
        *chat(0, 1)[:1],
        {"role": "assistant", "content": "Will do. Anything else?"},
        {"role": "user", "content": "No."},
        {"role": "assistant", "content": "Sorry, that was the summer timetable: 19:40."},
        *chat(1, 200),
    ]
    assert "19:40" in sent(thread, "When does the last ferry sail?", 400)


SETTINGS = "".join(f"OPTION_{letter} = 'default'\n" for letter in "ABCDEFGHIJKL") + "TIMEOUT = 30\n"


def after_reading(*steps):
    return [*say("Tidy up."), *step("read", SETTINGS, path="conf/app.py"), *chat(0, 9), *steps, *chat(9, 200)]


def test_a_file_that_was_read_comes_back_with_what_was_written_and_how_that_ended():
    written = step("write", "Disk full.", path="conf/app.py", content=SETTINGS.replace("30", "75"))
    text = sent(after_reading(*written), "What is TIMEOUT?", 1500)
    assert text.index("TIMEOUT = 30") < text.index("called tool write") < text.index("TIMEOUT = 75")
    assert "Disk full." in text


def test_with_room_for_only_one_it_is_the_file_as_written():
    written = step("write", "ok", path="conf/app.py", content=SETTINGS.replace("30", "75"))
    text = sent(after_reading(*written), "What is TIMEOUT?", 500)
    assert "TIMEOUT = 75" in text and "TIMEOUT = 30" not in text


def test_a_change_to_a_file_is_found_by_its_path():
    edited = step("shell", "", command="sed -i '$ s/..$/75/' conf/app.py")
    assert "s/..$/75/" in sent(after_reading(*edited), "What is TIMEOUT?", 1500)


def test_a_stored_search_quotes_a_call_only_while_the_call_is_there():
    memory = Memory(budget=4000, model="openai:gpt-4o")

    def thread(value):
        content = f"{SETTINGS * 4}PASSPHRASE = '{value}'"
        return [*say("Save it."), *step("write", "ok", path="a.py", content=content), *say("And then?")]

    found = memory.search(thread("heron"), query="passphrase")
    assert "called tool write" in found and "heron" in found
    assert memory.view([*thread("heron"), *step("find", found)]).messages[-1]["content"] == found
    checked = memory.view([*thread("egret"), *step("find", found)]).messages[-1]["content"]
    assert GONE in checked and "heron" not in checked
