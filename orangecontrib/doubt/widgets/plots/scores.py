"""What each of Doubt Score's plots shows, as curves and as a caption.

One model's `Curves` map a name to an array of shape (methods, levels). The methods are three rules
for setting rows aside: doubt, and two baselines that take as many rows, by lowest margin and at
random. A level is an index into the Scorecard's limits, and level 0 is no limit.
"""

from collections.abc import Mapping, Sequence

import numpy as np
from AnyQt.QtCore import Qt
from AnyQt.QtGui import QColor

from ...core.evaluate.scorecard import METHODS, Scorecard
from ...core.explain.coverage import size_words
from ...core.features.plan import Plan
from ...core.util.arrays import Array
from ...core.util.words import counted
from .curves import CurvePlot

Curves = Mapping[str, Array]

#: For each plot's title, these are the names of the curves along x and along y.
PLOTS = {
    "Changes caught": ("Limit", "Changes caught"),
    "Remaining error": ("Limit", "Remaining error"),
    "Doubt rate": ("Limit", "Doubt rate"),
    "Error against coverage": ("Coverage", "Remaining error"),
    "Gain": ("Doubt rate", "Errors caught"),
    "Lift": ("Doubt rate", "Lift"),
    "K-S": ("Doubt rate", "K-S"),
    "Cost": ("Limit", "Cost"),
}
#: The axis titles of the curves that are not shares. All others are drawn in percent.
AXES = {"Limit": "Limit (%)", "Lift": "Lift in errors", "Cost": "Cost per row"}
LEAST_SURE = "as many of the least confident rows (lowest margin)"
#: The models' colours are of middle lightness, so that thin lines show on white and on black.
COLORS = ("#2b83d6", "#e8710a", "#1f9e6e", "#c9509c", "#8a6fd6", "#b8960b", "#d6453d", "#808080")


def _axis_values(curves: Curves, name: str) -> Array:
    """Return the named curve as it is plotted, which is in percent if it is a share."""
    return curves[name] * (1 if name in AXES else 100)


def _axis_title(name: str) -> str:
    return AXES.get(name, f"{name} (%)")


def draw_curves(
    plot: CurvePlot, title: str, names: Sequence[str], curves: Sequence[Curves], chosen: int
) -> None:
    """Draw the plot called `title`: each model's curve, and the baselines of model `chosen`."""
    x, y = PLOTS[title]
    plot.reset(_axis_title(x), _axis_title(y))
    colors = [QColor(COLORS[index % len(COLORS)]) for index in range(len(names))]
    for index, name in enumerate(names):
        xs, ys = _axis_values(curves[index], x), _axis_values(curves[index], y)
        plot.add_curve(xs[0], ys[0], colors[index], name, width=3 if index == chosen else 1.5)
    xs, ys = _axis_values(curves[chosen], x), _axis_values(curves[chosen], y)
    if y != "Doubt rate":  # The baselines have the same rate, by construction.
        for row, style in ((1, Qt.DashLine), (2, Qt.DotLine)):
            plot.add_curve(xs[row], ys[row], colors[chosen], METHODS[row], width=2, style=style)
    plot.add_line(xs[0])


def caption(title: str, card: Scorecard, curves: Curves, level: int, plan: Plan) -> str:
    """Return a sentence or two on what one model's plot `title` shows at the limit `level`."""
    name = PLOTS[title][1]
    doubt, margin, random = curves[name][:, level]
    rows = counted(card.flagged[level], "doubtful row")
    if name == "Changes caught":
        return _changes_caption(card, rows, doubt, margin, random, plan)
    if name == "Doubt rate":
        return f"{rows} of {card.size}, or {doubt:.1%}."
    if np.isnan(doubt) and card.flagged[level] == card.size:
        return "Every row is doubtful."
    if name == "Errors caught" or not card.flagged[level] or np.isnan(doubt):
        return card.verdict(level)
    if name == "Remaining error":
        return (
            f"Setting aside the {rows} takes the error from {curves[name][0, 0]:.1%} to "
            f"{doubt:.1%}; setting aside {LEAST_SURE}, to {margin:.1%}."
        )
    if name == "Cost":
        return (
            f"With the {rows} reviewed, a row costs {doubt:.3f}, against {curves[name][0, 0]:.3f} "
            f"with no reviews; lowest margin {margin:.3f}, random {random:.3f}."
        )
    if name == "Lift":
        return (
            f"Errors are {doubt:.1f} times as common in the {rows} as in all rows; "
            f"in {LEAST_SURE}, {margin:.1f} times."
        )
    return (
        f"The share of the errors that is doubtful differs by {100 * doubt:+.0f} points from that "
        f"of the right answers; for lowest margin, by {100 * margin:+.0f}."
    )


def _changes_caption(
    card: Scorecard, rows: str, doubt: float, margin: float, random: float, plan: Plan
) -> str:
    """Return the caption of the plot "Changes caught".

    `rows` is a phrase that counts the doubtful rows. `doubt`, `margin` and `random` are the shares
    of the changed decisions that each method catches.
    """
    if card.changes is None:
        return "Measuring all numbers again…"
    again = f"If all numbers were measured again, and were off {size_words(plan)},"
    if not card.changes:
        return (
            f"{again} no decision would change, as far as tried. "
            "The other plots show how doubt goes with errors."
        )
    count = f"{card.changes:.0f}" if card.changes >= 10 else f"{card.changes:.2g}"
    return (
        f"{again} about {count} of {card.size} decisions would change. The {rows} "
        f"catch {doubt:.0%} of those; {LEAST_SURE} catch {margin:.0%}, "
        f"and random ones {random:.0%}."
    )
