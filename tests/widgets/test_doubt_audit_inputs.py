"""Doubt Audit on data that once gave wrong figures, fed by the real Sensitivity Doubt."""

import tempfile
from pathlib import Path

import numpy as np
from Orange.classification import TreeLearner
from Orange.data import ContinuousVariable, DiscreteVariable, Domain, Table
from widget_case import ViewerCase

from orangecontrib.doubt.widgets.owdoubtaudit import OWDoubtAudit
from orangecontrib.doubt.widgets.owdoubtscore import OWDoubtScore


def above_500(x, classes=("no", "yes")):
    domain = Domain([ContinuousVariable("x")], DiscreteVariable("hired", classes))
    return Table.from_numpy(domain, x[:, None], (x > 500) * 1.0)


def weighted_file():
    """Half of each sex's rows are hired, but by weight it is 1 in 11 and 13 in 14."""
    lines = ["x\tsex\tw\thired", "c\tf m\tc\tno yes", "\t\tweight\tclass"]
    for x in range(5, 1000, 10):
        lines.append(f"{x}\tf\t{1 if x > 500 else 10}\t{'yes' if x > 500 else 'no'}")
        lines.append(f"{x}\tm\t{13 if x > 500 else 1}\t{'yes' if x > 500 else 'no'}")
    with tempfile.TemporaryDirectory() as folder:
        (path := Path(folder, "hiring.tab")).write_text("\n".join(lines))
        return Table(str(path))


class TestDoubtAuditInputs(ViewerCase):
    def setUp(self):
        self.widget = self.create_widget(OWDoubtAudit)
        self.model = TreeLearner()(above_500(np.arange(0.5, 1000)))

    def analysis_of(self, data):
        return self.output(self.doubt(data, models=[self.model]), "Analysis")

    def test_a_pair_of_categories_is_listed_beside_the_boundary(self):
        random = np.random.default_rng(0)
        g3, g7 = random.integers(0, 4, (2, 4000))
        x, pair = random.uniform(0, 1000, 4000), (g3 == 1) & (g7 == 2)
        x[pair & (random.random(4000) < 0.5)] = 499
        data = above_500(x)
        for name, codes in (("g3", g3), ("g7", g7)):
            data = data.add_column(DiscreteVariable(name, tuple("abcd")), codes, to_metas=True)
        segments = self.output(self.view(OWDoubtAudit, self.analysis_of(data)), "Segments")
        listed = [set(name.split(" and ")) for name in segments.get_column("Segment")]
        place = listed.index({"g3 is “b”", "g7 is “c”"})
        assert segments.get_column("Rows")[place] == pair.sum()

    def test_shares_use_the_weights_of_a_file(self):
        data = weighted_file()
        tested = self.doubt(above_500(np.arange(0.5, 1000)), TreeLearner(), test=data)
        for analysis in (self.analysis_of(data), self.output(tested, "Analysis")):
            widget = self.view(OWDoubtAudit, analysis, protected=["sex"], decision="yes")
            shares = self.output(widget, "Groups").get_column("Decided yes")
            np.testing.assert_allclose(shares, [1 / 11, 13 / 14])
            words = widget.words.toPlainText()
            assert "differ beyond chance by sex" in words and "rows are weighted" in words
            assert "Rows are weighted" in widget.caption.text()

    def test_doubt_score_says_that_it_counts_every_row_once(self):
        widget = self.view(OWDoubtScore, self.analysis_of(weighted_file()))
        assert "count every row once" in self.said(widget.Warning)
        assert "count every row once" in self.report(widget)
        self.send(widget, "Analysis", self.analysis_of(above_500(np.arange(5.0, 1000, 10))))
        assert not self.said(widget.Warning)

    def test_classes_that_partly_match_are_refused(self):
        data = above_500(np.arange(5.0, 1000, 10), ("refused", "yes"))
        widget = self.view(OWDoubtAudit, self.analysis_of(data))
        assert "'refused'" in self.said(widget.Error) and "Edit Domain" in self.said(widget.Error)
        assert widget.note() is None
