import pickle
import subprocess
import sys
import tempfile
import threading
from pathlib import Path
from unittest import mock

import numpy as np
from AnyQt.QtCore import Qt
from AnyQt.QtWidgets import QAbstractButton, QApplication, QComboBox, QWidget
from helpers import NUMERIC, assert_flips, changed, default_loop, german, people, plain_loop
from Orange.base import Learner, Model
from Orange.classification import (
    LogisticRegressionLearner,
    NaiveBayesLearner,
    RandomForestLearner,
    SVMLearner,
    TreeLearner,
    XGBClassifier,
)
from Orange.data import ContinuousVariable, DiscreteVariable, Domain, Table
from Orange.widgets.evaluate.owcalibrationplot import OWCalibrationPlot
from Orange.widgets.evaluate.owconfusionmatrix import OWConfusionMatrix
from Orange.widgets.evaluate.owliftcurve import OWLiftCurve
from Orange.widgets.evaluate.owpredictions import OWPredictions
from Orange.widgets.evaluate.owrocanalysis import OWROCAnalysis
from Orange.widgets.model.owloadmodel import OWLoadModel
from Orange.widgets.model.owsavemodel import OWSaveModel
from orangecanvas import styles
from orangecanvas.utils import name_lookup
from orangewidget.tests.utils import excepthook_catch, simulate
from widget_case import PAPER, WidgetCase

from orangecontrib.doubt import Nudge, analyze
from orangecontrib.doubt.batch.workflow import registry
from orangecontrib.doubt.core.model.adapter import ModelAdapter
from orangecontrib.doubt.widgets.owdoubtplot import OWDoubtPlot
from orangecontrib.doubt.widgets.owsensitivitydoubt import OWSensitivityDoubt

DATA = people(missing=0.03)
OUTPUTS = [output.name for output in OWSensitivityDoubt.get_signals("outputs")]


def texts(table, name):
    return [str(row[name]) for row in table]


def unlabelled(data):
    return data.transform(Domain(data.domain.attributes))


class Spy(Learner):
    """Records what it is fitted on, and can hang or fail."""

    def __init__(self, gate=None, error=None):
        super().__init__()
        self.fits, self.gate, self.error = [], gate, error

    def fit_storage(self, data):
        self.fits.append(set(data.ids))
        if self.gate:
            self.gate.wait(30)
        if self.error:
            raise self.error
        model = NaiveBayesLearner()(data)
        model.trained_on = set(data.ids)
        return model


