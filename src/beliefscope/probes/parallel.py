"""Spread independent fits over the cores. A small fit cannot keep several threads busy by itself."""

import sys
import warnings
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cache, partial
from importlib import import_module
from typing import TypeVar

from threadpoolctl import ThreadpoolController

from beliefscope.progress import Counter

T = TypeVar("T")
R = TypeVar("R")

VALUES_AT_ONCE = 2**26  # in all the fits that are running, which bounds the memory
MOST_THREADS = 8  # more would mainly wait for Python's global lock


@cache
def blas() -> ThreadpoolController:
    import_module("scipy.linalg")  # it has a BLAS of its own, and the controller sees only what is loaded
    return ThreadpoolController().select(user_api="blas")


def in_parallel(function: Callable[[T], R], items: Sequence[T], values: int, label: str = "") -> list[R]:
    """The results in order. `values` is the size of one call's data, and `label` names a progress bar.

    It uses no more cores than BLAS would, so OMP_NUM_THREADS holds for it too.
    """
    cores = max((library["num_threads"] for library in blas().info()), default=1)
    threads = min(cores, len(items), MOST_THREADS, VALUES_AT_ONCE // max(values, 1))
    shown = partial(Counter, label=label, total=len(items), unit="fit")
    if threads < 2:
        return list(shown(map(function, items)))
    # scikit-learn changes the warning filters around its checks, and threads may restore each other's.
    with blas().limit(limits=1), warnings.catch_warnings():
        pool = ThreadPoolExecutor(threads, initializer=_limit_torch, initargs=(cores // threads,))
        try:
            return list(shown(pool.map(function, items)))
        finally:
            pool.shutdown(cancel_futures=True)


def _limit_torch(count: int) -> None:
    """In this thread alone. `torch.set_num_threads` would change MKL's threading for good, in the user's process too."""
    if torch := sys.modules.get("torch"):  # a stage that has no use for torch must not import it
        torch.get_num_threads()  # a thread's first call to torch resets its limit
        ThreadpoolController().limit(limits=count, user_api="openmp")
