"""What the user says in the demo."""

DECISION = "Marcus will review the cache rewrite by Thursday."
PINS = {"review": DECISION}

_CI_LOG = """\
CI just ran. What failed?
lint: passed
types: passed
tests/test_cart.py::test_add_item PASSED
tests/test_cart.py::test_remove_item PASSED
tests/test_cart.py::test_empty_cart PASSED
tests/test_export.py::test_csv_header PASSED
tests/test_export.py::test_csv_dates FAILED
AssertionError: expected '2026-03-09', got '09/03/2026'
tests/test_export.py::test_csv_quoting PASSED
tests/test_login.py::test_logout PASSED
tests/test_login.py::test_wrong_password PASSED
tests/test_login.py::test_expired_session PASSED
tests/test_orders.py::test_partial_refund PASSED
1 failed, 9 passed in 4.2s"""

TURNS = (
    f"We decided: {DECISION}",
    "We also decided to drop support for the old XML export.",
    _CI_LOG,
    "Draft a polite note asking the author to fix that test before we merge.",
    "Who will review the cache rewrite, and by when?",
)


def long_paste() -> str:
    """A question and a 60-line log, whose one failure is in the middle."""
    areas = ("cart", "export", "login", "orders", "search", "users")
    cases = ("create", "read", "update", "delete", "list", "sort", "filter", "limit", "empty", "retry")
    lines = [f"tests/test_{area}.py::test_{case} PASSED" for area in areas for case in cases]
    lines[33] = "tests/test_orders.py::test_delete FAILED: TimeoutError after 30s"
    return "\n".join([*lines, "Which test failed?"])
