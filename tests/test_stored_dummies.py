"""A model that was saved in format 3, the first to hold a category's dummies, opens whole."""

import pickle

import numpy as np
from helpers import ROOT
from Orange.data import ContinuousVariable, Domain, Table
from Orange.preprocess import Continuize, Impute


def test_a_hesitant_model_that_swaps_a_category_of_saved_dummies():
    model = pickle.loads((ROOT / "tests/stored/hesitant-format-3.pkcls").read_bytes())
    coded = Continuize()(Impute()(Table("heart_disease")))
    saved = Domain([ContinuousVariable(v.name) for v in coded.domain.attributes])
    data = Table.from_numpy(saved, coded.X)
    assert np.bincount(model(data).astype(int)).tolist() == [153, 69, 81]
    assert model.analyze(data).features == ["chest pain", "max HR"]
