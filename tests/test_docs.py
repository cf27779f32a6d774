"""The manual's examples run, its links lead somewhere, and its Python reference matches the code."""

import ast
import importlib
import inspect
import re
import shlex
import tomllib
from pathlib import Path
from typing import get_args, get_type_hints

import pytest
from langchain_core.embeddings import DeterministicFakeEmbedding
from langchain_core.tools import tool
from langgraph.checkpoint.base import BaseCheckpointSaver
from openai import OpenAI

from benchmarks.__main__ import NAMES as BENCHMARKS
from tests.support.models import Scripted
from tests.support.provider_server import ProviderServer
from tests.support.served import run
from tests.support.threads import A, H
from threadview import (
    Memory,
    Monitor,
    Prices,
    Report,
    RequestView,
    Summarizer,
    View,
    count_tokens,
    plan_budget,
)
from threadview.langgraph import MemoryMiddleware, PagedSaver, ThreadState, memory_tools, model_node
from threadview.langgraph.saver import Erased
from threadview.thread.piece import Fate
from threadview.view.report import PARTS

ROOT = Path(__file__).parent.parent
PAGES = [
    ROOT / "README.md",
    ROOT / "CHANGELOG.md",
    ROOT / "examples/README.md",
    *sorted(ROOT.glob("docs/*.md")),
]
REFERENCE = ROOT / "docs/python-reference.md"


@tool
def open_reviews(team: str) -> str:
    """List a team's open code reviews."""
    return "#412, #415"


def examples(page):
    """Blocks marked `py` need `langgraph dev`, and tests/agents runs them."""
    return re.findall(r"^```python\n(.*?)^```", page.read_text(), re.DOTALL | re.MULTILINE)


@pytest.mark.parametrize("page", [page for page in PAGES if examples(page)], ids=lambda page: page.name)
def test_examples_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with ProviderServer() as server, OpenAI(base_url=f"{server.url}/v1", api_key="test") as client:
        names = {
            "model": Scripted(),
            "tools": [open_reviews],
            "history": [H("Keep the timeout at 10 s."), A(), H("What is the timeout?")],
            "client": client,
            "embedder": DeterministicFakeEmbedding(size=8),
        }
        for example in examples(page):
            exec(compile(example, str(page), "exec"), names)
        assert server.refusals == []


@pytest.mark.parametrize(
    "command", re.findall(r"^threadview (.*)", (ROOT / "examples/README.md").read_text(), re.MULTILINE)
)
def test_the_commands_beside_the_examples_run(command, monkeypatch):
    monkeypatch.chdir(ROOT)
    assert run(*shlex.split(command)).exit_code == 0


def prose(page):
    return re.sub(r"^```.*?^```", "", page.read_text(), flags=re.DOTALL | re.MULTILINE)


