"""The same call on other workers."""

import threading
import time

import joblib
import numpy as np
import pandas as pd
import pytest
import sklearn
from helpers import NUMERIC, assert_flips, people, plain_loop
from Orange import classification as orange
from sklearn.compose import make_column_transformer
from sklearn.decomposition import PCA
from sklearn.linear_model import LogisticRegression
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from threadpoolctl import threadpool_info

from orangecontrib.doubt import analyze, validate
from orangecontrib.doubt.core.search import blocks
from orangecontrib.doubt.core.util.parallel import dispatch
from orangecontrib.doubt.core.util.progress import Cancelled


def test_the_same_call_runs_on_a_dask_cluster():
    from distributed import Client, get_task_stream

    data = people(400)
    model = orange.SVMLearner()(data)
    options = {"n_workers": 1, "threads_per_worker": 2, "dashboard_address": None}
    with (
        Client(host="127.0.0.1", **options),
        get_task_stream() as tasks,
        joblib.parallel_config(backend="dask"),
    ):
        results = [analyze(model, data, NUMERIC, method=m) for m in ("auto", "general")]
    assert len(tasks.data) >= 2
    for result in results:
        assert_flips(result, plain_loop(model, data, NUMERIC))


@pytest.mark.parametrize("backend", ["multiprocessing", "loky"])
def test_backends_of_processes(backend):
    data, seen = people(400), []
    model = orange.SVMLearner()(data)
    with joblib.parallel_backend(backend, n_jobs=2):
        result = analyze(model, data, NUMERIC, method="general", progress=seen.append)
    assert_flips(result, plain_loop(model, data, NUMERIC))
    assert seen[-1] == 1


def test_workers_keep_scikit_learns_configuration(monkeypatch):
    monkeypatch.setattr(blocks, "BLOCK_CELLS", 5000)
    data = people(600)
    frame = pd.DataFrame(data.X[:, :3], columns=NUMERIC)
    with sklearn.config_context(transform_output="pandas"):
        by_name = make_column_transformer((PCA(2), ["income", "age"]))
        model = make_pipeline(StandardScaler(), by_name, LogisticRegression()).fit(frame, data.Y)
        result, expected = analyze(model, frame, NUMERIC), plain_loop(model.predict, frame, NUMERIC)
    assert_flips(result, expected)
    assert result.to_frame()["Tipping point"].notna().sum() == result.doubt.sum()


def test_tied_neighbours_do_not_follow_the_size_of_the_batch(monkeypatch, two_threads):
    random = np.random.default_rng(0)
    x = np.column_stack((random.random((2500, 19)) < 0.5, random.integers(1, 4, 2500) / 1))
    model = KNeighborsClassifier().fit(x[:600], random.integers(0, 2, 600))
    answers = []
    for cells in (2000, 2_000_000):
        monkeypatch.setattr("orangecontrib.doubt.core.model.adapter.BATCH_CELLS", cells)
        answers.append(analyze(model, x[600:], [19], 10, method="general"))
    assert {p["num_threads"] for p in threadpool_info() if p["user_api"] == "openmp"} == {2}
    assert_flips(answers[0], answers[1].first_flip)
    np.testing.assert_array_equal(answers[0].prediction, answers[1].prediction)


@pytest.mark.parametrize(
    ("learner", "threads"),
    [
        (orange.RandomForestLearner(4), 2),
        (orange.SVMLearner(), 2),
        (orange.SVMLearner(probability=True), 1),
        (orange.LogisticRegressionLearner(), 1),
    ],
    ids=str,
)
def test_folds_share_the_cores_only_where_that_keeps_their_answers(learner, threads, monkeypatch):
    data, seen, fit = people(), set(), type(learner).fit
    expected = validate(learner, data)

    def watched(*arguments):
        seen.add(threading.get_ident())
        time.sleep(0.02)  # so that no thread takes them all
        return fit(*arguments)

    monkeypatch.setattr(type(learner), "fit", watched)
    monkeypatch.setattr("orangecontrib.doubt.core.evaluate.parallel_fitting.FEWEST_CELLS", 0)
    with joblib.parallel_backend("threading", n_jobs=2):
        result = validate(learner, data)
    assert len(seen) == threads
    np.testing.assert_array_equal(result.first_steps, expected.first_steps)
    np.testing.assert_array_equal(result.models.probabilities(), expected.models.probabilities())


def test_a_cancel_does_not_wait_for_a_fit_on_another_thread():
    caller = threading.current_thread()
    started, released, ended = (threading.Event() for _ in range(3))

    def fit(_piece, _tick):
        if threading.current_thread() is caller:
            started.wait(20)
        else:
            started.set()
            released.wait(20)
            ended.set()

    def cancel_after_the_first_fit(done):
        if done in seen:
            raise Cancelled
        if done:
            seen.append(done)

    seen = []
    with joblib.parallel_backend("threading", n_jobs=2), pytest.raises(Cancelled):
        dispatch(fit, range(2), 2, cancel_after_the_first_fit)
    assert not ended.is_set()
    released.set()
