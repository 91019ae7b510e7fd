"""What If, fed by the real Sensitivity Doubt."""

import threading
import time
from unittest.mock import patch

import numpy as np
from AnyQt.QtCore import Qt
from AnyQt.QtTest import QTest
from helpers import NUMERIC, changed, people, plain_loop
from Orange import preprocess
from Orange.base import Model
from Orange.classification import LogisticRegressionLearner, SVMLearner
from Orange.data import Domain, StringVariable, Table
from Orange.regression import LinearRegressionLearner
from orangewidget.tests.utils import simulate
from widget_case import DATA, ViewerCase

from orangecontrib.doubt.presenters.what_if.adviser import Adviser
from orangecontrib.doubt.widgets.owdoubtplot import OWDoubtPlot
from orangecontrib.doubt.widgets.owwhatif import OWWhatIf


class TestWhatIf(ViewerCase):
    def setUp(self):
        self.widget = self.create_widget(OWWhatIf)

    def test_edits_follow_the_model_that_judged_the_row(self):
        analysis = self.analysis()
        widget, result = self.view(OWWhatIf, analysis), analysis.runs[0].result
        assert result.distance[widget.row] == result.distance.min()
        model, rows = result.models.adapters[result.fold[widget.row]].model, widget.panel.rows
        for position in range(100, 400, 20):  # a drag, faster than the answers
            rows["income"].slider.setValue(position)
        simulate.combobox_activate_item(rows["town"].list, "c")
        case = changed(
            changed(DATA[[widget.row]], "income", rows["income"].number.number()), "town", 2
        )
        np.testing.assert_array_equal(self.output(widget, "Data").X, case.X)
        np.testing.assert_allclose(widget.answer.probabilities, model(case, Model.Probs)[0])
        assert (widget.answer.verdict == "doubt") == np.isfinite(
            plain_loop(model, case, NUMERIC, range(1, 11))
        ).any()

        track = rows["age"].feature.track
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
        assert "good" in widget.answer_view.headline.text()
        assert "towards good" in widget.panel.rows["age"].effect.text()
        assert "towards bad" in widget.panel.rows["debt"].effect.text()

    def test_sliders_keep_to_possible_values_and_the_model_is_named(self):
        analysis = self.analysis()
        widget = self.view(OWWhatIf, analysis)
        assert f"fold {analysis.runs[0].result.fold[widget.row] + 1} of 5" in self.report(widget)
        for position in (1, 333, 777):
            for name, decimals in (("age", 0), ("debt", 1)):
                widget.panel.rows[name].slider.setValue(position)
                assert 0 <= widget.edits[name] == round(widget.edits[name], decimals)
        self.settle(widget)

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


