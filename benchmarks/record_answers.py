"""Whether a real model can read the record: the embedded one, on questions that only the record answers."""

import random
from pathlib import Path

from benchmarks.common import table
from tests.support.runs import call, record_in
from tests.support.threads import A, H, S
from threadview import Memory

BUDGET = 1_400  # The model reads only tens of tokens a second.
RUNS = 3
INSTRUCTIONS = "You run errands with tools. Answer questions about this conversation with a short phrase."
CITIES = ["Oslo", "Lima", "Pune", "Cork", "Accra", "Hanoi", "Quito", "Perth", "Turin"]
PEOPLE = ["Ingrid", "Mateo", "Kavya", "Declan", "Abena", "Linh"]
CHATTER = "Sensor {0} reported normal readings at minute {1}, and nothing needs attention."


def run_and_questions(seed):
    """A scripted run, and ten questions about its early part, each with the words of the right answer."""
    rng = random.Random(seed)
    cities, (owner, manager) = rng.sample(CITIES, 3), rng.sample(PEOPLE, 2)
    ids = [f"dev_{rng.randrange(10_000, 99_999)}" for _ in cities]
    version, ticket = f"{rng.randint(3, 9)}.{rng.randint(11, 40)}", f"TCK-{rng.randrange(1_000, 9_999)}"
    old, new, port = rng.randint(2, 4), rng.randint(11, 19), rng.randrange(7_000, 9_000)
    day, cause = rng.choice(["Friday", "Sunday", "Monday"]), rng.choice(["battery", "disk", "antenna"])
    devices = [
        {"city": city, "device_id": device, "notes": "Installed on the roof, checked twice a year. " * 6}
        for city, device in zip(cities, ids, strict=True)
    ]
    settings = f"UPDATE_CHANNEL = 'stable'\nRETRY_LIMIT = {old}\nLISTEN_PORT = {port}\n"
    thread = [
        S(INSTRUCTIONS),
        H(f"Update every device to firmware {version}. Never restart a device on a {day}."),
        A(text=f"Plan: list the devices, update each, and then send a report to {manager}. Shall I start?"),
        H("Yes, go ahead."),
        *call("list_devices", {"devices": devices}),
        *call("read_file", settings, path="conf/updater.py"),
        *call(
            "edit_file",
            "Edited.",
            path="conf/updater.py",
            old=f"RETRY_LIMIT = {old}",
            new=f"RETRY_LIMIT = {new}",
        ),
        *call("update_device", "Updated.", device_id=ids[0]),
        *call("update_device", f"Error: the {cause} is faulty", device_id=ids[1]),
        *call("open_ticket", {"ticket_id": ticket, "assignee_name": owner, "status": "open"}, about=ids[1]),
    ]
    for number in range(9):
        log = "\n".join(CHATTER.format(rng.randint(1, 40), minute) for minute in range(9))
        thread += call("read_log", log, page=number)
    questions = [
        ("Which firmware version did I ask for?", version),
        ("On which day must a device never be restarted?", day),
        ("Who is to get the report, according to your plan?", manager),
        (f"What is the device_id of the device in {cities[0]}?", ids[0]),
        (f"What is the device_id of the device in {cities[2]}?", ids[2]),
        ("What is RETRY_LIMIT in conf/updater.py now?", str(new)),
        ("What is LISTEN_PORT in conf/updater.py?", str(port)),
        ("For which device_id did the update end in an error?", ids[1]),
        ("Which part was faulty, according to the error?", cause),
        ("What is the ticket_id of the ticket that you opened?", ticket),
    ]
    return [*thread, A(text="The logs are quiet.")], questions


def requests(model, thread, questions):
    """For each question, the view's messages and whether its record holds the answer."""
    memory, state = Memory(budget=BUDGET, model=model, recall=False), None
    for at, message in enumerate(thread):
        if message["role"] == "assistant":
            state = memory.view(thread[:at], state).state
    for question, answer in questions:
        view = memory.view([*thread, H(question)], state)
        if any(answer in piece.entry.text for piece in view.pieces if piece.position and piece.position < 16):
            raise SystemExit(f"The answer to {question!r} has not left the recent steps.")
        yield view.messages, answer in record_in(view)


def run(data: Path) -> dict[str, str]:
    from threadview.agents.models import load_model

    model = load_model(None)

    def is_right(messages, answer):
        return answer.lower() in model.invoke(messages, max_tokens=32).text.lower()

    held = from_record = from_thread = asked = 0
    for thread, questions in map(run_and_questions, range(RUNS)):
        # One method after the other, so that the model reuses each prefix.
        for (messages, has_it), (_, answer) in zip(
            requests(model, thread, questions), questions, strict=True
        ):
            held, from_record = held + has_it, from_record + is_right(messages, answer)
        from_thread += sum(is_right([*thread, H(question)], answer) for question, answer in questions)
        asked += len(questions)
    body = [[f"A view of {BUDGET:,} tokens", held, from_record], ["The whole thread", asked, from_thread]]
    return {"record-answers": table([f"Of {asked} questions", "Answer was sent", "Answered rightly"], body)}
