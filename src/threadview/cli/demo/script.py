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
tests/test_invoice.py::test_header PASSED
tests/test_invoice.py::test_due_date FAILED
AssertionError: expected '2026-03-09', got '09/03/2026'
tests/test_invoice.py::test_rounding PASSED
tests/test_login.py::test_logout PASSED
tests/test_login.py::test_wrong_password PASSED
tests/test_login.py::test_expired_session PASSED
tests/test_orders.py::test_partial_refund PASSED
1 failed, 9 passed in 4.2s"""

TURNS = (
    f"From today's stand-up: {DECISION} It touches both checkout and search, so nobody should merge it "
    "until then. Please confirm.",
    "We also decided to drop the old XML export, because no customer has used it since last spring and it "
    "doubles the time of the nightly build. The plan has three steps. First we hide the button and watch "
    "the support queue for a week. Then we delete the serializer, its fixtures and the schema files that "
    "came with it. Last, we take the format out of the public docs and say so in the release notes. CSV "
    "becomes the only export, so any change to its columns now needs a second approval and a note to "
    "support. Nothing changes for customers who use the API, which has only ever spoken JSON. Please "
    "confirm.",
    _CI_LOG,
    "Draft one short sentence that asks the author to fix that test.",
    "Who will review the cache rewrite, and by when?",
)


def long_paste() -> str:
    """A question and a 60-line log, whose one failure is in the middle."""
    areas = ("cart", "export", "login", "orders", "search", "users")
    cases = ("create", "read", "update", "delete", "list", "sort", "filter", "limit", "empty", "retry")
    lines = [f"tests/test_{area}.py::test_{case} PASSED" for area in areas for case in cases]
    lines[33] = "tests/test_orders.py::test_delete FAILED: TimeoutError after 30s"
    return "\n".join([*lines, "Which test failed?"])
