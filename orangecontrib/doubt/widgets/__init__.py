"""The "Doubt" category of the canvas, with one `ow*.py` file for each widget.

Start with `owsensitivitydoubt.py`, which computes the Analysis, and `viewer.py`, the base of the
widgets that read it. Orange reads the constants below when it discovers the category.
"""

from pathlib import Path

NAME = "Doubt"
DESCRIPTION = "Find the predictions that a small change of the input would reverse."
ICON = "icons/Category.svg"
BACKGROUND = "#FFE08A"
PRIORITY = 6

#: The help pages are rendered from docs/widgets when the package is built.
WIDGET_HELP_PATH = ((str(Path(__file__).parent / "help" / "index.html"), None),)
