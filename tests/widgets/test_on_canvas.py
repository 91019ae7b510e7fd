"""What the widgets do by their links, in a running workflow."""

import threading
import time

import pytest
from helpers import ROOT

from orangecontrib.doubt.batch.workflow import Workflow, application, registry
from orangecontrib.doubt.presenters.analysis.builder import AnalysisBuilder
from orangecontrib.doubt.widgets.owdoubtaudit import OWDoubtAudit
from orangecontrib.doubt.widgets.owdoubtplot import OWDoubtPlot
from orangecontrib.doubt.widgets.owdoubtscore import OWDoubtScore
from orangecontrib.doubt.widgets.owwhatif import OWWhatIf

VIEWERS = [OWDoubtPlot, OWDoubtScore, OWDoubtAudit, OWWhatIf]


@pytest.fixture
def flow(tmp_path):
    """Data, an SVM, Sensitivity Doubt, Doubt Plot and a table of the doubtful rows."""
    source = ROOT / "tutorials/1-german-credit.ows"
    (tmp_path / "data").mkdir()
    lines = (source.parent / "data/german-credit.tab").read_text().splitlines(keepends=True)
    (tmp_path / "data/german-credit.tab").write_text("".join(lines[:153]))
    (tmp_path / source.name).write_bytes(source.read_bytes())
    with Workflow(tmp_path / source.name) as running:
        yield running


def until(condition, seconds=20):
    deadline = time.monotonic() + seconds
    while not condition() and time.monotonic() < deadline:
        application().processEvents()
        time.sleep(0.005)
    return condition()


def hold(monkeypatch, name):
    """Keeps the builder in this method until the event is set."""
    method, reached, go = getattr(AnalysisBuilder, name), threading.Event(), threading.Event()
    monkeypatch.setattr(
        AnalysisBuilder, name, lambda *a: (reached.set(), go.wait(30), method(*a))[-1]
    )
    return reached, go


def test_the_plot_does_not_wait_for_an_output_that_nothing_uses(flow, monkeypatch):
    doubt, (_, go) = flow["Sensitivity Doubt"], hold(monkeypatch, "hesitant_model")
    doubt.controls.limit.setValue(7)
    assert until(lambda: flow["Doubt Plot"].analysis.limit == 7)
    assert doubt.sent["Hesitant Model"] is None
    go.set()
    flow.wait()
    assert doubt.sent["Hesitant Model"].plan.limit == 7


def test_an_output_that_is_used_is_waited_for(flow, monkeypatch):
    doubt, (reached, go) = flow["Sensitivity Doubt"], hold(monkeypatch, "hesitant_model")
    placed(flow, "Orange.widgets.model.owsavemodel.OWSaveModel", doubt, "Hesitant Model", "Model")
    doubt.controls.limit.setValue(7)
    assert until(reached.is_set)
    assert not until(lambda: not doubt.isInvalidated(), 0.1)
    assert doubt.sent["Hesitant Model"].plan.limit == 10
    go.set()
    flow.wait()
    assert doubt.sent["Hesitant Model"].plan.limit == 7


@pytest.mark.parametrize("kind", VIEWERS, ids=lambda kind: kind.name)
def test_a_viewer_says_why_it_has_no_analysis(kind, flow, monkeypatch):
    doubt, said = flow["Sensitivity Doubt"], []
    say = kind.say
    monkeypatch.setattr(kind, "say", lambda widget, text: (said.append(text), say(widget, text)))
    source = flow.scheme.node_for_widget(doubt)
    sink = flow.scheme.new_node(registry().widget(f"{kind.__module__}.{kind.__name__}"))
    viewer = flow.scheme.widget_for_node(sink)
    assert viewer.why_empty().startswith("Connect the Analysis")

    doubt.features.edited.emit({name: {"on": False} for name in doubt.sent["Analysis"].features})
    link = flow.scheme.new_link(
        source, source.output_channel("Analysis"), sink, sink.input_channel("Analysis")
    )
    assert said[-1] == "Sensitivity Doubt is still working…"
    flow.wait()
    assert (
        said[-1]
        == viewer.why_empty()
        == "Sensitivity Doubt failed: No feature is chosen. Choose at least one."
    )
    flow.scheme.remove_link(link)
    assert said[-1].startswith("Connect the Analysis")


def placed(flow, name, source, output, sink_input):
    node = flow.scheme.new_node(registry().widget(name))
    widget, origin = flow.scheme.widget_for_node(node), flow.scheme.node_for_widget(source)
    flow.widgets.append((node.title, widget))
    flow.scheme.new_link(
        origin, origin.output_channel(output), node, node.input_channel(sink_input)
    )
    flow.wait()
    return widget


def test_what_if_shows_the_chance_and_works_out_all_ways_only_for_a_link(flow):
    doubt = flow["Sensitivity Doubt"]
    what_if = placed(flow, f"{OWWhatIf.__module__}.OWWhatIf", doubt, "Analysis", "Analysis")
    chance = doubt.sent["Analysis"].runs[0].result.chance[what_if.position]
    assert 0.01 < chance < 0.99 and what_if.answer_view.chance.text().endswith(f" {chance:.0%}.")
    assert what_if.advice.advice.ways and what_if.sent["Ways"] is None
    table = placed(flow, "Orange.widgets.data.owtable.OWTable", what_if, "Ways", "Data")
    assert len(set(table.input.table.get_column("Row number"))) == 150


@pytest.mark.parametrize("kind", VIEWERS, ids=lambda kind: kind.name)
def test_a_viewer_does_not_wait_for_another_sensitivity_doubt(kind, flow, monkeypatch):
    scheme, doubt = flow.scheme, flow["Sensitivity Doubt"]
    source = scheme.node_for_widget(doubt)
    other = scheme.widget_for_node(scheme.new_node(source.description, "Other"))
    other_started, go = threading.Event(), threading.Event()
    other.compute(lambda *_: (other_started.set(), go.wait(60)))
    assert until(other_started.is_set)

    said, say = [], kind.say
    monkeypatch.setattr(kind, "say", lambda widget, text: (said.append(text), say(widget, text)))
    sink = scheme.new_node(registry().widget(f"{kind.__module__}.{kind.__name__}"))
    viewer = scheme.widget_for_node(sink)
    scheme.new_link(source, source.output_channel("Analysis"), sink, sink.input_channel("Analysis"))
    try:
        assert said[-1] == "Waiting for Sensitivity Doubt…"
        assert until(lambda: viewer.analysis is not None and viewer.task is None)
        assert any(output is not None for output in viewer.sent.values())

        scheme.signal_manager.pause()  # as the canvas's Freeze does
        doubt.controls.limit.setValue(7)
        assert until(lambda: doubt.task is None)
        assert not until(lambda: viewer.analysis.limit == 7, 0.25)
        scheme.signal_manager.resume()
        assert until(lambda: viewer.analysis.limit == 7)
        assert other.task is not None and not flow.crashes
    finally:
        other.cancel()
        go.set()
