"""Credit files in the forms that people save them in."""

import warnings

import numpy as np
import pandas as pd
import pytest
from helpers import german
from Orange.classification import NaiveBayesLearner, SVMLearner
from Orange.data import DiscreteVariable, Domain, Table
from Orange.widgets.data.owfile import OWFile
from orangewidget.utils.filedialogs import RecentPath
from widget_case import WidgetCase

from orangecontrib.doubt import analyze, recourse
from orangecontrib.doubt.core.features.misread import hides_dates


def credit():
    data = german()[:80]
    frame = pd.DataFrame({name: data.get_column(name).astype(int) for name in ("amount", "age")})
    frame["rate"] = (frame["amount"] / data.get_column("duration") / 40).round(2)
    frame["town"] = ["Łódź", "Brașov"] * 40
    frame["risk"] = [str(row["risk"]) for row in data]
    return frame


def grouped(mark):
    return credit().assign(amount=credit()["amount"].map(lambda n: f"{n:,}".replace(",", mark)))


def dated(spelling, distinct=80):
    """With the date of each application. Orange reads a few distinct texts as categories."""
    days = pd.date_range("2021-03-14", periods=distinct, freq="5D").strftime(spelling)
    frame = credit()
    frame.insert(0, "applied", np.resize(days, len(frame)))
    return frame


CLEAN = credit().to_csv(index=False)
LINES = CLEAN.splitlines(keepends=True)
SAME = {
    "semicolons": credit().to_csv(index=False, sep=";"),
    "tabs": credit().to_csv(index=False, sep="\t"),
    "Windows": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "empty rows": "".join([*LINES[:9], "\n", ",,,,\n", *LINES[9:], ",,,,\n"]),
}
NAMED = {
    credit().to_csv(index=False, sep=";", decimal=","): ("'rate'", "CSV File Import"),
    grouped(",").to_csv(index=False): ("'amount'", "thousands"),
    grouped("\u00a0").to_csv(index=False): ("'amount'", "thousands"),
    grouped(".").to_csv(index=False, sep=";"): ("'amount'", "thousands"),
    dated("%d.%m.%Y").to_csv(index=False): ("Dates in 'applied'", "Edit Domain"),
    dated("%m/%d/%y", 4).to_csv(index=False): ("Dates in 'applied'", "Edit Domain"),
    "Credit report,,,,\n" + CLEAN: ("title", "CSV File Import"),
    CLEAN.replace("Łódź", "ŁÓDŹ", 1): ("'town'", "Edit Domain"),
    CLEAN + ",".join(map(str, credit().iloc[:, :3].sum())) + ",,\n": ("totals",),
}


class TestSavedFiles(WidgetCase):
    @pytest.fixture(autouse=True)
    def _folder(self, tmp_path):
        self.path = tmp_path / "credit.csv"

    def adapter(self, text):
        self.path.write_text(text, encoding="utf-8", newline="")
        paths = [RecentPath(str(self.path), None, None)]
        file = self.create_widget(OWFile, stored_settings={"recent_paths": paths})
        file.load_data()
        data = self.get_output("Data", widget=file)
        *features, target = data.domain.attributes
        if target.is_discrete:  # as the user would choose it
            data = data.transform(Domain(features, target, data.domain.metas))
        return self.doubt(data, SVMLearner(), limit=20.0)

    def explanations(self, widget):
        return [row[-1] for row in widget.row_table.texts()]

    def test_the_same_answer(self):
        clean = self.adapter(CLEAN)
        assert self.explanations(clean) and not self.said(clean.Warning)
        for form, text in SAME.items():
            assert self.explanations(self.adapter(text)) == self.explanations(clean), form

    def test_dates_that_orange_reads_need_no_message(self):
        widget = self.adapter(dated("%Y-%m-%d").to_csv(index=False))
        assert self.output(widget, "Analysis") is not None
        assert "Dates" not in self.said(widget.Warning)

    def test_or_a_message_with_the_cause(self):
        for text, words in NAMED.items():
            said = self.said(self.adapter(text).Warning)
            assert all(word in said for word in words), said


def test_the_api_warns_of_decimal_commas_too():
    frame = credit().assign(rate=credit()["rate"].astype(str).str.replace(".", ","))
    with pytest.warns(UserWarning, match="'rate' were read as text"):
        analyze(lambda x: x["amount"] > 3000, frame)


@pytest.mark.parametrize(
    ("values", "is_misread"),
    [
        (["1.5", "2.5", "4.5", "about 3"], True),
        (["1200", "1800", "2500", "EUR"], True),
        (["1", "2", "3", "n/a"], True),
        (["1", "2", "3", "#DIV/0!"], True),
        (["0", "1", "2", "3+"], False),
        (["2019", "2020", "2022", "earlier"], False),
        (["1", "2", "3", "none"], False),
    ],
)
def test_a_few_numbers_with_a_stray_word_are_never_swapped(values, is_misread):
    codes = np.arange(80) % 4
    domain = Domain(
        [DiscreteVariable("x", values), DiscreteVariable("town", ("a", "b"))],
        DiscreteVariable("y", ("a", "b")),
    )
    data = Table.from_numpy(domain, np.column_stack((codes, np.arange(80) // 40)), codes > 1)
    model = NaiveBayesLearner()(data)
    with warnings.catch_warnings(record=True) as said:
        warnings.simplefilter("always")
        swapped, ways = analyze(model, data).features, recourse(model, data[:1], "b")
    assert (
        any("were read as text or categories" in str(each.message) for each in said) == is_misread
    )
    assert ("x" in swapped) == ways.found[0] == (not is_misread)


@pytest.mark.parametrize(
    "spelling",
    [
        *("%d.%m.%Y", "%d. %m. %Y", "%d.%m.%y", "%d/%m/%Y", "%m/%d/%Y", "%d-%m-%Y", "%Y/%m/%d"),
        *("%d-%b-%y", "%d %B %Y", "%B %d, %Y", "%A, %d %B %Y", "%d. März %Y"),
        *("%d.%m.%Y %H:%M", "%m/%d/%Y %I:%M:%S %p"),
    ],
)
def test_the_api_warns_of_dates_that_are_text(spelling, tmp_path):
    frame = dated(spelling)
    with pytest.warns(UserWarning, match="Dates in 'applied' were read as text"):
        analyze(lambda x: x["amount"] > 3000, frame)
    frame.to_csv(tmp_path / "credit.csv", index=False)
    data = Table(str(tmp_path / "credit.csv"))
    data = data.transform(Domain([data.domain["amount"]], data.domain["risk"], data.domain.metas))
    with pytest.warns(UserWarning, match="Dates in 'applied' were read as text"):
        analyze(NaiveBayesLearner()(data), data)


@pytest.mark.parametrize(
    ("values", "expected"),
    [
        (["2021-03-14", "2021-03-15", "2021-04-01", "unknown"], True),
        (["14.03.2021", "n/a", ""], True),
        (["1.2.3", "1.2.10", "2.0.1"], False),
        (["555-12-3456", "123-45-6789"], False),
        (["March", "April", "May"], False),
        (["18-25", "26-35", "1/2"], False),
        (["14.03.2021", "late", "early", "never"], False),
        ([], False),
    ],
)
def test_what_counts_as_a_column_of_dates(values, expected):
    assert hides_dates(values) == expected
