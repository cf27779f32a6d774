"""A real model behind the proxy: SmolLM2 on Ollama, through the OpenAI client."""

import pytest
from openai import OpenAI

from tests.support import ollama
from tests.support.proxy import proxied
from tests.support.threads import prose

pytestmark = [pytest.mark.service, pytest.mark.model]

BUDGET = 600


def test_every_bill_from_a_real_model_is_within_the_budget():
    history, bills = [{"role": "system", "content": "Answer briefly."}], []
    with (
        ollama.server() as upstream,
        proxied(upstream, BUDGET) as url,
        OpenAI(base_url=f"{url}/v1", api_key="made-up") as client,
    ):
        assert [model.id for model in client.models.list()] == [ollama.MODEL]
        settings = {"model": ollama.MODEL, "max_tokens": 4, "temperature": 0}
        for number in range(9):
            history.append({"role": "user", "content": prose(90, number)})
            *chunks, last = client.chat.completions.create(
                messages=history, stream=True, stream_options={"include_usage": True}, **settings
            )
            reply = "".join(chunk.choices[0].delta.content or "" for chunk in chunks)
            history.append({"role": "assistant", "content": reply})
            bills.append(last.usage.prompt_tokens)
        direct = client.with_options(base_url=f"{upstream}/v1")
        whole = direct.chat.completions.create(messages=history[:-1], **settings).usage.prompt_tokens
    print(f"Billed {bills}; the whole thread, {whole}.")
    assert BUDGET / 2 < max(bills) <= BUDGET < whole / 2
