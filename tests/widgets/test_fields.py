"""Numbers as users type them."""

from AnyQt.QtCore import QLocale
from AnyQt.QtTest import QTest
from widget_case import WidgetCase

from orangecontrib.doubt.widgets.controls.fields import NumberEdit


class TestNumberEdit(WidgetCase):
    def test_a_comma_marks_decimals_or_thousands(self):
        self.addCleanup(QLocale.setDefault, QLocale())
        clear = {"12,5": 12.5, "0,125": 0.125, "1234,567": 1234.567, "250 000": 250_000}
        clear |= {"1,000,000": 1e6, "-1,200.5": -1200.5, "300.000": 300, "": None}
        for locale, either in (("en_GB", 300_000), ("de_DE", 300)):
            QLocale.setDefault(QLocale(locale))
            for text, number in (clear | {"300,000": either}).items():
                field = NumberEdit()
                QTest.keyClicks(field, text)
                assert field.number() == number, text
