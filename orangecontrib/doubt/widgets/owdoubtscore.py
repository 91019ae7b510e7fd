"""The Doubt Score widget, which shows what the doubt flag catches and helps to choose the limit.

A `Scorecard` for each model counts at every limit up to that of the Analysis, so moving the limit
asks no model. A level is an index into those limits, and level 0 is no limit at all.
"""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from AnyQt.QtCore import QSignalBlocker, QSize, Qt
from AnyQt.QtWidgets import QPushButton, QSlider
from Orange.data import Table
from Orange.widgets import gui
from Orange.widgets.settings import Setting
from Orange.widgets.widget import Msg, Output, OWWidget

from ..adapters.orange.tables import frame_table
from ..core.evaluate.scorecard import METHODS, Costs, Scorecard
from ..core.features.plan import Plan
from ..core.util.arrays import Array
from ..core.util.progress import Progress, portion
from ..core.util.words import counted
from ..presenters.analysis.analysis import Analysis
from .controls.costs import CostTable, cost_matrix
from .controls.fields import NameBox, NumberEdit, form, hold_width, plain_label, show_box
from .controls.score_table import DEFAULT_COLUMNS, ScoreTable
from .controls.visibility import show_field
from .plots.curves import CurvePlot
from .plots.scores import PLOTS, caption, draw_curves
from .viewer import AnalysisViewer

#: This value of the setting `limit` stands for the limit of the Analysis, whatever that is.
FULL = -1.0
#: The scores that depend on the target class.
BY_CLASS = {"Precision", "Recall", "F1"}
UNWEIGHTED = (
    "The rows have weights, but these scores count every row once, as Test and Score does. "
    "Doubt Audit uses the weights."
)


def _work(
    analysis: Analysis, progress: Progress, show: Callable[[list[Scorecard]], None]
) -> list[Array]:
    """Pass a Scorecard for each model to `show`, then return each model's chances of a change.

    The cards are quick, as they need no model. The chances, one for each judged row, are that the
    class changes if the row is measured again. There are none if no number is nudged.
    """
    runs, cards = analysis.runs, []
    for run in runs:
        progress(0)
        actual = analysis.actual[run.result.rows]
        cards.append(Scorecard(run.result, actual, run.margin, len(analysis.class_names)))
    show(cards)
    return [
        run.result.rough_chances(portion(progress, index, len(runs)))
        for index, run in enumerate(runs)
        if run.result.plan.sized
    ]


