"""Which columns are taken for the dummies of one category."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn.compose import make_column_transformer
from sklearn.preprocessing import OneHotEncoder

from orangecontrib.doubt.adapters.sklearn.dummies import groups_in

RANDOM = np.random.default_rng(0)
RAW = pd.DataFrame(
    {
        "home": RANDOM.choice(["free", "own", "rent"], 200),
        "home_type": RANDOM.choice(["flat", "semi_detached", "semi_rural"], 200),
    }
)
BOTH = {"home": ("free", "own", "rent"), "home_type": ("flat", "semi_detached", "semi_rural")}
HOME = pd.get_dummies(RAW[["home"]])


def found(frame):
    return {group.name: group.categories for group in groups_in(frame, frame)}


@pytest.mark.parametrize("separator", ["_", "__", "=", " = ", ".", ":", ": ", "-", "|", " "])
def test_usual_separators(separator):
    frame = pd.get_dummies(RAW[["home"]], prefix_sep=separator)
    assert found(frame) == {"home": BOTH["home"]}


def test_names_and_values_may_hold_the_separator():
    assert found(pd.get_dummies(RAW)) == BOTH
    assert found(pd.get_dummies(RAW).sample(frac=1, axis=1, random_state=0)).keys() == BOTH.keys()
    numbers = pd.DataFrame({"rate": RANDOM.choice([1.25, 1.5], 50)})
    assert found(pd.get_dummies(numbers, columns=["rate"])) == {"rate": ("1.25", "1.5")}


def test_polars_and_one_hot_encoder():
    assert found(pl.DataFrame(RAW.to_dict("list")).to_dummies()) == BOTH
    encoder = make_column_transformer((OneHotEncoder(sparse_output=False), list(RAW)))
    frame = encoder.set_output(transform="pandas").fit_transform(RAW)
    assert found(frame) == {f"onehotencoder__{name}": values for name, values in BOTH.items()}


def test_a_dropped_level_is_a_value_and_a_missing_one_is_not():
    assert found(HOME.drop(columns="home_free")) == {"home": ("other", "own", "rent")}
    renamed = HOME.drop(columns="home_free").rename(columns={"home_own": "home_other"})
    assert found(renamed) == {"home": ("none of these", "other", "rent")}
    holes = pd.get_dummies(RAW[["home"]].mask(RAW.home_type == "flat"), dummy_na=True)
    assert found(holes) == {"home": BOTH["home"]}


def test_other_columns_may_share_the_prefix():
    frame = HOME.assign(home_phone=RANDOM.random(200) < 0.4, home_value=RANDOM.random(200))
    assert found(frame) == {"home": BOTH["home"]}
    assert list(found(HOME.assign(home=RAW.home))) == ["home (category)"]


@pytest.mark.parametrize("share", [0.02, 0.1, 0.5])
@pytest.mark.parametrize("count", [1, 5, 20, 60, 400])
def test_independent_flags_are_no_category(count, share):
    for seed in range(10):
        flags = np.random.default_rng(seed).random((count, 3)) < share
        assert not found(pd.DataFrame(flags, columns=["owns_car", "owns_phone", "owns_boat"]))


def test_look_alikes_are_no_category():
    assert not found(HOME[:12])
    assert not found(HOME.set_axis(["has_car", "has_phone", "has_boat"], axis=1))
    assert not found(HOME.set_axis(["age>=18", "age>=30", "age>=65"], axis=1))
    assert not found(HOME.set_axis(["free", "own", "rent"], axis=1))
    assert not found(HOME * 2)
    assert not found(HOME[["home_own"]])
    twice = HOME.copy()
    twice.loc[0] = [False, True, True]
    assert not found(twice)


def test_rare_dummies_are_known_by_the_company_of_others():
    rare = np.repeat(["none", "partner", "relative"], [190, 5, 5])
    raw = pd.DataFrame({"home": RAW.home, "backer": rare, "kind": RAW.home})
    assert list(found(pd.get_dummies(raw, drop_first=True))) == list(raw)
    assert "backer" not in found(pd.get_dummies(raw[["backer", "home", "kind"]], drop_first=True))
