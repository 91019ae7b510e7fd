"""An untraced judge gives the whole model's own answers, whatever the lineage says."""

import numpy as np
import pandas as pd
import pytest
from helpers import changed, people
from Orange import classification as orange
from Orange.data import Domain, Table
from Orange.preprocess import Continuize, Discretize, Impute, Normalize
from Orange.projection import PCA
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from orangecontrib.doubt.adapters.orange.adapter import OrangeAdapter
from orangecontrib.doubt.adapters.orange.conversion import converted
from orangecontrib.doubt.adapters.sklearn.adapter import SklearnAdapter
from orangecontrib.doubt.core.model.lineage import Affine
from orangecontrib.doubt.core.model.perturbations import Change, Perturbations

DATA = people()
ROWS, INCOMES = np.arange(len(DATA)), 1.3 * DATA.get_column("income")
RICHER = Perturbations(ROWS, {"income": Change(ROWS, INCOMES)})


@pytest.fixture(autouse=True)
def _wrong_lineage(monkeypatch):
    monkeypatch.setattr(Affine, "apply", lambda step, values: None)


def assert_only_the_untraced_adapter_is_right(adapter, labels, probabilities):
    assert (adapter.labels(RICHER) != labels).any()
    for untraced in (adapter.untraced(), adapter.distrusted()):
        outputs = untraced.outputs(RICHER, 50)
        np.testing.assert_array_equal(outputs.labels, labels)
        np.testing.assert_array_equal(untraced.labels(RICHER), labels)
        np.testing.assert_allclose(outputs.scores["predict_proba"], probabilities[:50])


def test_an_orange_model():
    model = orange.LogisticRegressionLearner(preprocessors=[Continuize(), Normalize()])(DATA)
    answers = model(changed(DATA, "income", INCOMES), model.ValueProbs)
    assert_only_the_untraced_adapter_is_right(OrangeAdapter(model, DATA), *answers)


def test_a_pipeline():
    frame = pd.DataFrame(DATA.X, columns=["income", "age", "debt", "town"])
    model = make_pipeline(StandardScaler(), LogisticRegression()).fit(frame, DATA.Y)
    richer = changed(frame, "income", INCOMES)
    answers = model.predict(richer), model.predict_proba(richer)
    assert_only_the_untraced_adapter_is_right(SklearnAdapter(model, frame), *answers)


@pytest.mark.parametrize(
    "steps",
    [
        [Continuize(), Impute(), Normalize()],
        [Impute(), Discretize()],
        [Impute(), Continuize(), lambda data: PCA(n_components=2)(data)(data), Normalize()],
    ],
    ids=["scaled dummies", "bins", "components"],
)
def test_the_quick_conversion_gives_what_orange_gives(steps):
    data = prepared = Table("heart_disease")
    for step in steps:
        prepared = step(prepared)
    reordered = [
        v.copy(values=v.values[::-1]) if v.is_discrete else v for v in data.domain.attributes
    ]
    for table in (data, data.transform(Domain(reordered[::-1]))):
        expected = table.transform(prepared.domain).X
        assert not np.isnan(expected).all(axis=0).any()
        np.testing.assert_array_equal(converted(table, prepared.domain).X, expected)
