"""Work saved with earlier releases opens whole. Never rewrite the files in stored/."""

import pickle
import pickletools

import pytest
from helpers import ROOT
from Orange.data import Table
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

        assert flow["What If"].headline.text().startswith("Row 169, edited")
        assert flow["What If"].sent["Data"][0]["age"] == 44
        elimination = flow["Rand Elimination"]
        assert (elimination.sent["Preprocessor"].agreement, elimination.keep) == (0.9, 7)


def test_a_hesitant_model():
    model = pickle.loads((STORED / "hesitant-0.1.0.pkcls").read_bytes())
    assert model.domain.class_var.values == ("0", "1", "doubt", "untested")
    answers = "".join(f"{answer:.0f}" for answer in model(Table("heart_disease")[:40]))
    assert answers == "1110001011201000000020021000012102001112"


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.InconsistentVersionWarning")
def test_a_doubt_classifier():
    model = pickle.loads((STORED / "doubt-classifier-0.1.0.pickle").read_bytes())
    answers = "".join(str(answer)[0] for answer in model.predict_or_doubt(load_iris().data[50:]))
    assert answers[:50] == "d1d111d1111111111111d111111211111d11d1111111111111"
    assert answers[50:] == "22222212222222222221222d22d222222dd222d22222222222"


def test_a_saved_model_names_none_of_our_inner_modules():
    model = pickle.loads((STORED / "hesitant-0.1.0.pkcls").read_bytes())
    saved = pickle.dumps(model)
    texts = {argument for _, argument, _ in pickletools.genops(saved)}
    assert {text for text in texts if "orangecontrib" in str(text)} == {"orangecontrib.doubt"}
    assert not {"Plan", "Nudge"} & texts
    again, data = pickle.loads(saved), Table("heart_disease")
    assert (again.name, again(data).tolist()) == (model.name, model(data).tolist())


def test_a_model_from_a_later_release_asks_for_an_upgrade():
    state = pickle.loads((STORED / "hesitant-0.1.0.pkcls").read_bytes()).__getstate__()
    with pytest.raises(DoubtError, match="Upgrade"):
        HesitantModel.__new__(HesitantModel).__setstate__(state | {"format": 99})
