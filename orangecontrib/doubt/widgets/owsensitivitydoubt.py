"""The Sensitivity Doubt widget, which computes the Analysis that the other widgets read.

Any change of an input or a control calls `restart`, which runs an `AnalysisBuilder` in the
background. Its results arrive in stages, at `on_partial_result` and then at `on_done`.
"""

from functools import partial

from AnyQt.QtCore import QSize, Qt
from AnyQt.QtWidgets import QSplitter
from Orange.base import Learner, Model
from Orange.data import Table
from Orange.evaluation import Results
from Orange.preprocess import Preprocess
from Orange.widgets.settings import ContextSetting, PerfectDomainContextHandler, Setting
from Orange.widgets.utils.sql import check_sql_input
from Orange.widgets.widget import Input, Msg, MultiInput, Output, OWWidget

from ..adapters.orange.learners import DataInputs
from ..adapters.orange.targets import target_of
from ..core.evaluate.validation import SCHEMES, Validation
from ..core.features.planner import Settings
from ..presenters.analysis.analysis import Analysis
from ..presenters.analysis.builder import AnalysisBuilder, Options
from ..presenters.analysis.overrides import Overrides, move_to_categories, override_nudges
from ..presenters.analysis.report import NO_ANSWER, headline_text, settings_facts, summary_lines
from ..presenters.analysis.sources import ModelSource
from ..presenters.analysis.stages import Stage, compute_stages
from ..warming import warm_up
from .base import DoubtWidget, for_canvas
from .controls.analysis_settings import SettingBoxes
from .controls.cutoffs import CutoffList
from .controls.features import HEADER, FeaturePanel
from .controls.fields import NameBox, plain_label
from .controls.listings import MODEL_HEADER, list_doubtful, list_models
from .controls.table import CellTable


