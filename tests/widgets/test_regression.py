"""A numeric target, through the real widgets."""

import pickle

import numpy as np
import pytest
from AnyQt.QtWidgets import QPushButton
from helpers import assert_flips, changed, plain_loop
from Orange.data import DiscreteVariable, Domain, Table
from Orange.modelling import RandomForestLearner, TreeLearner
from Orange.regression import LinearRegressionLearner
from Orange.widgets.evaluate.owcalibrationplot import OWCalibrationPlot
from Orange.widgets.evaluate.owconfusionmatrix import OWConfusionMatrix
from Orange.widgets.evaluate.owliftcurve import OWLiftCurve
from Orange.widgets.evaluate.owpredictions import OWPredictions
from Orange.widgets.evaluate.owrocanalysis import OWROCAnalysis
from Orange.widgets.model.owcurvefit import ParametersWidget
from orangecanvas.utils import name_lookup
from sklearn.metrics import roc_auc_score
from widget_case import WidgetCase

from orangecontrib.doubt.batch.workflow import registry
from orangecontrib.doubt.widgets.owdoubtplot import OWDoubtPlot
from orangecontrib.doubt.widgets.owdoubtscore import OWDoubtScore
from orangecontrib.doubt.widgets.owsensitivitydoubt import OWSensitivityDoubt
from orangecontrib.doubt.widgets.owwhatif import OWWhatIf

HOUSING = Table("housing")
SHUFFLED = HOUSING[np.random.default_rng(0).permutation(len(HOUSING))]


