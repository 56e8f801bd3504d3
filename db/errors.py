"""Database faults that only the operator can put right."""


class DatabaseSetupError(Exception):
    """The text names the cause and the remedy, and holds no password."""
