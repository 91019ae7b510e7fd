"""Doubt Score, fed by the real Sensitivity Doubt."""

import numpy as np
import pytest
from AnyQt.QtCore import Qt
from helpers import changed, people
from Orange import evaluation
from Orange.classification import LogisticRegressionLearner, TreeLearner
from Orange.data import Domain
from Orange.widgets.evaluate.owtestandscore import OWTestAndScore
from orangewidget.tests.utils import excepthook_catch, simulate
from widget_case import DATA, ViewerCase

from orangecontrib.doubt.widgets.owdoubtscore import OWDoubtScore


class TestDoubtScore(ViewerCase):
    def setUp(self):
        self.widget = self.create_widget(OWDoubtScore)

    def test_all_rows_scores_equal_test_and_scores(self):
        data = changed(
            people(classes=3), "risk", np.where(np.arange(240) % 11, people(classes=3).Y, np.nan)
        )
        theirs = self.create_widget(OWTestAndScore)
        self.send_signal("Data", data, widget=theirs)
        for slot, learner in enumerate((LogisticRegressionLearner(), TreeLearner())):
            self.send_signal("Learner", learner, slot, widget=theirs)
        results = self.get_output("Evaluation Results", widget=theirs, wait=20000)
        scores = self.output(self.view(OWDoubtScore, self.analysis(data), limit=0.0), "Scores")
        for name, expected in (
            ("Accuracy, all", evaluation.CA(results)),
            ("Precision", evaluation.Precision(results, average="weighted")),
            ("Recall", evaluation.Recall(results, average="weighted")),
            ("F1", evaluation.F1(results, average="weighted")),
            ("MCC", evaluation.MatthewsCorrCoefficient(results)),
        ):
            np.testing.assert_allclose(scores.get_column(name), expected)

    def test_dragging_the_limit(self):
        analysis = self.analysis()
        widget, result = self.view(OWDoubtScore, analysis), analysis.runs[0].result
        widget.plot.line.setValue(3.2)
        widget.plot.line.sigDragged.emit(widget.plot.line)
        assert f"{(result.distance <= 3).sum()}/240" in widget.table.texts()[0][1]
        widget.plot.line.sigPositionChangeFinished.emit(widget.plot.line)
        np.testing.assert_array_equal(
            self.output(widget, "Analysis").runs[0].result.doubt, result.distance <= 3
        )
        assert (
            self.output(
                self.view(OWDoubtScore, analysis, **self.reopened(widget)), "Analysis"
            ).limit
            == 3
        )
        widget.slider.setValue(0)
        assert self.output(widget, "Analysis") is None and "no limit" in self.said(
            widget.Information
        )

    def test_costs_and_advice(self):
        analysis = self.analysis()
        widget, result = self.view(OWDoubtScore, analysis), analysis.runs[0].result
        widget.cost_table.item(0, 1).setText("5,5")
        widget.cost_table.item(1, 0).setText("much")
        cost = np.array([[0, 5.5], [1, 0]])[DATA.Y.astype(int), result.prediction]
        expected = np.where(result.doubt, 0.25, cost).mean()
        assert self.output(widget, "Scores").get_column("Cost")[0] == pytest.approx(expected)
        widget.review_edit.setText("100")
        widget.review_edit.editingFinished.emit()
        widget.advise_button.click()
        assert ": none." in widget.advice.text() and widget.level == 0

    def test_every_plot_sorting_and_report(self):
        widget = self.view(OWDoubtScore, self.analysis(joint=1, scheme=1))
        with excepthook_catch():
            for index in range(widget.plot_box.count()):
                simulate.combobox_activate_index(widget.plot_box, index)
                baselines = {"lowest margin", "random"} <= set(self.saved_texts(widget))
                assert baselines == (widget.plot_box.name() != "Doubt rate")
            for order in (Qt.AscendingOrder, Qt.DescendingOrder):
                widget.table.horizontalHeader().setSortIndicator(1, order)
                rates = [float(row[1].split("%")[0]) for row in widget.table.texts()]
                assert rates == sorted(rates, reverse=order == Qt.DescendingOrder)
        assert len(self.output(widget, "Curve")) == 2 * 3 * 11
        assert "lowest margin" in self.report(widget)

    def test_unlabelled_rows(self):
        test = people(seed=1).transform(Domain(DATA.domain.attributes))
        widget = self.view(OWDoubtScore, self.analysis(test=test))
        assert "no class" in self.said(widget.Information)
        domain = self.output(widget, "Scores").domain
        assert "Doubt rate" in domain and "Cost" not in domain
        self.choose(widget, widget.plot_box, "Doubt rate by group")
        assert "town" in self.saved_texts(widget) and self.report(widget)
