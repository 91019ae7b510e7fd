"""Runs pieces of work where joblib is set to, with progress and cancel."""

import threading
from collections.abc import Callable, Iterable
from contextlib import nullcontext
from itertools import islice
from math import ceil
from typing import Any, TypeVar

import numpy as np
from joblib import Parallel, delayed, effective_n_jobs
from joblib.parallel import get_active_backend

from .arrays import Array
from .progress import Progress, Tick, never_cancel
from .threads import ONE_BLAS_THREAD

T = TypeVar("T")
#: Other processes cannot report, so each gets this many pieces between two reports.
PIECES_A_ROUND = 4
#: This many numbers of work outside Python outweigh a second block, and the waits for Python.
WORTH_SHARING = 1_000_000
#: Its `is_busy` is set on a thread while the other cores have pieces of the same job.
_THREAD = threading.local()


def _workers() -> tuple[int, bool]:
    """The number of jobs that joblib is set to, and whether they share our memory."""
    backend, _ = get_active_backend(prefer="threads")
    _, n_jobs = get_active_backend()  # with a preference, joblib would say 1
    return n_jobs or -1, getattr(backend, "uses_threads", False)


def split(rows: Array, most: int, cells_a_row: int = 0) -> list[Array]:
    """Cut `rows` into equal blocks of at most `most`, as many for each core if that pays."""
    count = ceil(len(rows) / max(most, 1))
    if count > 1 or len(rows) * cells_a_row > WORTH_SHARING:
        cores = effective_n_jobs(_workers()[0])
        shares = min(cores, max(count, len(rows) * cells_a_row // (WORTH_SHARING // 2)))
        count = min(len(rows), ceil(count / shares) * shares)
    return np.array_split(rows, count) if count else []


class _Reporter:
    """Lets any thread report; once the callback has raised, it stops them all."""

    def __init__(self, progress: Progress | None, count: int) -> None:
        self._done, self._count = 0, max(count, 1)
        self.stop: BaseException | None = None
        self._progress = progress
        self._lock = threading.Lock()

    def __call__(self, finished: int = 0) -> None:
        with self._lock:
            self._done += finished
            if self.stop is not None:
                raise self.stop
            try:
                if self._progress:
                    self._progress(self._done / self._count)
            except BaseException as error:
                self.stop = error
                raise


def _beside_others(work: Callable[..., T], *arguments: Any) -> T:
    """Run a piece of work that must keep to its own core."""
    was_busy, _THREAD.is_busy = getattr(_THREAD, "is_busy", False), True
    try:
        return work(*arguments)
    finally:
        _THREAD.is_busy = was_busy


def on_idle_cores(work: Callable[[slice], T], count: int, cells_each: int) -> list[T]:
    """Return `work` for consecutive slices of `count` items, one on each core if that pays.

    This is for a heavy step within a piece whose other steps would only wait for Python's lock.
    """
    is_shared = count * cells_each > WORTH_SHARING and not getattr(_THREAD, "is_busy", False)
    if not is_shared or not _workers()[1]:
        return [work(slice(0, count))]
    parts = [slice(rows[0], rows[-1] + 1) for rows in split(np.arange(count), count, cells_each)]
    return dispatch(lambda part, _: work(part), parts, len(parts), None, here=True)


def _on_threads(
    work: Callable[[Any], T], pieces: Iterable[Any], cores: int, report: _Reporter
) -> list[T]:
    """Not by joblib, which looks for answers only every 10 ms. This thread works too."""
    answers, waiting, taking = {}, enumerate(pieces), threading.Lock()

    def serve() -> None:
        try:
            while True:
                with taking:
                    if (taken := next(waiting, None)) is None:
                        return
                index, piece = taken
                answers[index] = _beside_others(work, piece)
        except BaseException as error:
            report.stop = report.stop or error  # the other threads hear of it at their next tick

    helpers = [threading.Thread(target=serve, daemon=True) for _ in range(cores - 1)]
    for helper in helpers:
        helper.start()
    serve()
    for helper in helpers:
        while helper.is_alive():
            report()  # raises on a cancel, which a thread inside a fit would not notice
            helper.join(0.05)
    if report.stop is not None:
        raise report.stop
    return [answers[index] for index in sorted(answers)]


def dispatch(
    work: Callable[[Any, Tick], T],
    pieces: Iterable[Any],
    count: int,
    progress: Progress | None,
    here: bool = False,
) -> list[T]:
    """`work(piece, tick)` for each of `count` pieces, in order. `here` keeps to this process."""
    report = _Reporter(progress, count)
    report()
    n_jobs, threads = _workers()
    if here and not threads:
        n_jobs, threads = 1, True

    def reporting(piece: Any) -> T:
        report()
        answer = work(piece, report)
        report(finished=1)
        return answer

    if threads and count <= 1:  # a pool costs more than a small job
        return [reporting(piece) for piece in pieces]
    cores = effective_n_jobs(n_jobs)
    try:
        with ONE_BLAS_THREAD if cores > 1 else nullcontext():
            if threads:
                return _on_threads(reporting, pieces, min(cores, count), report)
            parallel = Parallel(n_jobs, prefer="threads", batch_size=1)
            answers: list[T] = []
            waiting = iter(pieces)
            while batch := list(islice(waiting, PIECES_A_ROUND * cores)):
                calls = [delayed(_beside_others)(work, piece, never_cancel) for piece in batch]
                answers += parallel(calls)
                report(finished=len(batch))
            return answers
    except BaseException as error:
        report.stop = error  # the other threads hear of it at their next tick
        raise
