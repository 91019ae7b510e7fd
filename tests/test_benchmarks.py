"""The benchmark of the joint search, on a few rows of German credit."""

import importlib

import pytest
from helpers import ROOT
from sklearn.ensemble import RandomForestClassifier


@pytest.fixture
def printed_row(monkeypatch, capsys):
    """A function that runs the benchmark on one small forest, and returns its row of the table."""
    monkeypatch.syspath_prepend(ROOT / "benchmarks")
    common, joint = map(importlib.import_module, ("common", "joint"))

    def run(rows, has_peer):
        forest = joint.Entry(RandomForestClassifier(4, random_state=0), has_peer=has_peer)
        monkeypatch.setattr(joint, "entries", lambda: {"forest": forest})
        ((_, training, judged),) = common.inputs([f"{ROOT}/tutorials/data/german-credit.tab"], rows)
        joint.run(training, judged)
        line = capsys.readouterr().out.splitlines()[2]
        cells = [cell.strip() for cell in line.split("|")[1:-1]]
        return dict(zip(joint.HEADER + joint.PEER_HEADER, cells, strict=True))

    return run


def test_it_runs_on_columns_of_small_whole_numbers(printed_row):
    row = printed_row(10, has_peer=False)
    assert int(row["Doubtful"]) + int(row["Proven"]) == 10


def test_veritas_flips_the_same_rows(printed_row):
    pytest.importorskip("veritas")
    row = printed_row(100, has_peer=True)
    assert row["Doubtful"] == row["Veritas: flips"] == row["As near"] != "0"
