"""A million rows, and a cold start"""

import os
import subprocess
import sys
import tempfile
import time
import warnings
from functools import partial
from pathlib import Path

import numpy as np
from common import LIMIT, TRAINING, learners, seconds, show, synthetic

from orangecontrib.doubt import analyze

ROWS = 1_000_000


def measure_million(name: str, method: str) -> None:
    data = synthetic(ROWS + TRAINING, 10, 0)
    with data.unlocked():  # so that all the default moves have work
        data.X[:, :5].round(out=data.X[:, :5])
        data.X[::30, ::3] = np.nan
    model = learners()[name](data[:TRAINING].copy())
    run = partial(analyze, model, limit=LIMIT, method=method)
    run(data[TRAINING:][:3000])
    tenth, whole = (seconds(partial(run, data[TRAINING:][:n])) for n in (ROWS // 10, ROWS))
    run(data[TRAINING:]).first_flip.min()
    # Linux only. getrusage would report the parent's peak, if that was higher.
    peak = Path("/proc/self/status").read_text().split("VmHWM:")[1].split()[0]
    print(whole, whole / tenth, int(peak) / 2**20)


def measure_start(name: str, rows: str) -> None:
    data = synthetic(2 * int(rows), 10, 0)
    model, judged = learners()[name](data[::2]), data[1::2]
    began = time.perf_counter()
    analyze(model, judged, limit=LIMIT)
    print(time.perf_counter() - began)


def in_new_process(*arguments: str, **environment: str) -> list[float]:
    command = [sys.executable, __file__, *arguments]
    return [*map(float, subprocess.check_output(command, env=os.environ | environment).split())]


def run() -> None:
    cases = [("logistic regression", "auto"), ("XGBoost", "auto"), ("tree", "general")]
    show(
        ["Model", "Method", "Seconds", "× the time of 100,000 rows", "Peak GiB"],
        [[*case, *in_new_process("million", *case)] for case in cases],
    )
    rows = []
    for case in (
        ("logistic regression", "3000"),
        ("tree", "1000"),
        ("tree", "3000"),
        ("k-NN", "3000"),
    ):
        with tempfile.TemporaryDirectory() as cache:
            first, later = (in_new_process("start", *case, NUMBA_CACHE_DIR=cache) for _ in range(2))
        rows.append([*case, *first, *later])
    show(["Model", "Rows", "Seconds: first call ever", "First call of a later process"], rows)


if __name__ == "__main__":
    warnings.showwarning = lambda *_, **__: None
    {"million": measure_million, "start": measure_start}[sys.argv[1]](*sys.argv[2:])
