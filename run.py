"""Sets up an environment in .venv, then opens the example or runs the tests.

python3 run.py          open the workflow or, with no display, run it into results/
python3 run.py test     run the tests in parallel (-n 0: in turn); further arguments go to pytest
python3 run.py check    run ruff and mypy
"""

import ctypes
import hashlib
import os
import shutil
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parent
VENV = ROOT / ".venv"
PYTHON = VENV / ("Scripts/python.exe" if os.name == "nt" else "bin/python")
OLDEST_PYTHON = (3, 10)
#: pytest-xdist starts a process for each core, but few, because each loads Orange, Qt and Numba.
#: A file's tests stay in one process, in their order, because they share fixtures and Qt widgets.
PARALLEL = ["--numprocesses=logical", "--maxprocesses=4", "--dist=loadfile"]
#: What Qt's wheels expect of Linux, with the Debian and Ubuntu packages that have it.
LIBRARIES = {
    "libEGL.so.1": "libegl1",
    "libGL.so.1": "libgl1",
    "libglib-2.0.so.0": "libglib2.0-0",
    "libfontconfig.so.1": "libfontconfig1",
    "libdbus-1.so.3": "libdbus-1-3",
    "libgssapi_krb5.so.2": "libgssapi-krb5-2",
    "libxkbcommon.so.0": "libxkbcommon0",
    "libxkbcommon-x11.so.0": "libxkbcommon-x11-0",
    "libxkbfile.so.1": "libxkbfile1",
    "libnss3.so": "libnss3",
    "libasound.so.2": "libasound2-dev",  # the library's own package changes its name
    "libgbm.so.1": "libgbm1",
    "libXcomposite.so.1": "libxcomposite1",
    "libXdamage.so.1": "libxdamage1",
    "libXfixes.so.3": "libxfixes3",
    "libXi.so.6": "libxi6",
    "libXrandr.so.2": "libxrandr2",
    "libXtst.so.6": "libxtst6",
    "libxcb-cursor.so.0": "libxcb-cursor0",
    "libxcb-icccm.so.4": "libxcb-icccm4",
    "libxcb-keysyms.so.1": "libxcb-keysyms1",
    "libxcb-shape.so.0": "libxcb-shape0",
}


def call(*command: object) -> None:
    try:
        status = subprocess.call([str(part) for part in command], cwd=ROOT)
    except KeyboardInterrupt:  # the command has heard it too
        status = 130
    if status:
        sys.exit(status)


def loads(library: str) -> bool:
    try:
        ctypes.CDLL(library)
    except OSError:
        return False
    return True


def set_up_system() -> None:
    missing = {library: package for library, package in LIBRARIES.items() if not loads(library)}
    if not missing:
        return
    install = ["apt-get", "install", "-y", "--no-install-recommends", *missing.values()]
    if os.geteuid() != 0 or not shutil.which("apt-get"):
        sys.exit(
            f"Qt needs these system libraries: {', '.join(missing)}.\n"
            f"On Debian or Ubuntu: sudo {' '.join(install)}"
        )
    call("apt-get", "update")
    call(*install, "fonts-dejavu-core")


def base_python() -> str:
    """Return the Python to install with: this one, unless it is newer than `.python-version`.

    That file names the newest Python for which Orange's own dependencies have builds.
    """
    newest = (ROOT / ".python-version").read_text(encoding="utf-8").strip()
    if sys.version_info[:2] <= tuple(map(int, newest.split("."))):
        return sys.executable
    if found := shutil.which(f"python{newest}"):
        return found
    sys.exit(f"Orange's dependencies have no builds for this Python yet. Install Python {newest}.")


def set_up(extras: str) -> None:
    if sys.version_info[:2] < OLDEST_PYTHON:
        sys.exit("Orange3-Doubt needs Python 3.10 or later.")
    if sys.platform.startswith("linux"):
        set_up_system()
    # Written last, so that an interrupted install is done again.
    version = hashlib.sha256((ROOT / "setup.py").read_bytes() + bytes(ROOT)).hexdigest()[:12]
    stamp = VENV / f"installed-{extras}-{version}"
    if not stamp.exists():
        print(f"Installing into {VENV}. The first time takes a few minutes.", flush=True)
        if not list(VENV.glob("installed-*")):
            call(base_python(), "-m", "venv", VENV)
        call(PYTHON, "-m", "pip", "install", "--quiet", "--editable", f".[{extras}]")
        stamp.touch()


def main(command: str = "open", *arguments: str) -> None:
    if command == "test":
        set_up("qt,test")
        call(PYTHON, "-m", "pytest", *PARALLEL, *arguments)
    elif command == "check":
        set_up("qt,test,dev")
        for tool in (["ruff", "check"], ["ruff", "format", "--check"], ["mypy"]):
            call(PYTHON, "-m", *tool)
    elif command == "open":
        set_up("qt")
        screens = ("DISPLAY", "WAYLAND_DISPLAY")
        if sys.platform.startswith("linux") and not any(map(os.environ.get, screens)):
            print("There is no display, so the workflow runs without one.", flush=True)
            arguments = ("run", "tutorials/1-german-credit.ows", "--out", str(ROOT / "results"))
        call(PYTHON, "-m", "orangecontrib.doubt.batch.command", *arguments)
    else:
        sys.exit(__doc__)


if __name__ == "__main__":
    main(*sys.argv[1:])
