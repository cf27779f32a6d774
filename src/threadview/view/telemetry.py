"""OpenTelemetry spans for views and their bills. They hold figures, and no text from any message."""

import sys

from threadview.view.report import Report


def add_span(name: str, report: Report, started: int | None = None) -> None:
    """Add a finished span under the current one. `started` is from `time.time_ns`.

    An application that traces has imported OpenTelemetry, so one that does not never pays for the import.
    """
    trace = sys.modules.get("opentelemetry.trace")
    if trace is None or not hasattr(trace, "get_tracer"):
        return
    span = trace.get_tracer("threadview").start_span(name, start_time=started)
    if span.is_recording():
        figures = report.figures().items()
        span.set_attributes({f"threadview.{key}": value for key, value in figures if value is not None})
    span.end()
