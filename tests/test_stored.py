"""Work saved with earlier releases opens whole. Never rewrite the files in stored/."""

import pickle
import pickletools
import subprocess
import sys

import numpy as np
import pytest
from helpers import ROOT
from Orange.data import ContinuousVariable, Domain, Table
from Orange.preprocess import Continuize, Impute
from sklearn.datasets import load_iris

from orangecontrib.doubt import DoubtError, HesitantModel, Nudge, Validation
from orangecontrib.doubt.batch.workflow import Workflow

STORED = ROOT / "tests" / "stored"


def test_a_workflow_with_every_setting_changed():
    with Workflow(STORED / "every-setting-0.1.0.ows") as flow:
        assert not flow.errors()
        builder = flow["Sensitivity Doubt"].builder
        plan = builder.runs[1].result.plan
        assert (plan.limit, plan.step, plan.joint) == (12, 2, True)
        assert plan.nudges["age"] == Nudge(tolerance=3, whole=True, low=18, high=90)
        assert plan.nudges["cholesterol"].by == "spread" and "rest SBP" not in plan.nudges
        assert builder.inputs.validation == Validation("bootstrap", 4, 0.6)
        assert builder.options.threshold == ("0", 0.4)
        assert flow["Sensitivity Doubt"].sent["Evaluation Results"].learner_names == ["Naive Bayes"]

        score = flow["Doubt Score"]
        assert score.sent["Analysis"].limit == 10
        boxes = (score.plot_box, score.target_box)
        assert [box.name() for box in boxes] == ["Cost", "1"]
        assert "Doubt Audit. Connect one, and tick 'gender'" in str(score.Information.groups_moved)
        assert (score.cost_table.item(1, 0).text(), score.review_edit.number()) == ("4", 0.4)

        plot = flow["Doubt Plot"]
        boxes = (plot.model_box, plot.feature_box, plot.title_box)
        assert [box.name() for box in boxes] == ["Naive Bayes", "max HR", "chest pain"]
        assert (plot.figure, plot.controls.sort.currentText()) == (plot.overview, "Class")
        assert (plot.page, plot.figure.selected.tolist()) == (1, [66, 168, 180])

        assert flow["What If"].answer_view.headline.text().startswith("Row 169, edited")
        assert flow["What If"].sent["Data"][0]["age"] == 44
        elimination = flow["Rand Elimination"]
        assert (elimination.sent["Preprocessor"].agreement, elimination.keep) == (0.9, 7)


def test_a_workflow_of_the_second_release_with_every_setting_changed():
    with Workflow(STORED / "every-setting-0.2.0.ows") as flow:
        assert not flow.errors()
        plan = flow["Sensitivity Doubt"].builder.runs[1].result.plan
        assert (plan.limit, plan.step, plan.joint, plan.fills) == (12, 2, True, {})
        names = ("chest pain", "slope peak exc ST", "ST by exercise")
        assert [plan.nudges[n] for n in names] == [
            Nudge("category"),
            Nudge("neighbor"),
            Nudge(percent=20),
        ]
        plan = flow["Regression"].builder.runs[0].result.plan
        assert plan.cutoffs == (15, 25) and set(plan.nudges.values()) == {Nudge()}

        assert flow["Doubt Score"].columns == ["Doubt rate", "Kappa"]
        assert flow["Doubt Score"].sent["Analysis"].limit == 10
        assert flow["Doubt Plot"].controls.sort.currentText() == "Chance of a change"
        assert flow["Doubt Plot"].figure.selected.tolist() == [66, 168, 180]

        audit = flow["Doubt Audit"]
        assert (audit.model_box.name(), audit.decision_box.name()) == ("Naive Bayes", "0")
        assert audit.chart.title == "For whom"
        assert {str(row["gender"]) for row in audit.sent["Selected Data"].get_value()} == {"female"}

        what_if = flow["What If"]
        locks = {"gender": "fixed", "max HR": "up", "cholesterol": "down"}
        assert what_if.adviser.options == ("1", 0.6, locks)
        assert (
            what_if.answer_view.headline.text().startswith("Row 169, edited")
            and len(what_if.case_table.order) == 1
        )
        assert "fitted on all the data" in what_if.model_label.text()


