"""Doubt Score, fed by the real Sensitivity Doubt."""

import numpy as np
import pytest
from AnyQt.QtCore import Qt
from helpers import changed, people
from Orange import evaluation
from Orange.classification import LogisticRegressionLearner, TreeLearner
from Orange.data import Domain, Table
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
        lines = set()
        with excepthook_catch():
            for index in range(widget.plot_box.count()):
                simulate.combobox_activate_index(widget.plot_box, index)
                baselines = {"lowest margin", "random"} <= set(self.saved_texts(widget))
                assert baselines == (widget.plot_box.name() != "Doubt rate")
                lines.add(widget.verdict.text())
            assert len(lines) == 7  # two plots show the remaining error
            for order in (Qt.AscendingOrder, Qt.DescendingOrder):
                widget.table.horizontalHeader().setSortIndicator(1, order)
                rates = [float(row[1].split("%")[0]) for row in widget.table.texts()]
                assert rates == sorted(rates, reverse=order == Qt.DescendingOrder)
        assert len(self.output(widget, "Curve")) == 2 * 3 * 11
        assert "lowest margin" in self.report(widget)

    def test_a_plot_without_curves_says_so(self):
        data = DATA.copy()
        with data.unlocked():
            data.Y[:] = data.get_column("town") == 0  # so no number matters
        widget = self.view(OWDoubtScore, self.output(self.doubt(data, TreeLearner()), "Analysis"))
        assert "no decision would change" in widget.verdict.text()
        assert any("Nothing to draw" in text for text in self.saved_texts(widget))
        simulate.combobox_activate_item(widget.plot_box, "Doubt rate")
        assert not any("Nothing to draw" in text for text in self.saved_texts(widget))

    def test_unlabelled_rows(self):
        test = people(seed=1).transform(Domain(DATA.domain.attributes))
        widget = self.view(OWDoubtScore, self.analysis(test=test))
        assert "no class" in self.said(widget.Information)
        domain = self.output(widget, "Scores").domain
        assert "Doubt rate" in domain and "Cost" not in domain
        assert "Changes caught" in domain and not widget.cost_table.isVisible()
        assert "lowest margin" in self.saved_texts(widget) and "would change" in self.report(widget)

    def test_changes_caught_are_those_of_fresh_draws(self):
        analysis, random = self.analysis(scheme=1), np.random.default_rng(0)
        scores = self.output(self.view(OWDoubtScore, analysis, limit=4.0), "Scores")
        for run, row in zip(analysis.runs, scores, strict=True):
            result = run.result
            again = DATA[np.repeat(result.rows, 1000)]
            for name in result.features:
                noise = random.uniform(0.9, 1.1, len(again))
                again = changed(again, name, again.get_column(name) * noise)
            labels = result.models.first.model(again).reshape(len(result), -1)
            changes = (labels != result.prediction[:, None]).mean(axis=1)
            caught = changes[result.distance <= 4].sum() / changes.sum()
            assert row["Changes caught"] == pytest.approx(caught, abs=0.04)
            assert row["Changes expected"] == pytest.approx(changes.sum(), rel=0.1)

    def test_categories_alone_have_no_changes_to_catch(self):
        widget = self.view(OWDoubtScore, self.analysis(Table("titanic")[::5], paper=False))
        assert widget.plot_box.findText("Changes caught") < 0
        assert "Changes caught" not in self.output(widget, "Scores").domain

    def test_categories_alone_stay_doubtful_with_many_steps(self):
        data = Table("titanic")[::5]
        few, many = (self.analysis(data, paper=False, limit=20.0, step=s) for s in (5.0, 0.1))
        doubtful = few.runs[0].result.doubt
        assert doubtful.any() and (many.runs[0].result.doubt == doubtful).all()
        widget = self.view(OWDoubtScore, many)
        assert len(self.output(widget, "Scores")) and not self.said(widget.Error)

    def test_choosing_columns(self):
        analysis = self.analysis()
        widget = self.view(OWDoubtScore, analysis)
        table = widget.table
        assert len(table.cells.header) == 6 and not widget.target_box.isVisible()
        for action in table.menu.actions():
            if action.isVisible():
                action.trigger()
        assert "Recall" in table.cells.header and "Doubt\nrate" not in table.cells.header
        assert widget.target_box.isVisible()
        again = self.view(OWDoubtScore, analysis, **self.reopened(widget))
        assert again.table.cells.header == table.cells.header
        widget.resize(750, 500)
        widget.grab()
        names = table.rect().adjusted(0, 0, table.columnWidth(0) - table.width() - 1, -25)
        before = table.grab(names).toImage()
        table.horizontalScrollBar().setValue(200)
        assert table.columnViewportPosition(0) == -200 and table.grab(names).toImage() == before

    def test_a_plot_by_group_from_an_earlier_release(self):
        old = {"__version__": 1, "plot_title": "Doubt rate by group", "group": "town"}
        widget = self.view(OWDoubtScore, self.analysis(), **old)
        assert widget.plot_box.name() == "Doubt rate"
        assert "Doubt Audit. Connect one, and tick 'town'" in self.said(widget.Information)
        self.choose(widget, widget.plot_box, "Cost")
        assert not self.said(widget.Information) and "group" not in self.reopened(widget)
