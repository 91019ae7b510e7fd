"""Doubt Audit, fed by the real Sensitivity Doubt."""

import tempfile
from pathlib import Path
from unittest.mock import patch

import numpy as np
from AnyQt.QtCore import Qt
from AnyQt.QtWidgets import QFileDialog
from helpers import people
from Orange.data import StringVariable
from widget_case import DATA, ViewerCase

from orangecontrib.doubt import audit
from orangecontrib.doubt.widgets.owdoubtaudit import OWDoubtAudit


class TestDoubtAudit(ViewerCase):
    def setUp(self):
        self.widget = self.create_widget(OWDoubtAudit)

    def tick(self, widget, name):
        table = widget.attributes.table
        index = table.cells.index(table.texts().index([name]), 0)
        table.cells.setData(index, Qt.Checked, Qt.CheckStateRole)
        self.settle(widget)

    def click(self, widget, label, modifier=Qt.NoModifier):
        widget.grab()
        box = widget.figure._boxes[[line.label for line in widget.chart.lines].index(label)]
        self.drag(widget.figure, box.center(), box.center(), modifier)
        return self.output(widget, "Selected Data")

    def test_a_click_sends_a_segments_rows_and_is_saved(self):
        doubt = self.analysis(scheme=1).runs[0].result
        desks = np.full(240, "Bob", object)
        desks[doubt.rows[doubt.doubt]] = desks[::20] = "<b>Ann"
        data = DATA.add_column(StringVariable("desk"), desks, to_metas=True)
        analysis = self.analysis(data, scheme=1)
        widget, label = self.view(OWDoubtAudit, analysis), "desk is “<b>Ann”"
        expected = DATA.ids[doubt.rows[desks[doubt.rows] != "Bob"]].tolist()
        assert self.click(widget, label).ids.tolist() == expected
        assert self.output(widget, "Data").get_column("Selected").sum() == len(expected)
        assert self.output(widget, "Segments").get_column("Segment")[0] == label
        assert label in self.saved_texts(widget) and label in widget.words.toPlainText()
        assert "likely" in widget.figure.tip_at(widget.figure._boxes[0].center())
        again = self.view(OWDoubtAudit, analysis, **self.reopened(widget))
        assert self.output(again, "Selected Data").ids.tolist() == expected
        assert self.click(widget, label, Qt.ControlModifier) is None
        self.send(widget, "Analysis", None)
        assert not any(widget.sent.values()) and not widget.save_button.isVisible()

    def test_protected_attributes_and_the_same_note_everywhere(self):
        analysis = self.analysis()
        widget, result = self.view(OWDoubtAudit, analysis), analysis.runs[1].result
        assert widget.tabs.count() == 2 and not widget.decision_box.isVisible()
        self.choose(widget, widget.model_box, "tree")
        self.tick(widget, "town")
        self.choose(widget, widget.decision_box, "good")
        expected = audit(result, ["town"], decision="good")
        assert widget.note() == expected.to_html()
        body = expected.to_html().partition("<body>")[2].partition("</body>")[0]
        assert body in self.report(widget)
        assert self.output(widget, "Swaps").get_column("Changed").tolist() == list(
            expected.swaps["Changed"]
        )
        widget.tabs.setCurrentIndex(2)
        assert self.click(widget, "b").ids.tolist() == DATA.ids[DATA.X[:, 3] == 1].tolist()
        widget.tabs.setCurrentIndex(3)
        assert self.output(widget, "Selected Data") is None
        swap = expected.swaps.query("From == 'a' and To == 'c'").iloc[0]
        assert len(self.click(widget, "a → c")) == swap["Changed"]
        with tempfile.TemporaryDirectory() as folder:
            for path in (Path(folder, "absent", "note.html"), Path(folder, "note.html")):
                with patch.object(QFileDialog, "getSaveFileName", return_value=(str(path), "")):
                    widget.save_button.click()
                assert ("could not be saved" in self.said(widget.Warning)) != path.exists()
            assert path.read_text(encoding="utf-8") == expected.to_html()

    def test_an_attribute_that_cannot_be_protected_can_be_unticked(self):
        names = np.array([f"n{row}" for row in range(240)], object)
        data = people().add_column(StringVariable("name"), names, to_metas=True)
        widget = self.view(OWDoubtAudit, self.analysis(data), protected=["name", "gone"])
        assert "240 values" in self.said(widget.Error) and self.output(widget, "Data") is None
        self.tick(widget, "name")
        assert not self.said(widget.Error) and len(self.output(widget, "Data")) == 240
