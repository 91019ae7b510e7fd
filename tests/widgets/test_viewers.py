"""What Doubt Plot, Doubt Score and Doubt Audit have in common."""

import base64
import re

from AnyQt.QtGui import QImage
from AnyQt.QtWidgets import QApplication, QWidget
from helpers import people
from Orange.data import Domain
from orangecanvas import styles
from widget_case import DATA, ViewerCase

from orangecontrib.doubt.batch.images import images
from orangecontrib.doubt.widgets.owdoubtaudit import OWDoubtAudit
from orangecontrib.doubt.widgets.owdoubtplot import OWDoubtPlot
from orangecontrib.doubt.widgets.owdoubtscore import OWDoubtScore

KINDS = OWDoubtPlot, OWDoubtScore, OWDoubtAudit


def lightness(image):
    """Of the background, and of the darkest ink."""
    each = sorted(
        image.pixelColor(x, y).lightness()
        for x in range(0, image.width(), 5)
        for y in range(0, image.height(), 5)
    )
    return each[len(each) // 2], each[0]


class TestViewers(ViewerCase):
    def test_images_and_reports_are_white_from_the_dark_theme(self):
        self.addCleanup(QApplication.setPalette, QApplication.palette())
        QApplication.setPalette(styles.colorthemes["dark"]())
        analysis = self.analysis()
        for kind in KINDS:
            widget = self.view(kind, analysis)
            plot = getattr(widget, widget.graph_name)
            widget.copy_to_clipboard()
            reported = map(base64.b64decode, re.findall('base64,([^"]+)', self.report(widget)))
            saved = map(QImage.fromData, (images(plot)[".png"], *reported))
            for image in (QApplication.clipboard().image(), *saved):
                background, ink = lightness(image)
                assert background == image.pixelColor(1, 1).lightness() == 255 and ink < 90
            assert lightness(plot.grab().toImage())[0] < 60

    def test_no_control_is_greyed_and_all_fit_a_small_screen(self):
        unlabelled = people(seed=1).transform(Domain(DATA.domain.attributes))
        analyses = None, self.analysis(test=unlabelled), self.analysis()
        for kind in KINDS:
            widget = self.view(kind, None)
            for analysis in analyses:
                self.send(widget, "Analysis", analysis)
                self.shown(widget)
                areas = widget.controlArea, widget.mainArea
                parts = (part for area in areas for part in area.findChildren(QWidget))
                assert [part for part in parts if part.isVisible() and not part.isEnabled()] == []
                assert widget.width() <= 1366 and widget.height() <= 700
            assert widget.controlArea.visibleRegion().boundingRect().width() > 200
