"""What the proxy must leave alone, seen from an upstream that does whatever the test says."""

import gzip
import json
import socket
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import httpx2
import pytest

from tests.support.proxy import HTTP, Agent, messages_in, proxied

PATIENCE = 60
PING = b"event: ping\ndata: {}\n\n"


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def handle_request(self):
        self.body = self.rfile.read(int(self.headers.get("content-length", 0)))
        self.server.seen.append((self.command, self.path, self.headers, self.body))
        self.server.respond(self)

    do_GET = do_POST = do_PUT = do_HEAD = do_DELETE = handle_request

    def begin(self, status=200, *headers):
        self.send_response(status)
        for header in headers:
            self.send_header(*header)
        self.end_headers()

    def answer(self, status=200, body=b"{}", *headers):
        self.begin(status, ("content-length", str(len(body))), *headers)
        self.wfile.write(b"" if self.command == "HEAD" else body)

    def begin_stream(self):
        self.begin(200, ("content-type", "text/event-stream"), ("transfer-encoding", "chunked"))

    def chunk(self, data):
        self.wfile.write(b"%x\r\n%s\r\n" % (len(data), data))

    def log_message(self, *arguments):
        pass


@contextmanager
def upstream(respond=Handler.answer, path="", budget=2_000):
    """The proxy's URL, and the requests that reach the upstream."""
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.respond, server.seen = respond, []
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            with proxied(f"http://127.0.0.1:{server.server_port}{path}", budget) as url:
                yield url, server.seen
        finally:
            server.shutdown()


