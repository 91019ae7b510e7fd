"""A widget keeps the result of its last job only."""

import gc
import weakref

from AnyQt.QtTest import QTest
from helpers import people
from Orange.classification import LogisticRegressionLearner
from Orange.widgets.utils.concurrent import TaskState
from widget_case import WidgetCase

from orangecontrib.doubt.widgets.owdoubtaudit import OWDoubtAudit
from orangecontrib.doubt.widgets.owdoubtplot import OWDoubtPlot
from orangecontrib.doubt.widgets.owdoubtscore import OWDoubtScore
from orangecontrib.doubt.widgets.owrandelimination import OWRandElimination
from orangecontrib.doubt.widgets.owwhatif import OWWhatIf


def alive(references):
    return [reference() is not None for reference in references]


class TestMemory(WidgetCase):
    def setUp(self):
        # Python seldom looks for cycles among old objects, so large results must not need it to.
        gc.disable()
        self.addCleanup(gc.enable)

    def wait_until(self, condition):
        for _ in range(400):
            if condition():
                return
            QTest.qWait(5)

    def test_changes_of_the_limit_leave_one_analysis(self):
        doubt = self.doubt(people(80), LogisticRegressionLearner())
        kinds = (OWDoubtPlot, OWDoubtScore, OWDoubtAudit, OWWhatIf)
        viewers = [self.create_widget(kind) for kind in kinds]
        analyses, results = [], []
        for limit in (6, 7, 8, 9):
            doubt.controls.limit.setValue(limit)
            analyses.append(weakref.ref(self.output(doubt, "Analysis")))
            results.append(weakref.ref(analyses[-1]().runs[0].result))
            for viewer in viewers:
                self.send(viewer, "Analysis", analyses[-1]())
        expected = [False, False, False, True]
        self.wait_until(lambda: alive(analyses) == alive(results) == expected)
        assert alive(analyses) == alive(results) == expected

    def test_finished_failed_and_cancelled_tasks_are_deleted(self):
        widget = self.create_widget(OWRandElimination)
        self.send(widget, "Data", people(80))
        self.send(widget, "Learner", LogisticRegressionLearner())
        widget.compute(lambda progress, show: 1 / 0)
        self.settle(widget)
        widget.restart()
        widget.cancel()
        self.wait_until(lambda: not widget.findChildren(TaskState))
        assert not widget.findChildren(TaskState)
