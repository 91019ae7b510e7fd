"""Sensitivity Doubt: the one widget that computes."""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from AnyQt.QtCore import QSize, Qt
from AnyQt.QtWidgets import QSplitter
from Orange.base import Learner, Model
from Orange.data import Table
from Orange.evaluation import Results
from Orange.preprocess import Preprocess
from Orange.widgets import gui
from Orange.widgets.settings import ContextSetting, PerfectDomainContextHandler, Setting
from Orange.widgets.utils.sql import check_sql_input
from Orange.widgets.widget import Input, Msg, MultiInput, Output, OWWidget

from ..adapters.orange.learners import DataInputs
from ..adapters.orange.targets import target_of
from ..core.evaluate.validation import SCHEMES, Validation
from ..core.explain.coverage import tally_words
from ..core.features.planner import Settings
from ..core.util.arrays import Array
from ..core.util.progress import Progress, portion
from ..core.util.words import exact
from ..presenters.analysis.analysis import Analysis
from ..presenters.analysis.builder import AnalysisBuilder, Options
from ..presenters.analysis.evaluation import FORMS, evaluation_results
from ..presenters.analysis.review import listed_chances, review_list
from ..presenters.analysis.sources import ModelSource
from ..warming import warm_up
from .base import DoubtWidget, for_canvas
from .controls.cutoffs import CutoffList
from .controls.features import HEADER, FeaturePanel, stored_by_category, stored_nudge
from .controls.fields import NameBox, form, hold_width, plain_label, show_box
from .controls.listings import MODEL_HEADER, list_doubtful, list_models
from .controls.table import CellTable
from .controls.visibility import show_field

NO_ANSWER = "No answer: see the red message below"


class _Stage(NamedTuple):
    """What is ready so far."""

    builder: AnalysisBuilder
    outputs: dict[str, Any]
    #: The selected model's, for its judged rows.
    chances: Array | None = None

    def plus(self, **outputs: Any) -> "_Stage":
        return self._replace(outputs=self.outputs | outputs)


def _work(
    builder: AnalysisBuilder, form: int, progress: Progress, show: Callable[[_Stage], None]
) -> _Stage:
    """What users look at first comes first. Nothing waits for the chances."""
    builder.run(lambda done: progress(0.7 * done))
    if (analysis := builder.analysis) is None:
        return _Stage(builder, {})
    show(stage := _Stage(builder, {"analysis": analysis}))
    result = builder.runs[builder.selected].result
    table = analysis.to_table(portion(progress, 7, 10))
    stage = stage.plus(
        data=table,
        doubtful=review_list(table, result, np.full(len(result), np.nan)),
        results=evaluation_results(analysis, form),
        feature_scores=analysis.feature_scores(),
    )
    show(stage)
    show(stage := stage.plus(hesitant=builder.hesitant_model(portion(progress, 8, 10))))
    chances = listed_chances(result, portion(progress, 9, 10))
    return stage.plus(doubtful=review_list(table, result, chances))._replace(chances=chances)


