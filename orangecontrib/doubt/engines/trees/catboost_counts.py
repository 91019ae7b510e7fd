"""Computes the numbers that CatBoost derives from categories, as extra columns for its trees.

Those numbers are *statistics*, which CatBoost calls CTRs (Prokhorenkova and others, 2018). Each
hashes some categories, and the outcomes of some splits, and looks the hash up in a table of counts
from training. Here each combination of outcomes of its numeric splits gets a column of its own, so
that no column changes when a number moves. `from_catboost.py` adds tests to choose among them.
"""

import itertools
import json
import tempfile
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from ...core.util.arrays import Array

#: The types of statistic that can be computed here.
STATISTIC_TYPES = ("Borders", "Counter", "FeatureFreq")
#: The constant by which CatBoost combines hashes, and the key of an unused slot in its tables.
_MULTIPLIER, _EMPTY = np.uint64(0x4906BA494954CB65), 2**64 - 1


def saved_form(model: Any, **options: Any) -> dict[str, Any]:
    """Return the model's JSON form, which CatBoost writes only to files."""
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "model.json")
        model.save_model(str(path), format="json", **options)
        return json.loads(path.read_bytes())


def elements(statistic: dict[str, Any], kind: str) -> list[dict[str, Any]]:
    """Return the inputs of this kind that a statistic hashes.

    "cat_feature_value" is a category, "cat_feature_exact_value" is a test for one value of a
    category, and "float_feature" is a numeric split.
    """
    return [item for item in statistic["elements"] if item["combination_element"] == kind]


def _signed(hashes: Any) -> Array:
    """Return 32-bit hashes as signed numbers, whether they were saved as signed or unsigned."""
    return np.array(hashes, np.int64).astype(np.int32)


class _StatisticTable:
    """One statistic's value for each hash that training saw."""

    def __init__(self, statistic: dict[str, Any], saved: dict[str, Any]) -> None:
        """Compute the values from the `saved` table, a flat list of each key and its counts."""
        entries, stride = saved["hash_map"], saved["hash_stride"]
        keys = np.array(list(map(int, entries[::stride])), np.uint64)
        order = np.argsort(keys)[: np.count_nonzero(keys != _EMPTY)]
        counts = np.array([entries[index::stride] for index in range(1, stride)], np.float32)
        counts = np.pad(counts[:, order], ((0, 0), (0, 1)))  # An unseen key has counts of zero.
        if statistic["ctr_type"] == "Borders":  # It is the share of targets above a border.
            count = counts[statistic["target_border_idx"] + 1 :].sum(axis=0)
            total = counts.sum(axis=0)
        else:  # It is the frequency of the key.
            count, total = counts[0], np.array(saved["counter_denominator"], np.float32)
        names = ("prior_numerator", "prior_denomerator", "shift", "scale")  # CatBoost's spelling.
        prior_count, prior_total, shift, scale = (np.float32(statistic[name]) for name in names)
        self._keys = keys[order]
        self._values = ((count + prior_count) / (total + prior_total) + shift) * scale

    def look_up(self, keys: Array) -> Array:
        """Return the statistic for each key. One that training never saw gets the prior."""
        indices = np.searchsorted(self._keys, keys)
        is_known = np.append(self._keys, np.uint64(0))[indices] == keys
        return self._values[np.where(is_known, indices, -1)]


class CategoryCounts:
    """Makes the extra columns: those of each statistic, then a 0 or 1 for each one-hot value."""

    def __init__(self, model: Any, saved: dict[str, Any], as_text: Callable[[Any], str]) -> None:
        """Read the model's JSON form, `saved`. `as_text` turns a category into the text to hash."""
        info = saved["features_info"]
        categorical = info.get("categorical_features", [])
        #: The positions of the categorical columns in the model's input.
        self.positions = [feature["flat_feature_index"] for feature in categorical]
        self.statistics = info.get("ctrs", [])
        counts = saved.get("ctr_data", {})
        self._tables = [_StatisticTable(s, counts[s["identifier"]]) for s in self.statistics]
        #: Each one-hot value, as the index of its categorical feature and its hash.
        self._one_hot = [(f["feature_index"], v) for f in categorical for v in f.get("values", ())]
        widths = [2 ** len(elements(statistic, "float_feature")) for statistic in self.statistics]
        #: The first column of each statistic, and then the first of the one-hot values.
        self.starts = np.cumsum([0, *widths]).tolist()
        self.width = self.starts[-1] + len(self._one_hot)
        self._model, self._as_text = model.copy() if categorical else model, as_text
        if categorical and "oblivious_trees" in saved:
            self._model.shrink(1)  # The copy is only saved for its hashes, and one tree is quicker.
        self._hash_of: dict[str, int] = {}

    def _hashed(self, columns: Sequence[Array]) -> Array:
        """Return CatBoost's hash of every value in these columns, as (columns, rows)."""
        import pandas as pd

        factorized = [pd.factorize(column, use_na_sentinel=False) for column in columns]
        texts = [list(map(self._as_text, distinct)) for _, distinct in factorized]
        if unseen := list(set().union(*texts) - self._hash_of.keys()):
            self._hash_of |= self._ask_for_hashes(unseen)
        hashes = []
        for (codes, _), distinct in zip(factorized, texts, strict=True):
            hashes.append(_signed([self._hash_of[text] for text in distinct])[codes])
        return np.array(hashes)

    def _ask_for_hashes(self, texts: list[str]) -> dict[str, int]:
        """Return each text's hash. CatBoost tells them only by saving a model with some rows."""
        from catboost import Pool

        rows = np.zeros((len(texts), len(self._model.feature_names_)), object)
        rows[:, self.positions] = np.array(texts, object)[:, None]
        saved = saved_form(self._model, pool=Pool(rows, cat_features=self.positions))
        return {item["value"]: item["hash"] for item in saved["features_info"]["cat_features_hash"]}

    def columns(self, categorical: Sequence[Array]) -> Array:
        """Return the extra columns as (columns, rows), given the model's categorical columns."""
        # Each distinct combination of categories is worked out once.
        hashes, inverse = np.unique(self._hashed(categorical), axis=1, return_inverse=True)
        columns = []
        for statistic, table in zip(self.statistics, self._tables, strict=True):
            features = elements(statistic, "cat_feature_value")
            categories = [hashes[item["cat_feature_index"]] for item in features]
            matches = [
                hashes[item["cat_feature_index"]] == _signed(item["value"])
                for item in elements(statistic, "cat_feature_exact_value")
            ]
            n_splits = len(elements(statistic, "float_feature"))
            for outcomes in itertools.product((0, 1), repeat=n_splits):
                key = np.zeros(hashes.shape[1], np.uint64)
                for term in (*categories, *outcomes, *matches):
                    key = _MULTIPLIER * (key + _MULTIPLIER * np.atleast_1d(term).astype(np.uint64))
                columns.append(table.look_up(key))
        columns += [hashes[feature] == _signed(value) for feature, value in self._one_hot]
        return np.array(columns, float).reshape(-1, hashes.shape[1])[:, inverse.ravel()]
