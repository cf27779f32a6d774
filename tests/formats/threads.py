"""Random valid threads, written out in each format with blocks and fields that threadview has never seen."""

import base64
import json
from itertools import count
from typing import NamedTuple

from hypothesis import strategies as st
from langchain_core.messages import AIMessage, HumanMessage, ToolMessage

from tests.support.threads import image, prose

PNG = image(64)["image_url"]["url"].partition(",")[2]
NOVEL = {"type": "hologram", "beams": [1, {"hue": "青"}]}
EXTRA = {"x_future": {"kept": True}}


class Content(NamedTuple):
    texts: list
    images: int = 0
    novel: bool = False


class Step(NamedTuple):
    said: Content
    thinks: bool
    results: list


texts = st.builds(prose, st.sampled_from([3, 30, 400]), st.integers(0, 9)) | st.just('naïve "東京" \\ 🙂')
contents = st.builds(Content, st.lists(texts, min_size=1, max_size=3), st.integers(0, 2), st.booleans())
replies = st.builds(Content, st.lists(texts, min_size=1, max_size=2), st.just(0), st.booleans())
steps = st.builds(Step, replies, st.booleans(), st.lists(contents, min_size=1, max_size=3))
turns = st.tuples(contents, st.lists(steps, max_size=2), st.builds(Step, replies, st.booleans(), st.just([])))
threads = st.tuples(st.lists(turns, max_size=3), contents)


def write(name, thread):
    """The messages of a drawn thread, which ends on a question."""
    writer, (earlier, question), numbers = WRITERS[name], thread, count()
    messages = []
    for asked, work, answer in earlier:
        messages.append(writer.user(asked))
        for step in (*work, answer):
            messages += writer.step(step, [f"call_{next(numbers)}" for _ in step.results])
    return [*messages, writer.user(question)]


def _arguments(call_id):
    return {"path": f"{call_id}.py", "lines": [1, 2]}


def _blocks(content, text_type, picture):
    texts = [{"type": text_type, "text": text, **EXTRA} for text in content.texts]
    return [texts[0], *[picture] * content.images, *texts[1:], *[NOVEL] * content.novel]


class Chat:
    picture = {"type": "image_url", "image_url": {"url": f"data:image/png;base64,{PNG}"}}  # noqa: RUF012

    def user(self, content):
        return {"role": "user", "content": _blocks(content, "text", self.picture), **EXTRA}

    def step(self, step, ids):
        reply = {"role": "assistant", "content": _blocks(step.said, "text", None), **EXTRA}
        if step.thinks:
            reply["reasoning_details"] = [{"type": "reasoning.encrypted", "data": "c2ln"}]
        if ids:
            functions = [{"name": "read", "arguments": json.dumps(_arguments(id))} for id in ids]
            reply["tool_calls"] = [
                {"id": id, "type": "function", "function": f} for id, f in zip(ids, functions, strict=True)
            ]
        results = [_blocks(result._replace(images=0), "text", None) for result in step.results]
        return [
            reply,
            *({"role": "tool", "tool_call_id": id, "content": c} for id, c in zip(ids, results, strict=True)),
        ]


class Anthropic:
    picture = {"type": "image", "source": {"type": "base64", "media_type": "image/png", "data": PNG}}  # noqa: RUF012

    def user(self, content):
        return {"role": "user", "content": _blocks(content, "text", self.picture), **EXTRA}

    def reply(self, step, ids):
        thinking = [{"type": "thinking", "thinking": "Hm.", "signature": "c2ln"}] * step.thinks
        calls = [
            {"type": "tool_use", "id": id, "name": "read", "input": _arguments(id), **EXTRA} for id in ids
        ]
        return [*thinking, *_blocks(step.said, "text", None), *calls]

    def step(self, step, ids):
        results = [
            {
                "type": "tool_result",
                "tool_use_id": id,
                "content": _blocks(result, "text", self.picture),
                **EXTRA,
            }
            for id, result in zip(ids, step.results, strict=True)
        ]
        return [
            {"role": "assistant", "content": self.reply(step, ids)},
            *[{"role": "user", "content": results}] * bool(ids),
        ]


class LangChain(Anthropic):
    def user(self, content):
        return HumanMessage(_blocks(content, "text", self.picture))

    def step(self, step, ids):
        calls = [{"id": id, "name": "read", "args": _arguments(id)} for id in ids]
        results = zip(ids, step.results, strict=True)
        return [
            AIMessage(self.reply(step, ids), tool_calls=calls),
            *(ToolMessage(_blocks(result, "text", self.picture), tool_call_id=id) for id, result in results),
        ]


class Responses:
    picture = {"type": "input_image", "image_url": f"data:image/png;base64,{PNG}"}  # noqa: RUF012

    def user(self, content):
        return {"role": "user", "content": _blocks(content, "input_text", self.picture), **EXTRA}

    def step(self, step, ids):
        items = [{"type": "reasoning", "summary": [], "encrypted_content": "c2ln"}] * step.thinks
        for text in step.said.texts:
            parts = [{"type": "output_text", "text": text, "annotations": []}]
            items.append({"type": "message", "role": "assistant", "content": parts, **EXTRA})
        items += [NOVEL] * step.said.novel
        items += [
            {"type": "function_call", "call_id": id, "name": "read", "arguments": json.dumps(_arguments(id))}
            for id in ids
        ]
        for id, result in zip(ids, step.results, strict=True):
            items.append(
                {
                    "type": "function_call_output",
                    "call_id": id,
                    "output": _blocks(result, "input_text", self.picture),
                }
            )
        return items


class Gemini(NamedTuple):
    call: str
    response: str
    signature: str
    picture: dict

    def parts(self, content):
        texts = [{"text": text, **EXTRA} for text in content.texts]
        return [
            texts[0],
            *[self.picture] * content.images,
            *texts[1:],
            *[{"hologram": {"beams": 2}}] * content.novel,
        ]

    def user(self, content):
        return {"role": "user", "parts": self.parts(content)}

    def step(self, step, ids):
        thought = [{"text": "Hm.", "thought": True, self.signature: "c2ln"}] * step.thinks
        calls = [{self.call: {"name": "read", "args": _arguments(id)}} for id in ids]
        answers = [
            {
                self.response: {
                    "name": "read",
                    "response": {"output": "\n".join(result.texts)},
                    "parts": [self.picture] * result.images,
                }
            }
            for result in step.results
        ]
        reply = {"role": "model", "parts": [*thought, *self.parts(step.said), *calls]}
        return [reply, *[{"role": "user", "parts": answers}] * bool(ids)]


WRITERS = {
    "openai": Chat(),
    "openai-responses": Responses(),
    "anthropic": Anthropic(),
    "gemini": Gemini(
        "functionCall",
        "functionResponse",
        "thoughtSignature",
        {"inlineData": {"mimeType": "image/png", "data": PNG}},
    ),
    "gemini_snake": Gemini(
        "function_call",
        "function_response",
        "thought_signature",
        {"inline_data": {"mime_type": "image/png", "data": base64.b64decode(PNG)}},
    ),
    "langchain": LangChain(),
}
