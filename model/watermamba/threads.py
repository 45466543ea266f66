"""Spreads a Numba kernel over threads that sleep, and never spin, between calls."""

import os
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager, suppress
from itertools import pairwise
from typing import Any, TypeVar, cast

import numba

from watermamba.backends.kernel_cache import KernelCache

Function = TypeVar("Function", bound=Callable[..., Any])

CORES: int = numba.config.NUMBA_DEFAULT_NUM_THREADS  # type: ignore[attr-defined]
"""The cores that this process may use."""


def kernel(function: Function) -> Function:
    """Compiles a function that `spread` can run, and keeps the result on disk if it can."""
    compiled = numba.njit(nogil=True, fastmath=True, error_model="numpy")(function)
    with suppress(RuntimeError):  # neither the install nor the home folder can be written
        compiled._cache = KernelCache(function)  # type: ignore[attr-defined]
    return cast(Function, compiled)


def _new_pool() -> None:
    global _pool
    _pool = ThreadPoolExecutor(CORES, thread_name_prefix="watermamba")


_pool: ThreadPoolExecutor
_new_pool()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_new_pool)  # a child has none of its parent's threads


def _parts(count: int, threads: int) -> list[tuple[int, int]]:
    parts = max(1, min(threads, count))
    return list(pairwise(count * part // parts for part in range(parts + 1)))


def spread(function: Callable[..., None], count: int, threads: int, *arguments: Any) -> None:
    """Calls `function(first, stop, *arguments)` on parts of `range(count)`, at most `threads` at once."""
    own, *rest = _parts(count, threads)
    others = [_pool.submit(function, *part, *arguments) for part in rest]
    function(*own, *arguments)
    for other, part in zip(others, rest, strict=True):
        if other.cancel():  # the other cores are busy, and it has not started
            function(*part, *arguments)
        else:
            other.result()


@contextmanager
def beside(function: Callable[[], object], threads: int) -> Iterator[None]:
    """Calls `function` on another thread during the block, or after it if no other has been free."""
    other = _pool.submit(function) if threads > 1 else None
    yield
    if other is None or other.cancel():
        function()
    else:
        other.result()


def spread_behind(
    function: Callable[..., None], count: int, threads: int, *arguments: Any
) -> list[Future[None]]:
    """As `spread`, but it returns at once and leaves the caller's thread free."""
    return [_pool.submit(function, *part, *arguments) for part in _parts(count, threads)]
