"""Opens Orange's canvas on an example workflow, as `orange-doubt` does when given no command."""

from pathlib import Path

from Orange.canvas.__main__ import OMain
from Orange.canvas.mainwindow import MainWindow


class ExampleCanvas(OMain):
    """Orange's main program, which shows an example in place of its welcome screen."""

    def __init__(self, example: Path) -> None:
        super().__init__()
        self.example = example

    def show_welcome_screen(self, parent: MainWindow) -> None:
        """Open the example as Help → Example Workflows does, so that Save asks for a new path."""
        parent.open_example_scheme(str(self.example))
