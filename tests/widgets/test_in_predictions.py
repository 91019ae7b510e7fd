"""A Hesitant Model with cut-offs, beside other models in Orange's Predictions widget."""

import numpy as np
import pytest
from Orange.classification import LogisticRegressionLearner
from Orange.data import ContinuousVariable, Domain, Table
from Orange.regression import LinearRegressionLearner
from Orange.widgets.evaluate.owpredictions import OWPredictions, PredictionsModel
from widget_case import WidgetCase

from orangecontrib.doubt import HesitantModel, analyze

IRIS = Table("iris")[::3]


def numbers(scale):
    """Iris, with the petal width as a numeric target."""
    domain = Domain(IRIS.domain.attributes[:3], ContinuousVariable("width"))
    return Table.from_numpy(domain, IRIS.X[:, :3], scale * IRIS.X[:, 3])


class TestInPredictions(WidgetCase):
    def predictions(self, data, *models):
        widget = self.create_widget(OWPredictions)
        for slot, model in enumerate(models):
            self.send_signal("Predictors", model, slot, widget=widget)
        self.send_signal("Data", data, widget=widget)
        return widget

    def with_hesitant_model(self, scale, *others):
        data = numbers(scale)
        linear = LinearRegressionLearner()(data)
        hesitant = HesitantModel(linear, analyze(linear, data, cutoffs=[scale]).plan)
        return self.predictions(data, *others, linear, hesitant), data.Y, linear(data)

    def error_columns(self, widget):
        metas = self.get_output("Predictions", widget=widget).domain.metas
        return [variable.name for variable in metas if variable.name.endswith("(error)")]

    def test_only_the_hesitant_model_has_no_errors(self):
        # Small targets can be mistaken for the indices of classes, and large ones cannot.
        for scale in (0.5, 100):
            widget, actual, predicted = self.with_hesitant_model(scale)
            table = widget.predictionsview.model()
            of_linear, of_hesitant = (
                [table.data(table.index(row, column)) for row in range(len(actual))]
                for column in (1, 3)
            )
            np.testing.assert_allclose(of_linear, predicted - actual)
            assert set(of_hesitant) == {None}
            assert self.error_columns(widget) == ["linear regression (error)"]
            assert self.report(self.shown(widget))

    def test_another_classifier_keeps_what_orange_gives_it(self):
        classifier = LogisticRegressionLearner()(IRIS)
        widget, _, _ = self.with_hesitant_model(0.5, classifier)
        assert "logistic regression (error)" in self.error_columns(widget)

    def test_the_errors_of_other_tables_are_not_hidden(self):
        self.with_hesitant_model(100)
        table = PredictionsModel([np.zeros(1)], [np.ones((1, 2))], np.array([5.0]), ["other"])
        with pytest.raises(IndexError):
            table.data(table.index(0, 1))
