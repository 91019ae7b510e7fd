"""The limits on the libraries' thread pools, when their uses nest or overlap."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from helpers import assert_flips, plain_loop
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MaxAbsScaler
from threadpoolctl import threadpool_info, threadpool_limits

from orangecontrib.doubt import analyze
from orangecontrib.doubt.core.util.threads import _OneThread

pytestmark = pytest.mark.usefixtures("two_threads")


def limits(api):
    """The limits of all pools of this kind, as the calling thread sees them."""
    return {pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == api}


@pytest.fixture
def workers():
    """Two functions, each of which runs a call on a thread of its own and returns its answer."""
    with ThreadPoolExecutor(1) as first, ThreadPoolExecutor(1) as second:
        yield [
            lambda *call, executor=executor: executor.submit(*call).result()
            for executor in (first, second)
        ]


@pytest.mark.parametrize(("api", "per_thread"), [("openmp", True), ("blas", False)])
def test_the_limit_holds_until_the_outermost_use_ends(api, per_thread):
    guard = _OneThread(api, per_thread)
    with guard:
        with pytest.raises(KeyError), guard:
            raise KeyError
        assert limits(api) == {1}
    assert limits(api) == {2}


def test_each_thread_gets_its_own_openmp_limit_back(workers):
    guard, (first, second) = _OneThread("openmp", per_thread=True), workers
    second(threadpool_limits, 3, "openmp")
    first(guard.__enter__)
    second(guard.__enter__)
    first(guard.__exit__)
    assert (first(limits, "openmp"), second(limits, "openmp")) == ({2}, {1})
    second(guard.__exit__)
    assert (first(limits, "openmp"), second(limits, "openmp")) == ({2}, {3})


def test_the_last_thread_to_leave_puts_the_blas_limit_back(workers):
    guard, (first, second) = _OneThread("blas", per_thread=False), workers
    first(guard.__enter__)
    second(guard.__enter__)
    first(guard.__exit__)
    assert limits("blas") == {1}
    second(guard.__exit__)
    assert limits("blas") == {2}


def test_tied_neighbours_behind_a_scaler_get_an_answer(compiled):
    random = np.random.default_rng(0)
    x = np.column_stack((random.random((1500, 19)) < 0.5, random.integers(1, 4, 1500) / 1))
    model = make_pipeline(MaxAbsScaler(), KNeighborsClassifier())
    model.fit(x[:1200], random.integers(0, 2, 1200))
    result = analyze(model, x[1200:], [19], 10, 5)
    with threadpool_limits(1):
        assert_flips(result, plain_loop(model.predict, x[1200:], [19], (5, 10)))
