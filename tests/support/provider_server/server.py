"""The HTTP side: route a request, refuse or answer it, and keep a record."""

import itertools
import json
import math
import threading
from collections import deque
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from tests.support.provider_server import anthropic, chat, gemini, responses
from tests.support.provider_server.common import Prompt, Refused, Reply

ROUTES = {"/chat/completions": chat, "/responses": responses, "/messages": anthropic, "/models/": gemini}
PROTOCOLS = {"openai": chat, "openai-responses": responses, "anthropic": anthropic, "gemini": gemini}


def check(protocol, body):
    """The `Prompt` of a body that the provider accepts; else `Refused`. Gemini's body needs a "model" too."""
    if len(json.dumps(body)) > protocol.MOST_BYTES:
        raise Refused("Request exceeds the maximum size", "request_too_large", status=413)
    try:
        return protocol.check(body)
    except (AttributeError, KeyError, TypeError) as error:
        raise Refused(f"A field is missing, or has the wrong type: {error!r}") from error


@dataclass
class Exchange:
    body: dict
    prompt: Prompt | None = None
    refusal: str | None = None

    @property
    def text(self):
        return json.dumps(self.body, ensure_ascii=False)


class ProviderServer:
    """Answers with the next reply in `plan` if that reply's tools are offered, else with `default`."""

    def __init__(self):
        self.reset()
        self._numbers = itertools.count(1)
        self._http = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
        self._http.provider = self
        self.url = f"http://127.0.0.1:{self._http.server_port}"

    def reset(self):
        self.plan = deque()
        self.default = Reply("The checks passed, and nothing else in the release needs attention today.")
        self.log = []
        self.window = 1_000_000
        self.most_images = math.inf
        """A gateway's limit, below the provider's own."""
        self.too_long = None
        """A `Refused` to give for a request above `window`, in place of the protocol's own."""
        self.outages = {}
        """For a model's name, how many more of its requests fail with status 503."""
        self.cache = set()

    @property
    def accepted(self):
        return [exchange for exchange in self.log if exchange.refusal is None]

    @property
    def refusals(self):
        return [exchange.refusal for exchange in self.log if exchange.refusal is not None]

    def __enter__(self):
        threading.Thread(target=self._http.serve_forever, args=(0.05,), daemon=True).start()
        return self

    def __exit__(self, *error):
        self._http.shutdown()
        self._http.server_close()

    def answer(self, protocol, body):
        """The whole response, and the events that stream it."""
        if self.outages.get(body["model"]):
            self.outages[body["model"]] -= 1
            raise Refused("The model is overloaded.", status=503)
        self.log.append(exchange := Exchange(body))
        try:
            prompt = exchange.prompt = check(protocol, body)
            if prompt.tokens > self.window:
                raise self.too_long or protocol.too_long(prompt.tokens, self.window)
            if prompt.images > self.most_images:
                raise Refused(f"Too many images: {prompt.images}. At most {self.most_images} are allowed.")
        except Refused as refusal:
            exchange.refusal = str(refusal)
            raise
        if protocol is anthropic:
            anthropic.use_cache(body, prompt, self.cache)
        planned = self.plan and all(name in prompt.tools for name, _ in self.plan[0].calls)
        reply = self.plan.popleft() if planned else self.default
        response = protocol.respond(body, prompt, reply, f"{next(self._numbers):05}")
        return response, protocol.stream(response)


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        protocol = next(protocol for route, protocol in ROUTES.items() if route in self.path)
        if protocol is gemini:
            model, _, method = self.path.rpartition("/")[2].partition(":")
            body |= {"model": model, "stream": method.startswith("stream")}
        try:
            response, events = self.server.provider.answer(protocol, body)
        except Refused as refusal:
            return self._send(refusal.status, "application/json", json.dumps(protocol.error(refusal)))
        if not body.get("stream"):
            return self._send(200, "application/json", json.dumps(response))
        if protocol is gemini and "alt=sse" not in self.path:
            return self._send(200, "application/json", json.dumps(list(events)))
        lines = [
            (f"event: {event['type']}\n" if "type" in event else "") + f"data: {json.dumps(event)}\n\n"
            for event in events
        ]
        return self._send(200, "text/event-stream", "".join(lines) + "data: [DONE]\n\n" * (protocol is chat))

    def _send(self, status, kind, text):
        self.send_response(status)
        self.send_header("Content-Type", kind)
        self.send_header("Content-Length", str(len(data := text.encode())))
        self.end_headers()
        self.wfile.write(data)

    def log_message(self, *arguments):
        pass
