"""The bases of the widget tests."""

import tempfile
import time
from pathlib import Path
from xml.etree import ElementTree

import pytest
from AnyQt.QtCore import QPoint, Qt
from AnyQt.QtGui import QImage
from AnyQt.QtTest import QTest
from helpers import people
from Orange.classification import LogisticRegressionLearner, TreeLearner
from Orange.widgets.tests import base
from orangewidget.io import PdfFormat, PngFormat, SvgFormat
from orangewidget.tests.utils import simulate

from orangecontrib.doubt.widgets.owsensitivitydoubt import OWSensitivityDoubt

DATA = people(missing=0.03)
PAPER = {"paper": True, "fill_missing": False}


class WidgetCase(base.WidgetTest):
    __test__ = False

    def __init_subclass__(cls):
        cls.__test__ = cls.__name__.startswith("Test")

    @pytest.fixture(autouse=True)
    def few_chances(self, monkeypatch):
        """The review list's chances take longer than the analysis, and few tests read them."""
        monkeypatch.setattr("orangecontrib.doubt.presenters.analysis.review.MOST_CHANCES", 3)

    def settle(self, widget):
        deadline = time.monotonic() + 60
        while widget.task is not None:
            assert time.monotonic() < deadline
            QTest.qWait(5)

    def send(self, widget, name, value, *slot):
        self.send_signal(name, value, *slot, widget=widget)
        self.settle(widget)

    def output(self, widget, name):
        self.settle(widget)
        return self.get_output(name, widget=widget)

    def choose(self, widget, box, text):
        simulate.combobox_activate_item(box, text)
        self.settle(widget)

    def doubt(self, data, *learners, test=None, models=(), **settings):
        widget = self.create_widget(OWSensitivityDoubt, stored_settings=settings)
        self.send(widget, "Data", data)
        self.send(widget, "Test Data", test)
        for name, sources in (("Learner", learners), ("Model", models)):
            for slot, source in enumerate(sources):
                self.send(widget, name, source, slot)
        return widget

    def view(self, kind, analysis, **settings):
        widget = self.create_widget(kind, stored_settings=settings)
        self.send(widget, "Analysis", analysis)
        return self.shown(widget)

    def shown(self, widget):
        widget.resize(widget.sizeHint())
        widget.show()
        QTest.qWait(1)
        widget.grab()
        return widget

    def reopened(self, widget):
        return widget.settingsHandler.pack_data(widget)

    @staticmethod
    def said(group):
        return "\n".join(map(str, group.active))

    @staticmethod
    def report(widget):
        widget.create_report_html()
        return widget.report_html

    @staticmethod
    def drag(view, start, end, modifier=Qt.NoModifier):
        start, end = (QPoint(round(point.x()), round(point.y())) for point in (start, end))
        QTest.mousePress(view.viewport(), Qt.LeftButton, modifier, start)
        QTest.mouseRelease(view.viewport(), Qt.LeftButton, modifier, end)


def svg_texts(path):
    return [e.text.strip() for e in ElementTree.parse(path).iter() if e.tag.endswith("}text")]


class ViewerCase(WidgetCase):
    def analysis(self, data=DATA, **settings):
        learners = (LogisticRegressionLearner(), TreeLearner())
        return self.output(
            self.doubt(data, *learners, **{"limit": 10.0} | PAPER | settings), "Analysis"
        )

    def saved_texts(self, widget):
        """Saves the plot in every format; returns the words of the SVG, which has no bitmaps."""
        with tempfile.TemporaryDirectory() as folder:
            png, svg, pdf = (Path(folder, f"plot.{kind}") for kind in ("png", "svg", "pdf"))
            for writer, path in ((PngFormat, png), (SvgFormat, svg), (PdfFormat, pdf)):
                writer.write_image(str(path), getattr(widget, widget.graph_name))
            assert QImage(str(png)).width() > 300 and pdf.read_bytes().startswith(b"%PDF")
            assert b"<image" not in svg.read_bytes()
            return svg_texts(svg)
