"""Converts scikit-learn's trees, forests and boosting into `Tree`s for the `TreeEngine`.

`families.py` offers each fitted estimator to `classifier`, `regressor` or `median_regressor`. They
return a `DecomposedModel`, which is an engine with the rule that turns its scores into the model's
answer, or None if the estimator is not theirs or has settings that they cannot follow.

An engine is a fast stand-in that bounds a model's scores.
"""

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from ...core.model.cutoffs import Cutoffs
from ...core.model.decision import Bounds, Highest
from ...core.model.matrices import dense
from ...core.util.arrays import Array
from ..common.composed import with_link_of
from ..common.decomposed_model import DecomposedModel, Reader, unchanged
from ..common.limits import ROUNDING
from ..common.links import Logistic
from ..common.neutral_tree import Tree, branches, one_score
from ..common.recognition import is_exactly, may_compile
from .engine import TreeEngine, averaging_classifier
from .split_tests import LEFT, RIGHT, codes_in, membership_test, with_tests


def _is_tree(model: Any, kind: str) -> bool:
    """Return whether the model is a single tree. `kind` is "Classifier" or "Regressor"."""
    return is_exactly(model, "sklearn.tree", f"DecisionTree{kind}", f"ExtraTree{kind}")


def _is_ensemble(model: Any, name: str) -> bool:
    """Return whether the model is of exactly this class of `sklearn.ensemble`."""
    return is_exactly(model, "sklearn.ensemble", name)


def _holds_trees(model: Any, method: str, kind: str) -> bool:
    """Return whether the model's class is `method + kind`, and all its members are trees."""
    return _is_ensemble(model, method + kind) and all(_is_tree(m, kind) for m in model.estimators_)


def _tree(estimator: Any, value: Array) -> Tree:
    """Convert a fitted decision tree, giving its nodes these (nodes, scores) values."""
    tree = estimator.tree_
    children = branches(tree.children_left, tree.children_right, tree.missing_go_to_left)
    return Tree(tree.feature, tree.threshold, *children, value)


def _averaged_trees(model: Any, kind: str) -> list[Tree]:
    """Return the trees of a single tree, a forest or a bag of trees, with their own leaf values.

    The list is empty for any other model, and for one that predicts several targets.
    """
    if _is_tree(model, kind):
        members = [model]
    elif any(_holds_trees(model, name, kind) for name in ("RandomForest", "ExtraTrees", "Bagging")):
        members = model.estimators_
    else:
        return []
    if any(member.n_outputs_ != 1 for member in members):
        return []
    trees = [_tree(member, member.tree_.value[:, 0]) for member in members]
    # A bagged tree numbers its columns within the subset that it was given.
    for index, subset in enumerate(getattr(model, "estimators_features_", ())):
        local = trees[index].column
        trees[index] = trees[index]._replace(column=np.where(local < 0, -1, subset[local.clip(0)]))
    return trees


def _gradient_boosting(model: Any) -> TreeEngine | None:
    """Return the engine for the raw scores; None if a custom `init` estimator gives their start."""
    if model.init not in (None, "zero"):
        return None
    n_scores = model.estimators_.shape[1]
    trees = [
        _tree(tree, one_score(score, n_scores, model.learning_rate * tree.tree_.value.ravel()))
        for (_, score), tree in np.ndenumerate(model.estimators_)
    ]
    offset = model._raw_predict_init(np.zeros((1, model.n_features_in_), np.float32))
    return TreeEngine(trees, offset=offset)


def _histogram_tree(predictor: Any, order: Array, score: int, n_scores: int) -> Tree:
    """Convert one tree of histogram boosting, which adds to the score at index `score`.

    `order` maps the tree's feature indices to the columns of the model's input.
    """
    nodes, tests = predictor.nodes, {}
    column = np.where(nodes["is_leaf"], -1, order[nodes["feature_idx"]])
    for node in np.flatnonzero(nodes["is_categorical"] & (column >= 0)).tolist():
        codes = codes_in(predictor.raw_left_cat_bitsets[nodes["bitset_idx"][node]])
        missing = LEFT if nodes["missing_go_to_left"][node] else RIGHT
        tests[node] = membership_test(column[node], codes, LEFT, missing)
    children = branches(nodes["left"], nodes["right"], nodes["missing_go_to_left"])
    value = one_score(score, n_scores, nodes["value"])
    return with_tests(Tree(column, nodes["num_threshold"], *children, value), tests)


