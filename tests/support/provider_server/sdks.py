"""The providers' own SDKs, pointed at the server. Each is imported on first use, which takes seconds."""

import functools


@functools.cache
def _openai(url):
    from openai import OpenAI

    return OpenAI(base_url=f"{url}/v1", api_key="test", max_retries=0)


@functools.cache
def _anthropic(url):
    from anthropic import Anthropic

    return Anthropic(base_url=url, api_key="test", max_retries=0)


@functools.cache
def _google(url):
    from google import genai

    return genai.Client(api_key="test", http_options={"base_url": url, "retry_options": {"attempts": 1}})


def _chat(url, body, stream):
    if not stream:
        return _openai(url).chat.completions.create(**body)
    with _openai(url).chat.completions.stream(**body, stream_options={"include_usage": True}) as events:
        return events.get_final_completion()


def _responses(url, body, stream):
    if not stream:
        return _openai(url).responses.create(**body)
    with _openai(url).responses.stream(**body) as events:
        return events.get_final_response()


def _messages(url, body, stream):
    if not stream:
        return _anthropic(url).messages.create(**body)
    with _anthropic(url).messages.stream(**body) as events:
        return events.get_final_message()


def _generate_content(url, body, stream):
    """The SDK takes all but the model and the contents as `config`. A stream gives its last chunk."""
    config = {key: value for key, value in body.items() if key not in ("model", "contents", "config")}
    config = {"automatic_function_calling": {"disable": True}, **config, **body.get("config", {})}
    arguments = {"model": body["model"], "contents": body["contents"], "config": config}
    models = _google(url).models
    return (
        [*models.generate_content_stream(**arguments)][-1] if stream else models.generate_content(**arguments)
    )


_SENDERS = {
    "openai": _chat,
    "openai-responses": _responses,
    "anthropic": _messages,
    "gemini": _generate_content,
}


def send(server, format, body, *, stream=False):
    """Send a request body through its provider's SDK, and return the SDK's reply."""
    return _SENDERS[format](server.url, body, stream)
