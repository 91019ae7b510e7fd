"""Doubt Plot, Doubt Score and What If, fed by the real Sensitivity Doubt."""

import tempfile
from pathlib import Path

import numpy as np
import pytest
from AnyQt.QtCore import QPointF, Qt
from AnyQt.QtGui import QImage
from AnyQt.QtWidgets import QApplication
from helpers import NUMERIC, changed, people, plain_loop
from Orange import evaluation, preprocess
from Orange.base import Model
from Orange.classification import LogisticRegressionLearner, SVMLearner, TreeLearner
from Orange.data import ContinuousVariable, Domain, Table
from Orange.widgets.evaluate.owtestandscore import OWTestAndScore
from orangewidget.io import PdfFormat, PngFormat, SvgFormat
from orangewidget.tests.utils import excepthook_catch, simulate
from widget_case import WidgetCase, svg_texts

from orangecontrib.doubt.widgets.owdoubtplot import OWDoubtPlot
from orangecontrib.doubt.widgets.owdoubtscore import OWDoubtScore
from orangecontrib.doubt.widgets.owwhatif import OWWhatIf

DATA = people(missing=0.03)


class ViewerCase(WidgetCase):
    def analysis(self, data=DATA, **settings):
        learners = (LogisticRegressionLearner(), TreeLearner())
        return self.output(self.doubt(data, *learners, **{"limit": 10.0} | settings), "Analysis")

    def saved_texts(self, widget):
        """Saves the plot in every format; returns the words of the SVG, which has no bitmaps."""
        with tempfile.TemporaryDirectory() as folder:
            png, svg, pdf = (Path(folder, f"plot.{kind}") for kind in ("png", "svg", "pdf"))
            for writer, path in ((PngFormat, png), (SvgFormat, svg), (PdfFormat, pdf)):
                writer.write_image(str(path), getattr(widget, widget.graph_name))
            assert QImage(str(png)).width() > 300 and pdf.read_bytes().startswith(b"%PDF")
            assert b"<image" not in svg.read_bytes()
            return svg_texts(svg)


class TestDoubtPlot(ViewerCase):
    def setUp(self):
        self.widget = self.create_widget(OWDoubtPlot)

    def test_markers_are_the_models_answers(self):
        analysis = self.analysis()
        widget, result = self.view(OWDoubtPlot, analysis), analysis.runs[0].result
        assert len(widget.figure.cases) == 8
        for case in widget.figure.cases:
            model, row = result.jury.judges[result.fold[case.row]].model, DATA[[case.row] * 21]
            for strip in case.strips:
                percent = np.array([point.percent for point in strip.points])
                nudged = changed(
                    row, strip.name, row.get_column(strip.name) * (100 + percent) / 100
                )
                labels, probabilities = model(nudged, Model.ValueProbs)
                assert [point.label for point in strip.points] == labels.tolist()
                assert [p.probability for p in strip.points] == pytest.approx(
                    probabilities.max(axis=1)
                )
        first, frame = widget.figure.cases[0], widget.figure._frames[0]
        tip = widget.figure.tip_at(frame.topLeft() + QPointF(5, 5))
        assert f"income = {DATA.X[first.row, 0] * 1.1:.7g} (+10%)" in tip and "probability" in tip

    def test_sort_filter_page_and_title(self):
        analysis = self.analysis()
        widget, result = self.view(OWDoubtPlot, analysis), analysis.runs[1].result
        self.choose(widget, widget.model_box, "tree")
        self.choose(widget, widget.controls.sort, "Row")
        self.choose(widget, widget.feature_box, "income")
        widget.next.click()
        self.choose(widget, widget.title_box, "town")
        rows = np.flatnonzero(np.isfinite(result.first_flip[:, 0]).any(axis=1))[8:16]
        assert [case.row for case in widget.figure.cases] == rows.tolist()
        assert any(
            text.startswith(f"{DATA[int(rows[0])]['town']}: ") for text in self.saved_texts(widget)
        )

    def test_selection_is_sent_and_saved(self):
        analysis = self.analysis()
        widget = self.view(OWDoubtPlot, analysis)
        frames, rows = widget.figure._frames, [case.row for case in widget.figure.cases]
        self.drag(widget.figure, frames[0].center(), frames[2].center())
        self.drag(widget.figure, frames[1].center(), frames[1].center(), Qt.ControlModifier)
        chosen = sorted((rows[0], rows[2]))
        assert self.output(widget, "Selected Data").ids.tolist() == DATA.ids[chosen].tolist()
        assert np.flatnonzero(self.output(widget, "Data").get_column("Selected")).tolist() == chosen
        again = self.view(OWDoubtPlot, self.analysis(), **self.reopened(widget))
        assert self.output(again, "Selected Data").ids.tolist() == DATA.ids[chosen].tolist()
        self.send(again, "Analysis", self.analysis(DATA[::-1]))
        assert self.output(again, "Selected Data") is None
        self.send(again, "Analysis", None)
        assert self.output(again, "Data") is None

    def test_overview(self):
        analysis = self.analysis()
        widget, result = self.view(OWDoubtPlot, analysis, view=1), analysis.runs[0].result
        frame = widget.figure._frame
        self.drag(widget.figure, frame.topLeft(), frame.bottomRight())
        assert set(self.output(widget, "Selected Data").ids) == set(DATA.ids[result.doubt])
        flips = result.first_flip[widget.order[0]].ravel()
        tip = widget.figure.tip_at(
            frame.topLeft() + QPointF((flips.argmin() + 0.5) * frame.width() / 6, 2)
        )
        assert f"{flips.min():g}%) flips it" in tip
        assert set(NUMERIC) <= set(self.saved_texts(widget))

    def test_many_features_many_steps_and_joint_moves(self):
        random = np.random.default_rng(0)
        x = random.lognormal(0, 0.3, (200, 40))
        features = [ContinuousVariable(f"<b>{index}") for index in range(40)]
        data = Table.from_numpy(Domain(features, DATA.domain.class_var), x, x[:, 0] > x[:, 1])
        for joint in (0, 1):
            analysis = self.analysis(data, joint=joint, step=0.25)
            widget, result = self.view(OWDoubtPlot, analysis), analysis.runs[0].result
            with excepthook_catch():
                for case in widget.figure.cases:
                    assert len(case.strips) <= 8
                    flipped = [
                        p.percent for s in case.strips for p in s.points if p.label != case.label
                    ]
                    assert min(map(abs, flipped)) == result.distance[case.row]
                assert ("together" in self.saved_texts(widget)) == bool(joint)
                widget.controls.view.buttons[1].click()
                assert "<b>0" in self.saved_texts(widget)

    def test_nothing_doubtful_is_said_in_the_plot(self):
        data = changed(people(), "income", 1000 + 5000 * people().Y + np.arange(240))
        widget = self.view(OWDoubtPlot, self.analysis(data))
        assert "No doubtful rows" in " ".join(self.saved_texts(widget))

    def test_clipboard_and_report(self):
        widget = self.view(OWDoubtPlot, self.analysis())
        widget.copy_to_clipboard()
        assert QApplication.clipboard().image().width() > 300
        assert "<img" in self.report(widget)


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


