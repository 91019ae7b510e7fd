"""The `orange-doubt` command."""

import csv
import os
import shutil
import signal
import subprocess
import sys
from contextlib import redirect_stdout
from pathlib import Path
from xml.etree import ElementTree

import pytest
from AnyQt.QtCore import QT_VERSION_STR
from AnyQt.QtGui import QImage
from helpers import ROOT, german
from Orange.classification import SVMLearner

from orangecontrib.doubt import validate
from orangecontrib.doubt.batch import runner
from orangecontrib.doubt.batch.command import main
from orangecontrib.doubt.batch.workflow import Workflow

FLOW = ROOT / "tutorials" / "1-german-credit.ows"
COMMAND = [sys.executable, "-m", "orangecontrib.doubt.batch.command"]
NUMBERS = ["duration", "amount", "instalment rate", "residence", "age", "credits"]


@pytest.fixture
def flow(tmp_path):
    """The example, moved elsewhere with the first rows of its data."""
    (tmp_path / "data").mkdir()
    lines = (FLOW.parent / "data/german-credit.tab").read_text().splitlines(keepends=True)
    (tmp_path / "data/german-credit.tab").write_text(
        "".join(lines[:203]).replace("amount", "=Łączna"), encoding="utf-8"
    )
    return Path(shutil.copy(FLOW, tmp_path))


@pytest.fixture
def out(tmp_path):
    """A folder with an earlier run's files, and one of the user's own."""
    (tmp_path / "out").mkdir()
    for name in ("sensitivity-doubt.data.csv", "doubt-plot.selected-data.csv", "notes.txt"):
        (tmp_path / "out" / name).write_text("earlier")
    return tmp_path / "out"


def contents(folder):
    return {path.name: path.is_file() and path.read_bytes() for path in folder.iterdir()}


def add_script(flow, script):
    """Adds a Python Script widget, which runs when the data arrives."""
    tree = ElementTree.parse(flow)
    widget = "Orange.widgets.data.owpythonscript.OWPythonScript"
    link = {"source_node_id": "0", "source_channel": "Data", "sink_channel": "Data"}
    add = ElementTree.SubElement
    add(
        tree.find("nodes"), "node", id="9", title="Script", position="(0, 0)", qualified_name=widget
    )
    add(tree.find("links"), "link", link, id="9", sink_node_id="9", enabled="true")
    settings = add(tree.find("node_properties"), "properties", node_id="9", format="literal")
    settings.text = repr({"scriptText": script, "__version__": 2})
    tree.write(flow)


def test_an_audits_note_is_saved(flow, out):
    text = flow.read_text().replace("owdoubtplot.OWDoubtPlot", "owdoubtaudit.OWDoubtAudit")
    flow.write_text(text.replace("Doubt Plot", "Doubt Audit"))
    assert runner.run_and_save(flow, out) == 0
    with Workflow(flow) as workflow:
        note = workflow["Doubt Audit"].audit.to_html()
    assert (out / "doubt-audit.html").read_text(encoding="utf-8") == note and "risk" in note


def test_the_command_writes_tables_and_plots(flow, out, tmp_path):
    command = [*COMMAND, "run", flow, "--out", "out"]
    flow.write_text(flow.read_text().replace('title="Doubt Plot"', 'title="Doubt &#8594; Plot"'))
    env = {**os.environ, "PYTHONIOENCODING": "cp1252"}
    done = subprocess.run(command, cwd=tmp_path, env=env, capture_output=True, encoding="cp1252")
    assert (done.returncode, done.stderr) == (0, "")
    assert r"Doubt \u2192 Plot" in done.stdout
    expected = validate(
        SVMLearner(kernel="poly", coef0=1), german()[:200], features=NUMBERS, limit=10
    )
    assert f"SVM: {expected.doubt.sum()} doubtful, {expected.proven.sum()} stable" in done.stdout
    with open(tmp_path / "out/sensitivity-doubt.data.csv", encoding="utf-8-sig") as file:
        rows = list(csv.DictReader(file))
    assert [row["Doubt"] == "doubt" for row in rows] == expected.doubt.tolist()
    assert "'=Łączna" in rows[0]
    assert not any(cell.startswith("=") for row in rows for cell in row.values())
    written = {Path(line).name for line in done.stdout.splitlines() if line.startswith("wrote")}
    assert set(contents(out)) == {*written, "notes.txt"}
    plot = out / "doubt-plot"
    assert QImage(str(plot.with_suffix(".png"))).width() > 100
    assert plot.with_suffix(".pdf").read_bytes().rstrip().endswith(b"%%EOF")
    assert "Łączna" in "".join(ElementTree.parse(plot.with_suffix(".svg")).getroot().itertext())


