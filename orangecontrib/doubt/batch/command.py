"""The entry point of the `orange-doubt` command.

`orange-doubt run FLOW.ows` runs a workflow with no display and saves its results. With no command,
it opens the canvas on an example. Qt is imported late, because its environment must be set first.
"""

import argparse
import io
import os
import sys
from collections.abc import Sequence
from importlib.resources import files
from importlib.util import find_spec
from pathlib import Path

from ..core.util.errors import DoubtError
from . import interrupts

TRUST = "Like a script, a workflow can run any code. Run only workflows that you trust."
#: On Windows "offscreen" looks for fonts only in Qt's own folder, which has none.
WINDOWS_PLATFORM = "windows:darkmode=0"


def example() -> Path:
    """Return the path of the shipped German credit workflow."""
    return Path(str(files("orangecontrib.doubt.tutorials") / "1-german-credit.ows"))


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        "orange-doubt",
        description="With no command, opens Orange on the German credit workflow.",
        epilog=TRUST,
    )
    run = parser.add_subparsers(dest="command").add_parser(
        "run",
        help="run a saved workflow with no display",
        description="Runs a saved workflow, and writes the Doubt widgets' tables, plots and notes.",
        epilog=TRUST,
    )
    run.add_argument("workflow", type=Path, metavar="FLOW.ows")
    run.add_argument("--out", type=Path, default="results", metavar="DIR", help="default: results")
    return parser


def has_display() -> bool:
    """Return whether Qt can open a window. Only on Linux may there be no display."""
    return not sys.platform.startswith("linux") or any(
        os.environ.get(name) for name in ("DISPLAY", "WAYLAND_DISPLAY", "QT_QPA_PLATFORM")
    )


def main(argv: Sequence[str] | None = None) -> int:
    """Run the command with these arguments, or the program's own, and return the exit status."""
    interrupts.end_from_python()
    if isinstance(sys.stdout, io.TextIOWrapper):
        # As stderr does: redirected on Windows, it has a code page that lacks most letters.
        sys.stdout.reconfigure(errors="backslashreplace")
    arguments = _parser().parse_args(argv)
    if hasattr(os, "geteuid") and os.geteuid() == 0:
        os.environ.setdefault("QTWEBENGINE_DISABLE_SANDBOX", "1")  # it refuses to run as root
    try:
        if not (find_spec("PyQt6") or find_spec("PyQt5")):
            raise DoubtError("Orange needs Qt. Install it: pip install PyQt6 PyQt6-WebEngine")
        if arguments.command == "run":
            platform = WINDOWS_PLATFORM if sys.platform == "win32" else "offscreen"
            os.environ["QT_QPA_PLATFORM"] = platform
            from .runner import run_and_save

            return run_and_save(arguments.workflow, arguments.out)
        if not has_display():
            raise DoubtError(f'There is no display. Try: orange-doubt run "{example()}"')
    except (DoubtError, OSError) as error:
        print(f"orange-doubt: {error}", file=sys.stderr)
        return 1
    except interrupts.Interrupted as interrupt:
        interrupts.end(interrupt.number)
    from .canvas import ExampleCanvas

    return ExampleCanvas(example()).run(["orange-canvas"]) or 0


if __name__ == "__main__":
    sys.exit(main())
