"""The `orange-doubt` command."""

import csv
import shutil
import subprocess
import sys

import pytest
from helpers import ROOT, german
from Orange.classification import SVMLearner

from orangecontrib.doubt import validate
from orangecontrib.doubt.batch.command import main

FLOW = ROOT / "tutorials" / "1-german-credit.ows"


@pytest.fixture
def flow(tmp_path):
    """The example, moved elsewhere with the first rows of its data."""
    (tmp_path / "data").mkdir()
    lines = (FLOW.parent / "data/german-credit.tab").read_text().splitlines(keepends=True)
    (tmp_path / "data/german-credit.tab").write_text(
        "".join(lines[:203]).replace("amount", "=amount")
    )
    return shutil.copy(FLOW, tmp_path)


def test_the_command_writes_tables_and_plots(flow, tmp_path):
    command = [
        sys.executable,
        "-m",
        "orangecontrib.doubt.batch.command",
        "run",
        flow,
        "--out",
        "out",
    ]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (0, "")
    expected = validate(SVMLearner(kernel="poly", coef0=1), german()[:200], limit=10)
    assert f"SVM: {expected.doubt.sum()} of 200 rows in doubt" in done.stdout
    with open(tmp_path / "out/sensitivity-doubt.data.csv", encoding="utf-8-sig") as file:
        rows = list(csv.DictReader(file))
    assert [row["Doubt"] == "doubt" for row in rows] == expected.doubt.tolist()
    assert "'=amount" in rows[0]
    assert not any(cell.startswith("=") for row in rows for cell in row.values())
    assert {path.suffix for path in (tmp_path / "out").glob("doubt-plot.*")} >= {
        ".png",
        ".svg",
        ".pdf",
    }


def test_failures_give_a_message_and_a_status(flow, tmp_path, capsys):
    def fails(path, message):
        assert main(["run", str(path), "--out", str(tmp_path / "out")]) == 1
        assert message in capsys.readouterr().err

    data = tmp_path / "data/german-credit.tab"
    data.write_text("".join(data.read_text().splitlines(keepends=True)[:4]))
    fails(flow, "Sensitivity Doubt: The target variable has only one value")
    fails(data, "not an Orange workflow")
    data.unlink()
    fails(flow, "error: German credit: ")
    assert not list((tmp_path / "out").glob("*.csv"))
    fails(tmp_path / "none.ows", "none.ows")
    (tmp_path / "alien.ows").write_text(FLOW.read_text().replace("owsvm.OWSVM", "owsvm.Alien"))
    fails(tmp_path / "alien.ows", "Alien")


def test_the_help_warns_that_workflows_run_code(capsys):
    with pytest.raises(SystemExit):
        main(["run", "--help"])
    assert "run any code" in " ".join(capsys.readouterr().out.split())