class OWSensitivityDoubt(DoubtWidget):
    name = "Sensitivity Doubt"
    description = "Flag the predictions that a small change of an input would reverse."
    icon = "icons/SensitivityDoubt.svg"
    priority = 10
    keywords = "sensitivity doubt, uncertainty, unstable, reject option, robustness, validation"

    class Inputs:
        data = Input("Data", Table, default=True)
        test_data = Input("Test Data", Table)
        learner = MultiInput("Learner", Learner, default=True)
        model = MultiInput("Model", Model)
        preprocessor = Input("Preprocessor", Preprocess, default=True)

    class Outputs:
        data = Output("Data", Table, default=True)
        doubtful = Output("Doubtful Data", Table)
        analysis = Output("Analysis", Analysis)
        results = Output("Evaluation Results", Results)
        feature_scores = Output("Feature Scores", Table)
        hesitant = Output("Hesitant Model", Model, default=True, dynamic=False)

    class Error(DoubtWidget.Error):
        bad_input = Msg("{}")
        model_failed = Msg("{}")

    class Warning(OWWidget.Warning):
        caution = Msg("{}")
        bad_nudge = Msg("{} The feature keeps its former nudge.")

    class Information(OWWidget.Information):
        note = Msg("{}")
        no_data = Msg("Connect the rows to judge to Data.")
        no_model = Msg("Connect a Learner or a Model.")

    settings_version = 1
    settingsHandler = PerfectDomainContextHandler()
    limit = Setting(5.0)
    step = Setting(1.0)
    joint = Setting(0)
    fill_missing = Setting(True, schema_only=True)
    paper = Setting(False, schema_only=True)
    scheme = Setting(0)
    folds = Setting(Validation.folds)
    train_percent = Setting(70)
    results_form = Setting(0)
    selected = Setting(0, schema_only=True)
    use_threshold = Setting(False, schema_only=True)
    threshold_class = Setting("", schema_only=True)
    threshold_percent = Setting(30)
    overrides = ContextSetting({})
    #: Empty for the default.
    cutoffs = ContextSetting([])

    def __init__(self) -> None:
        super().__init__()
        self.data: Table | None = None
        self.test_data: Table | None = None
        self.preprocessor: Preprocess | None = None
        #: A slot holds None while its widget sends nothing.
        self.learners: list[Learner | None] = []
        self.models: list[Model | None] = []
        self.builder: AnalysisBuilder | None = None
        self._inputs = DataInputs(None, None, Validation())
        self._sources: dict[int, ModelSource] = {}
        warm_up()
        self._build_controls()
        self._build_tables()
        self.handleNewSignals()

    def _build_controls(self) -> None:
        spin = partial(gui.spin, None, self, callback=self.restart, keyboardTracking=False)
        combo = partial(gui.comboBox, None, self, callback=self.restart)
        percent = {"spinType": float, "decimals": 1, "suffix": " %", "alignment": Qt.AlignRight}
        box = form(self.controlArea, "Nudges")
        box.addRow("Limit:", spin("limit", 0.1, 100, 1, **percent))
        box.addRow("Step:", spin("step", 0.1, 100, 0.5, **percent))
        box.addRow(combo("joint", items=("One feature at a time", "All features together")))
        tip = "Where a value is missing, check whether a typical one would change the class."
        fill = gui.checkBox(None, self, "fill_missing", "Try missing values", callback=self.restart)
        fill.setToolTip(tip)
        box.addRow(fill)

        self._validation = box = form(self.controlArea, "Validation")
        box.addRow(combo("scheme", items=("Cross-validation", "Split", "Bootstrap")))
        box.addRow("Folds:", spin("folds", 2, 50, alignment=Qt.AlignRight))
        box.addRow(
            "Training:", spin("train_percent", 5, 95, 5, suffix=" %", alignment=Qt.AlignRight)
        )

        self._threshold = box = form(self.controlArea, "Decision Threshold")
        box.addRow(
            gui.checkBox(None, self, "use_threshold", "Use a threshold", callback=self.restart)
        )
        self.class_box = NameBox(self, "threshold_class", self.restart)
        box.addRow("Predict:", self.class_box)
        box.addRow(
            "From:", spin("threshold_percent", 1, 99, 5, suffix=" %", alignment=Qt.AlignRight)
        )

        self.cutoff_list = CutoffList()
        self.cutoff_list.edited.connect(self._set_cutoffs)
        self._cutoff_box = box = form(self.controlArea, "Decision Cut-offs")
        box.addRow(self.cutoff_list)

        self._results_box = form(self.controlArea, "Evaluation Results")
        self._results_box.addRow(combo("results_form", items=FORMS))
        gui.rubber(self.controlArea)
        hold_width(self.controlArea, self.controlArea.sizeHint().width())

    def _build_tables(self) -> None:
        self.model_table, self.features, self.row_table = CellTable(), FeaturePanel(), CellTable()
        self.model_table.chosen.connect(self._select)
        self.features.edited.connect(self._override)
        self.features.rule_chosen.connect(self._choose_rule)
        self.features.refused.connect(lambda why: self.Warning.bad_nudge(why, shown=bool(why)))
        splitter = QSplitter(Qt.Vertical, childrenCollapsible=False)
        splitter.addWidget(self.row_table)
        splitter.addWidget(self.features)
        splitter.setSizes([270, 230])
        self.headline, self.caption = plain_label(), plain_label()
        font = self.headline.font()
        font.setPointSizeF(1.45 * font.pointSizeF())
        font.setBold(True)
        self.headline.setFont(font)
        self.mainArea.layout().setSpacing(6)
        for part in (self.headline, self.caption, self.model_table):
            self.mainArea.layout().addWidget(part)
        self.mainArea.layout().addWidget(splitter, 1)

    def sizeHint(self) -> QSize:
        return QSize(1060, 600)

    @Inputs.data
    @check_sql_input
    def set_data(self, data: Table | None) -> None:
        self.data = data

    @Inputs.test_data
    @check_sql_input
    def set_test_data(self, data: Table | None) -> None:
        self.test_data = data

    @Inputs.preprocessor
    def set_preprocessor(self, preprocessor: Preprocess | None) -> None:
        self.preprocessor = preprocessor

    @Inputs.learner
    def set_learner(self, index: int, learner: Learner | None) -> None:
        self._sources.pop(id(learner), None)  # it may have changed in place
        self.learners[index] = learner

    @Inputs.learner.insert
    def insert_learner(self, index: int, learner: Learner | None) -> None:
        self.learners.insert(index, learner)

    @Inputs.learner.remove
    def remove_learner(self, index: int) -> None:
        del self.learners[index]

    @Inputs.model
    def set_model(self, index: int, model: Model | None) -> None:
        self._sources.pop(id(model), None)
        self.models[index] = model

    @Inputs.model.insert
    def insert_model(self, index: int, model: Model | None) -> None:
        self.models.insert(index, model)

    @Inputs.model.remove
    def remove_model(self, index: int) -> None:
        del self.models[index]

    def handleNewSignals(self) -> None:
        tables = [table for table in (self.data, self.test_data) if table is not None]
        self.closeContext()
        self.overrides, self.cutoffs = {}, []
        if tables:
            self.openContext(tables[0].domain)
        target = target_of([*tables, *self.models])
        self._is_regression = target is not None and target.is_continuous
        classes = target.values if target is not None and target.is_discrete else ()
        self.class_box.offer(classes if len(classes) == 2 else (), default=1)
        self.restart()

    def _select(self, index: int) -> None:
        self.selected = index
        self.restart()

    def _override(self, stored: dict[str, Any]) -> None:
        self.overrides = stored
        self.restart()

    def _choose_rule(self, paper: bool) -> None:
        self.paper, self.fill_missing = paper, not paper

    def _set_cutoffs(self, cutoffs: list[float]) -> None:
        self.cutoffs = cutoffs
        self.restart()

    def _show_controls(self) -> None:
        """Only those that apply."""
        split, judged = SCHEMES[self.scheme] == "split", self._inputs.judged
        is_divided = any(each is not None for each in self.learners) and self.test_data is None
        show_box(self._validation, is_divided)
        self._validation.labelForField(self.controls.folds).setText(
            "Samples:" if self.scheme == 2 else "Folds:"
        )
        show_field(self.controls.folds, not split)
        show_field(self.controls.train_percent, split)
        show_box(self._threshold, self.class_box.count() == 2)
        show_field(self.class_box, self.use_threshold)
        show_field(self.controls.threshold_percent, self.use_threshold)
        show_box(self._cutoff_box, self._is_regression)
        show_box(self._results_box, judged is not None and bool(judged.domain.class_vars))

    def _options(self) -> Options:
        cut = (self.class_box.name(), self.threshold_percent / 100)
        overrides = {n: stored_nudge(e) if e["on"] else None for n, e in self.overrides.items()}
        cutoffs = tuple(self.cutoffs) if self._is_regression else ()
        return Options(
            Settings(
                limit=self.limit,
                step=self.step,
                joint=bool(self.joint),
                missing=self.fill_missing,
                cutoffs=cutoffs,
                overrides=overrides,
                paper=self.paper,
            ),
            cut if self.use_threshold and self.class_box.count() else None,
            self.selected,
        )

    def restart(self) -> None:
        self.cancel()
        validation = Validation(SCHEMES[self.scheme], self.folds, self.train_percent / 100)
        inputs = DataInputs(self.data, self.test_data, validation, self.preprocessor)
        if not inputs.is_same(self._inputs):
            self._inputs, self._sources = inputs, {}
        self._show_controls()
        connected = [source for source in (*self.learners, *self.models) if source is not None]
        self._sources = {
            id(source): self._sources.get(id(source)) or ModelSource(source, self._inputs)
            for source in connected
        }
        builder = AnalysisBuilder(
            self._inputs, [self._sources[id(s)] for s in connected], self._options()
        )
        self.Information.no_data(shown=self._inputs.judged is None)
        self.Information.no_model(shown=not connected)
        if self.builder is None or self.builder.sources != builder.sources:
            self._show(AnalysisBuilder(self._inputs, builder.sources, builder.options))
        if self._inputs.judged is None:
            self.clear_outputs()
        else:
            self.compute(partial(_work, builder, self.results_form))

    def on_partial_result(self, stage: _Stage) -> None:
        self._show_stage(stage)
        self.publish_early(stage.outputs)

    def _show_stage(self, stage: _Stage) -> None:
        builder = stage.builder
        if builder is not self.builder:
            self._show(builder)
        list_doubtful(self.row_table, builder.runs.get(builder.selected), stage.chances)

    def _show(self, builder: AnalysisBuilder) -> None:
        self.builder = builder
        run = builder.runs.get(builder.selected)
        list_models(self.model_table, builder)
        list_doubtful(self.row_table, run)
        self.overrides = stored_by_category(self.overrides, builder.choices)
        self.features.display(builder.choices, self.overrides, builder.rows_flipped())
        self.model_table.setVisible(len(builder.names) > 1)
        if run is not None:  # unticked, the plan cannot tell whether anything is missing
            self.controls.fill_missing.setVisible(
                bool(run.result.unknowns()) or not self.fill_missing
            )
        self.headline.setText(builder.headline or self._without_answer(builder))
        self.caption.setText(builder.caption)
        self.cutoff_list.display(builder.cutoffs)
        self._show_messages(builder)

    @staticmethod
    def _without_answer(builder: AnalysisBuilder) -> str:
        if builder.error or builder.failures:
            return NO_ANSWER
        lacking = ["the rows to judge to Data"] * (builder.inputs.judged is None)
        lacking += ["a Learner or a Model"] * (not builder.sources)
        return f"Connect {', and '.join(lacking)}" if lacking else "Working…"

    def on_exception(self, error: Exception) -> None:
        super().on_exception(error)
        self.headline.setText(NO_ANSWER)

    def _show_messages(self, builder: AnalysisBuilder) -> None:
        failures = [f"{builder.names[index]}: {why}" for index, why in builder.failures.items()]
        for message, lines in (
            (self.Error.bad_input, builder.error.splitlines()),
            (self.Error.model_failed, failures),
            (self.Warning.caution, builder.cautions),
            (self.Information.note, builder.notes),
        ):
            message(for_canvas("\n".join(lines)), shown=bool(lines))

    def on_done(self, done: _Stage) -> None:
        self._show_stage(done)
        self._show_messages(done.builder)
        if done.outputs:
            self.publish(**done.outputs)
        else:
            self.clear_outputs()

    def summary(self) -> list[str]:
        if self.builder is None or not self.builder.runs:
            return []
        runs = self.builder.runs.values()
        return [
            *(f"{run.name}: {tally_words(run.result)}" for run in runs),
            self.builder.headline + ".",
            self.builder.caption,
        ]

    def send_report(self) -> None:
        if self.builder is None or not self.builder.runs:
            return
        builder, cut = self.builder, self.builder.options.threshold
        validated = self.test_data is None and any(c.is_learner for c in builder.sources)
        self.report_facts(
            "Settings",
            (
                ("Answer", builder.headline),
                ("Target", builder.runs[builder.selected].result.models.first.target_name),
                ("Limit", f"{self.limit:g}%, in steps of {self.step:g}%"),
                ("Covered", builder.caption),
                ("Judged by", builder.runs[builder.selected].judged_by()),
                ("Validation", builder.inputs.validation if validated else None),
                ("Cut-offs", "; ".join(map(exact, builder.cutoffs)) or None),
                ("Threshold", cut and f"{cut[0]} from {cut[1]:.0%}"),
            ),
        )
        self.report_rows("Models", MODEL_HEADER, self.model_table.texts())
        self.report_rows("Features", HEADER, self.features.table.texts())
        self.report_rows("Most fragile rows", self.row_table.cells.header, self.row_table.texts(20))
        for message in (*builder.cautions, *builder.notes):
            self.report_text(message)
