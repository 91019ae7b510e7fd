"""Runs pieces of work on several cores, with progress and cancel.

`dispatch` is the entry point, and `split` cuts rows into pieces for it. Pieces run on threads,
unless the user has set joblib to another backend, such as processes or Dask. A piece gets a tick: a
function that it calls now and then, and that raises once the job has been cancelled.
"""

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
#: Other processes cannot report progress, so each gets this many pieces between two reports.
PIECES_A_ROUND = 4
#: Work on more numbers than this is worth a second thread, despite the waits for Python's lock.
WORTH_SHARING = 1_000_000
#: Its `is_busy` is set on a thread while the other cores have pieces of the same job.
_THREAD = threading.local()


def _workers() -> tuple[int, bool]:
    """Return joblib's `n_jobs`, which is -1 for all cores if unset, and whether it uses threads."""
    backend, _ = get_active_backend(prefer="threads")
    _, n_jobs = get_active_backend()  # with a preference, joblib would say 1
    return n_jobs or -1, getattr(backend, "uses_threads", False)


def split(rows: Array, max_rows: int, cells_a_row: int = 0) -> list[Array]:
    """Cut `rows` into nearly equal blocks of at most `max_rows`.

    If there are several, their count is rounded up so that the cores get as many each. Rows that
    would fit in one block are still shared out if their work, `cells_a_row` numbers each, is large.
    """
    count = ceil(len(rows) / max(max_rows, 1))
    if count > 1 or len(rows) * cells_a_row > WORTH_SHARING:
        cores = effective_n_jobs(_workers()[0])
        n_workers = min(cores, max(count, len(rows) * cells_a_row // (WORTH_SHARING // 2)))
        count = min(len(rows), ceil(count / n_workers) * n_workers)
    return np.array_split(rows, count) if count else []


class _Reporter:
    """Passes the progress of any thread on to one callback, and spreads a cancel to all threads."""

    def __init__(self, progress: Progress | None, count: int) -> None:
        self._done, self._count = 0, max(count, 1)
        #: The exception that ended the job. Every later call raises it again.
        self.stop: BaseException | None = None
        self._progress = progress
        self._lock = threading.Lock()

    def __call__(self, finished: int = 0) -> None:
        """Count `finished` more pieces as done, and report. Raise if the job has been stopped."""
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
    """Return `work(*arguments)`, with this thread marked so that it starts no threads itself."""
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
    slices = [slice(rows[0], rows[-1] + 1) for rows in split(np.arange(count), count, cells_each)]
    return dispatch(lambda items, _: work(items), slices, len(slices), None, here=True)


def _on_threads(
    work: Callable[[Any], T], pieces: Iterable[Any], cores: int, report: _Reporter
) -> list[T]:
    """Return `work(piece)` for each piece, in order, from this thread and `cores - 1` others.

    A thread takes a piece only when it is free, so that few pieces are in memory at once. On a
    cancel or an error this raises without waiting for the other threads, as soon as this one ticks
    or is idle.

    The threads are daemons, so a fit that was left behind does not keep the program from exiting.
    That rules out `ThreadPoolExecutor`: it cancels as quickly and costs about as much, but Python
    waits for its threads at exit. joblib's pool looks for answers only every 10 ms, which is too
    slow for small jobs.
    """
    answers, remaining, lock = {}, enumerate(pieces), threading.Lock()

    def serve() -> None:
        """Work on one piece after another, until none is left or something raises."""
        try:
            while True:
                with lock:
                    if (taken := next(remaining, None)) is None:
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
    """Return `work(piece, tick)` for each of the `count` pieces, in their order.

    `progress` is told the fraction of the pieces that is done. If it raises, so does `tick`, which
    cancels the job. `here` keeps the work in this process, whatever joblib is set to.
    """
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
