"""What an installation offers. CI also runs this file against an installed wheel."""

import re
from ast import literal_eval
from importlib.metadata import entry_points
from pathlib import Path
from xml.etree import ElementTree

import pytest
from AnyQt.QtTest import QTest
from Orange.evaluation import AUC
from orangecanvas.application.examples import workflows
from orangecanvas.help import HelpManager
from orangecanvas.scheme import Scheme, readwrite

from orangecontrib.doubt.batch.workflow import Workflow, registry
from orangecontrib.doubt.widgets.base import DoubtWidget

WIDGETS = [
    "Sensitivity Doubt",
    "Doubt Plot",
    "Doubt Score",
    "Doubt Audit",
    "What If",
    "Rand Elimination",
]
LAB = Path(__file__).parent.parent / "tutorials" / "lab-answers.md"


def examples():
    registry()
    paths = (Path(example.abspath()) for example in workflows())
    return {
        int(path.name[0]): path
        for path in paths
        if path.parent.name == "tutorials" and re.match(r"\d-", path.name)
    }


def test_widgets_are_discovered_with_offline_help():
    widgets = registry().widgets("Doubt")
    assert [widget.name for widget in widgets] == WIDGETS
    manager = HelpManager()
    manager.set_registry(registry())
    manager.get_provider(widgets[0].project_name)
    QTest.qWait(300)  # the index is read in the background
    for widget in widgets:
        page = Path(manager.get_provider(widget.project_name).search(widget).toLocalFile())
        html = page.read_text(encoding="utf-8")
        assert f"<h1>{widget.name}</h1>" in html
        links = re.findall(r'(?:src|href)="([^"#]+)', html)
        assert links and all((page.parent / link).is_file() for link in links)
    assert "doubt" in entry_points(group="orange3.addon").names


def test_every_workflow_is_run_below_and_fits_the_default_window():
    """That leaves 735 × 700 for the canvas. A widget's title reaches out to both sides."""
    assert sorted(examples()) == list(range(1, 9))
    for path in examples().values():
        root = ElementTree.parse(path).getroot()
        for x, y in (literal_eval(node.get("position")) for node in root.find("nodes")):
            assert 60 <= x <= 630 and 60 <= y <= 600, path.name
        for x, y, width, height in (literal_eval(n.get("rect")) for n in root.find("annotations")):
            assert x + width <= 710 and y + height <= 640, path.name


def results(widget):
    return {run.name: run.result for run in widget.sent["Analysis"].runs}


def paper(flow):
    doubt, result = flow["Sensitivity Doubt"], results(flow["Sensitivity Doubt"])["SVM"]
    flips = result.involved.sum(axis=1)
    yield "1a", f"{result.doubt.sum()} of 1000", f"{result.within(5).doubt.sum()} at 5%"
    yield "1b", f"Row {doubt.row_table.texts()[0][0]}", doubt.row_table.texts()[0][-1]
    yield "1c", f"{result.features[flips.argmax()]}, {flips.max()} rows"
    doubt.features.reset.click()
    flow.wait()
    result = results(doubt)["SVM"]
    yield "1d", f"{result.doubt.sum()} rows", f"{(result.cause == 'unit').sum()} of them"


def attrition(flow):
    # The neural net's figures depend on the processor, so the key quotes none.
    half, low = (flow[f"Score at {cut}%"] for cut in (50, 30))
    names = half.analysis.names
    for name, at_half, at_low in zip(names[:4], half.rows, low.rows, strict=False):
        yield "2a", f"{name} {at_half['Doubt rate']:.1%}"
        if name == "Logistic Regression":
            yield "2b", *(f"{at_half[f'Accuracy, {rows}']:.1%}" for rows in ("stable", "doubtful"))
            yield "2c", f"from {at_half['Recall']:.2f} to {at_low['Recall']:.2f}"
    yield "2d", half.summary()[0].split(": ", 1)[1].split(" Verdict")[0]
    tree = half.rows[names.index("Tree")]
    yield "2e", *(f"{tree[name]:.0%}" for name in ("Changes caught", "Changes caught by margin"))


