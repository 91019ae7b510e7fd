"""The "Doubt" category of the canvas."""

from pathlib import Path

NAME = "Doubt"
DESCRIPTION = "Find the predictions that a small change of the input would reverse."
ICON = "icons/Category.svg"
BACKGROUND = "#FFE08A"
PRIORITY = 6

#: Rendered from docs/widgets when the package is built.
WIDGET_HELP_PATH = ((str(Path(__file__).parent / "help" / "index.html"), None),)
