"""Orange's canvas, opened on an example."""

from pathlib import Path

from Orange.canvas.__main__ import OMain
from Orange.canvas.mainwindow import MainWindow


class ExampleCanvas(OMain):
    def __init__(self, example: Path) -> None:
        super().__init__()
        self.example = example

    def show_welcome_screen(self, parent: MainWindow) -> None:
        """As Help → Example Workflows opens it: with no path, so that Save asks for one."""
        parent.open_example_scheme(str(self.example))