@pytest.mark.parametrize(
    ("method", "path", "body"),
    [
        ("GET", "/v1/models?limit=5&after=a%2Fb+c", b""),
        ("HEAD", "/api/hello", b""),
        ("POST", "/v1/messages/count_tokens", b'{ "messages": [] }'),
        ("POST", "/v1/threads/t_1/messages", b'{"role": "user"}'),
        ("PUT", "/upload/v1beta/files/a%2Fb", bytes(range(256)) * 4_000),
        ("DELETE", "/v1/responses/resp_1", b""),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_other_paths_pass_through(method, path, body):
    with upstream(path="/gateway") as (url, seen):
        response = HTTP.request(method, url + path, content=body)
    assert [(each[0], each[1], each[3]) for each in seen] == [(method, "/gateway" + path, body)]
    assert response.status_code == 200
    assert "x-threadview" not in response.headers


@pytest.mark.parametrize(
    "path",
    ["/v1beta/interactions", "/api/chat", "/model/a.b-v1:0/converse", "/v1/models/claude:streamRawPredict"],
)
def test_a_model_call_in_another_format_passes_through_and_says_so(path, caplog):
    with upstream() as (url, seen):
        response = HTTP.post(url + path, content=b'{"input": "Hi."}')
    assert [(each[1], each[3]) for each in seen] == [(path, b'{"input": "Hi."}')]
    assert response.headers["x-threadview"].startswith("passed; threadview does not read ")
    assert "200 | passed on whole: threadview does not read " in caplog.text


def test_a_request_that_fits_goes_on_byte_for_byte_with_its_headers():
    body = json.dumps(Agent("anthropic").body(), indent=3).encode()
    headers = [("x-api-key", "made-up"), ("anthropic-beta", "a"), ("anthropic-beta", "b")]
    with upstream() as (url, seen):
        HTTP.post(
            f"{url}/v1/messages", content=body, headers=[*headers, ("connection", "x-hop"), ("x-hop", "1")]
        )
    _, _, arrived, data = seen[0]
    assert data == body
    assert [item for item in arrived.items() if item[0].startswith(("x-", "anthropic"))] == headers


@pytest.mark.parametrize("status", [307, 401, 429, 529])
def test_errors_and_redirects_come_back_untouched(status):
    body = b'{"error":  "not\\u0020now"}'
    headers = [("retry-after", "7"), ("location", "/elsewhere"), ("set-cookie", "a=1"), ("set-cookie", "b=2")]
    with upstream(lambda handler: handler.answer(status, body, *headers)) as (url, seen):
        response = Agent("openai").post(url)
        HTTP.cookies.clear()  # Only the proxy could now send them again.
        HTTP.get(f"{url}/v1/models")
    assert (response.status_code, response.content, len(seen)) == (status, body, 2)
    assert set(headers) <= set(response.headers.multi_items())
    assert "cookie" not in seen[1][2]


def test_compressed_bodies_stay_compressed():
    packed = gzip.compress(json.dumps(Agent("openai").body()).encode())
    with upstream(lambda handler: handler.answer(200, packed, ("content-encoding", "gzip"))) as (url, seen):
        response = HTTP.post(
            f"{url}/v1/chat/completions", content=packed, headers={"content-encoding": "gzip"}
        )
    assert seen[0][3] == packed
    assert response.json() == Agent("openai").body()
    assert response.headers["x-threadview"].startswith("view; ")


def test_a_view_of_a_compressed_body_is_sent_plain_and_a_damaged_one_as_it_is():
    agent = Agent("openai")
    for _ in range(12):
        agent.read()
    packed = gzip.compress(json.dumps(agent.body()).encode())
    with upstream() as (url, seen):
        for body in (packed, packed[:-20]):
            HTTP.post(url + agent.path(), content=body, headers={"content-encoding": "gzip"})
    assert [headers["content-encoding"] for _, _, headers, _ in seen] == [None, "gzip"]
    assert len(json.loads(seen[0][3])["messages"]) < len(agent.messages)
    assert seen[1][3] == packed[:-20]


def test_each_chunk_is_passed_on_before_the_next_is_sent():
    received, timely = threading.Semaphore(0), []
    chunks = [PING, b"data: half an ev", b"ent\n\n"]

    def respond(handler):
        handler.begin_stream()
        for chunk in chunks:
            handler.chunk(chunk)
            timely.append(received.acquire(timeout=PATIENCE))
        handler.chunk(b"")

    arrived = []
    with (
        upstream(respond) as (url, _),
        HTTP.stream("POST", f"{url}/v1/messages", json=Agent("anthropic").body(True)) as response,
    ):
        for chunk in response.iter_raw():
            arrived.append(chunk)
            received.release()
    assert (arrived, timely) == (chunks, [True] * 3)


@pytest.mark.parametrize("has_begun", [False, True])
@pytest.mark.parametrize("path", ["/v1/messages", "/v1/complete"])
def test_a_client_that_hangs_up_cancels_the_upstream_call(path, has_begun):
    waiting, cancelled = threading.Event(), threading.Event()

    def respond(handler):
        if has_begun:
            handler.begin_stream()
            handler.chunk(PING)
        waiting.set()
        handler.rfile.read(1)  # Returns when the proxy closes the connection.
        cancelled.set()

    body = json.dumps(Agent("anthropic").body(True)).encode()
    with upstream(respond) as (url, _):
        with socket.create_connection(("127.0.0.1", httpx2.URL(url).port)) as client:
            client.sendall(
                f"POST {path} HTTP/1.1\r\nhost: x\r\ncontent-length: {len(body)}\r\n\r\n".encode() + body
            )
            assert waiting.wait(PATIENCE)
            assert not has_begun or client.recv(1)
        assert cancelled.wait(PATIENCE)


def test_a_stream_that_breaks_off_is_not_made_to_look_whole():
    def respond(handler):
        handler.begin_stream()
        handler.chunk(PING)
        handler.close_connection = True

    with upstream(respond) as (url, _), pytest.raises(httpx2.RemoteProtocolError):
        Agent("anthropic").post(url, stream=True)


def test_after_an_overflow_inside_a_stream_the_clients_retry_is_smaller():
    failed = {"type": "response.failed", "response": {"error": {"code": "context_length_exceeded"}}}

    def respond(handler):
        handler.answer(200, f"data: {json.dumps(failed)}\n\n".encode(), ("content-type", "text/event-stream"))

    agent = Agent("openai-responses")
    for _ in range(12):
        agent.read()
    with upstream(respond, budget=50_000) as (url, seen):
        agent.post(url, stream=True), agent.post(url, stream=True)
    first, second = (str(messages_in(json.loads(request[3]))) for request in seen)
    assert len(second) < 0.8 * len(first)


def test_an_upstream_that_is_down_is_a_502_without_the_key(caplog):
    caplog.set_level("DEBUG", "threadview")
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        with proxied(f"http://127.0.0.1:{unused.getsockname()[1]}") as url:
            agent = Agent("gemini")
            response = HTTP.post(f"{url}{agent.path()}?key=made-up-key", json=agent.body())
    assert (response.status_code, response.json()["error"]["status"]) == (502, "UNAVAILABLE")
    assert "502" in caplog.text
    assert "made-up-key" not in response.text + caplog.text


def test_a_path_cannot_leave_the_upstreams_own():
    with upstream(path="/gateway") as (url, seen):
        assert HTTP.get(f"{url}/v1/%2e%2e/%2e%2e/admin").status_code == 400
    assert seen == []


def test_an_offer_of_http_2_is_declined_and_the_body_is_kept():
    offer = {"connection": "Upgrade, HTTP2-Settings", "upgrade": "h2c", "http2-settings": "AAMAAABk"}
    with upstream() as (url, seen), httpx2.Client(timeout=HTTP.timeout, headers=offer) as client:
        for _ in range(2):
            client.post(f"{url}/v1/chat/completions", json=Agent("openai").body())
    assert [json.loads(request[3]) for request in seen] == [Agent("openai").body()] * 2


def test_a_websocket_is_told_to_use_http():
    with upstream() as (url, seen):
        response = HTTP.get(f"{url}/v1/responses", headers={"connection": "upgrade", "upgrade": "websocket"})
    assert (response.status_code, seen) == (426, [])
