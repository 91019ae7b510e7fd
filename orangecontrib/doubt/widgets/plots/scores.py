"""What each of Doubt Score's plots shows."""

from collections.abc import Mapping, Sequence

import numpy as np
from AnyQt.QtCore import Qt
from AnyQt.QtGui import QColor
from Orange.data import DiscreteVariable

from ...core.aliases import Array
from ...core.evaluate.measures import ratio
from ...core.evaluate.scorecard import METHODS, Scorecard
from ...orange.analysis import Analysis
from .curves import Curve, CurvePlot

#: Title: the curves along x and y.
PLOTS = {
    "Remaining error": ("Limit", "Remaining error"),
    "Doubt rate": ("Limit", "Doubt rate"),
    "Error against coverage": ("Coverage", "Remaining error"),
    "Gain": ("Doubt rate", "Errors caught"),
    "Lift": ("Doubt rate", "Lift"),
    "K-S": ("Doubt rate", "K-S"),
    "Cost": ("Limit", "Cost"),
    "Doubt rate by group": ("Group", "Doubt rate"),
}
AXES = {"Limit": "Limit (%)", "Lift": "Lift in errors", "Cost": "Cost per row"}
MOST_GROUPS = 12
#: Of middle lightness, so that thin lines show on white and on black.
COLORS = ("#2b83d6", "#e8710a", "#1f9e6e", "#c9509c", "#8a6fd6", "#b8960b", "#d6453d", "#808080")


def _axis(curves: Mapping[str, Array], name: str) -> Array:
    return curves[name] * (1 if name in AXES else 100)


def _title(name: str) -> str:
    return AXES.get(name, f"{name} (%)")


def _colors(count: int) -> list[QColor]:
    return [QColor(COLORS[index % len(COLORS)]) for index in range(count)]


def draw_curves(
    plot: CurvePlot,
    title: str,
    names: Sequence[str],
    curves: Sequence[Mapping[str, Array]],
    chosen: int,
) -> None:
    """Every model's curve, and the baselines of the chosen one."""
    x, y = PLOTS[title]
    plot.reset(_title(x), _title(y))
    colors = _colors(len(names))
    for index, (name, own) in enumerate(zip(names, curves, strict=True)):
        width = 3 if index == chosen else 1.5
        plot.add_curve(Curve(name, _axis(own, x)[0], _axis(own, y)[0], colors[index], 0, width))
    xs, ys = _axis(curves[chosen], x), _axis(curves[chosen], y)
    if y != "Doubt rate":  # the baselines reject as many rows, by construction
        for method in (1, 2):
            plot.add_curve(Curve(METHODS[method], xs[method], ys[method], colors[chosen], method))
    plot.add_line(xs[0])


def draw_groups(
    plot: CurvePlot,
    analysis: Analysis,
    cards: Sequence[Scorecard],
    variable: DiscreteVariable,
    level: int,
    chosen: int,
) -> None:
    column = np.nan_to_num(analysis.data.get_column(variable), nan=-1).astype(int)
    counts = [
        card.by_group(column[run.result.rows], len(variable.values))
        for run, card in zip(analysis.runs, cards, strict=True)
    ]
    sizes = counts[chosen][0]
    shown = np.sort(np.argsort(-sizes, kind="stable")[: min(MOST_GROUPS, np.count_nonzero(sizes))])
    cut = f" (the {MOST_GROUPS} largest groups)" if np.count_nonzero(sizes) > MOST_GROUPS else ""
    plot.reset(variable.name + cut, _title("Doubt rate"))
    width, colors = 0.8 / len(cards), _colors(len(cards))
    places = np.arange(len(shown)) - 0.4 + width * (np.arange(len(cards))[:, None] + 0.5)
    rates = [
        np.nan_to_num(100 * ratio(picked[:, level], size))[:, shown] for size, picked in counts
    ]
    for index, name in enumerate(analysis.names):
        plot.add_bars(name, places[index], rates[index][0], width, colors[index])
    # One short level line over each of the chosen model's bars.
    ink = plot.palette().text().color()
    x = (places[chosen][:, None] + np.array([-0.6, 0.6, np.nan]) * width).ravel()
    plot.add_curve(Curve(METHODS[1], x, np.repeat(rates[chosen][1], 3), ink, 1))
    overall = np.full(2, 100 * cards[chosen].flagged[level] / cards[chosen].size)
    plot.add_curve(Curve(METHODS[2], np.array([-0.5, len(shown) - 0.5]), overall, ink, 2))
    room, metrics = plot.width() * 0.7 / max(len(shown), 1), plot.fontMetrics()
    labels = [metrics.elidedText(v, Qt.ElideMiddle, int(room)) for v in variable.values]
    picked = counts[chosen][1][0, level]
    plot.name_ticks([f"{labels[group]}\n{picked[group]}/{sizes[group]}" for group in shown])