def links(page):
    """The file and the anchor of each link that stays in the repository."""
    found = re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose(page))
    return [((page.parent / path if path else page).resolve(), anchor) for path, anchor in found]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_links_lead_somewhere(page):
    for target, anchor in links(page):
        assert target.exists()
        if anchor:
            headings = re.findall(r"^#+ (.*)", prose(target), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", text.lower()).replace(" ", "-") for text in headings]


def test_the_readme_links_to_every_page():
    linked = {target for target, _ in links(ROOT / "README.md")}
    assert [page.name for page in ROOT.glob("docs/*.md") if page.resolve() not in linked] == []


def test_how_to_pages_hold_no_figures():
    with_figures = {page.name for page in PAGES if "<!-- figures:" in page.read_text()}
    assert with_figures == {"README.md", "benchmarks.md"}


def rows_under(heading, page=REFERENCE):
    """The cells of each table row between `heading` and the next."""
    section = re.search(rf"^#+ {re.escape(heading)}\n(.*?)(?=^#|\Z)", prose(page), re.DOTALL | re.MULTILINE)
    return [line.split("|")[1:-1] for line in section[1].splitlines() if line.startswith("| `")]


def quoted(cell):
    return set(re.findall(r"`([\w. ]+)`", cell))


def listed_under(heading, page=REFERENCE):
    return {name for row in rows_under(heading, page) for name in quoted(row[0])}


def arguments(function):
    """Its parameters, with the keys of a `**kwargs: Unpack[...]` in place of that one."""
    names = set()
    for name, parameter in inspect.signature(function).parameters.items():
        if parameter.kind is parameter.VAR_KEYWORD:
            names |= get_args(parameter.annotation)[0].__annotations__.keys()
        elif name != "self":
            names.add(name)
    return names


def members(kind, base=object):
    names = {*dir(kind), *inspect.get_annotations(kind)} - {*dir(base)}
    return {name for name in names if not name.startswith("_")}


def signature_and_result(function):
    return arguments(function) | members(get_type_hints(function)["return"], tuple)


IN_THE_CODE = {
    "Memory": arguments(Memory) | members(Memory) - {"meter"},  # The meter is for threadview's own commands.
    "Memory.view": arguments(Memory.view),
    "Memory.view_request": arguments(Memory.view_request),
    "Memory.wrap": arguments(Memory.wrap),
    "Memory.search and Memory.read": arguments(Memory.search) | arguments(Memory.read),
    "View": members(View) | members(RequestView),
    "Report": members(Report) - {"add_bill"},  # `View.record` is the way to add one.
    "Summarizer": arguments(Summarizer),
    "Monitor": arguments(Monitor) | members(Monitor),
    "Monitor.to_dict": set(Monitor().to_dict()),
    "Prices": members(Prices),
    "count_tokens": signature_and_result(count_tokens),
    "plan_budget": signature_and_result(plan_budget),
    "MemoryMiddleware": arguments(MemoryMiddleware) - arguments(Memory),
    "model_node": arguments(model_node),
    "ThreadState": set(ThreadState.__annotations__),
    "memory_tools": arguments(memory_tools),
    "PagedSaver": arguments(PagedSaver.__init__)
    | members(PagedSaver, BaseCheckpointSaver)
    | {"prune", "aprune"},
    "Erased": members(Erased, tuple),
}


@pytest.mark.parametrize("heading", IN_THE_CODE)
def test_the_reference_lists_what_the_code_has(heading):
    assert listed_under(heading) == IN_THE_CODE[heading]


@pytest.mark.parametrize("kind", [Memory, Summarizer, MemoryMiddleware], ids=lambda kind: kind.__name__)
def test_the_reference_gives_the_real_defaults(kind):
    stated = {
        row[0].strip(" `"): ast.literal_eval(row[1].strip(" `"))
        for row in rows_under(kind.__name__)
        if len(row) == 3 and row[1].strip()
    }
    parameters = inspect.signature(kind).parameters
    assert stated and stated == {name: parameters[name].default for name in stated}


def test_the_reference_says_where_each_public_name_is():
    homes = {row[0].strip(" `"): quoted(row[1]) for row in rows_under("Python reference")}
    assert {"threadview", "threadview.langgraph"} <= homes.keys()
    for home, names in homes.items():
        module = importlib.import_module(home)
        assert set(getattr(module, "__all__", ())) <= names
        assert [name for name in names if not hasattr(module, name)] == []


def test_every_fate_and_part_is_explained():
    assert listed_under("Fates", ROOT / "docs/glossary.md") == set(get_args(Fate))
    assert [quoted(row[1]) for row in rows_under("Report") if quoted(row[0]) == {"parts"}] == [set(PARTS)]


def test_every_benchmark_is_listed():
    assert listed_under("Benchmarks", ROOT / "docs/benchmarks.md") == set(BENCHMARKS)


def test_the_layers_are_those_that_are_enforced():
    (contract,) = tomllib.loads((ROOT / "pyproject.toml").read_text())["tool"]["importlinter"]["contracts"]
    described = [re.findall(r"`(\w+)", row[0]) for row in rows_under("Layers", ROOT / "docs/architecture.md")]
    assert described == [layer.split(" | ") for layer in contract["layers"]]


@pytest.mark.parametrize("name", ["architecture.md", "contributing.md"])
def test_the_files_that_a_contributor_is_sent_to_exist(name):
    folders = [ROOT, ROOT / "src/threadview", ROOT / "src/threadview/view"]
    paths = re.findall(r"`([\w/]+(?:\.py|/))`", prose(ROOT / "docs" / name))
    assert paths and [path for path in paths if not any((each / path).exists() for each in folders)] == []
