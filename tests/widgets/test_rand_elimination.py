import threading

import numpy as np
import pytest
from helpers import german
from Orange.classification import NaiveBayesLearner
from Orange.data import Domain
from widget_case import WidgetCase

from orangecontrib.doubt import RandElimination
from orangecontrib.doubt.widgets.owrandelimination import OWRandElimination

FULL = german()[:150]
DATA = FULL.transform(Domain(FULL.domain.attributes[:7], FULL.domain.class_var))


def names(data):
    return [variable.name for variable in data.domain.attributes]


def by_hand(data):
    """[(removed, Rand index)], counting the pairs of rows one by one."""

    def pairs(features):
        part = data.transform(Domain(features, data.domain.class_var))
        labels = NaiveBayesLearner()(part)(part)
        return (labels[:, None] == labels)[np.triu_indices(len(data), 1)]

    left, path = list(data.domain.attributes), []
    full = pairs(left)
    while len(left) > 1:
        scores = [(pairs([f for f in left if f is not gone]) == full).mean() for gone in left]
        path.append((left.pop(int(np.argmax(scores))).name, max(scores)))
    return path


PATH = by_hand(DATA)


def test_stopping_by_agreement():
    level = PATH[2][1]
    gone = [
        name for name, _ in PATH[: next(i for i, step in enumerate(PATH) if step[1] < level - 1e-9)]
    ]
    kept = names(RandElimination(NaiveBayesLearner(), agreement=level - 1e-9)(DATA))
    assert kept == [name for name in names(DATA) if name not in gone]


class TestRandElimination(WidgetCase):
    def setUp(self):
        self.widget = self.create_widget(OWRandElimination, stored_settings={"keep": 3})

    def run_on(self, data, learner):
        self.send(self.widget, "Data", data)
        self.send(self.widget, "Learner", learner)

    def test_the_path_equals_a_plain_loop(self):
        self.run_on(DATA, NaiveBayesLearner())
        for keep in (3, 5, 1, 9):
            self.widget.controls.keep.setValue(keep)
            scores, expected = self.output(self.widget, "Scores"), PATH[: max(7 - keep, 0)]
            assert scores.get_column("Removed").tolist() == [name for name, _ in expected]
            assert scores.get_column("Rand index") == pytest.approx([s for _, s in expected])
            assert len(names(self.output(self.widget, "Data"))) == min(keep, 7)
        assert "<img" in self.report(self.shown(self.widget))

    def test_the_preprocessor_selects_inside_each_fold(self):
        self.run_on(None, NaiveBayesLearner())
        doubt = self.doubt(DATA, NaiveBayesLearner(), folds=2)
        self.send(doubt, "Preprocessor", self.output(self.widget, "Preprocessor"))
        result = self.output(doubt, "Analysis").runs[0].result
        for fold, adapter in enumerate(result.models.adapters):
            gone = [name for name, _ in by_hand(DATA[result.fold != fold])[:4]]
            assert names(adapter.model) == [name for name in names(DATA) if name not in gone]

    def test_stop_and_continue(self):
        gate = threading.Event()

        class Slow(NaiveBayesLearner):
            def fit_storage(self, table):
                gate.wait(30)
                return super().fit_storage(table)

        self.send(self.widget, "Data", DATA)
        self.send_signal("Learner", Slow(), widget=self.widget)
        self.widget.button.click()
        assert self.output(self.widget, "Data") is None and "Stopped" in self.said(
            self.widget.Warning
        )
        gate.set()
        self.widget.button.click()
        assert len(names(self.output(self.widget, "Data"))) == 3

    def test_bad_input(self):
        self.run_on(DATA.transform(Domain(DATA.domain.attributes)), NaiveBayesLearner())
        assert "target variable" in self.said(self.widget.Error)
        assert self.output(self.widget, "Data") is None
