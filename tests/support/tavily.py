"""A stand-in for Tavily's `POST /search`, written from its API reference."""

import json
import threading
from collections import deque
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

KEY = "tvly-test"
ERRORS = {
    400: "Invalid query.",
    401: "Unauthorized: missing or invalid API key.",
    429: "Your request has been blocked due to excessive requests.",
    432: "This request exceeds your plan's set usage limit.",
    433: "This request exceeds the pay-as-you-go limit.",
    500: "Internal Server Error",
}


def page(title, content):
    return {"title": title, "url": f"https://example.org/{title.lower()}", "content": content, "score": 0.8}


class TavilyServer:
    """Each search gets the next of `plan` (a list of pages, an error status or "hang"), or else `default`."""

    def __init__(self):
        self.plan, self.searches = deque(), []
        self.default = [page("Tides", "The highest tides are in the Bay of Fundy.")]
        self.closing = threading.Event()
        self._http = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
        self._http.tavily = self
        self.environment = {
            "TAVILY_API_KEY": KEY,
            "TAVILY_BASE_URL": f"http://127.0.0.1:{self._http.server_port}",
        }

    def __enter__(self):
        threading.Thread(target=self._http.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *error):
        self.closing.set()
        self._http.shutdown()
        self._http.server_close()


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        tavily = self.server.tavily
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        tavily.searches.append(body)
        if self.headers["Authorization"] != f"Bearer {KEY}":
            outcome = 401
        elif self.path != "/search" or not body.get("query"):
            outcome = 400
        else:
            outcome = tavily.plan.popleft() if tavily.plan else tavily.default
        if outcome == "hang":
            tavily.closing.wait()
        elif isinstance(outcome, int):
            self._send(outcome, {"detail": {"error": ERRORS[outcome]}})
        else:
            results = outcome[: body.get("max_results", 5)]
            self._send(200, {"query": body["query"], "images": [], "results": results, "response_time": 0.4})

    def _send(self, status, body):
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(data := json.dumps(body).encode())))
        self.end_headers()
        self.wfile.write(data)

    def log_message(self, *arguments):
        pass
