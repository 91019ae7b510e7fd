"""Doubt Score: is the warning worth heeding, and at what limit?"""

from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from AnyQt.QtCore import QSize, Qt
from AnyQt.QtWidgets import QSlider
from Orange.data import Table
from Orange.widgets import gui
from Orange.widgets.settings import Setting
from Orange.widgets.widget import Msg, Output, OWWidget

from ..core.aliases import Array
from ..core.evaluate.scorecard import METHODS, Costs, Scorecard
from ..core.progress import Progress
from ..core.words import counted
from ..orange.analysis import Analysis
from ..orange.tables import frame_table
from .controls.costs import CostTable, cost_matrix
from .controls.fields import NameBox, NumberEdit, form, plain_label
from .controls.score_table import show_scores
from .controls.table import CellTable
from .plots.curves import CurvePlot
from .plots.scores import PLOTS, draw_curves, draw_groups
from .viewer import AnalysisViewer

#: As the limit: that of the Analysis, whatever it is.
FULL = -1.0


def _count(analysis: Analysis, progress: Progress, _: Any) -> list[Scorecard]:
    cards = []
    for index, run in enumerate(analysis.runs):
        progress(index / len(analysis.runs))
        actual = analysis.actual[run.result.rows]
        cards.append(Scorecard(run.result, actual, run.margin, len(analysis.class_names)))
    return cards


