"""The one error type."""


class SepcoreError(ValueError):
    """A refusal. Its message is one line, written for the user, and names the cause."""
