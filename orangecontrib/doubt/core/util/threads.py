"""Holds the thread pools of BLAS and OpenMP to one thread while we work.

threadpoolctl's own limits restore the wrong sizes if they overlap on several threads, so the two
context managers here count their uses.
"""

import sys
import threading
from functools import cached_property

from threadpoolctl import ThreadpoolController


class _Uses:
    """How many uses of a limit are open, and the pools' sizes from before the first of them."""

    count = 0
    former_sizes: list[int]


class _UsesInThisThread(_Uses, threading.local):
    """The same record, kept apart for each thread."""


class _OneThread:
    """A context manager that limits one kind of thread pool to a single thread.

    Its uses may nest, and may overlap on several threads. The last one to end restores the sizes
    that the pools had before the first one began.
    """

    def __init__(self, api: str, per_thread: bool) -> None:
        """`per_thread` says whether a limit holds only for the thread that set it."""
        self._api = api
        self._lock = threading.Lock()
        self._uses = _UsesInThisThread() if per_thread else _Uses()

    @cached_property
    def _controller(self) -> ThreadpoolController:
        return ThreadpoolController().select(user_api=self._api)

    def __enter__(self) -> None:
        with self._lock:
            pools = self._controller.lib_controllers
            if not self._uses.count:
                self._uses.former_sizes = [pool.num_threads for pool in pools]
            self._uses.count += 1
            self._resize([1] * len(pools))

    def __exit__(self, *_: object) -> None:
        with self._lock:
            self._uses.count -= 1
            if not self._uses.count:
                self._resize(self._uses.former_sizes)

    def _resize(self, sizes: list[int]) -> None:
        """Set the number of threads of each of the loaded libraries' pools."""
        for pool, size in zip(self._controller.lib_controllers, sizes, strict=True):
            pool.set_num_threads(size)
        if self._api == "blas":
            # Once a thread has resized OpenBLAS's pool, threadpoolctl 3.8 ignores all other
            # threads until that one leaves a `limit` block. This empty block changes no size.
            with self._controller.limit():
                pass


#: While our threads fill the cores, BLAS's own would only get in their way.
ONE_BLAS_THREAD = _OneThread("blas", per_thread=False)
#: On several threads, scikit-learn's k-NN breaks ties by the size of the batch.
ONE_OPENMP_THREAD = _OneThread("openmp", per_thread=sys.platform != "win32")