def test_failures_give_a_message_and_change_nothing(flow, out, tmp_path, capsys):
    def fails(path, message):
        before = contents(out)
        assert main(["run", str(path), "--out", str(out)]) == 1
        printed = capsys.readouterr()
        assert message in printed.err and "wrote" not in printed.out
        assert contents(out) == before

    (out / "doubt-plot.png").mkdir()
    fails(flow, "doubt-plot.png: Something other than a file")
    (out / "doubt-plot.png").rmdir()
    data = tmp_path / "data/german-credit.tab"
    data.write_bytes(b"".join(data.read_bytes().splitlines(keepends=True)[:4]))
    fails(flow, "Sensitivity Doubt: The target variable has only one value")
    fails(data, "not an Orange workflow")
    data.unlink()
    fails(flow, "error: German credit: ")
    fails(tmp_path / "none.ows", "none.ows")
    (tmp_path / "alien.ows").write_text(FLOW.read_text().replace("owsvm.OWSVM", "owsvm.Alien"))
    fails(tmp_path / "alien.ows", "Alien")
    flow.write_text(FLOW.read_text().replace("'kernel_type': 1", "'kernel_type': 99"))
    fails(flow, "SVM cannot be opened: IndexError")


WEB_VIEW = """
from AnyQt.QtWidgets import QApplication
from orangewidget.utils.webview import WebviewWidget
[widget] = [w for w in QApplication.topLevelWidgets() if w.windowTitle() == "Script"]
WebviewWidget(widget).setHtml("A page")
open("viewed", "w").close()
"""


@pytest.mark.skipif(QT_VERSION_STR < "6", reason="PyQt 5.15.13 crashes on any web view")
def test_a_workflow_with_a_web_view_runs(flow, tmp_path):
    add_script(flow, WEB_VIEW)
    subprocess.run([*COMMAND, "run", flow], cwd=tmp_path, check=True, timeout=120)
    assert (tmp_path / "viewed").exists()


#: Like a fit, it never returns to Python.
ENDLESS = "import os; os.write(1, b'busy'); sum(range(10**15))"
#: The first table's draft is begun and never finished.
STALLED = """import os, time, pandas
pandas.DataFrame.to_csv = lambda *_, **__: (os.write(1, b'busy'), time.sleep(600))"""


@pytest.mark.skipif(sys.platform == "win32", reason="Ctrl-C cannot be sent to one process")
@pytest.mark.parametrize("script", [ENDLESS, STALLED], ids=["computing", "writing"])
def test_ctrl_c_stops_it_and_changes_nothing(flow, out, script):
    add_script(flow, script)
    before = contents(out)
    command = [*COMMAND, "run", flow, "--out", out]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        try:
            while (printed := process.stdout.read1()) and b"busy" not in printed:
                pass
            process.send_signal(signal.SIGINT)
            _, errors = process.communicate(timeout=30)
        finally:
            process.kill()
    assert (process.returncode, errors) == (-signal.SIGINT, b"")
    assert contents(out) == before


@pytest.mark.parametrize("system, platform", [("win32", "windows"), ("darwin", "offscreen")])
def test_plots_are_drawn_on_a_platform_that_has_fonts(monkeypatch, system, platform):
    monkeypatch.setattr(runner, "run_and_save", lambda *_: os.environ["QT_QPA_PLATFORM"])
    monkeypatch.setenv("QT_QPA_PLATFORM", "minimal")
    monkeypatch.setattr(sys, "platform", system)
    assert main(["run", "any.ows"]).startswith(platform)


#: The real canvas, with a user who presses Save and names a file in place of its event loop.
SAVING = """
import sys
from pathlib import Path
from AnyQt.QtWidgets import QFileDialog
import Orange.canvas.__main__ as orange
from orangecanvas.application.application import CanvasApplication
from orangecontrib.doubt.batch import command

def save(application):
    [window] = [w for w in application.topLevelWidgets() if isinstance(w, orange.MainWindow)]
    scheme = window.current_document().scheme()
    file = scheme.widget_for_node(scheme.nodes[0])
    application.processEvents()
    assert file.data
    window.save_action.trigger()

orange.check_for_updates = orange.send_usage_statistics = orange.pull_notifications = lambda: None
sys.argv[0] = "orange-doubt"
command.example = lambda: Path(sys.argv[1])
QFileDialog.exec, QFileDialog.selectedFiles = lambda _: True, lambda _: [sys.argv[2]]
CanvasApplication.exec = save
command.main([])
"""


def test_saving_the_example_makes_a_copy_that_finds_its_data(flow, out):
    copy = out / "copy.ows"
    subprocess.run([sys.executable, "-c", SAVING, flow, copy], check=True, timeout=120)
    assert flow.read_bytes() == FLOW.read_bytes()
    with Workflow(copy) as reopened:
        assert len(reopened["Sensitivity Doubt"].sent["Data"]) == 200


def test_a_long_title_in_any_script_names_a_file(flow, out):
    flow.write_text(FLOW.read_text().replace("Doubt Plot", "疑" * 90), encoding="utf-8")
    assert main(["run", str(flow), "--out", str(out)]) == 0
    assert list(out.glob("疑*.png"))


@pytest.mark.skipif(sys.platform == "win32", reason="its closed pipes give another error")
def test_a_reader_that_leaves_does_not_fail_the_run(flow, out):
    reading, writing = os.pipe()
    os.close(reading)
    with open(writing, "w") as pipe, redirect_stdout(pipe):
        assert main(["run", str(flow), "--out", str(out)]) == 0
    assert (out / "doubt-plot.png").exists()


def test_the_help_warns_that_workflows_run_code(capsys):
    with pytest.raises(SystemExit):
        main(["run", "--help"])
    assert "run any code" in " ".join(capsys.readouterr().out.split())
