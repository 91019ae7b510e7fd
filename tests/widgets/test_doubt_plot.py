"""Doubt Plot, fed by the real Sensitivity Doubt."""

import re

import numpy as np
from AnyQt.QtCore import QPointF, Qt
from AnyQt.QtWidgets import QApplication
from helpers import NUMERIC, changed, people
from Orange.base import Model
from Orange.data import ContinuousVariable, Domain, Table
from Orange.regression import LinearRegressionLearner
from orangewidget.tests.utils import excepthook_catch
from widget_case import DATA, ViewerCase

from orangecontrib.doubt.presenters.plot.cases import cases
from orangecontrib.doubt.widgets.owdoubtplot import OWDoubtPlot


class TestDoubtPlot(ViewerCase):
    def setUp(self):
        self.widget = self.create_widget(OWDoubtPlot)

    def test_markers_are_the_models_answers(self):
        analysis = self.analysis(paper=False, fill_missing=True)
        result, kinds = analysis.runs[0].result, set()
        widget = self.view(OWDoubtPlot, analysis)
        assert len(widget.figure.cases) == 8
        first, frame = widget.figure.cases[0], widget.figure._frames[0]
        tip = widget.figure.tip_at(frame.topLeft() + QPointF(5, 5))
        assert f"income = {DATA.X[first.row, 0] + 1:g} (one unit)" in tip and "probability" in tip
        for case in cases(result, np.flatnonzero(result.doubt), "", lambda _: None):
            model = result.models.adapters[result.fold[case.row]].model
            for strip in case.strips:
                variable = DATA.domain[strip.name.removesuffix(" (unknown)")]
                values = [variable.to_val(point.value) for point in strip.points]
                rows = changed(DATA[[case.row] * len(values)], variable.name, values)
                labels, probabilities = model(rows, Model.ValueProbs)
                assert [point.label for point in strip.points] == labels.tolist()
                assert [p.tip[-4:] for p in strip.points] == [
                    f"{p:.2f}" for p in probabilities.max(1)
                ]
                # Only what was tried: no value twice, and no column for a zero that cannot move.
                assert len({point.value for point in strip.steps}) == len(strip.steps) != 1
                kinds |= {kind for kind in ("steps", "units", "listed") if getattr(strip, kind)}
        assert len(kinds) == 3

    def test_long_class_names_give_way_to_the_tipping_point(self):
        source = self.doubt(Table("housing"), LinearRegressionLearner())
        source.cutoff_list.edited.emit([20.000001, 25.000001])
        widget = self.view(OWDoubtPlot, self.output(source, "Analysis"))
        words = " ".join(self.saved_texts(widget))
        assert "Flips if" in words
        tipping = (re.search(r"[\d.]+", case.condition)[0] for case in widget.figure.cases)
        assert all(number in words for number in tipping)

    def test_either_view_can_come_first(self):
        for view in (0, 1):
            widget = self.view(OWDoubtPlot, self.analysis(), view=view)
            with excepthook_catch():
                widget.controls.view.buttons[1 - view].click()
                widget.grab()  # while the worker is busy
            self.settle(widget)
            assert not widget.figure.message

    def test_categories_are_drawn_by_name(self):
        widget = self.view(OWDoubtPlot, self.analysis(Table("titanic"), paper=False))
        texts = self.saved_texts(widget)
        assert {"female", "survived:"} <= set(texts) and not any("%" in text for text in texts)
        widget.controls.view.buttons[1].click()
        assert not any("%" in text for text in self.saved_texts(widget))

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
            text.startswith(f"{DATA[int(rows[0])]['town']} · risk: ")
            for text in self.saved_texts(widget)
        )

    def test_sorting_by_chance(self):
        analysis = self.analysis()
        widget, result = self.view(OWDoubtPlot, analysis), analysis.runs[0].result
        self.choose(widget, widget.controls.sort, "Chance of a change")
        highest = np.sort(result.chance[result.doubt])[::-1]
        assert [result.chance[case.row] for case in widget.figure.cases] == highest[:8].tolist()
        assert f"{highest[0]:.0%} to flip" in self.saved_texts(widget)
        widget.controls.view.buttons[1].click()
        self.settle(widget)
        assert result.chance[widget.figure._rows].tolist() == highest.tolist()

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
        assert f"{flips.min():g}% flips it" in tip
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
                        p.height for s in case.strips for p in s.points if p.label != case.label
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