class TestWhatIf(ViewerCase):
    def setUp(self):
        self.widget = self.create_widget(OWWhatIf)

    def test_edits_follow_the_model_that_judged_the_row(self):
        analysis = self.analysis()
        widget, result = self.view(OWWhatIf, analysis), analysis.runs[0].result
        assert result.distance[widget.row] == result.distance.min()
        model, rows = result.jury.judges[result.fold[widget.row]].model, widget.panel.rows
        for position in range(100, 400, 20):  # a drag, faster than the answers
            rows["income"].slider.setValue(position)
        simulate.combobox_activate_item(rows["town"].list, "c")
        case = changed(
            changed(DATA[[widget.row]], "income", rows["income"].number.number()), "town", 2
        )
        np.testing.assert_array_equal(self.output(widget, "Data").X, case.X)
        np.testing.assert_allclose(widget.answer.probabilities, model(case, Model.Probs)[0])
        assert (
            widget.answer.verdict
            == np.isfinite(plain_loop(model, case, NUMERIC, range(1, 11))).any()
        )

        track = rows["age"].dial.track
        along = model(changed(case[[0] * len(track)], "age", track)).astype(int)
        assert rows["age"].slider.colors == [widget.class_colors()[label] for label in along]
        assert "Edited to" in self.report(widget)
        again = self.view(OWWhatIf, analysis, **self.reopened(widget))
        np.testing.assert_array_equal(self.output(again, "Data").X, case.X)
        widget.reset_button.click()
        np.testing.assert_array_equal(self.output(widget, "Data").X, DATA.X[[widget.row]])

    def test_support_has_the_sign_of_the_coefficient(self):
        widget = self.view(OWWhatIf, self.analysis(), edits={})
        for name, value in (("income", 9000), ("age", 69), ("debt", 12)):
            widget.panel.edited.emit(name, value)
        self.settle(widget)
        widget.panel.edited.emit("income", 4500)
        self.settle(widget)
        assert "good" in widget.headline.text()
        assert "supports" in widget.panel.rows["age"].support.text()
        assert "contradicts" in widget.panel.rows["debt"].support.text()

    def test_a_click_in_doubt_plot_opens_the_case(self):
        analysis = self.analysis()
        plot, widget = self.view(OWDoubtPlot, analysis), self.view(OWWhatIf, analysis)
        centre = plot.figure._frames[5].center()
        self.drag(plot.figure, centre, centre)
        self.send(widget, "Data Subset", self.output(plot, "Selected Data"))
        assert widget.row == plot.figure.cases[5].row
        self.send(widget, "Data Subset", people(seed=3))
        assert "none of the rows" in self.said(widget.Warning)
        self.send(widget, "Analysis", None)
        assert self.output(widget, "Data") is None

    def test_standardised_data_is_edited_in_its_original_units(self):
        data = preprocess.Normalize()(DATA)
        widget = self.view(OWWhatIf, self.output(self.doubt(data, SVMLearner()), "Analysis"))
        widget.panel.edited.emit("age", 40)
        expected = changed(DATA[[widget.row]], "age", 40).transform(data.domain)
        np.testing.assert_allclose(self.output(widget, "Data").X, expected.X)
