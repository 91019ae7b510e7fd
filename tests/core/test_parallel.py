"""The same call on other workers."""

from helpers import NUMERIC, assert_flips, people, plain_loop
from Orange import classification as orange

from orangecontrib.doubt import analyze


def test_the_same_call_runs_on_a_dask_cluster():
    import joblib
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