class TestSensitivityDoubt(WidgetCase):
    def setUp(self):
        self.widget = self.create_widget(OWSensitivityDoubt)

    def result(self, widget, index=0):
        return self.output(widget, "Analysis").runs[index].result

    def test_every_classifier_widget_equals_a_plain_loop(self):
        regressors = {"Linear Regression", "PLS", "Curve Fit", "Save Model", "Load Model"}
        widgets = [w for w in registry().widgets("Model") if w.name not in regressors]
        assert len(widgets) >= 14
        for description in widgets:
            two = description.name in ("Scoring Sheet", "Calibrated Learner")
            data = people(200, 2 if two else 3, missing=0.08)
            with self.subTest(description.name):
                source = self.create_widget(name_lookup(description.qualified_name))
                if description.name == "Stacking":
                    self.send_signal("Learners", TreeLearner(), 0, widget=source)
                    self.send_signal("Learners", SVMLearner(probability=True), 1, widget=source)
                elif description.name == "Calibrated Learner":
                    self.send_signal("Base Learner", LogisticRegressionLearner(), widget=source)
                learner = self.get_output("Learner", widget=source)
                widget = self.doubt(data[:120], learner, test=data[120:], limit=20.0, step=5.0)
                result = self.result(widget)
                model = result.models.adapters[0].model
                expected = default_loop(model, data[120:], result.features, (5, 10, 15, 20))
                np.testing.assert_array_equal(result.first_flip, expected)
                np.testing.assert_array_equal(result.prediction, model(data[120:]))
                assert result.doubt.any() == (description.name != "Constant")

    def test_outputs(self):
        before = DATA.copy()
        widget = self.doubt(DATA, LogisticRegressionLearner(), **PAPER)
        result, table = self.result(widget), self.output(widget, "Data")
        for part in ("X", "Y", "W", "ids"):
            np.testing.assert_array_equal(getattr(table, part), getattr(before, part))
            np.testing.assert_array_equal(getattr(DATA, part), getattr(before, part))
        assert [text == "doubt" for text in texts(table, "Doubt")] == result.doubt.tolist()
        np.testing.assert_array_equal(
            self.output(widget, "Doubtful Data").ids, DATA.ids[result.doubt]
        )
        np.testing.assert_array_equal(
            self.output(widget, "Feature Scores").get_column("Rows flipped"),
            np.isfinite(result.first_flip).any(axis=2).sum(axis=0),
        )
        listed = [int(row[0]) - 1 for row in widget.row_table.texts()]
        assert sorted(listed) == np.flatnonzero(result.doubt).tolist()
        assert (np.diff(result.distance[listed]) >= 0).all()
        self.send(widget, "Data", None)
        assert [self.output(widget, name) for name in OUTPUTS] == [None] * 6

    def test_no_row_is_judged_by_a_model_that_saw_it(self):
        partly = changed(DATA, "risk", np.where(np.arange(len(DATA)) % 9, DATA.Y, np.nan))
        repeated = DATA[np.arange(400) % len(DATA)]
        cases = [(data, None, scheme) for data in (partly, repeated) for scheme in range(3)]
        for data, test, scheme in [*cases, (DATA[:150], DATA[100:], 0), (DATA, DATA, 0)]:
            widget = self.doubt(data, Spy(), test=test, scheme=scheme)
            result, table = self.result(widget), self.output(widget, "Data")
            for row, fold in zip(result.rows, result.fold, strict=True):
                assert table.ids[row] not in result.models.adapters[fold].model.trained_on
                assert table[int(row)]["Fold"] == str(fold + 1)
            assert (len(result) == len(table)) == (scheme == 0)
            if data is partly:
                assert np.isin(np.flatnonzero(np.isnan(data.Y)), result.rows).all()
                assert not np.isnan(self.output(widget, "Evaluation Results").actual).any()

    def test_unseeded_learners_repeat_and_stay_unchanged(self):
        learner = RandomForestLearner()
        first, second = (self.result(self.doubt(DATA, learner)) for _ in range(2))
        assert_flips(first, second.first_flip)
        assert learner.params["random_state"] is None

    def test_a_model_says_when_it_judges_its_training_rows(self):
        model = SVMLearner()(DATA[:100])
        widget = self.doubt(DATA, models=[model])
        assert "trained on 100 of the 240 rows" in self.said(widget.Warning)
        self.send(widget, "Test Data", unlabelled(DATA[100:]))
        assert "trained on" not in self.said(widget.Warning)
        assert_flips(self.result(widget), default_loop(model, DATA[100:], NUMERIC))
        assert self.output(widget, "Evaluation Results") is None

    def test_controls_do_not_refit_and_are_remembered_per_data_set(self):
        spy = Spy()
        widget = self.doubt(DATA[:150], spy, test=DATA[150:], limit=10.0, **PAPER)
        model, panel = self.result(widget).models.adapters[0].model, widget.features
        widget.controls.limit.setValue(20)
        panel.table.model().setData(
            panel.table.model().index(1, 0), Qt.Unchecked, Qt.CheckStateRole
        )
        self.settle(widget)
        panel.table.selectRow(2)
        simulate.combobox_activate_item(panel.kind, "± tolerance")
        panel.tolerance.setText("2,5")
        panel.low.setText("0")
        panel.low.editingFinished.emit()
        nudges = {"income": Nudge(), "debt": Nudge(tolerance=2.5, low=0)}
        assert self.result(widget).plan.nudges == nudges

        def move(name, x, k):
            return np.maximum(x + 2.5 * (k / 20), 0) if name == "debt" else x * (100 + k) / 100

        assert_flips(self.result(widget), plain_loop(model, DATA[150:], nudges, range(1, 21), move))
        assert len(spy.fits) == 1

        panel.high.setText("-1")
        panel.high.editingFinished.emit()
        assert "above the upper" in self.said(widget.Warning)
        self.send(widget, "Test Data", None)
        self.send(widget, "Data", german())
        assert "age" in self.result(widget).features
        again = self.doubt(DATA, spy, **self.reopened(widget))
        assert self.result(again).plan.nudges == nudges
        again.features.paper.click()
        assert self.result(again).plan.nudges == {"income": Nudge(), "debt": Nudge()}
        again.features.reset.click()
        assert self.result(again).features == NUMERIC

    def test_errors_name_cures_that_the_canvas_has(self):
        loaded = pickle.loads(pickle.dumps(LogisticRegressionLearner()(DATA)))
        said = self.said(self.doubt(DATA[:5], models=[loaded]).Error)
        assert "Connect the training rows" in said and "Python" not in said
        rare = changed(people(classes=3), "risk", np.append(1, 2 * (np.arange(239) % 2)))
        said = self.said(self.doubt(rare, XGBClassifier(n_estimators=2)).Error)
        assert "no class 'good'" in said and "Select Rows" in said

    def test_the_review_list_has_the_chance_of_its_most_fragile_rows(self):
        model = LogisticRegressionLearner()(DATA)
        with mock.patch("orangecontrib.doubt.presenters.analysis.review.MOST_CHANCES", 5):
            widget = self.doubt(DATA, models=[model], **PAPER)
        result, listed = analyze(model, DATA, NUMERIC), self.output(widget, "Doubtful Data")
        first, expected = result.most_fragile()[:5], np.full(len(DATA), np.nan)
        expected[first] = result.chance[first]
        np.testing.assert_allclose(
            listed.get_column("Chance of change"), expected[result.doubt], atol=0.005
        )
        shown = [row[2] for row in widget.row_table.texts(6)]
        assert shown == [*(f"{chance:.0%}" for chance in expected[first]), ""]

    def test_it_opens_on_its_answer(self):
        widget = self.create_widget(OWSensitivityDoubt)
        assert (
            widget.headline.text() == "Connect the rows to judge to Data, and a Learner or a Model"
        )
        model = LogisticRegressionLearner()(data := german())
        widget = self.doubt(data, models=[model], **PAPER)
        count = (
            np.isfinite(plain_loop(model, data, self.result(widget).features))
            .any(axis=(1, 2))
            .sum()
        )
        assert (
            widget.headline.text()
            == f"{count} of 1,000 decisions are doubtful; 14 features were held still"
        )
        self.send(widget, "Data", DATA)
        assert widget.headline.text().startswith("No answer")

    def test_the_headline_asks_for_data_again_once_it_is_gone(self):
        widget = self.doubt(DATA)
        assert widget.headline.text() == "Connect a Learner or a Model"
        self.send(widget, "Data", None)
        assert widget.headline.text().startswith("Connect the rows to judge to Data")

    def test_controls_that_do_not_apply_are_hidden_and_none_is_greyed(self):
        def shown(widget):
            controls = self.shown(widget).controls
            assert all(part.isEnabled() for part in widget.controlArea.findChildren(QWidget))
            names = (
                "scheme",
                "folds",
                "train_percent",
                "use_threshold",
                "threshold_percent",
                "results_form",
            )
            return {name for name in names if getattr(controls, name).isVisible()}

        learner = LogisticRegressionLearner()
        assert shown(self.doubt(DATA, learner)) == {
            "scheme",
            "folds",
            "use_threshold",
            "results_form",
        }
        assert shown(self.doubt(people(classes=3), learner, scheme=1)) == {
            "scheme",
            "train_percent",
            "results_form",
        }
        widget = self.doubt(unlabelled(DATA), models=[learner(DATA)], use_threshold=True)
        assert shown(widget) == {"use_threshold", "threshold_percent"}

    def test_an_unticked_box_shows_in_the_dark_theme(self):
        self.addCleanup(QApplication.setPalette, QApplication.palette())
        QApplication.setPalette(styles.colorthemes["dark"]())
        box = self.shown(self.doubt(DATA, LogisticRegressionLearner())).controls.use_threshold
        image = box.grab().toImage()
        assert max(image.pixelColor(x, image.height() // 2).lightness() for x in range(8)) > 130

    def test_whole_numbers_categories_and_own_percents(self):
        model = LogisticRegressionLearner()(DATA)
        widget = self.doubt(DATA, models=[model])
        panel, cells = widget.features, widget.features.table.model()
        assert "1 feature was held still" in widget.headline.text()
        assert "Ranges and spreads are those of Data (240 rows)" in widget.caption.text()
        cells.setData(cells.index(3, 0), Qt.Checked, Qt.CheckStateRole)
        assert self.result(widget).plan.nudges["town"] == Nudge("category")
        panel.table.selectRow(3)
        self.choose(widget, panel.kind, "the next value")
        panel.table.selectRow(1)
        panel.tolerance.setText("10%")
        panel.tolerance.editingFinished.emit()
        nudges = {"income": Nudge(unit=True), "age": Nudge(percent=10, unit=True), "debt": Nudge()}
        expected = analyze(model, DATA, nudges | {"town": Nudge("neighbor")}, missing=True)
        np.testing.assert_array_equal(self.result(widget).cause, expected.cause)
        assert {"percent", "category"} <= set(expected.cause)
        assert (panel.tolerance.text(), panel.kind.currentText()) == ("10%", "± tolerance")
        assert "held still" not in widget.headline.text()

        panel.paper.click()
        assert_flips(self.result(widget), plain_loop(model, DATA, NUMERIC))
        assert set(self.result(widget).cause) == {"", "percent"}

    def test_which_unknown_values_would_settle_rows(self):
        data, model = people(missing=0.1), LogisticRegressionLearner()(DATA)
        widget = self.doubt(DATA, models=[model], test=data)
        scores, table = (self.output(widget, name) for name in ("Feature Scores", "Data"))
        missing = np.isnan(data.get_column("town"))
        settled = missing & np.any(
            [model(changed(data, "town", t)) != model(data) for t in range(3)], 0
        )
        assert settled.any() and texts(scores, "Feature")[3] == "town"
        assert (scores[3]["Rows missing"], scores[3]["Rows it would settle"]) == (
            missing.sum(),
            settled.sum(),
        )
        assert ["town" in text for text in texts(table, "Hangs on unknown")] == settled.tolist()
        review = self.output(widget, "Doubtful Data")
        rows = review.get_column("Row number").astype(int) - 1
        np.testing.assert_array_equal(review.ids, data.ids[rows])
        np.testing.assert_allclose(
            review.get_column("Probability"), model(data[rows], Model.Probs).max(1)
        )
        assert "unknown value" in texts(review, "Cause")
        box = widget.controls.fill_missing
        assert not box.isHidden()
        box.click()
        assert "missing" not in self.result(widget).cause and not box.isHidden()
        assert self.doubt(Table("iris"), TreeLearner()).controls.fill_missing.isHidden()

    def test_a_tolerance_is_never_shown_as_a_percentage(self):
        widget = self.doubt(
            DATA.transform(Domain(["debt"], "risk", source=DATA.domain)), TreeLearner()
        )
        widget.features.edited.emit({"debt": {"on": True, "by": "units", "tolerance": 8.0}})
        table = self.output(widget, "Data")
        assert widget.row_table.texts()[0][1] in ("−1.6", "+1.6")
        shown = [(change, sentence) for _, change, _, sentence in widget.row_table.texts()]
        assert "%" not in str(shown) + str(texts(table, "Explanation"))
        assert np.isnan(table.get_column("Flip at (%)")).all()

    def test_a_negative_value_has_one_direction_everywhere(self):
        x = -np.linspace(50, 150, 201)[:, None]
        domain = Domain([ContinuousVariable("balance")], DATA.domain.class_var)
        data = Table.from_numpy(domain, x, x[:, 0] > -101.5)
        widget = self.doubt(data, models=[TreeLearner()(data)], test=data[100:101], **PAPER)
        assert widget.row_table.texts()[0][1] == "−2%"
        assert "or less (it is -100)" in widget.row_table.texts()[0][-1]
        scores, analysis = self.output(widget, "Feature Scores"), self.output(widget, "Analysis")
        assert (scores[0]["Flipped down"], scores[0]["Flipped up"]) == (1, 0)
        (case,) = self.view(OWDoubtPlot, analysis).figure.cases
        assert [p.height for p in case.strips[0].points if p.label != case.label] == [
            -5,
            -4,
            -3,
            -2,
        ]
        assert self.view(OWDoubtPlot, analysis, view=1).figure._overview.rank.tolist() == [[[2, 0]]]

    def test_a_loaded_model_with_a_few_rows_asks_for_its_scales(self):
        model = LogisticRegressionLearner()(DATA)
        expected = analyze(model, DATA[:15], limit=20)
        widget = self.doubt(DATA[:15], models=[pickle.loads(pickle.dumps(model))], limit=20.0)
        assert "Connect the training rows to Data" in self.said(widget.Error)
        self.send(widget, "Test Data", DATA[:15])
        self.send(widget, "Data", DATA)
        assert_flips(self.result(widget), expected.first_flip)

    def test_a_lower_limit_is_a_filter(self):
        widget = self.doubt(DATA, SVMLearner(), limit=10.0, **PAPER)
        full = self.result(widget)
        asked = mock.patch.object(
            ModelAdapter, "labels", side_effect=AssertionError("the model was asked")
        )
        # Only the chances, which are those of the new limit, are worked out again.
        with asked, mock.patch("orangecontrib.doubt.presenters.analysis.review.MOST_CHANCES", 0):
            widget.controls.limit.setValue(4)
            assert self.result(widget).limit == 4
        assert_flips(self.result(widget), np.where(full.first_flip <= 4, full.first_flip, np.inf))

    def test_threshold(self):
        for index, name in enumerate(("bad", "good")):
            model = LogisticRegressionLearner()(DATA)
            widget = self.doubt(DATA, models=[model], use_threshold=True, threshold_class=name)
            result = self.result(widget)

            def is_chosen(data, model=model, index=index):
                return model(data, Model.Probs)[:, index] >= 0.3

            assert result.method == "linear"
            np.testing.assert_array_equal(result.prediction == index, is_chosen(DATA))
            assert_flips(result, default_loop(is_chosen, DATA, NUMERIC))

    def test_several_models_and_one_that_fails(self):
        widget = self.doubt(DATA, Spy(error=RuntimeError("no luck")), TreeLearner(), TreeLearner())
        assert "spy: no luck" in self.said(widget.Error)
        assert self.output(widget, "Analysis").names == ["tree (1)", "tree (2)"]
        assert "tree (2): Doubt" in self.output(widget, "Data").domain
        self.send(widget, "Learner", LogisticRegressionLearner(), 0)
        assert not self.said(widget.Error)
        widget.model_table.selectRow(2)
        assert len(self.output(widget, "Doubtful Data")) == self.result(widget, 2).doubt.sum()

    def test_a_hanging_fit_holds_nothing_up(self):
        gate = threading.Event()
        self.addCleanup(gate.set)
        spy, widget = Spy(gate), self.doubt(DATA)
        self.send_signal("Learner", spy, 0, widget=widget)
        self.process_events(lambda: spy.fits)
        self.send(widget, "Learner", TreeLearner(), 0)
        assert self.output(widget, "Analysis").names == ["tree"]
        self.send_signal("Learner", spy, 0, widget=widget)
        self.process_events(lambda: len(spy.fits) == 2)
        widget.onDeleteWidget()
        assert len(spy.fits) == 2

    def test_bad_input(self):
        income, age, _, town = DATA.domain.attributes
        risk = DATA.domain.class_var
        for data, message in (
            (unlabelled(DATA), "target variable"),
            (DATA.transform(Domain([income], age)), "ategorical"),
            (DATA.transform(Domain([income], [risk, town])), "several target"),
            (DATA[:0], "no rows"),
            (DATA[:1], "only one value"),
            (changed(DATA, "risk", np.nan), "no values"),
            (changed(DATA.transform(Domain([age], risk)), "age", 3), "No feature can be nudged"),
            (DATA[:4], "too few for 5-fold"),
        ):
            widget = self.doubt(DATA, NaiveBayesLearner())
            self.send(widget, "Data", data)
            assert message in self.said(widget.Error)
            assert [self.output(widget, name) for name in OUTPUTS] == [None] * 6
            self.send(widget, "Data", DATA)
            assert not self.said(widget.Error)
        widget = self.doubt(DATA, models=[TreeLearner()(Table("iris"))])
        assert "predicts 'iris'" in self.said(widget.Error)
        self.send(widget, "Data", unlabelled(DATA))
        assert "'sepal length'" in self.said(widget.Error)

    def test_values_that_cannot_move_are_counted(self):
        data = DATA.transform(Domain(DATA.domain.attributes[2:], DATA.domain.class_var))
        widget, stuck = self.doubt(data, TreeLearner(), **PAPER), ~(data.get_column("debt") > 0)
        assert f"{stuck.sum()} of 240 values could not move" in self.said(widget.Information)
        table = self.output(widget, "Data")
        np.testing.assert_array_equal(table.get_column("Unmoved values"), stuck)
        assert [text == "untested" for text in texts(table, "Doubt")] == stuck.tolist()

    def test_names_stay_text(self):
        features = [ContinuousVariable(n) for n in ("<b>pay</b>", "Doubt", "=1+1", "Prediction")]
        target = DiscreteVariable("<i>", ("=bad", "doubt"))
        learner = TreeLearner()
        learner.name = "<img src=x>"
        widget = self.doubt(Table.from_numpy(Domain(features, target), DATA.X, DATA.Y), learner)
        report = self.report(widget)
        assert "&lt;b&gt;pay" in report and "<b>pay" not in report and "<img src=x" not in report
        cells = widget.features.table.model()
        assert "&lt;b&gt;" in cells.data(cells.index(0, 0), Qt.ToolTipRole)
        assert not any(
            t.startswith("=") for t in texts(self.output(widget, "Data"), "Explanation (1)")
        )
        values = self.output(widget, "Evaluation Results").domain.class_var.values
        assert values[:3] == ("=bad", "doubt", "doubt (1)")

    def test_evaluation_results_work_in_oranges_widgets(self):
        for form in range(3):
            widget = self.doubt(
                DATA, LogisticRegressionLearner(), TreeLearner(), limit=10.0, results_form=form
            )
            results, result = self.output(widget, "Evaluation Results"), self.result(widget)
            rows = (slice(None), ~result.doubt & result.tested, result.doubt)[form]
            predicted = np.where(result.doubt & (form == 0), 2, result.prediction)[rows]
            order = np.argsort(results.row_indices)
            np.testing.assert_array_equal(results.predicted[0, order], predicted)
            np.testing.assert_array_equal(results.actual[order], DATA.Y[rows])
            for kind in (OWConfusionMatrix, OWROCAnalysis, OWLiftCurve, OWCalibrationPlot):
                with self.subTest(form=form, widget=kind.name), excepthook_catch():
                    viewer = self.create_widget(kind)
                    self.send_signal("Evaluation Results", results, widget=viewer)
                    assert not self.said(viewer.Error)
                    for box in viewer.controlArea.findChildren(QComboBox):
                        simulate.combobox_run_through_all(box)
                    for button in viewer.controlArea.findChildren(QAbstractButton):
                        button.click()
                    viewer.grab()
                    assert self.report(viewer)
            matrix = self.create_widget(OWConfusionMatrix)
            self.send_signal("Evaluation Results", results, widget=matrix)
            matrix.select_correct()
            right = DATA.ids[rows][predicted == DATA.Y[rows]]
            assert set(self.get_output("Selected Data", widget=matrix).ids) == set(right)

    def test_the_hesitant_model_in_predictions_and_after_saving(self):
        new = changed(unlabelled(people(60, seed=1)), "debt", 0)
        with new.unlocked():
            new.X[0, :2] = np.nan
        for learner in (TreeLearner(), LogisticRegressionLearner()):
            model = self.output(self.doubt(DATA, learner, limit=10.0, **PAPER), "Hesitant Model")
            base = learner(DATA)
            flips = np.isfinite(plain_loop(base, new, NUMERIC, range(1, 11))).any(axis=(1, 2))
            expected = [
                "untested",
                *np.where(flips, "doubt", np.array(["bad", "good"])[base(new).astype(int)])[1:],
            ]
            assert set(expected) == {"untested", "doubt", "good", "bad"}
            with tempfile.TemporaryDirectory() as folder:
                path = Path(folder, "model.pkcls")
                saver = self.create_widget(OWSaveModel)
                self.send_signal("Model", model, widget=saver)
                saver.filename = str(path)
                saver.do_save()
                assert DATA.X[~np.isnan(DATA.X).any(axis=1)][0].tobytes() not in path.read_bytes()
                assert b"Orange.data.table" not in path.read_bytes()
                loader = self.create_widget(OWLoadModel)
                loader.add_path(str(path))
                loader.open_file()
                predictions = self.create_widget(OWPredictions)
                self.send_signal(
                    "Predictors", self.get_output("Model", widget=loader), 0, widget=predictions
                )
                self.send_signal("Data", new, widget=predictions)
                assert (
                    texts(self.get_output("Predictions", widget=predictions), model.name)
                    == expected
                )
        code = "import pickle, sys; m, d = pickle.load(sys.stdin.buffer); print(m(d).tolist())"
        fresh = subprocess.run(
            [sys.executable, "-c", code],
            input=pickle.dumps((model, new)),
            capture_output=True,
            check=True,
        )
        assert fresh.stdout.decode().strip() == str(model(new).tolist())
        self.send_signal("Data", DATA, widget=predictions)
        assert not self.said(predictions.Error)
        np.testing.assert_array_equal(model(DATA) == 2, analyze(base, DATA, NUMERIC, 10).doubt)
