"""The proxy's own errors, in each provider's form, so that clients show them as they show any other."""

from threadview.formats.objects import JsonObject

_ANTHROPIC_TYPES = {400: "invalid_request_error", 404: "not_found_error", 413: "request_too_large"}
_GOOGLE_STATUSES = {404: "NOT_FOUND", 502: "UNAVAILABLE"}


class Refusal(Exception):
    def __init__(self, status: int, message: str, code: str | None = None) -> None:
        super().__init__(message)
        self.status, self.code = status, code

    def body(self, format: str | None) -> JsonObject:
        """The error as the provider of `format` writes one. For any other path, as OpenAI does."""
        message = f"threadview: {self}"
        if format == "anthropic":
            kind = _ANTHROPIC_TYPES.get(self.status, "api_error")
            return {"type": "error", "error": {"type": kind, "message": message}}
        if format == "gemini":
            status = _GOOGLE_STATUSES.get(self.status, "INVALID_ARGUMENT")
            return {"error": {"code": self.status, "message": message, "status": status}}
        kind = "invalid_request_error" if self.status < 500 else "server_error"
        return {"error": {"message": message, "type": kind, "param": None, "code": self.code}}
