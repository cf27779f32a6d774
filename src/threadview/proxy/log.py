"""One line for each call, and the running totals. Neither holds a key or any of a conversation."""

import logging
from dataclasses import dataclass

from threadview.formats import read_usage
from threadview.relay.call import RelayedCall

logger = logging.getLogger("threadview.proxy")

_LONGEST_FIELD = 500


@dataclass
class Totals:
    calls: int = 0
    """Those that had a view, and that the provider accepted."""
    whole_tokens: int = 0
    sent_tokens: int = 0
    compactions: int = 0
    passed_whole: int = 0

    def add(self, call: RelayedCall) -> None:
        if call.why_whole:
            self.passed_whole += 1
        elif call.view and call.saved:
            report = call.view.report
            self.calls += 1
            self.whole_tokens += max(report.whole, report.estimate)
            self.sent_tokens += report.estimate
            self.compactions += report.compacted

    def text(self, *, dry_run: bool) -> str:
        passed = f"{_counted(self.passed_whole, 'call')} passed on whole." if self.passed_whole else ""
        if not self.calls:
            return passed or "No model call was answered through the proxy."
        saved = self.whole_tokens - self.sent_tokens
        return (
            f"{_counted(self.calls, 'call')} {'would have sent' if dry_run else 'sent'} about "
            f"{self.sent_tokens:,} input tokens in place of {self.whole_tokens:,}, and saved {saved:,} "
            f"({saved / max(self.whole_tokens, 1):.0%}), with {_counted(self.compactions, 'compaction')}. "
            + passed
        ).strip()


def log_call(call: RelayedCall, ending: str, seconds: float) -> None:
    """`ending` is the status, with whatever went wrong."""
    level = logging.WARNING if call.why_whole else logging.INFO
    if logger.isEnabledFor(level):
        fields = _fields(call, f"{ending} in {seconds:.2f} s")
        logger.log(level, "%s", " | ".join(map(printable, fields)))


def _fields(call: RelayedCall, ending: str) -> list[str]:
    if call.why_whole:
        return [call.endpoint.format, ending, f"passed on whole: {call.why_whole}"]
    if call.view is None:
        return [call.endpoint.format, ending]
    report, verb = call.view.report, "would send" if call.dry_run else "sent"
    fields = [f"thread {call.thread} call {call.number}", report.model, ending]
    fields.append(f"{verb} {report.estimate:,} of {max(report.whole, report.estimate):,} tokens")
    if usage := read_usage(call.bill.usage):
        fields.append(f"billed {usage.input:,} ({usage.cached:,} cached)")
    if report.compacted:
        fields.append("compacted")
    return [*fields, *report.warnings]


def printable(text: str) -> str:
    """`text` as a short line of ASCII, which can neither forge a log line nor break a header."""
    return text[:_LONGEST_FIELD].encode("unicode_escape").decode()


def _counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"
