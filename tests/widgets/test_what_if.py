"""What If, fed by the real Sensitivity Doubt."""

import numpy as np
from helpers import NUMERIC, changed, people, plain_loop
from Orange import preprocess
from Orange.base import Model
from Orange.classification import SVMLearner
from orangewidget.tests.utils import simulate
from widget_case import DATA, ViewerCase

from orangecontrib.doubt.widgets.owdoubtplot import OWDoubtPlot
from orangecontrib.doubt.widgets.owwhatif import OWWhatIf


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
        assert (widget.answer.verdict == "doubt") == np.isfinite(
            plain_loop(model, case, NUMERIC, range(1, 11))
        ).any()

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
        assert "towards good" in widget.panel.rows["age"].support.text()
        assert "towards bad" in widget.panel.rows["debt"].support.text()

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
