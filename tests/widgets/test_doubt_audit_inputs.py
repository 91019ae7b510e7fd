"""Doubt Audit on data that once gave wrong figures, fed by the real Sensitivity Doubt."""

import numpy as np
from Orange.classification import TreeLearner
from Orange.data import ContinuousVariable, DiscreteVariable, Domain, Table
from widget_case import ViewerCase

from orangecontrib.doubt.widgets.owdoubtaudit import OWDoubtAudit


def above_500(x, classes=("no", "yes")):
    domain = Domain([ContinuousVariable("x")], DiscreteVariable("hired", classes))
    return Table.from_numpy(domain, x[:, None], (x > 500) * 1.0)


class TestDoubtAuditInputs(ViewerCase):
    def setUp(self):
        self.widget = self.create_widget(OWDoubtAudit)
        self.model = TreeLearner()(above_500(np.arange(0.5, 1000)))

    def analysis_of(self, data):
        return self.output(self.doubt(data, models=[self.model]), "Analysis")

    def test_classes_that_partly_match_are_refused(self):
        data = above_500(np.arange(5.0, 1000, 10), ("refused", "yes"))
        widget = self.view(OWDoubtAudit, self.analysis_of(data))
        assert "'refused'" in self.said(widget.Error) and "Edit Domain" in self.said(widget.Error)
        assert widget.note() is None
