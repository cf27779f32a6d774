"""Count with the user's own tokenizer or function."""

import operator
from collections.abc import Callable, Sized
from typing import Any

from threadview.errors import InvalidInput
from threadview.providers.facts import Framing
from threadview.tokens.units import Count

# Real tokenizers take quadratic time, or overflow their stack, on a very long run of one character.
_CHUNK = 50_000
_WANTED = "a tiktoken encoding, a Hugging Face tokenizer, or a function from a string to its number of tokens"


def text_counter(counter: Any) -> Callable[[str], Count]:
    if hasattr(counter, "encode_ordinary"):
        return _chunked(counter.encode_ordinary)
    if hasattr(counter, "get_vocab"):
        return _hugging_face(counter)
    if not callable(counter):
        raise InvalidInput(f"`counter` is a {type(counter).__name__}. Pass {_WANTED}.")
    return _checked(counter)


def _hugging_face(counter: Any) -> Callable[[str], Count]:
    if getattr(counter, "truncation", None) or getattr(counter, "padding", None):
        raise InvalidInput(
            "`counter` cuts or pads what it encodes, so its counts would be wrong. "
            "Call its `no_truncation()` and `no_padding()` first."
        )
    # transformers would warn of every text that is longer than its model's window.
    quiet = {"verbose": False} if hasattr(counter, "model_max_length") else {}
    return _chunked(lambda text: counter.encode(text, add_special_tokens=False, **quiet))


def _checked(counter: Callable[[str], int]) -> Callable[[str], Count]:
    def count(text: str) -> Count:
        try:
            tokens = operator.index(counter(text))
        except (AttributeError, NotImplementedError, TypeError, ValueError) as error:
            raise InvalidInput(f"`counter` did not count a string ({error}). Pass {_WANTED}.") from error
        if tokens < 0:
            raise InvalidInput(f"`counter` returned {tokens}. Pass {_WANTED}.")
        return Count(tokens, tokens)

    return count


def _chunked(encode: Callable[[str], Sized]) -> Callable[[str], Count]:
    def count(text: str) -> Count:
        text = text.encode(errors="surrogatepass").decode(errors="replace")
        tokens = sum(len(encode(text[at : at + _CHUNK])) for at in range(0, len(text), _CHUNK))
        return Count(tokens, tokens + len(text) // _CHUNK)

    return count


def template_framing(
    tokenizer: Any, count: Callable[[str], Count], framing: Framing, slack: Framing
) -> tuple[Framing, Framing]:
    """The framing and its slack, with what a chat template adds measured on a few short conversations."""
    if not getattr(tokenizer, "chat_template", None):
        return framing, slack

    def added(*roles: str, **options: object) -> float | None:
        messages = [{"role": role, "content": "Hi"} for role in roles]
        try:
            prompt = tokenizer.apply_chat_template(
                messages, tokenize=False, add_generation_prompt=True, **options
            )
        except Exception:  # Templates refuse roles and options that they lack by raising.
            return None
        return count(prompt).estimate - len(roles) * count("Hi").estimate

    one, three = added("user"), added("user", "assistant", "user")
    if one is None or three is None:
        return framing, slack
    message, with_system = (three - one) / 2, added("system", "user")
    request = one - message if with_system is None else with_system - 2 * message
    framing = framing._replace(
        request=request,
        no_system=max(0, one - message - request),
        system=message,
        user=message,
        assistant=message,
    )
    tool = {"type": "function", "function": {"name": "a", "description": "", "parameters": {}}}
    if (with_tools := added("user", tools=[tool])) and with_tools > one:
        framing = framing._replace(tools=with_tools - one)
    return framing, slack._replace(request=1, no_system=0)
