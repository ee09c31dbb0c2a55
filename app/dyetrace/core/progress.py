"""How far a long piece of work has come. Whoever watches may also end it, by raising."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from contextvars import ContextVar

Watcher = Callable[[float], None]

_WATCHER: ContextVar[Watcher] = ContextVar("watcher", default=lambda share: None)


def report(share: float) -> None:
    """Say that this share of the present stage is done."""
    _WATCHER.get()(min(share, 1.0))


@contextmanager
def watched(watcher: Watcher) -> Iterator[None]:
    token = _WATCHER.set(watcher)
    try:
        report(0)
        yield
    finally:
        _WATCHER.reset(token)


def stage(start: float, stop: float) -> AbstractContextManager[None]:
    """What the block reports counts as this part of the work around it."""
    outer = _WATCHER.get()
    return watched(lambda share: outer(start + share * (stop - start)))


def step(done: int, steps: int) -> AbstractContextManager[None]:
    """A `stage` that is one of several equal ones, of which so many are done."""
    return stage(done / steps, (done + 1) / steps)
