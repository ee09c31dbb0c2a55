"""Every error that dyetrace raises on purpose. The message names the cause and what to do about it."""

FAULT = 500  # the status of our own failures; those below it blame the request


class DyetraceError(Exception):
    """The root error. ``status`` is the HTTP status that it is reported with."""

    status = FAULT


class ForbiddenError(DyetraceError):
    """The key or link is known, but does not allow this."""

    status = 403


class NotFoundError(DyetraceError):
    """No such thing exists in the caller's workspace."""

    status = 404


class ConflictError(DyetraceError):
    """The request is sound, but what it names is not in a state to serve it."""

    status = 409


class GoneError(DyetraceError):
    """It was there, and has expired or was withdrawn."""

    status = 410


class TooLargeError(DyetraceError):
    """The input is beyond a stated limit."""

    status = 413


class UnsupportedMediaError(DyetraceError):
    """The file is not of a kind that dyetrace reads."""

    status = 415


class UnusableInputError(DyetraceError):
    """The input was understood but cannot serve: it is truncated, silent, too small or the like."""

    status = 422


class FaultyRowsError(UnusableInputError):
    """A table has rows that cannot serve. ``faults`` holds each one's number and what is wrong with it."""

    def __init__(self, faults: list[tuple[int, str]]) -> None:
        first = " ".join(f"Row {row}: {why}" for row, why in faults[:5])
        others = f" {len(faults) - 5:,} more rows are faulty." if faults[5:] else ""
        super().__init__(f"{first}{others} Nobody was added.")
        self.faults = faults


class PassingError(DyetraceError):
    """The same request may well succeed after ``retry_seconds``."""

    def __init__(self, message: str, retry_seconds: int = 5) -> None:
        super().__init__(message)
        self.retry_seconds = retry_seconds


class BusyError(PassingError):
    """The caller has asked for too much at once."""

    status = 429


class UnavailableError(PassingError):
    """Something that the service relies on is away or full."""

    status = 503


class SetupError(DyetraceError):
    """The deployment's settings or data folder do not let it start."""