class TestWays(ViewerCase):
    FEW = DATA[:60]
    FINAL = LogisticRegressionLearner()(FEW)

    def setUp(self):
        self.widget = self.create_widget(OWWhatIf)

    def what_if(self, data=FEW, learner=None, **settings):
        self.source = self.doubt(data, learner or LogisticRegressionLearner())
        return self.view(OWWhatIf, self.output(self.source, "Analysis"), **settings)

    def test_it_says_when_the_final_model_disagrees_with_the_fold(self):
        widget = self.what_if()
        result = widget.run.result
        differs = self.FINAL(self.FEW[result.rows]) != result.prediction
        for kind in (True, False):
            widget.case_table.selectRow(np.flatnonzero(differs[widget.case_table.order] == kind)[0])
            self.settle(widget)
            assert ("Two models disagree" in self.report(widget)) == kind

    def test_a_click_applies_a_way_that_holds_for_the_final_model(self):
        widget = self.what_if(search_text="bad")
        widget.case_table.selectRow(len(widget.case_table.order) - 1)
        self.settle(widget)
        assert "fitted on all the data" in widget.adviser_label.text()
        view = widget.way_list
        for line in list(view.ways):
            place = view.visualItemRect(view.item(line)).center()
            QTest.mouseClick(view.viewport(), Qt.LeftButton, pos=place)
            case = self.output(widget, "Data")
            assert self.FINAL(case)[0] == 1 and view.item(line).isSelected()
            np.testing.assert_allclose(
                widget.answer.probabilities, self.FINAL(case, Model.Probs)[0]
            )
        assert len(view.ways) > 1 and "fitted on all the data" in widget.model_label.text()
        assert all(way.sentence in self.report(widget) for way in view.ways.values())

        own = self.FEW[[widget.row] * 200]
        alone = {way.shifts[0].feature for way in view.ways.values() if len(way.shifts) == 1}
        for name in [*NUMERIC, "town"]:
            column = self.FEW.get_column(name)
            values = np.linspace(np.nanmin(column), np.nanmax(column), 200).round()
            would_do = (self.FINAL(changed(own, name, values)) == 1).any()
            assert (name in alone) == (would_do and not np.isnan(own.get_column(name)[0]))

    def test_locks_hold_in_the_output_and_are_remembered_per_data_set(self):
        widget = self.what_if()
        self.choose(widget, widget.goal.wanted_box, "good")
        widget.goal.least_box.setValue(80)
        for name, words in (("income", "Locked"), ("debt", "May only rise")):
            actions = widget.panel.rows[name].lock.choices.actions()
            next(action for action in actions if action.text() == words).trigger()
        ways = self.output(widget, "Ways")
        rows, found = ways.get_column("Row number").astype(int) - 1, ways.get_column("Way") > 0
        before = self.FEW[rows]
        assert set(rows) == set(range(60)) and (ways.get_column("Cost") > 0).any()
        assert ((self.FINAL(ways, Model.Probs)[:, 1] >= 0.8) == found).all()
        np.testing.assert_array_equal(ways.get_column("income"), before.get_column("income"))
        assert not (ways.get_column("debt") < before.get_column("debt")).any()

        analysis, locks = widget.analysis, {"income": "fixed", "debt": "up"}
        again = self.view(OWWhatIf, analysis, **self.reopened(widget))
        np.testing.assert_array_equal(self.output(again, "Ways").X, ways.X)
        other = self.doubt(Table("iris")[::5], LogisticRegressionLearner())
        self.send(widget, "Analysis", self.output(other, "Analysis"))
        assert widget.locks == {} and widget.goal.wanted_box.currentText() == "The runner-up"
        self.send(widget, "Analysis", analysis)
        assert widget.locks == locks and widget.panel.rows["income"].lock.lock == "fixed"

    def test_cases_are_searched_and_sorted_and_names_stay_text(self):
        domain = self.FEW.domain
        features = [v.copy(name=f"<b>{v.name}") for v in domain.attributes]
        names = np.array([[f"{'Ann' if k % 20 else 'Bo'} Lee"] for k in range(60)], object)
        named = Domain(features, domain.class_var, [StringVariable("name")])
        widget = self.what_if(Table.from_numpy(named, self.FEW.X, self.FEW.Y, names))

        def listed(text):
            widget.case_table.search.setText(text)
            widget.case_table.search.returnPressed.emit()
            self.settle(widget)
            return [int(line[0]) for line in widget.case_table.texts()]

        widget.case_table.horizontalHeader().setSortIndicator(0, Qt.DescendingOrder)
        assert listed("lee bo") == [41, 21, 1]
        assert set(self.output(widget, "Ways").get_column("Row number")) == {1, 21, 41}
        assert listed("nobody") == [] and self.output(widget, "Ways") is None
        assert listed("21") == [21] and widget.row == 20
        assert "&lt;b&gt;income" in self.report(widget) and "<b>income" not in self.report(widget)

    def test_the_canvas_and_the_edits_do_not_wait_for_ways(self):
        widget, go, table = self.what_if(), threading.Event(), Adviser.table
        with patch.object(Adviser, "table", lambda *a: go.wait(30) and table(*a)):
            widget.goal.least_box.setValue(70)
            widget.panel.edited.emit("age", 44)
            deadline = time.monotonic() + 30
            while not (widget.advice and widget.sent["Data"][0]["age"] == 44):
                assert time.monotonic() < deadline
                QTest.qWait(5)
            assert not widget.isInvalidated() and not widget.processingState
            assert widget.sent["Ways"] is None
            go.set()
            assert len(self.output(widget, "Ways")) >= len(self.FEW)

    def test_a_band_is_wanted_of_a_regression(self):
        data = Table("housing")[::8]
        widget = self.what_if(data, LinearRegressionLearner())
        ways, (cutoff,) = self.output(widget, "Ways"), widget.analysis.cutoffs
        assert widget.goal.least_box.isHidden()
        bands = LinearRegressionLearner()(data)(ways) >= cutoff
        np.testing.assert_array_equal(bands, ways.get_column("Wanted"))
