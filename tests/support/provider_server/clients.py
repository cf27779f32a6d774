"""The real LangChain clients, pointed at the server. Each is imported on first use, which takes seconds."""


def _openai(url, **options):
    from langchain_openai import ChatOpenAI

    return ChatOpenAI(base_url=f"{url}/v1", api_key="test", max_retries=0, stream_usage=True, **options)


def _anthropic(url, **options):
    from langchain_anthropic import ChatAnthropic

    return ChatAnthropic(base_url=url, api_key="test", max_retries=0, max_tokens=4_000, **options)


def _google(url, **options):
    from langchain_google_genai import ChatGoogleGenerativeAI

    return ChatGoogleGenerativeAI(base_url=url, api_key="test", max_retries=1, **options)


CLIENTS = {
    "chat": (_openai, {"model": "gpt-4.1-mini"}),
    "responses": (_openai, {"model": "gpt-5.1", "reasoning": {"effort": "low", "summary": "auto"}}),
    "claude": (_anthropic, {"model": "claude-opus-5-5", "thinking": {"type": "adaptive"}}),
    "claude-manual": (
        _anthropic,
        {"model": "claude-haiku-4-5", "thinking": {"type": "enabled", "budget_tokens": 1_024}},
    ),
    "gemini": (_google, {"model": "gemini-3.5-flash", "include_thoughts": True}),
}


def chat_model(server, name, **options):
    make, defaults = CLIENTS[name]
    return make(server.url, **defaults | options)