def _histogram_boosting(model: Any) -> tuple[TreeEngine, Reader | None]:
    """Return the engine for the raw scores, and a reader that encodes any categorical columns."""
    order, reader = np.arange(model.n_features_in_), None
    if model.is_categorical_ is not None:  # The model's own encoder puts these columns first.
        order = np.argsort(~model.is_categorical_, kind="stable")
        read = partial(_encoded, model._preprocessor, order)
        reader = Reader(read, np.flatnonzero(model.is_categorical_).tolist())
    trees = [
        _histogram_tree(predictor, order, score, len(stage))
        for stage in model._predictors
        for score, predictor in enumerate(stage)
    ]
    return TreeEngine(trees, np.float64, model._baseline_prediction), reader


def _encoded(encoder: Any, order: Array, data: Any) -> Array:
    """Encode the data, and undo the `order` in which the encoder returns the columns."""
    return dense(encoder.transform(data))[:, np.argsort(order)]


def _ada_boost(model: Any) -> DecomposedModel | None:
    """Convert AdaBoost's SAMME (Zhu and others, 2009): each tree's weight goes to its class.

    Two classes have a single score, to which the first class's votes count as negative.
    """
    n_classes = len(model.classes_)
    if getattr(model, "algorithm", "") == "SAMME.R" or n_classes < 2:
        return None
    votes = np.array([[-1.0], [1.0]]) if n_classes == 2 else np.eye(n_classes)
    trees = [
        _tree(tree, weight * votes[tree.tree_.value[:, 0].argmax(axis=1)])
        for tree, weight in zip(model.estimators_, model.estimator_weights_, strict=False)
    ]
    # scikit-learn's decision function is an affine function of these sums of weights.
    slope = n_classes / (n_classes - 1) / model.estimator_weights_.sum()
    margins = partial(_affine, slope, 0 if n_classes == 2 else -1 / (n_classes - 1))
    return TreeEngine(trees).as_classifier(Logistic(slope / (n_classes - 1)), margins)


def _affine(slope: float, offset: float, scores: Bounds) -> Bounds:
    """Return bounds on `slope * scores + offset` for a positive slope, rounding included."""
    lower, upper = scores
    return Bounds(slope * lower + offset - ROUNDING, slope * upper + offset + ROUNDING)


def classifier(estimator: Any) -> DecomposedModel | None:
    """Return the engine and decision rule of a tree-based classifier; None if it is unsupported."""
    if not may_compile("trees"):
        return None
    if trees := _averaged_trees(estimator, "Classifier"):
        has_all_classes = all(tree.value.shape[1] == len(estimator.classes_) > 1 for tree in trees)
        return averaging_classifier(trees, np.float32) if has_all_classes else None
    if _holds_trees(estimator, "AdaBoost", "Classifier"):
        return _ada_boost(estimator)
    if _is_ensemble(estimator, "GradientBoostingClassifier"):
        engine, reader = _gradient_boosting(estimator), None
    elif _is_ensemble(estimator, "HistGradientBoostingClassifier"):
        engine, reader = _histogram_boosting(estimator)
    else:
        return None
    if engine is None or len(estimator.classes_) < 2:
        return None
    link = Logistic() if estimator.loss == "log_loss" else None
    return replace(engine.as_classifier(link, unchanged), reader=reader)


def regressor(estimator: Any) -> DecomposedModel | None:
    """Return the engine for a tree-based regressor's number; None if it is unsupported."""
    if not may_compile("trees"):
        return None
    if trees := _averaged_trees(estimator, "Regressor"):
        scaled = [tree._replace(value=tree.value / len(trees)) for tree in trees]
        return DecomposedModel.of_number(TreeEngine(scaled))
    if _is_ensemble(estimator, "GradientBoostingRegressor"):
        return DecomposedModel.of_number(_gradient_boosting(estimator))
    if _is_ensemble(estimator, "HistGradientBoostingRegressor"):
        engine, reader = _histogram_boosting(estimator)
        return DecomposedModel.of_number(with_link_of(estimator._loss, engine), reader)
    return None


def median_regressor(estimator: Any, cutoffs: Cutoffs) -> DecomposedModel | None:
    """Return a classifier of the bands between the cutoffs for an AdaBoostRegressor, else None.

    AdaBoost predicts its trees' weighted median, which is not a sum of leaves. But the median's
    band has the least weighted distance to the trees' bands, so each band scores minus that sum.
    """
    if not (may_compile("trees") and _holds_trees(estimator, "AdaBoost", "Regressor")):
        return None
    bands = np.arange(len(cutoffs) + 1)
    trees = [
        _tree(tree, -weight * np.abs(np.digitize(tree.tree_.value[:, 0], cutoffs) - bands))
        for tree, weight in zip(estimator.estimators_, estimator.estimator_weights_, strict=False)
    ]
    return DecomposedModel(TreeEngine(trees), Highest())
