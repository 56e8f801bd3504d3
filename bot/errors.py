"""The error that the command line prints as one message, without a traceback."""


class SetupError(Exception):
    """Something the operator must put right. The text names the cause and the remedy."""
