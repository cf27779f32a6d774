import shlex

import pytest

from tests.support.reference import PAGE, contexts, reference
from tests.support.served import run

EXAMPLES = sorted(
    {
        line.strip()
        for text in (reference(), PAGE.with_name("command-line.md").read_text(encoding="utf-8"))
        for line in text.splitlines()
        if line.strip().startswith("threadview ") and "--example" in line
    }
)


def test_the_reference_is_current():
    assert PAGE.read_text(encoding="utf-8") == reference(), "Run: python -m tests.support.reference"


def test_every_command_s_help_has_an_example():
    assert [each.command_path for each in contexts() if "Example" not in each.get_help()] == []


@pytest.mark.parametrize("example", EXAMPLES)
def test_examples_that_need_no_file_work(example, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert run(*shlex.split(example)[1:]).exit_code == 0