def evaluation(flow):
    ours, plain = (flow[title].results for title in ("Confusion with doubt", "Plain confusion"))
    doubtful = ours.actual[ours.predicted[0] == 2]
    yield "3a", f"{(doubtful == 0).sum()} good and {(doubtful == 1).sum()} bad"
    accepted = [((r.predicted[0] == 0) & (r.actual == 1)).sum() for r in (plain, ours)]
    yield "3b", f"from {accepted[0]} to {accepted[1]}"
    flow["Sensitivity Doubt"].results_form = 2
    flow["Sensitivity Doubt"].restart()
    flow.wait()
    yield "3c", f"{AUC(flow['ROC Analysis'].results)[0]:.2f}"


def costs(flow):
    score = flow["Doubt Score"]
    yield "4a", f"{len(flow['For review'].input.table)} applications"
    yield "4b", *re.findall(r"\d+%|\d\.\d+", score.advice.text())
    score.review_edit.setText("1")
    score.review_edit.editingFinished.emit()
    yield "4c", re.search(r": (\w+%?)", score.advice.text())[1]
    sentences = flow["Doubt Audit"].summary()
    assert "doubt rate" not in sentences[5].partition("beyond chance")[2]
    yield "4d", re.search(r"\d+ decisions", sentences[6])[0]


def one_case(flow):
    alone, together = (
        results(flow[title])["Logistic Regression"] for title in ("Alone", "Together")
    )
    what_if = flow["Advice"]
    assert what_if.advice.advice.proven
    yield "5a", f"Row {what_if.row + 1}", what_if.advice.advice.ways[0].sentence
    what_if.panel.locked.emit("savings", "fixed")
    flow.wait()
    way = what_if.advice.advice.ways[0]
    what_if.way_list.chosen.emit(way)
    flow.wait()
    yield "5b", way.sentence, what_if.answer_view.headline.text().split(" · ")[1]
    yield "5c", f"{together.doubt.sum()} together", f"{alone.doubt.sum()} alone"


def missing_values(flow):
    table = flow["Patients to review"].input.table
    rows = zip(table.get_column("Row number"), table.get_column("Hangs on unknown"), strict=True)
    yield "7a", *(f"row {row:.0f} on {name}" for row, name in rows if name)
    assert sum(map(bool, table.get_column("Hangs on unknown"))) == 2
    flipped = flow["Miscoded"].builder.rows_flipped()
    yield "7b", *(f"{name} {count}" for name, count in flipped.items())


def regression(flow):
    # A forest's figures depend on the version of scikit-learn, so the key quotes none.
    doubt = flow["Sensitivity Doubt"]
    flipped = doubt.builder.rows_flipped()
    assert doubt.sent["Analysis"].class_names == ("under 15", "15 to under 25", "25 or more")
    yield "8a", max(flipped, key=flipped.get)


def deploy(flow):
    predictions = flow["Predictions"]
    model = predictions.predictors[0]
    assert predictions.data.domain.class_var is None
    answers = [
        model.predictor.domain.class_var.values[int(a)] for a in model.results.unmapped_predicted
    ]
    yield "6a", *(f"{answers.count(name)} {name}" for name in ("good", "bad", "doubt"))


@pytest.mark.parametrize(
    ("number", "answers"),
    list(
        enumerate(
            (paper, attrition, evaluation, costs, one_case, deploy, missing_values, regression), 1
        )
    ),
)
def test_each_workflow_runs_and_gives_the_labs_answers(number, answers):
    path = examples()[number]
    if hasattr(readwrite, "PickleFallback"):  # the canvases that have a security dialog
        trouble = []
        with path.open("rb") as file:
            Scheme().load_from(
                file,
                registry(),
                error_handler=trouble.append,
                warning_handler=trouble.append,
                pickle_fallback=readwrite.PickleFallback.RESTRICTED,
            )
        assert not trouble
    key = dict(re.findall(r"^\| (\d[a-z]) \| (.*) \|$", LAB.read_text(encoding="utf-8"), re.M))
    with Workflow(path) as flow:
        assert not flow.errors() + flow.messages("Warning")
        assert all(
            w.sent.get("Data") or w.sent.get("Scores")
            for _, w in flow.widgets
            if isinstance(w, DoubtWidget)
        )
        found = [(perturbation, text) for perturbation, *texts in answers(flow) for text in texts]
        assert not flow.errors()
    assert [
        (perturbation, text) for perturbation, text in found if text not in key[perturbation]
    ] == []