class TestRegression(WidgetCase):
    def setUp(self):
        self.widget = self.create_widget(OWSensitivityDoubt)

    def result(self, widget):
        return self.output(widget, "Analysis").runs[0].result

    def type_cutoff(self, widget, index, text):
        widget.cutoff_list.fields[index].setText(text)
        widget.cutoff_list.fields[index].editingFinished.emit()
        self.settle(widget)

    def learner_of(self, description, data):
        source = self.create_widget(name_lookup(description.qualified_name))
        if description.name == "Stacking":
            self.send_signal("Learners", TreeLearner(), 0, widget=source)
            self.send_signal("Learners", LinearRegressionLearner(), 1, widget=source)
        elif description.name == "Curve Fit":
            self.send_signal("Data", data, widget=source)
            source.findChild(ParametersWidget).findChild(QPushButton).click()
            source.expression = "p1 * RM ** 2"
            source.apply()
        return self.get_output("Learner", widget=source)

    def test_a_missing_target_leaves_the_default_cutoff_alone(self):
        data = SHUFFLED.copy()
        with data.unlocked():
            data.Y[3] = np.nan
        widget = self.doubt(data, LinearRegressionLearner())
        self.assertEqual(self.result(widget).plan.cutoffs, (20,))
        self.assertTrue(self.result(widget).doubt.any())
        self.assertFalse(list(widget.Warning.active))
        self.type_cutoff(widget, 0, "2000")
        self.assertIn("Every prediction is under 2000.", str(*widget.Warning.active))

    def test_a_target_that_was_read_as_classes_is_pointed_out(self):
        prices = DiscreteVariable("price", [f"{n},5" for n in range(30)])
        data = Table.from_numpy(
            Domain(HOUSING.domain.attributes, prices), HOUSING.X, np.arange(len(HOUSING)) % 30
        )
        widget = self.doubt(data, TreeLearner())
        self.assertIn("'price' were read as classes", str(*widget.Warning.active))

    def test_every_regression_widget_equals_a_plain_loop(self):
        others = {"Logistic Regression", "Naive Bayes", "CN2 Rule Induction", "Scoring Sheet"}
        others |= {"Calibrated Learner", "Save Model", "Load Model"}
        widgets = [w for w in registry().widgets("Model") if w.name not in others]
        assert len(widgets) >= 13
        training, test = SHUFFLED[:200], SHUFFLED[200:280]
        test = changed(test, "AGE", np.where(np.arange(80) % 9, test.get_column("AGE"), np.nan))
        for description in widgets:
            with self.subTest(description.name):
                widget = self.doubt(training, self.learner_of(description, training), test=test)
                self.type_cutoff(widget, 1, "25")
                widget.features.paper.click()
                result = self.result(widget)
                model = result.models.first.model

                def band(data, model=model):
                    return np.digitize(model(data), [20, 25])

                expected = plain_loop(band, test, result.features)
                np.testing.assert_array_equal(result.first_flip, expected)
                numbers = self.output(widget, "Data").get_column("Predicted value")
                np.testing.assert_allclose(numbers, model(test))
                assert result.doubt.any() == (description.name != "Constant")

    def test_cutoffs_are_typed_and_remembered(self):
        widget = self.doubt(HOUSING, LinearRegressionLearner())
        assert widget.class_box.parentWidget().isHidden()
        assert [field.text() for field in widget.cutoff_list.fields[:2]] == ["20", ""]
        model = self.result(widget).models.first.model
        self.type_cutoff(widget, 1, "12,5")
        assert self.output(widget, "Analysis").class_names[1] == "12.5 to under 20"
        assert self.result(widget).models.first.model is model
        assert "12.5; 20" in self.report(widget)
        again = self.doubt(HOUSING, LinearRegressionLearner(), **self.reopened(widget))
        assert_flips(self.result(again), self.result(widget).first_flip)
        for _ in range(2):
            self.type_cutoff(widget, 0, "")
        assert self.result(widget).plan.cutoffs == (20,)
        assert widget.cutoff_list.fields[0].text() == "20"
        self.send(widget, "Data", Table("iris"))
        assert widget.cutoff_list.parentWidget().isHidden()

    def test_a_loaded_model_with_unlabelled_rows(self):
        model = pickle.loads(pickle.dumps(LinearRegressionLearner()(HOUSING)))
        widget = self.doubt(HOUSING.transform(Domain(HOUSING.domain.attributes)), models=[model])
        (cutoff,) = self.result(widget).plan.cutoffs
        assert cutoff == round(cutoff) and 0.4 <= (model(HOUSING) < cutoff).mean() <= 0.6

    def test_the_viewers(self):
        analysis = self.output(self.doubt(HOUSING, RandomForestLearner()), "Analysis")
        result, numbers = analysis.runs[0].result, analysis.to_table().get_column("Predicted value")
        plot = self.view(OWDoubtPlot, analysis)
        assert "predicted" in plot.figure.tip_at(plot.figure._frames[0].center())

        scores = self.output(self.view(OWDoubtScore, analysis), "Scores")
        wrong = (numbers >= 20) != (HOUSING.Y >= 20)
        margins = np.round(np.abs(numbers - 20), 9)  # several rows may tie for the last place
        last = np.sort(margins)[result.doubt.sum() - 1]
        assert scores.get_column("Accuracy, all")[0] == pytest.approx(1 - wrong.mean())
        caught = round(scores.get_column("Caught by margin")[0] * wrong.sum())
        assert wrong[margins < last].sum() <= caught <= wrong[margins <= last].sum()

        what_if = self.view(OWWhatIf, analysis)
        what_if.panel.edited.emit("RM", 8.0)
        model = result.models.adapters[result.fold[what_if.row]].model
        expected = model(changed(HOUSING[[what_if.row]], "RM", 8))[0]
        assert self.output(what_if, "Data").get_column("Predicted value")[0] == expected
        assert f"{expected:.4g}" in what_if.answer_view.headline.text() and self.report(what_if)
        assert "raises" in what_if.panel.rows["RM"].effect.text()

    def test_oranges_evaluation_widgets(self):
        widget = self.doubt(HOUSING, LinearRegressionLearner())
        results, table = self.output(widget, "Evaluation Results"), self.output(widget, "Data")
        assert roc_auc_score(results.actual, results.probabilities[0, :, 1]) == pytest.approx(
            roc_auc_score(HOUSING.Y >= 20, table.get_column("Predicted value"))
        )
        for kind in (OWConfusionMatrix, OWROCAnalysis, OWLiftCurve, OWCalibrationPlot):
            viewer = self.create_widget(kind)
            self.send_signal("Evaluation Results", results, widget=viewer)
            assert not self.said(viewer.Error) and self.report(viewer)

        hesitant, predictions = (
            self.output(widget, "Hesitant Model"),
            self.create_widget(OWPredictions),
        )
        self.send_signal("Predictors", hesitant, 0, widget=predictions)
        self.send_signal("Data", HOUSING, widget=predictions)
        answers = self.get_output("Predictions", widget=predictions)
        assert not self.said(predictions.Error) and self.report(self.shown(predictions))
        assert {str(row[hesitant.name]) for row in answers} == {"under 20", "20 or more", "doubt"}