def test_a_hesitant_model_with_units_categories_and_missing_values():
    model = pickle.loads((STORED / "hesitant-0.2.0.pkcls").read_bytes())
    assert {move.kind.cause for move in model.plan.moves} == {
        "percent",
        "tolerance",
        "unit",
        "category",
        "missing",
    }
    answers = "".join(f"{answer:.0f}" for answer in model(Table("heart_disease")[263:]))
    assert answers == "0112100111202000010102112002011201121100"


def test_a_joint_hesitant_model_of_the_first_release_gets_the_search_of_today():
    model = pickle.loads((STORED / "hesitant-0.1.0.pkcls").read_bytes())
    assert model.plan.joint
    assert model.domain.class_var.values == ("0", "1", "doubt", "untested")
    data = Table("heart_disease")[:40]
    then = np.array(list("1110001011201000000020021000012102001112"), int)
    now = model(data)
    # It keeps every doubt and every class, but for one more flip, which its own model confirms.
    assert np.flatnonzero(now != then).tolist() == [22]
    assert now[22] == 2
    result, moved = model.analyze(data), data[22:23].copy()
    with moved.unlocked():
        for move, percent in zip(result.plan.sized, result.sized_percents[22], strict=True):
            assert abs(percent) <= result.limit
            moved.set_column(move.feature, move.by_percent(moved.get_column(move.feature), percent))
    assert model.base_model(moved)[0] != then[22]


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.InconsistentVersionWarning")
def test_a_doubt_classifier():
    model = pickle.loads((STORED / "doubt-classifier-0.1.0.pickle").read_bytes())
    answers = "".join(str(answer)[0] for answer in model.predict_or_doubt(load_iris().data[50:]))
    assert answers[:50] == "d1d111d1111111111111d111111211111d11d1111111111111"
    assert answers[50:] == "22222212222222222221222d22d222222dd222d22222222222"


@pytest.mark.parametrize("name", ["hesitant-0.1.0.pkcls", "doubt-classifier-0.1.0.pickle"])
def test_a_model_that_names_former_modules_opens_before_the_package_is_imported(name):
    code = "import pickle, sys; print(type(pickle.load(open(sys.argv[1], 'rb'))).__module__)"
    opened = subprocess.check_output([sys.executable, "-c", code, STORED / name], text=True)
    assert opened.strip() == "orangecontrib.doubt"


def test_a_validation_and_an_elimination():
    saved = (STORED / "validation-and-elimination-0.2.0.pickle").read_bytes()
    validation, elimination = pickle.loads(saved)
    assert validation == Validation("split", train=0.6)
    assert len(elimination(Table("iris")).domain.attributes) == 2
    assert b"orangecontrib.doubt." not in pickle.dumps((validation, elimination))


def test_a_saved_model_names_none_of_our_inner_modules():
    model = pickle.loads((STORED / "hesitant-0.1.0.pkcls").read_bytes())
    saved = pickle.dumps(model)
    texts = {argument for _, argument, _ in pickletools.genops(saved) if type(argument) is str}
    assert {text for text in texts if "orangecontrib" in str(text)} == {"orangecontrib.doubt"}
    assert not {"Plan", "Nudge"} & texts
    again, data = pickle.loads(saved), Table("heart_disease")
    assert (again.name, again(data).tolist()) == (model.name, model(data).tolist())


def test_a_model_from_a_later_release_asks_for_an_upgrade():
    state = pickle.loads((STORED / "hesitant-0.1.0.pkcls").read_bytes()).__getstate__()
    with pytest.raises(DoubtError, match="Upgrade"):
        HesitantModel.__new__(HesitantModel).__setstate__(state | {"format": 99})


def test_a_hesitant_model_that_swaps_a_category_of_saved_dummies():
    model = pickle.loads((STORED / "hesitant-format-3.pkcls").read_bytes())
    coded = Continuize()(Impute()(Table("heart_disease")))
    saved = Domain([ContinuousVariable(v.name) for v in coded.domain.attributes])
    data = Table.from_numpy(saved, coded.X)
    assert np.bincount(model(data).astype(int)).tolist() == [153, 69, 81]
    assert model.analyze(data).features == ["chest pain", "max HR"]
