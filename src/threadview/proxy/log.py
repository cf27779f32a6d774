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


def log_call(call: RelayedCall, ending: str, seconds: float, *, dry_run: bool) -> None:
    """`ending` is the status, with whatever went wrong."""
    fields = [call.endpoint.format, f"{ending} in {seconds:.2f} s"]
    if call.why_whole:
        fields.append(f"passed on whole: {call.why_whole}")
    elif call.view:
        report, usage = call.view.report, read_usage(call.bill.usage)
        fields = [f"thread {call.thread} call {call.number}", report.model, fields[1]]
        fields.append(
            f"{'would send' if dry_run else 'sent'} {report.estimate:,} of "
            f"{max(report.whole, report.estimate):,} tokens"
        )
        if usage:
            fields.append(f"billed {usage.input:,} ({usage.cached:,} cached)")
        if report.compacted:
            fields.append("compacted")
        fields += report.warnings
    level = logging.WARNING if call.why_whole else logging.INFO
    logger.log(level, "%s", " | ".join(map(printable, fields)))


def printable(text: str) -> str:
    """`text` as a short line of ASCII, which can neither forge a log line nor break a header."""
    return text[:_LONGEST_FIELD].encode("unicode_escape").decode()


def _counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"
