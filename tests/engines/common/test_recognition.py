"""A model that is not exactly what an engine was written for gets none."""

import pytest
from estimators import sample
from helpers import NUMERIC, assert_flips, people, plain_loop
from Orange import classification as orange
from Orange.base import SklModel
from sklearn import linear_model, svm
from sklearn import preprocessing as scalers
from sklearn.decomposition import KernelPCA
from sklearn.neighbors import KNeighborsClassifier as Neighbors
from sklearn.pipeline import make_pipeline
from xgboost import XGBClassifier

from orangecontrib.doubt import analyze

pytestmark = pytest.mark.usefixtures("compiled")


class Contrary(linear_model.LogisticRegression):
    def predict(self, x):
        return (self.predict_proba(x)[:, 1] > 0.8).astype(int)


class Squaring(scalers.StandardScaler):
    def transform(self, x):
        return super().transform(x) ** 2


def patched():
    model = linear_model.LogisticRegression()
    model.predict = lambda x: (model.predict_proba(x)[:, 1] > 0.8).astype(int)
    return model


@pytest.mark.parametrize(
    "model",
    [
        Contrary(),
        patched(),
        make_pipeline(Squaring(), linear_model.LogisticRegression()),
        make_pipeline(KernelPCA(3), linear_model.LogisticRegression()),
        svm.SVC(kernel="sigmoid"),
        Neighbors(metric="cosine"),
        XGBClassifier(n_estimators=5, booster="dart", rate_drop=0.5, n_jobs=1),
    ],
    ids=lambda e: str(e)[:30],
)
def test_what_is_not_recognised_takes_the_general_path(model):
    x, y = sample("smooth", 2)
    result = analyze(model.fit(x, y), x, range(4))
    assert result.method == "general"
    assert_flips(result, plain_loop(model.predict, x, range(4)))


def test_orange_subclasses_that_override_prediction():
    class Strict(SklModel):
        def predict(self, x):
            return (self.skl_model.predict_proba(x)[:, 1] > 0.8).astype(float)

    class RawRule(SklModel):
        def __call__(self, data, ret=0):
            return (data.get_column("age") > 40).astype(float)

    data = people()
    for kind in (Strict, RawRule):
        model = orange.SGDClassificationLearner(loss="log_loss", random_state=0)(data)
        model.__class__ = kind
        result = analyze(model, data, NUMERIC)
        assert result.method == "general"
        assert_flips(result, plain_loop(model, data, NUMERIC))
