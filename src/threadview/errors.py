"""Errors that a caller can act on. Each message gives the cause and the way out."""


class ThreadviewError(Exception):
    """The base of every error that threadview raises on purpose."""


class InvalidInput(ThreadviewError, ValueError):
    """An option, a message or a file is not what it should be."""


class UnreadableBody(InvalidInput):
    """A request body, or a message in it, is in no format that threadview reads."""


class ContextTooLarge(ThreadviewError, ValueError):
    """What must be sent whole does not fit the budget."""

    def __init__(self, message: str, needed: int = 0, budget: int = 0) -> None:
        super().__init__(message)
        self.needed = needed
        self.budget = budget
