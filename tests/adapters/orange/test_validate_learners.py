"""Validation of Orange's learners, from Python and in Sensitivity Doubt."""

import tempfile

import numpy as np
import pytest
from helpers import german, people
from Orange.classification import NaiveBayesLearner, RandomForestLearner, TreeLearner
from Orange.data import DiscreteVariable, Domain, Table
from Orange.widgets.evaluate.owtestandscore import OWTestAndScore
from sklearn.tree import DecisionTreeClassifier
from widget_case import WidgetCase

from orangecontrib.doubt import DoubtError, Validation, analyze, validate
from orangecontrib.doubt.adapters.orange.copies import count_seen
from orangecontrib.doubt.adapters.orange.learners import divide

GERMAN, DATA = german(), people()


def read_again(data):
    with tempfile.TemporaryDirectory() as folder:
        data.save(f"{folder}/copy.tab")
        return Table(f"{folder}/copy.tab")


def reversed_and_unlabelled(data):
    features = [
        DiscreteVariable(v.name, v.values[::-1]) if v.is_discrete else v
        for v in data.domain.attributes[::-1]
    ]
    return read_again(data.transform(Domain(features)))


def with_classes(data, *names):
    domain = Domain(data.domain.attributes, DiscreteVariable(data.domain.class_var.name, names))
    return Table.from_numpy(domain, data.X, data.Y)


@pytest.mark.parametrize("stored", [Table.copy, read_again])
def test_oversampled_rows_train_four_folds_in_five(stored):
    bad = GERMAN.domain.class_var.values.index("bad")
    rows = np.repeat(np.arange(1000), np.where(bad == GERMAN.Y, 10, 1))
    for train in divide(stored(GERMAN[rows]), None, Validation()).training:
        assert (GERMAN.Y[np.unique(rows[train])] == bad).sum() == 240


@pytest.mark.parametrize("stored", [read_again, reversed_and_unlabelled])
@pytest.mark.parametrize("data", [GERMAN, Table("iris"), Table("housing")], ids=lambda t: t.name)
def test_test_rows_that_were_read_again_are_cross_validated(data, stored):
    training, fold = divide(data, stored(data), Validation())
    assert np.ptp(np.bincount(fold)) <= 1
    for index, train in enumerate(training):
        np.testing.assert_array_equal(train, np.flatnonzero(fold != index))


def test_honest_repeats_in_test_data_are_not_training_rows():
    for data in map(Table, ("titanic", "zoo")):
        training, test = data[::2], read_again(data[1::2])
        assert divide(training, test, Validation()).fold_of_row is None
        assert count_seen(training, test) == 0
        assert count_seen(training, data) == len(training)


def test_sparse_tables_are_compared_too():
    assert count_seen(DATA[:100].to_sparse(), read_again(DATA).to_sparse()) == 100


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ((Validation("split"),), "wrong place"),
        ((None, None, Validation("split")), "wrong place"),
        ((["income"],), "takes its target from the Table"),
        ((None, "split"), "cannot be 'split'"),
        ((None, 0), "cannot be 0"),
        ((None, Validation(train=0.8)), "Only a split"),
        ((None, Validation("split", 10)), "no folds"),
        ((None, None, None, 5, 1, "general"), "True or False"),
        ((None, None, None, 5, 1, False, [20]), "progress as a function"),
    ],
)
def test_misplaced_arguments_are_refused(arguments, message):
    with pytest.raises(DoubtError, match=message):
        validate(TreeLearner(), DATA, *arguments)


def test_what_is_no_learner_for_a_table_is_refused():
    with pytest.raises(DoubtError, match="fitted already"):
        validate(TreeLearner()(DATA), DATA)
    with pytest.raises(DoubtError, match="needs an Orange learner"):
        validate(DecisionTreeClassifier(), DATA, DATA.Y)


class TestValidation(WidgetCase):
    def test_a_file_read_twice_is_no_easier(self):
        widget = self.doubt(GERMAN, RandomForestLearner(), test=german(), limit=1.0)
        result = self.output(widget, "Analysis").runs[0].result
        assert (result.prediction == GERMAN.Y).mean() == pytest.approx(0.74, abs=0.03)
        assert "cross-validated" in self.said(widget.Information)

    def test_a_model_knows_its_training_rows_by_their_contents(self):
        widget = self.doubt(reversed_and_unlabelled(DATA), models=[TreeLearner()(DATA[:100])])
        assert "trained on 100 of the 240 rows" in self.said(widget.Warning)

    def test_the_folds_are_those_of_test_and_score(self):
        for data in map(Table, ("zoo", "titanic", "iris")):  # a class of zoo has 4 rows
            widget = self.create_widget(OWTestAndScore)
            self.send_signal("Data", data, widget=widget)
            self.send_signal("Learner", NaiveBayesLearner(), 0, widget=widget)
            theirs = self.get_output("Evaluation Results", widget=widget, wait=10_000)
            ours = divide(data, None, Validation()).fold_of_row
            for index, part in enumerate(theirs.folds):
                assert set(theirs.row_indices[part]) == set(np.flatnonzero(ours == index))

    def test_classes_that_do_not_match_are_explained(self):
        training, model = DATA[:150], NaiveBayesLearner()(DATA[:150])
        for names, message in (
            (("Bad", "Good"), "letter case"),
            (("bad", "good "), "spacing"),
            (("0", "1"), "None of the data's classes"),
        ):
            test = with_classes(DATA[150:], *names)
            assert message in self.said(self.doubt(training, TreeLearner(), test=test).Error)
            assert message in self.said(self.doubt(test, models=[model]).Error)
            with pytest.raises(DoubtError, match=message):
                analyze(model, test)
        assert len(analyze(model, with_classes(DATA[150:], "bad", "new"))) == 90
