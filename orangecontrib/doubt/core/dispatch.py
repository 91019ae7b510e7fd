"""Runs pieces of work through joblib, with progress and cancel."""

import threading
from collections.abc import Callable, Generator, Iterable
from contextlib import nullcontext
from functools import cached_property
from typing import Any, TypeVar

import numpy as np
from joblib import Parallel, delayed, effective_n_jobs
from joblib.parallel import get_active_backend
from threadpoolctl import ThreadpoolController

from .basics import Array, Progress

T = TypeVar("T")
Tick = Callable[[], object] | None


def _workers() -> tuple[int, bool]:
    """The number of jobs that joblib is set to, and whether they share our memory."""
    backend, _ = get_active_backend(prefer="threads")
    _, n_jobs = get_active_backend()  # with a preference, joblib would say 1
    return n_jobs or -1, getattr(backend, "uses_threads", False)


def split(rows: Array, most: int) -> list[Array]:
    """Cut `rows` into equal blocks of at most `most`, as many for each core."""
    count = -(-len(rows) // max(most, 1))
    if count > 1:
        cores = effective_n_jobs(_workers()[0])
        count = min(len(rows), -(-count // cores) * cores if count > cores else count)
    return np.array_split(rows, count) if count else []


class _Reporter:
    """Lets any thread report; once the callback has raised, it stops them all."""

    def __init__(self, progress: Progress | None) -> None:
        self.done = 0.0
        self.stop: BaseException | None = None
        self._progress = progress
        self._lock = threading.Lock()

    def __call__(self) -> None:
        with self._lock:
            if self.stop is not None:
                raise self.stop
            try:
                if self._progress:
                    self._progress(self.done)
            except BaseException as error:
                self.stop = error
                raise


class _SingleBlas:
    """While our threads fill the cores, BLAS's own would only get in their way."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._users = 0

    @cached_property
    def _controller(self) -> ThreadpoolController:
        return ThreadpoolController()

    def __enter__(self) -> None:
        with self._lock:  # counted, because the limit is the process's and jobs overlap
            if not self._users:
                self._limit = self._controller.limit(limits=1, user_api="blas")
            self._users += 1

    def __exit__(self, *_: object) -> None:
        with self._lock:
            self._users -= 1
            if not self._users:
                self._limit.restore_original_limits()


_SINGLE_BLAS = _SingleBlas()


def dispatch(
    work: Callable[[Any, Tick], T], pieces: Iterable[Any], count: int, progress: Progress | None
) -> list[T]:
    """Return `work(piece, tick)` for each of `count` pieces, in order."""
    report = _Reporter(progress)
    report()
    n_jobs, threads = _workers()
    if threads and count <= 1:  # a pool costs more than a small job
        return _gather((work(piece, report) for piece in pieces), count, report)
    parallel = Parallel(n_jobs, prefer="threads", return_as="generator", batch_size=1)
    with _SINGLE_BLAS if effective_n_jobs(n_jobs) > 1 else nullcontext():
        tasks = (delayed(work)(piece, report if threads else None) for piece in pieces)
        return _gather(parallel(tasks), count, report)


def _gather(answers: Generator[T, None, None], count: int, report: _Reporter) -> list[T]:
    done: list[T] = []
    try:
        for answer in answers:
            done.append(answer)
            report.done = len(done) / count
            report()
    except BaseException as error:
        report.stop = error  # the other threads hear of it at their next tick
        answers.throw(error)  # and joblib drops the remaining pieces quietly
    return done
