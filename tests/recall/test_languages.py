"""Dates and speakers in questions."""

import subprocess
import sys
from datetime import date

import pytest

from threadview.recall.language.question import read

TODAY = date(2024, 9, 18)


def question(text, speakers=()):
    return read(text, [], 9, {name: number for number, name in enumerate(speakers)}, TODAY.toordinal())


@pytest.mark.parametrize(
    ("text", "inside", "outside"),
    [
        ("What did I say on the 3rd of May, 2023?", "2023-05-03", "2023-05-04"),
        ("What did I buy in mid-March?", "2024-03-15", "2024-03-02"),
        ("What did I spend this week?", "2024-09-16", "2024-09-10"),
        ("What happened in 2022?", "2022-12-30", "2023-01-02"),
        ("¿Qué dije el 3 de mayo de 2023?", "2023-05-03", "2024-05-03"),
        ("¿Qué compré la semana pasada?", "2024-09-11", "2024-09-18"),
        ("Was habe ich vor zwei Wochen gesagt?", "2024-09-04", "2024-09-17"),
        ("Was war im März?", "2024-03-31", "2024-04-01"),
        ("Qu'est-ce que j'ai dit hier ?", "2024-09-17", "2024-09-16"),
        ("Что я купил в мае 2023 года?", "2023-05-20", "2023-06-20"),
        ("Co kupiłem wczoraj?", "2024-09-17", "2024-09-16"),
        ("2023年2月，我买了什么？", "2023-02-28", "2023-03-01"),
        ("我在三月说了什么？", "2024-03-10", "2024-06-18"),
        ("我两周前说了什么？", "2024-09-04", "2024-09-17"),
        ("我3个月前去了哪里？", "2024-06-18", "2024-03-10"),
        ("¿Qué compré hace dos semanas?", "2024-09-04", "2024-09-17"),
        ("Üç hafta önce ne aldım?", "2024-08-28", "2024-09-10"),
        ("五月二十三号我买了什么？", "2024-05-23", "2024-05-22"),
        ("十一月十日に何を買いましたか", "2023-11-10", "2023-11-11"),
        ("先週何を買いましたか", "2024-09-11", "2024-09-01"),
        ("5월 3일에 뭐 샀지?", "2024-05-03", "2024-05-04"),
    ],
)
def test_the_days_that_a_question_names(text, inside, outside):
    def covered(day):
        return any(
            first <= date.fromisoformat(day).toordinal() <= last for first, last in question(text).periods
        )

    assert covered(inside) and not covered(outside)


@pytest.mark.parametrize(
    "text",
    [
        "May I have a second opinion?",
        "Was habe ich hier so gemacht?",
        "¿Cómo es el mar?",
        "What is on today?",
        "99月99日",
    ],
)
def test_ordinary_words_are_not_dates(text):
    assert not question(text).periods


@pytest.mark.parametrize(
    ("text", "name", "subject"),
    [
        ("王芳养了什么宠物？", "王芳", "宠物"),
        ("Что у Ирины с работой?", "Ирина", "работ"),
        ("Où vit Élodie ?", "Élodie", "vit"),
    ],
)
def test_a_speakers_name_is_no_search_term(text, name, subject):
    asked, unnamed = question(text, ["Bob", name]), question(text)
    assert asked.speakers == [1] and subject.encode() in asked.stems and len(asked.stems) < len(unnamed.stems)


@pytest.mark.parametrize(
    ("text", "about"),
    [
        ("Wo wohnt meine Tante?", "user"),
        ("¿Qué hotel recomendaste?", "assistant"),
        ("你之前说的书叫什么？", "assistant"),
    ],
)
def test_whose_words_a_question_is_after(text, about):
    assert question(text).about == about


def test_a_question_about_a_past_day_looks_back_in_any_language():
    assert question("Co kupiłem 12 marca?").looks_back
    assert not question("Co kupię 12 grudnia?").looks_back


def test_english_does_not_load_the_calendars_of_other_languages():
    code = (
        "import sys; from threadview.recall.language.question import read\n"
        "assert read('What did I say at the café in May?', [], 0, {}, 739000).periods\n"
        "assert 'dateparser' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", code], check=True)


def test_calling_someone_by_name_asks_nothing_about_them():
    assert not question("Thanks, Mel! Is it raining?", ["Melanie"]).speakers
    assert question("Where does Mel, the vet, live?", ["Melanie"]).speakers
