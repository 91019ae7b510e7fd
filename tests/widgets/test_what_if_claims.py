"""What If says what "no way" rests on, and shows numbers as they were written."""

import re

import numpy as np
from Orange.classification import TreeLearner
from Orange.data import ContinuousVariable, DiscreteVariable, Domain, Table, TimeVariable
from widget_case import ViewerCase

from orangecontrib.doubt.widgets.owwhatif import OWWhatIf


def table_of(features, columns, is_yes):
    domain = Domain(features, DiscreteVariable("y", ("no", "yes")))
    return Table.from_numpy(domain, np.column_stack(columns).astype(float), is_yes.astype(float))


class TestClaims(ViewerCase):
    def what_if(self, data, model, row):
        analysis = self.output(self.doubt(data, models=[model]), "Analysis")
        widget = self.view(OWWhatIf, analysis)
        rows = widget.run.result.rows[widget.case_table.order]
        widget.case_table.selectRow(int(np.flatnonzero(rows == row)[0]))
        self.settle(widget)
        return widget

    def listed(self, widget):
        return " ".join(widget.way_list.item(k).text() for k in range(widget.way_list.count()))

    def test_no_way_names_what_was_held(self):
        count = np.arange(60)
        features = [TimeVariable("start"), *map(ContinuousVariable, ("debt", "age", "kids"))]
        columns = [count * 86400, np.where(count, count % 7, np.nan), count % 9, count % 4]
        data = table_of(features, columns, count > 30)
        widget = self.what_if(data, TreeLearner()(data), 0)
        widget.panel.locked.emit("age", "fixed")
        sentence = self.output(widget, "Ways")
        sentence = sentence.get_column("Sentence")[sentence.get_column("Row number") == 1][0]
        held = "Held as they are: start (date or time); age (locked); debt (unknown)."
        for text in (self.listed(widget), self.report(widget), sentence):
            assert "There is no way" in text and held in text

    def test_without_the_training_rows_it_asks_for_them(self):
        values = np.arange(60) / 4
        data = table_of([ContinuousVariable("x")], [values], values > 10)
        model = TreeLearner()(data)
        model.original_data = None  # as after Save Model and Load Model
        report = self.report(self.what_if(data[:30], model, 0))
        assert "There is no way" not in report and "connect the training rows" in report

    def test_single_precision_adds_no_digits(self):
        values = (np.arange(7, 100) / 10).astype(np.float32)
        data = table_of([ContinuousVariable("x")], [values], values > 6.05)
        widget = self.what_if(data, TreeLearner()(data), 25)
        row = widget.panel.rows["x"]
        assert row.number.text() == "3.2" and row.feature.decimals == 1
        assert "Raise x from 3.2 to 6.1 (or anywhere up to 9.9)." in self.listed(widget)
        widget.way_list.chosen.emit(widget.advice.advice.ways[0])
        self.settle(widget)
        assert row.number.text() == "6.1"
        assert not re.search(r"\d\.\d{6}", self.report(widget))
