"""`orange-doubt run`, and credit files in the forms that people save them in."""

import csv
import shutil
import subprocess
import sys

import pandas as pd
import pytest
from helpers import ROOT, german
from Orange.classification import SVMLearner
from Orange.data import Domain
from Orange.widgets.data.owfile import OWFile
from orangewidget.utils.filedialogs import RecentPath
from widget_case import WidgetCase

from orangecontrib.doubt import analyze, validate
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


def credit():
    data = german()[:80]
    frame = pd.DataFrame({name: data.get_column(name).astype(int) for name in ("amount", "age")})
    frame["rate"] = (frame["amount"] / data.get_column("duration") / 40).round(2)
    frame["town"] = ["Łódź", "Brașov"] * 40
    frame["risk"] = [str(row["risk"]) for row in data]
    return frame


def grouped(mark):
    return credit().assign(amount=credit()["amount"].map(lambda n: f"{n:,}".replace(",", mark)))


CLEAN = credit().to_csv(index=False)
LINES = CLEAN.splitlines(keepends=True)
SAME = {
    "semicolons": credit().to_csv(index=False, sep=";"),
    "tabs": credit().to_csv(index=False, sep="\t"),
    "Windows": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "empty rows": "".join([*LINES[:9], "\n", ",,,,\n", *LINES[9:], ",,,,\n"]),
}
NAMED = {
    credit().to_csv(index=False, sep=";", decimal=","): ("'rate'", "CSV File Import"),
    grouped(",").to_csv(index=False): ("'amount'", "thousands"),
    grouped("\u00a0").to_csv(index=False): ("'amount'", "thousands"),
    grouped(".").to_csv(index=False, sep=";"): ("'amount'", "thousands"),
    "Credit report,,,,\n" + CLEAN: ("title", "CSV File Import"),
    CLEAN.replace("Łódź", "ŁÓDŹ", 1): ("'town'", "Edit Domain"),
    CLEAN + ",".join(map(str, credit().iloc[:, :3].sum())) + ",,\n": ("totals",),
}


class TestSavedFiles(WidgetCase):
    @pytest.fixture(autouse=True)
    def _folder(self, tmp_path):
        self.path = tmp_path / "credit.csv"

    def judge(self, text):
        self.path.write_text(text, encoding="utf-8", newline="")
        paths = [RecentPath(str(self.path), None, None)]
        file = self.create_widget(OWFile, stored_settings={"recent_paths": paths})
        file.load_data()
        data = self.get_output("Data", widget=file)
        *features, target = data.domain.attributes
        if target.is_discrete:  # as the user would choose it
            data = data.transform(Domain(features, target, data.domain.metas))
        return self.doubt(data, SVMLearner(), limit=20.0)

    def explanations(self, widget):
        return [row[3] for row in widget.row_table.texts()]

    def test_the_same_answer(self):
        clean = self.judge(CLEAN)
        assert self.explanations(clean) and not self.said(clean.Warning)
        for form, text in SAME.items():
            assert self.explanations(self.judge(text)) == self.explanations(clean), form

    def test_or_a_message_with_the_cause(self):
        for text, words in NAMED.items():
            said = self.said(self.judge(text).Warning)
            assert all(word in said for word in words), said


def test_the_api_warns_of_decimal_commas_too():
    frame = credit().assign(rate=credit()["rate"].astype(str).str.replace(".", ","))
    with pytest.warns(UserWarning, match="'rate' were read as text"):
        analyze(lambda x: x["amount"] > 3000, frame)
