"""Every error that dyetrace raises on purpose. The message names the cause and what to do about it."""

FAULT = 500  # the status of our own failures; those below it blame the request


class DyetraceError(Exception):
    """The root error. ``status`` is the HTTP status that it is reported with."""

    status = FAULT


class NotFoundError(DyetraceError):
    """No such thing exists in the caller's workspace."""

    status = 404


class ConflictError(DyetraceError):
    """The request is sound, but what it names is not in a state to serve it."""

    status = 409


class TooLargeError(DyetraceError):
    """The input is beyond a stated limit."""

    status = 413


class UnsupportedMediaError(DyetraceError):
    """The file is not of a kind that dyetrace reads."""

    status = 415


class UnusableInputError(DyetraceError):
    """The input was understood but cannot serve: it is truncated, silent, too small or the like."""

    status = 422


class SetupError(DyetraceError):
    """The deployment's settings or data folder do not let it start."""
