"""The numbers that CatBoost makes of categories, as further columns for the trees.

It looks up a hash of some categories, and of the answers to some splits, in a table of the
classes that training rows had with them. Each set of answers to numeric splits gets a column of
its own, so that no column changes when a number moves.
"""

import itertools
import json
import tempfile
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from ...core.util.arrays import Array

KINDS = ("Borders", "Counter", "FeatureFreq")
_MULTIPLIER, _EMPTY = np.uint64(0x4906BA494954CB65), 2**64 - 1


def saved_form(model: Any, **options: Any) -> dict[str, Any]:
    """It writes this form only to files."""
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "model.json")
        model.save_model(str(path), format="json", **options)
        return json.loads(path.read_bytes())


def elements(statistic: dict[str, Any], kind: str) -> list[dict[str, Any]]:
    return [each for each in statistic["elements"] if each["combination_element"] == kind]


def _signed(hashes: Any) -> Array:
    return np.array(hashes, np.int64).astype(np.int32)


class _Table(NamedTuple):
    #: Sorted.
    keys: Array
    #: For each key, then for any other.
    values: Array

    @classmethod
    def of(cls, statistic: dict[str, Any], saved: dict[str, Any]) -> "_Table":
        entries, stride = saved["hash_map"], saved["hash_stride"]
        keys = np.array(list(map(int, entries[::stride])), np.uint64)
        order = np.argsort(keys)[: np.count_nonzero(keys != _EMPTY)]
        counts = np.array([entries[at::stride] for at in range(1, stride)], np.float32)
        counts = np.pad(counts[:, order], ((0, 0), (0, 1)))
        if statistic["ctr_type"] == "Borders":
            part, whole = (
                counts[statistic["target_border_idx"] + 1 :].sum(axis=0),
                counts.sum(axis=0),
            )
        else:
            part, whole = counts[0], np.array(saved["counter_denominator"], np.float32)
        names = ("prior_numerator", "prior_denomerator", "shift", "scale")
        prior_part, prior_whole, shift, scale = (np.float32(statistic[name]) for name in names)
        return cls(keys[order], ((part + prior_part) / (whole + prior_whole) + shift) * scale)

    def look_up(self, keys: Array) -> Array:
        places = np.searchsorted(self.keys, keys)
        return self.values[np.where(np.append(self.keys, np.uint64(0))[places] == keys, places, -1)]


class CategoryCounts:
    """Its columns: each statistic's, then one for each value that is split off alone."""

    def __init__(self, model: Any, saved: dict[str, Any], as_text: Callable[[Any], str]) -> None:
        info = saved["features_info"]
        categorical = info.get("categorical_features", [])
        self.positions = [feature["flat_feature_index"] for feature in categorical]
        self.statistics = info.get("ctrs", [])
        self._tables = [_Table.of(s, saved["ctr_data"][s["identifier"]]) for s in self.statistics]
        self.values = [(f["feature_index"], v) for f in categorical for v in f.get("values", ())]
        widths = [2 ** len(elements(each, "float_feature")) for each in self.statistics]
        #: Where each statistic's columns start, and then the values'.
        self.starts = np.cumsum([0, *widths]).tolist()
        self.width = self.starts[-1] + len(self.values)
        self._model, self._as_text = model.copy() if categorical else model, as_text
        if categorical and "oblivious_trees" in saved:  # it is kept only for its hashes
            self._model.shrink(1)
        self._hashes: dict[str, int] = {}

    def _hashed(self, columns: Sequence[Array]) -> Array:
        """(categories, rows)"""
        import pandas as pd

        codes, distinct = zip(
            *(pd.factorize(c, use_na_sentinel=False) for c in columns), strict=True
        )
        texts = [list(map(self._as_text, values)) for values in distinct]
        if new := list(set().union(*texts) - self._hashes.keys()):
            self._hashes |= self._hashes_of(new)
        known = [_signed([self._hashes[text] for text in own]) for own in texts]
        return np.array([own[rows] for own, rows in zip(known, codes, strict=True)])

    def _hashes_of(self, texts: list[str]) -> dict[str, int]:
        """It tells them when it saves a model with some rows."""
        from catboost import Pool

        rows = np.zeros((len(texts), len(self._model.feature_names_)), object)
        rows[:, self.positions] = np.array(texts, object)[:, None]
        saved = saved_form(self._model, pool=Pool(rows, cat_features=self.positions))
        return {each["value"]: each["hash"] for each in saved["features_info"]["cat_features_hash"]}

    def columns(self, categories: Sequence[Array]) -> Array:
        """(columns, rows) from the values of each categorical feature."""
        hashes, row_of = np.unique(self._hashed(categories), axis=1, return_inverse=True)
        columns = []
        for statistic, table in zip(self.statistics, self._tables, strict=True):
            firsts = [
                hashes[e["cat_feature_index"]] for e in elements(statistic, "cat_feature_value")
            ]
            lasts = [
                hashes[each["cat_feature_index"]] == _signed(each["value"])
                for each in elements(statistic, "cat_feature_exact_value")
            ]
            for answers in itertools.product(
                (0, 1), repeat=len(elements(statistic, "float_feature"))
            ):
                key = np.zeros(hashes.shape[1], np.uint64)
                for part in (*firsts, *answers, *lasts):
                    key = _MULTIPLIER * (key + _MULTIPLIER * np.atleast_1d(part).astype(np.uint64))
                columns.append(table.look_up(key))
        columns += [hashes[feature] == _signed(value) for feature, value in self.values]
        return np.array(columns, float).reshape(-1, hashes.shape[1])[:, row_of.ravel()]
