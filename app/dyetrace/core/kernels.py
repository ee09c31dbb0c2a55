"""Loops that numpy cannot express, compiled by numba at their first call."""

import warnings
from collections.abc import Callable
from typing import Any, TypeVar, cast

from numba import njit

Loop = TypeVar("Loop", bound=Callable[..., Any])


def compiled(**options: Any) -> Callable[[Loop], Loop]:
    """Takes numba's options. The code is cached if there is anywhere to write it."""

    def compiling(loop: Loop) -> Loop:
        try:
            return cast(Loop, njit(cache=True, **options)(loop))
        except RuntimeError:
            warnings.warn(
                "numba cannot write its cache, so each process compiles anew. "
                "Set NUMBA_CACHE_DIR to a folder that this user can write.",
                stacklevel=1,
            )
            return cast(Loop, njit(**options)(loop))

    return compiling