class OWDoubtScore(AnalysisViewer):
    name = "Doubt Score"
    description = "Check whether doubtful predictions are the wrong ones, and choose the limit."
    icon = "icons/DoubtScore.svg"
    priority = 30
    keywords = "doubt score, cost, gain, lift, coverage, auto model, compare, fairness"
    graph_name = "plot"

    class Outputs:
        scores = Output("Scores", Table, default=True)
        curve = Output("Curve", Table)
        analysis = Output("Analysis", Analysis)

    class Information(OWWidget.Information):
        unlabelled = Msg("The rows have no class, so accuracy, errors and costs are unknown.")
        no_limit = Msg("With no limit nothing is tested, so no Analysis is sent.")
        no_groups = Msg("The data has no categorical column to group by.")

    settings_version = 1
    limit = Setting(FULL, schema_only=True)
    plot_title = Setting("Remaining error")
    target = Setting("", schema_only=True)
    group = Setting("", schema_only=True)
    costs = Setting({}, schema_only=True)
    review_cost = Setting(0.25, schema_only=True)

    def __init__(self) -> None:
        super().__init__()
        self.cards: list[Scorecard] = []
        self.curves: list[dict[str, Array]] = []
        self.rows: list[dict[str, float]] = []

        self.slider, self.limit_label = QSlider(Qt.Horizontal, pageStep=1), plain_label(wrap=False)
        self.slider.valueChanged.connect(self._slide)
        self.slider.sliderReleased.connect(self._commit)
        self.limit_label.setMinimumWidth(44)
        form(self.controlArea, "Limit").addRow(self.limit_label, self.slider)

        self.plot_box = NameBox(self, "plot_title", self._draw)
        self.group_box = NameBox(self, "group", self._draw)
        self.target_box = NameBox(self, "target", self._rescore, "Average")
        box = form(self.controlArea, "Show")
        box.addRow("Plot:", self.plot_box)
        box.addRow("Group by:", self.group_box)
        box.addRow("Target class:", self.target_box)

        self.cost_table, self.review_edit = CostTable(), NumberEdit(signed=False)
        self.cost_table.edited.connect(self._set_costs)
        self.review_edit.set_number(self.review_cost)
        self.review_edit.editingFinished.connect(self._set_review_cost)
        self.advice = plain_label()
        self.advise_button = gui.button(
            None, self, "Use the Cheapest Limit", self._follow_advice, autoDefault=False
        )
        self._cost_box = box = form(self.controlArea, "Costs")
        box.addRow(plain_label("Rows: actual. Columns: predicted.", wrap=False))
        box.addRow(self.cost_table)
        box.addRow("One review:", self.review_edit)
        box.addRow(self.advice)
        box.addRow(self.advise_button)
        self.controlArea.setMaximumWidth(290)
        gui.rubber(self.controlArea)

        self.table, self.plot, self.verdict = CellTable(sortable=True), CurvePlot(), plain_label()
        self.table.setWordWrap(True)
        self.table.verticalHeader().setDefaultSectionSize(2 * self.fontMetrics().height() + 6)
        self.table.setHorizontalScrollBarPolicy(Qt.ScrollBarAlwaysOn)
        self.table.chosen.connect(self._choose_model)
        self.plot.dragged.connect(self._drag)
        self.plot.dropped.connect(self._commit)
        for part, stretch in ((self.table, 0), (self.plot, 1), (self.verdict, 0)):
            self.mainArea.layout().addWidget(part, stretch)
        self.mainArea.layout().setSpacing(6)
        self.handleNewSignals()

    def sizeHint(self) -> QSize:
        return QSize(1180, 640)

    @property
    def labelled(self) -> bool:
        return bool(self.cards) and all(card.labelled for card in self.cards)

    @property
    def chosen(self) -> int:
        assert self.analysis is not None and self.run is not None
        return self.analysis.runs.index(self.run)

    @property
    def level(self) -> int:
        limits = self.cards[0].limits
        return len(limits) - 1 if self.limit == FULL else int(np.abs(limits - self.limit).argmin())

    def _costs(self) -> Costs:
        assert self.analysis is not None
        return Costs(cost_matrix(self.analysis.class_names, self.costs), self.review_cost)

    def handleNewSignals(self) -> None:
        self.cards = []
        self.Information.clear()
        self.controlArea.setEnabled(False)
        self.table.empty()
        self.plot.reset()
        self.advice.clear()
        self.verdict.setText(
            "" if self.analysis else "Connect the Analysis output of Sensitivity Doubt."
        )
        if self.analysis is None:
            self.clear_outputs()
        else:
            self.compute(partial(_count, self.analysis))

    def on_done(self, cards: list[Scorecard]) -> None:
        assert self.analysis is not None
        self.cards, domain, classes = cards, self.analysis.data.domain, self.analysis.class_names
        self.controlArea.setEnabled(True)
        self.Information.unlabelled(shown=not self.labelled)
        self.plot_box.offer(
            [t for t, (_, y) in PLOTS.items() if self.labelled or y == "Doubt rate"]
        )
        self.group_box.offer([v.name for v in (*domain.variables, *domain.metas) if v.is_discrete])
        self.target_box.offer(classes)
        self.target_box.setEnabled(self.labelled)
        self.cost_table.display(classes, self.costs)
        self._cost_box.parentWidget().setEnabled(self.labelled)
        self.slider.blockSignals(True)
        self.slider.setRange(0, len(cards[0].limits) - 1)
        self.slider.blockSignals(False)
        self._rescore()

    def _set_costs(self, costs: dict[tuple[str, str], float]) -> None:
        self.costs = costs
        self._rescore()

    def _set_review_cost(self) -> None:
        if (cost := self.review_edit.number()) not in (None, self.review_cost):
            self.review_cost = cost
            self._rescore()
        self.review_edit.set_number(self.review_cost)

    def _choose_model(self, index: int) -> None:
        assert self.analysis is not None
        self.model_name = self.analysis.names[index]
        self._draw()

    def _follow_advice(self) -> None:
        self._drag(self.cards[self.chosen].advise(self._costs()).level)
        self._commit()

    def _slide(self, level: int) -> None:
        self._drag(level)
        if not self.slider.isSliderDown():
            self._commit()

    def _drag(self, level: int) -> None:
        if level != self.level:
            limits = self.cards[0].limits
            self.limit = FULL if level == len(limits) - 1 else float(limits[level])
            self._fill_table()
        self._show_level()

    def _rescore(self) -> None:
        if not self.cards:
            return
        shape = (len(METHODS), 1)
        self.curves = [
            {"Limit": np.tile(c.limits, shape), **c.curves(self._costs())} for c in self.cards
        ]
        self._fill_table()
        self._draw()
        self._commit()

    def _fill_table(self) -> None:
        assert self.analysis is not None
        name = self.target_box.name()
        target = self.analysis.class_names.index(name) if name else None
        self.rows = [
            card.scores(self.level, self._costs(), target) | {"Time (s)": run.seconds}
            for card, run in zip(self.cards, self.analysis.runs, strict=True)
        ]
        show_scores(self.table, self.analysis.names, self.rows, self.chosen)

    def _draw(self) -> None:
        assert self.analysis is not None
        grouped = PLOTS[self.plot_box.name()][0] == "Group"
        self.group_box.setEnabled(grouped)
        self.Information.no_groups(shown=grouped and not self.group_box.count())
        self.plot.reset()
        if not grouped:
            draw_curves(
                self.plot, self.plot_box.name(), self.analysis.names, self.curves, self.chosen
            )
        self.advice.setText(self._advice() if self.labelled else "")
        self._show_level()

    def _limit_text(self, level: int) -> str:
        return f"{self.cards[0].limits[level]:g}%" if level else "none"

    def _show_level(self) -> None:
        assert self.analysis is not None
        level, card = self.level, self.cards[self.chosen]
        self.slider.blockSignals(True)
        self.slider.setValue(level)
        self.slider.blockSignals(False)
        self.limit_label.setText(self._limit_text(level))
        if self.group_box.isEnabled() and self.group_box.count():
            variable = self.analysis.data.domain[self.group_box.name()]
            draw_groups(self.plot, self.analysis, self.cards, variable, level, self.chosen)
        self.plot.place_line(level, f"limit {self._limit_text(level)}")
        self.verdict.setText(self._verdict(self.chosen) if card.labelled else "")

    def _verdict(self, index: int) -> str:
        assert self.analysis is not None
        return f"{self.analysis.names[index]}: {self.cards[index].verdict(self.level)}"

    def _advice(self) -> str:
        assert self.run is not None
        card = self.cards[self.chosen]
        level, cost, without = card.advise(self._costs())
        highest = ", the highest analysed" if level == len(card.limits) - 1 else ""
        return (
            f"Cheapest limit for {self.run.name}: {self._limit_text(level)}{highest}. "
            f"On {'folds' if card.has_folds else 'rows'} that did not choose the limit, "
            f"a row costs {cost:.3f}, against {without:.3f} with no reviews."
        )

    def _commit(self) -> None:
        if not self.cards or self.analysis is None:
            return
        names, limit = self.analysis.names, self.cards[0].limits[self.level]
        scores = pd.DataFrame(self.rows).assign(Model=names, **{"Limit (%)": limit})
        curve = pd.concat(
            pd.DataFrame({name: values[method] for name, values in own.items()}).assign(
                Model=model, Method=METHODS[method]
            )
            for model, own in zip(names, self.curves, strict=True)
            for method in range(len(METHODS) if self.labelled else 1)
        ).dropna(axis=1, how="all")
        curve = curve.astype({"Model": "category", "Method": "category"})
        self.Information.no_limit(shown=not limit)
        self.publish(
            scores=frame_table(scores, "Doubt scores"),
            curve=frame_table(curve.rename(columns={"Limit": "Limit (%)"}), "Doubt curve"),
            analysis=self.analysis.within(limit) if limit else None,
        )

    def _coverage(self) -> str | None:
        assert self.run is not None
        limit = self.cards[0].limits[self.level]
        return self.run.result.within(limit).coverage() if limit else None

    def summary(self) -> list[str]:
        if not self.labelled:
            return []
        return [*map(self._verdict, range(len(self.cards))), self._advice()]

    def send_report(self) -> None:
        if not self.cards or self.analysis is None:
            return
        self.report_facts(
            "",
            (
                ("Limit", self._limit_text(self.level)),
                ("Covered", self._coverage()),
                ("Judged by", self.analysis.runs[self.chosen].judged_by()),
                ("Target class", self.target_box.currentText()),
                ("Baselines for", self.analysis.names[self.chosen]),
                ("Labelled", counted(self.cards[self.chosen].labelled, "row")),
            ),
        )
        # Turned on its side, the table fits the report's width.
        header, *rows = zip(self.table.cells.header, *self.table.texts(), strict=True)
        self.report_rows("Scores", header, rows)
        self.report_plot(self.plot_box.name(), self.plot)
        if self.labelled:
            classes = self.analysis.class_names
            costs = (
                [name, *(f"{c:g}" for c in row)]
                for name, row in zip(classes, self._costs().matrix, strict=True)
            )
            self.report_rows("Costs", ["actual / predicted", *classes], costs)
            self.report_text(f"One review costs {self.review_cost:g}.")
        for line in self.summary():
            self.report_text(line)
