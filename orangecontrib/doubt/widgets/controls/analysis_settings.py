"""The boxes in Sensitivity Doubt's control area.

Each control is bound to a setting of the widget, and calls its `restart` when the user changes it.
"""

from functools import partial
from typing import Any

from AnyQt.QtCore import Qt
from Orange.widgets import gui

from ...core.evaluate.validation import SCHEMES
from ...presenters.analysis.evaluation import FORMS
from .fields import form, hold_width, show_box
from .visibility import show_field

MISSING_TIP = "Where a value is missing, check whether a typical one would change the class."
_SPIN_OPTIONS = {"keyboardTracking": False, "alignment": Qt.AlignRight}


class SettingBoxes:
    """Fills the widget's control area, and hides what does not apply to its inputs."""

    def __init__(self, widget: Any) -> None:
        """The widget must have made its `class_box` and its `cutoff_list`, which it also reads."""
        self._widget, area, restart = widget, widget.controlArea, widget.restart
        combo = partial(gui.comboBox, None, widget, callback=restart)
        check = partial(gui.checkBox, None, widget, callback=restart)
        spin = partial(gui.spin, None, widget, callback=restart, **_SPIN_OPTIONS)
        percent = partial(spin, suffix=" %")

        box = form(area, "Nudges")
        box.addRow("Limit:", percent("limit", 0.1, 100, 1, spinType=float, decimals=1))
        box.addRow("Step:", percent("step", 0.1, 100, 0.5, spinType=float, decimals=1))
        box.addRow(combo("joint", items=("One feature at a time", "All features together")))
        box.addRow(check("fill_missing", "Try missing values", tooltip=MISSING_TIP))

        self._validation = box = form(area, "Validation")
        box.addRow(combo("scheme", items=("Cross-validation", "Split", "Bootstrap")))
        box.addRow("Folds:", spin("folds", 2, 50))
        box.addRow("Training:", percent("train_percent", 5, 95, 5))

        self._threshold = box = form(area, "Decision Threshold")
        box.addRow(check("use_threshold", "Use a threshold"))
        box.addRow("Predict:", widget.class_box)
        box.addRow("From:", percent("threshold_percent", 1, 99, 5))

        self._cutoffs = form(area, "Decision Cut-offs")
        self._cutoffs.addRow(widget.cutoff_list)

        self._results = form(area, "Evaluation Results")
        self._results.addRow(combo("results_form", items=FORMS))
        gui.rubber(area)
        hold_width(area, area.sizeHint().width())

    def show_applicable(self) -> None:
        """Show only the boxes and fields that apply to the widget's inputs and settings."""
        widget, controls = self._widget, self._widget.controls
        scheme, judged = SCHEMES[widget.scheme], widget.data_inputs.judged
        has_learner = any(learner is not None for learner in widget.learners)
        show_box(self._validation, has_learner and widget.test_data is None)
        label = self._validation.labelForField(controls.folds)
        label.setText("Samples:" if scheme == "bootstrap" else "Folds:")
        show_field(controls.folds, scheme != "split")
        show_field(controls.train_percent, scheme == "split")
        show_box(self._threshold, widget.class_box.count() == 2)
        show_field(widget.class_box, widget.use_threshold)
        show_field(controls.threshold_percent, widget.use_threshold)
        show_box(self._cutoffs, widget.is_regression)
        show_box(self._results, judged is not None and bool(judged.domain.class_vars))