class OWSensitivityDoubt(DoubtWidget):
    """Nudges the features of each row, and flags the rows whose predicted class then changes."""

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
    #: 0 to nudge one feature at a time, 1 to nudge all together.
    joint = Setting(0)
    fill_missing = Setting(True, schema_only=True)
    #: Whether numbers move by percent of their value, as in the paper, not by the default rule.
    paper = Setting(False, schema_only=True)
    #: The index of the validation scheme in `SCHEMES`.
    scheme = Setting(0)
    folds = Setting(Validation.folds)
    train_percent = Setting(70)
    #: The index of the Evaluation Results' form in `evaluation.FORMS`.
    results_form = Setting(0)
    #: The position of the model that is shown, among the learners and then the models.
    selected = Setting(0, schema_only=True)
    use_threshold = Setting(False, schema_only=True)
    threshold_class = Setting("", schema_only=True)
    threshold_percent = Setting(30)
    #: The user's own choices in the table of features.
    overrides = ContextSetting({})
    #: The cut-offs of a numeric target. If there are none, the builder chooses one.
    cutoffs = ContextSetting([])

    def __init__(self) -> None:
        super().__init__()
        self.data: Table | None = None
        self.test_data: Table | None = None
        self.preprocessor: Preprocess | None = None
        #: In both lists, a connected widget that sends nothing leaves a None.
        self.learners: list[Learner | None] = []
        self.models: list[Model | None] = []
        self.data_inputs = DataInputs(None, None, Validation())
        #: The work that was done with `data_inputs`, by the `id` of each learner or model.
        self._sources: dict[int, ModelSource] = {}
        #: The builder whose results are on the screen.
        self.builder = AnalysisBuilder(self.data_inputs, [], Options())
        warm_up()

        self.class_box = NameBox(self, "threshold_class", self.restart)
        self.cutoff_list = CutoffList()
        self.cutoff_list.edited.connect(self._set_cutoffs)
        self._boxes = SettingBoxes(self)
        self._build_main_area()
        self._show_builder(self.builder)
        self.handleNewSignals()

    def _build_main_area(self) -> None:
        """Stack the headline, its caption, and the tables of models, rows and features."""
        self.model_table, self.features, self.row_table = CellTable(), FeaturePanel(), CellTable()
        self.model_table.chosen.connect(self._select_model)
        self.features.edited.connect(self._set_overrides)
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
        for child in (self.headline, self.caption, self.model_table):
            self.mainArea.layout().addWidget(child)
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
        self._sources.pop(id(learner), None)  # It may have changed in place, so fit it again.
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
        """Restore the choices that were saved for this data, look at its target, and restart."""
        tables = [table for table in (self.data, self.test_data) if table is not None]
        self.closeContext()
        self.overrides, self.cutoffs = {}, []
        if tables:
            self.openContext(tables[0].domain)
        target = target_of([*tables, *self.models])
        self.is_regression = target is not None and target.is_continuous
        classes = target.values if target is not None and target.is_discrete else ()
        self.class_box.offer(classes if len(classes) == 2 else (), default=1)
        self.restart()

    def _select_model(self, index: int) -> None:
        self.selected = index
        self.restart()

    def _set_overrides(self, overrides: Overrides) -> None:
        self.overrides = overrides
        self.restart()

    def _choose_rule(self, paper: bool) -> None:
        """Take the paper's rule or the default one.

        It does not restart, as the panel next sends new overrides to `_set_overrides`, which does.
        """
        self.paper, self.fill_missing = paper, not paper

    def _set_cutoffs(self, cutoffs: list[float]) -> None:
        self.cutoffs = cutoffs
        self.restart()

    def _options(self) -> Options:
        """Return the widget's settings in the form that the builder takes."""
        settings = Settings(
            limit=self.limit,
            step=self.step,
            joint=bool(self.joint),
            missing=self.fill_missing,
            cutoffs=tuple(self.cutoffs) if self.is_regression else (),
            overrides=override_nudges(self.overrides),
            paper=self.paper,
        )
        threshold = None
        if self.use_threshold and self.class_box.count():
            threshold = self.class_box.name(), self.threshold_percent / 100
        return Options(settings, threshold, self.selected)

    def _update_sources(self) -> list[ModelSource]:
        """Return a source for each learner and model, keeping the work that still holds."""
        validation = Validation(SCHEMES[self.scheme], self.folds, self.train_percent / 100)
        inputs = DataInputs(self.data, self.test_data, validation, self.preprocessor)
        if not inputs.is_same(self.data_inputs):
            self.data_inputs, self._sources = inputs, {}
        connected = [source for source in (*self.learners, *self.models) if source is not None]
        self._sources = {
            id(source): self._sources.get(id(source)) or ModelSource(source, self.data_inputs)
            for source in connected
        }
        return [self._sources[id(source)] for source in connected]

    def restart(self) -> None:
        """Cancel any running analysis, and start one for the present inputs and settings."""
        self.cancel()
        sources, options = self._update_sources(), self._options()
        inputs = self.data_inputs
        self._boxes.show_applicable()
        self.Information.no_data(shown=inputs.judged is None)
        self.Information.no_model(shown=not sources)
        if self.builder.inputs is not inputs or self.builder.sources != sources:
            self._show_builder(AnalysisBuilder(inputs, sources, options))  # Clear the old answer.
        if inputs.judged is None:
            self.clear_outputs()
        else:
            # The job fills in a builder of its own, so the one on screen never changes under us.
            builder = AnalysisBuilder(inputs, sources, options)
            self.compute(partial(compute_stages, builder, self.results_form))

    def on_partial_result(self, stage: Stage) -> None:
        """Show an early stage of the job, and send its outputs if the linked ones are ready."""
        self._show_stage(stage)
        self.publish_early(stage.outputs)

    def on_done(self, stage: Stage) -> None:
        """Show the job's last stage, and send all outputs, or clear them if it has none."""
        self._show_stage(stage)
        self._show_messages(stage.builder)  # Fitting the Hesitant Model may have failed since.
        if stage.outputs:
            self.publish(**stage.outputs)
        else:
            self.clear_outputs()

    def on_exception(self, error: Exception) -> None:
        """Show the error that stopped the job, and say in the headline that there is no answer."""
        super().on_exception(error)
        self.headline.setText(NO_ANSWER)

    def _show_stage(self, stage: Stage) -> None:
        """Show a job's first stage in full. Later ones add only the rows' sentences and chances."""
        builder = stage.builder
        if builder is not self.builder:
            self._show_builder(builder)
        list_doubtful(self.row_table, builder.runs.get(builder.selected), stage.chances)

    def _show_builder(self, builder: AnalysisBuilder) -> None:
        """Fill the window from a builder. One that has not run leaves the tables empty."""
        self.builder = builder
        run = builder.runs.get(builder.selected)
        list_models(self.model_table, builder)
        list_doubtful(self.row_table, run)
        self.overrides = move_to_categories(self.overrides, builder.choices)
        self.features.display(builder.choices, self.overrides, builder.rows_flipped())
        self.model_table.setVisible(len(builder.names) > 1)
        if run is not None:
            # With the box unticked, the result cannot tell whether any value is missing.
            may_have_missing = bool(run.result.unknowns()) or not self.fill_missing
            self.controls.fill_missing.setVisible(may_have_missing)
        self.headline.setText(headline_text(builder))
        self.caption.setText(builder.caption)
        self.cutoff_list.display(builder.cutoffs)
        self._show_messages(builder)

    def _show_messages(self, builder: AnalysisBuilder) -> None:
        """Put the builder's errors, cautions and notes in the status bar, or clear them."""
        failures = [f"{builder.names[index]}: {why}" for index, why in builder.failures.items()]
        for message, lines in (
            (self.Error.bad_input, builder.error.splitlines()),
            (self.Error.model_failed, failures),
            (self.Warning.caution, builder.cautions),
            (self.Information.note, builder.notes),
        ):
            message(for_canvas("\n".join(lines)), shown=bool(lines))

    def summary(self) -> list[str]:
        """Return the counts, the headline and the caption, for the workflow runner to print."""
        return summary_lines(self.builder)

    def send_report(self) -> None:
        """Add the settings, the tables and the messages to Orange's report."""
        if not self.builder.runs:
            return
        self.report_facts("Settings", settings_facts(self.builder, self.limit, self.step).items())
        self.report_rows("Models", MODEL_HEADER, self.model_table.texts())
        self.report_rows("Features", HEADER, self.features.table.texts())
        self.report_rows("Most fragile rows", self.row_table.cells.header, self.row_table.texts(20))
        for message in (*self.builder.cautions, *self.builder.notes):
            self.report_text(message)
