"""Every Python example in the manual runs, and every link between its pages leads somewhere."""

import re
from pathlib import Path

import pytest
from langchain_core.embeddings import DeterministicFakeEmbedding
from langchain_core.tools import tool
from openai import OpenAI

from tests.support.models import Scripted
from tests.support.provider_server import ProviderServer
from tests.support.threads import A, H

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted(ROOT.glob("docs/*.md"))]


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


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", text.lower()).replace(" ", "-") for text in headings]
