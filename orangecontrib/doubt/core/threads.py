"""Holds the libraries' own thread pools to one thread while we work."""

import sys
import threading
from functools import cached_property

from threadpoolctl import ThreadpoolController


class _OneThread:
    """Jobs overlap, so the limits from before the first of them are the ones to put back."""

    def __init__(self, api: str, per_thread: bool) -> None:
        """`per_thread`: whether a limit holds only for the thread that set it."""
        self._api, self._per_thread = api, per_thread
        self._lock = threading.Lock()
        self._users = 0

    @cached_property
    def _pools(self) -> list:
        return ThreadpoolController().select(user_api=self._api).lib_controllers

    def __enter__(self) -> None:
        with self._lock:
            if not self._users:
                self._before = [pool.num_threads for pool in self._pools]
            self._users += 1
            for pool in self._pools:
                pool.set_num_threads(1)

    def __exit__(self, *_: object) -> None:
        with self._lock:
            self._users -= 1
            if self._per_thread or not self._users:
                for pool, count in zip(self._pools, self._before, strict=True):
                    pool.set_num_threads(count)


#: While our threads fill the cores, BLAS's own would only get in their way.
ONE_BLAS_THREAD = _OneThread("blas", per_thread=False)
#: On several threads, scikit-learn's k-NN breaks ties by the size of the batch.
ONE_OPENMP_THREAD = _OneThread("openmp", per_thread=sys.platform != "win32")