class OWDoubtScore(AnalysisViewer):
    """Shows a table of scores and a plot over the limits, and sends the Analysis at one limit."""

    name = "Doubt Score"
    description = "Check what the doubt flag catches, and choose the limit."
    icon = "icons/DoubtScore.svg"
    priority = 30
    keywords = "doubt score, cost, gain, lift, coverage, auto model, compare, chance"
    graph_name = "plot"

    class Outputs:
        scores = Output("Scores", Table, default=True)
        curve = Output("Curve", Table)
        analysis = Output("Analysis", Analysis)

    class Warning(OWWidget.Warning):
        unweighted = Msg(UNWEIGHTED)

    class Information(OWWidget.Information):
        unlabelled = Msg("The rows have no class, so accuracy, errors and costs are unknown.")
        no_limit = Msg("With no limit nothing is tested, so no Analysis is sent.")
        groups_moved = Msg("Doubt rate by group is now in Doubt Audit. Connect one, and tick {}.")

    settings_version = 2
    limit = Setting(FULL, schema_only=True)
    plot_title = Setting("Changes caught")
    columns = Setting(list(DEFAULT_COLUMNS))
    target = Setting("", schema_only=True)
    #: What an earlier release grouped by, until the user has been told where that went.
    former_group = Setting(None, schema_only=True)
    #: The costs that the user has set, by the names of the actual and the predicted class.
    costs = Setting({}, schema_only=True)
    review_cost = Setting(0.25, schema_only=True)

    def __init__(self) -> None:
        super().__init__()
        #: These hold an entry for each model: its counts, its curves and its line in the table.
        self.cards: list[Scorecard] = []
        self.curves: list[dict[str, Array]] = []
        self.rows: list[dict[str, float]] = []

        self.slider, self.limit_label = QSlider(Qt.Horizontal, pageStep=1), plain_label(wrap=False)
        self.slider.valueChanged.connect(self._on_slid)
        self.slider.sliderReleased.connect(self._commit)
        self.limit_label.setMinimumWidth(44)
        self._limit_form = form(self.controlArea, "Limit")
        self._limit_form.addRow(self.limit_label, self.slider)

        self.plot_box = NameBox(self, "plot_title", self._choose_plot)
        self.target_box = NameBox(self, "target", self._rescore_and_send, "Average")
        self.table, self.plot, self.verdict = ScoreTable(), CurvePlot(), plain_label()
        self.columns_button = QPushButton("Choose", autoDefault=False)
        self.columns_button.setMenu(self.table.menu)
        self._show_form = box = form(self.controlArea, "Show")
        box.addRow("Plot:", self.plot_box)
        box.addRow("Scores:", self.columns_button)
        box.addRow("Target class:", self.target_box)

        self.cost_table, self.review_edit = CostTable(), NumberEdit(signed=False)
        self.cost_table.edited.connect(self._set_costs)
        self.review_edit.set_number(self.review_cost)
        self.review_edit.editingFinished.connect(self._set_review_cost)
        self.advice = plain_label()
        # A form does not make room for wrapped text that comes after it was laid out.
        self.advice.setMinimumHeight(5 * self.fontMetrics().lineSpacing())
        self.advise_button = gui.button(
            None, self, "Use the Cheapest Limit", self._use_cheapest_limit, autoDefault=False
        )
        self._cost_form = box = form(self.controlArea, "Costs")
        box.addRow(plain_label("Rows: actual. Columns: predicted.", wrap=False))
        box.addRow(self.cost_table)
        box.addRow("One review:", self.review_edit)
        box.addRow(self.advice)
        box.addRow(self.advise_button)
        self.controlArea.setMaximumWidth(290)
        hold_width(self.controlArea, 270)
        gui.rubber(self.controlArea)

        self.table.columns_chosen.connect(self._choose_columns)
        self.table.chosen.connect(self._choose_model)
        self.plot.dragged.connect(self._set_level)
        self.plot.dropped.connect(self._commit)
        for child, stretch in ((self.table, 0), (self.plot, 1), (self.verdict, 0)):
            self.mainArea.layout().addWidget(child, stretch)
        self.mainArea.layout().setSpacing(6)
        self.handleNewSignals()

    @classmethod
    def migrate_settings(cls, settings: dict[str, Any], version: int | None) -> None:
        """Drop version 1's grouping, but note it so that the user can be told where it went."""
        if (version or 1) < 2:
            group = settings.pop("group", "")
            if settings.get("plot_title") == "Doubt rate by group":
                settings["plot_title"], settings["former_group"] = "Doubt rate", group
            elif group:
                settings["former_group"] = group

    def sizeHint(self) -> QSize:
        return QSize(1180, 640)

    @property
    def labelled(self) -> bool:
        """Return whether the cards are ready and all have rows whose true class is known."""
        return bool(self.cards) and all(card.labelled for card in self.cards)

    @property
    def _has_weights(self) -> bool:
        """Whether the data's weights differ between rows, so that ignoring them matters."""
        return self.analysis is not None and len(np.unique(self.analysis.data.W)) > 1

    @property
    def chosen(self) -> int:
        """Return the index of the chosen model."""
        assert self.analysis is not None and self.run is not None
        return self.analysis.runs.index(self.run)

    @property
    def _limits(self) -> Array:
        """Return the limit in percent at each level, which is the same for all models."""
        return self.cards[0].limits

    @property
    def level(self) -> int:
        """Return the level whose limit is nearest to the setting `limit`."""
        limits = self._limits
        return len(limits) - 1 if self.limit == FULL else int(np.abs(limits - self.limit).argmin())

    def _costs(self) -> Costs:
        """Return the user's costs: of each kind of error, and of one review."""
        assert self.analysis is not None
        return Costs(cost_matrix(self.analysis.class_names, self.costs), self.review_cost)

    def say(self, text: str) -> None:
        """Show a message in place of the plot's caption."""
        self.verdict.setText(text)

    def handleNewSignals(self) -> None:
        """Clear everything, and start counting for the new Analysis, if there is one."""
        self.cards = []
        self.Information.clear()
        self.Warning.unweighted(shown=self._has_weights)
        self._update_controls()
        self.table.empty()
        self.plot.reset()
        self.advice.clear()
        self.verdict.setText("" if self.analysis else self.why_empty())
        if self.analysis is None:
            self.clear_outputs()
        else:
            self.compute(partial(_work, self.analysis))

    def on_partial_result(self, cards: list[Scorecard]) -> None:
        """Set up the controls for the new cards and show their scores, but send nothing yet."""
        assert self.analysis is not None
        self.cards, classes = cards, self.analysis.class_names
        self.Information.unlabelled(shown=not self.labelled)
        if (group := self.former_group) is not None:
            self.Information.groups_moved(f"'{group}'" if group else "the attribute")
        # All plots but these two need labels.
        possible = {"Doubt rate": True, "Changes caught": bool(self._plan.sized)}
        self.plot_box.offer([title for title in PLOTS if possible.get(title, self.labelled)])
        self.target_box.offer(classes)
        self.cost_table.display(classes, self.costs)
        with QSignalBlocker(self.slider):
            self.slider.setMaximum(len(self._limits) - 1)
        self._update_controls()
        self._rescore()

    def on_done(self, chances: list[Array]) -> None:
        """Add the chances of a change to the cards, then show and send the complete scores."""
        for card, row_chances in zip(self.cards, chances, strict=False):
            card.count_changes(row_chances)
        self._rescore_and_send()

    @property
    def _plan(self) -> Plan:
        """The frozen list of the nudges that were tried, which all models share."""
        assert self.run is not None
        return self.run.result.plan

    def _update_controls(self) -> None:
        """Hide all controls until there are cards, and those that need labels if there are none."""
        for box in (self._limit_form, self._show_form):
            show_box(box, bool(self.cards))
        show_box(self._cost_form, self.labelled)
        is_used = bool(self.target_box.name() or BY_CLASS.intersection(self.columns))
        show_field(self.target_box, self.labelled and is_used)
        self.table.setVisible(bool(self.cards))

    def _choose_columns(self, columns: list[str]) -> None:
        self.columns = columns
        self._fill_table()
        self._update_controls()

    def _choose_plot(self) -> None:
        """Draw the plot that the user chose, and drop the note about the former grouping."""
        self.former_group = None
        self.Information.groups_moved.clear()
        self._draw()

    def _set_costs(self, costs: dict[tuple[str, str], float]) -> None:
        self.costs = costs
        self._rescore_and_send()

    def _set_review_cost(self) -> None:
        """Take the typed cost of a review, or put the last one back if there is no number."""
        if (cost := self.review_edit.number()) not in (None, self.review_cost):
            self.review_cost = cost
            self._rescore_and_send()
        self.review_edit.set_number(self.review_cost)

    def _choose_model(self, index: int) -> None:
        assert self.analysis is not None
        self.model_name = self.analysis.names[index]
        self._draw()

    def _use_cheapest_limit(self) -> None:
        """Move to the limit that costs least for the chosen model, and send the outputs."""
        self._set_level(self.cards[self.chosen].advise(self._costs()).level)
        self._commit()

    def _on_slid(self, level: int) -> None:
        """Follow the slider, but send nothing while the user holds it."""
        self._set_level(level)
        if not self.slider.isSliderDown():
            self._commit()

    def _set_level(self, level: int) -> None:
        """Move to the limit at this level and show its scores, without sending them."""
        if level != self.level:
            self.limit = FULL if level == len(self._limits) - 1 else float(self._limits[level])
            self._fill_table()
        self._show_level()

    def _rescore_and_send(self) -> None:
        self._rescore()
        self._commit()

    def _rescore(self) -> None:
        """Work out the curves with the current costs, and update the table and the plot."""
        if not self.cards:
            return
        limits = np.tile(self._limits, (len(METHODS), 1))
        self.curves = [{"Limit": limits, **card.curves(self._costs())} for card in self.cards]
        self._fill_table()
        self._draw()

    def _fill_table(self) -> None:
        """Work out each model's scores at the current limit, and show them."""
        assert self.analysis is not None
        name = self.target_box.name()
        target = self.analysis.class_names.index(name) if name else None
        self.rows = [
            card.scores(self.level, self._costs(), target) | {"Time (s)": run.seconds}
            for card, run in zip(self.cards, self.analysis.runs, strict=True)
        ]
        self.table.display(self.analysis.names, self.rows, self.chosen, self.columns)

    def _draw(self) -> None:
        """Draw the chosen plot, and update the advice on the limit and the caption."""
        assert self.analysis is not None
        draw_curves(self.plot, self.plot_box.name(), self.analysis.names, self.curves, self.chosen)
        if self.plot_box.name() == "Changes caught" and all(c.changes == 0 for c in self.cards):
            self.plot.say("Nothing to draw: the line below says why.")
        self.advice.setText(self._advice() if self.labelled else "")
        self._show_level()

    def _limit_text(self, level: int) -> str:
        return f"{self._limits[level]:g}%" if level else "none"

    def _show_level(self) -> None:
        """Bring the slider, the plot's line and the caption to the current level."""
        level = self.level
        with QSignalBlocker(self.slider):
            self.slider.setValue(level)
        self.limit_label.setText(self._limit_text(level))
        self.plot.place_line(level, f"limit {self._limit_text(level)}")
        self.verdict.setText(self._caption(self.plot_box.name(), self.chosen))

    def _caption(self, title: str, index: int) -> str:
        """Return the caption of plot `title` for model `index` at the current limit."""
        assert self.analysis is not None
        words = caption(title, self.cards[index], self.curves[index], self.level, self._plan)
        return f"{self.analysis.names[index]}: {words}"

    def _advice(self) -> str:
        """Return sentences on the chosen model's cheapest limit, and what a row then costs."""
        assert self.run is not None
        card = self.cards[self.chosen]
        level, cost, without = card.advise(self._costs())
        highest = ", the highest analysed" if level == len(card.limits) - 1 else ""
        return (
            f"Cheapest limit for {self.run.name}: {self._limit_text(level)}{highest}. "
            f"Checked on other {'folds' if card.has_folds else 'rows'} than it was chosen on, "
            f"a row costs {cost:.3f}, against {without:.3f} with no reviews."
        )

    def _commit(self) -> None:
        """Send the scores and the Analysis at the current limit, and the curves over all limits."""
        if not self.cards or self.analysis is None:
            return
        names, limit = self.analysis.names, self._limits[self.level]
        scores = pd.DataFrame(self.rows).assign(Model=names, **{"Limit (%)": limit})
        self.Information.no_limit(shown=not limit)
        self.publish(
            scores=frame_table(scores, "Doubt scores"),
            curve=frame_table(self._curve_frame(names), "Doubt curve"),
            analysis=self.analysis.within(limit) if limit else None,
        )

    def _curve_frame(self, names: list[str]) -> pd.DataFrame:
        """Return the curves of the models called `names`, with a line per model, method and limit.

        The baselines are left out if there are neither labels nor changes to compare them on.
        """
        methods = METHODS if self.labelled or self.cards[0].changes else METHODS[:1]
        frames = []
        for model, curves in zip(names, self.curves, strict=True):
            for index, method in enumerate(methods):
                columns = {name: values[index] for name, values in curves.items()}
                frames.append(pd.DataFrame(columns).assign(Model=model, Method=method))
        frame = pd.concat(frames).dropna(axis=1, how="all").rename(columns={"Limit": "Limit (%)"})
        return frame.astype({"Model": "category", "Method": "category"})

    def summary(self) -> list[str]:
        """Return the main captions of every model and the advice, for the runner and the report."""
        if not self.cards:
            return []
        titles = ["Gain"] if self.labelled else []
        if self._plan.sized:
            titles.append("Changes caught")
        lines = [self._caption(title, i) for title in titles for i in range(len(self.cards))]
        if self.labelled:
            lines.append(self._advice())
        return [*lines, UNWEIGHTED] if self._has_weights else lines

    def send_report(self) -> None:
        """Add the scores, the plot, the costs and the captions to Orange's report."""
        if not self.cards or self.analysis is None:
            return
        run, limit = self.analysis.runs[self.chosen], self._limits[self.level]
        facts = {
            "Limit": self._limit_text(self.level),
            "Covered": run.result.within(limit).coverage() if limit else None,
            "Judged by": run.judged_by(),
            "Target class": self.target_box.currentText(),
            "Baselines for": run.name,
            "Labelled": counted(self.cards[self.chosen].labelled, "row"),
        }
        self.report_facts("", facts.items())
        # Turned on its side, the table fits the report's width.
        header, *rows = zip(self.table.cells.header, *self.table.texts(), strict=True)
        self.report_rows("Scores", header, rows)
        self.report_plot(self.plot_box.name(), self.plot)
        self.report_text(self.verdict.text())
        if self.labelled:
            classes = self.analysis.class_names
            costs = (
                [name, *(f"{c:g}" for c in row)]
                for name, row in zip(classes, self._costs().matrix, strict=True)
            )
            self.report_rows("Costs", ["actual / predicted", *classes], costs)
            self.report_text(f"One review costs {self.review_cost:g}.")
        for line in self.summary():
            if line != self.verdict.text():
                self.report_text(line)
