"""Redraws the pictures in docs/ from the example workflows.

python scripts/screenshots.py           writes docs/widgets/images and docs/images
python scripts/screenshots.py DIR       writes every picture to DIR, light and dark
"""

import os
import sys
import tempfile
import warnings
from pathlib import Path

from AnyQt.QtCore import QDir, QSettings
from AnyQt.QtTest import QTest
from AnyQt.QtWidgets import QWidget
from Orange.canvas.mainwindow import MainWindow
from Orange.classification import NaiveBayesLearner
from orangecanvas import styles
from orangecanvas.registry.qt import QtWidgetRegistry

from orangecontrib.doubt.batch.workflow import Workflow, application, registry

ROOT = Path(__file__).resolve().parent.parent
#: By workflow: each picture's name, and the title of its widget.
PICTURES = {
    "1-german-credit": {"sensitivity-doubt": "Sensitivity Doubt", "doubt-plot": "Doubt Plot"},
    "2-attrition": {"doubt-score": "Score at 50%"},
    "4-costs": {
        "doubt-plot-overview": "Doubt Plot",
        "doubt-score-cost": "Doubt Score",
        "doubt-audit": "Doubt Audit",
    },
    "5-one-case": {"what-if": "Advice", "doubt-plot-joint": "Plot, together"},
}


def save(flow: Workflow, widget: QWidget, path: Path) -> None:
    widget.resize(widget.sizeHint())
    widget.show()
    flow.wait()
    # Without the status bar, whose symbols depend on the fonts at hand.
    widget.grab(widget.rect().adjusted(0, 0, 0, -widget.statusBar().height())).save(str(path))


def elimination(flow: Workflow) -> QWidget:
    kind = next(w for w in registry().widgets("Doubt") if w.name == "Rand Elimination")
    widget = flow.scheme.widget_for_node(flow.scheme.new_node(kind))
    widget.keep = 6
    widget.set_data(flow["Sensitivity Doubt"].data)
    widget.set_learner(NaiveBayesLearner())
    widget.handleNewSignals()
    return widget


def widgets(folder: Path, suffix: str = "") -> None:
    for name, pictures in PICTURES.items():
        with Workflow(ROOT / "tutorials" / f"{name}.ows") as flow:
            for picture, title in pictures.items():
                save(flow, flow[title], folder / f"{picture}{suffix}.png")
            if "sensitivity-doubt" in pictures:
                save(flow, elimination(flow), folder / f"rand-elimination{suffix}.png")


def canvas(path: Path) -> None:
    window = MainWindow()
    sheet, folders = styles.style_sheet("orange.qss")
    for prefix, folder in folders:
        QDir.addSearchPath(prefix, folder)
    window.setStyleSheet(sheet)
    window.set_widget_registry(QtWidgetRegistry(registry()))
    window.resize(1024, 560)
    window.show()
    window.load_scheme(str(ROOT / "tutorials" / "1-german-credit.ows"))
    for index in range(window.widgets_tool_box.count()):
        action = window.widgets_tool_box.tabAction(index)
        action.setChecked(action.text() == "Doubt")
    QTest.qWait(6000)
    window.grab().save(str(path))


def main() -> None:
    os.environ["QT_QPA_PLATFORM"] = "offscreen"
    os.environ["QT_LOGGING_RULES"] = "*.warning=false"
    warnings.showwarning = lambda *_, **__: None
    application().setStyle("fusion")
    if len(sys.argv) > 1:
        (folder := Path(sys.argv[1])).mkdir(exist_ok=True)
        widgets(folder)
        application().setPalette(styles.colorthemes["dark"]())
        widgets(folder, "-dark")
        return
    widgets(ROOT / "docs/widgets/images")
    with tempfile.TemporaryDirectory() as settings:  # not the user's own
        QSettings.setDefaultFormat(QSettings.IniFormat)
        QSettings.setPath(QSettings.IniFormat, QSettings.UserScope, settings)
        canvas(ROOT / "docs/images/canvas.png")


if __name__ == "__main__":
    main()
