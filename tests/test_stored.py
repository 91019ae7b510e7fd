"""Work saved with earlier releases opens whole. Never rewrite the files in stored/."""

import pickle

from helpers import ROOT
from Orange.data import Table

from orangecontrib.doubt import Nudge, Validation
from orangecontrib.doubt.widgets.workflow import Workflow

STORED = ROOT / "tests" / "stored"


def test_a_workflow_with_every_setting_changed():
    with Workflow(STORED / "every-setting-0.1.0.ows") as flow:
        assert not flow.errors()
        study = flow["Sensitivity Doubt"].study
        plan = study.runs[1].result.plan
        assert (plan.limit, plan.step, plan.joint) == (12, 2, True)
        assert plan.nudges["age"] == Nudge(tolerance=3, whole=True, low=18, high=90)
        assert plan.nudges["cholesterol"].by == "spread" and "rest SBP" not in plan.nudges
        assert study.bench.validation == Validation("bootstrap", 4, 0.6)
        assert study.options.threshold == ("0", 0.4)
        assert flow["Sensitivity Doubt"].sent["Evaluation Results"].learner_names == ["Naive Bayes"]

        score = flow["Doubt Score"]
        assert score.sent["Analysis"].limit == 10
        boxes = (score.plot_box, score.target_box, score.group_box)
        assert [box.name() for box in boxes] == ["Cost", "1", "gender"]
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
