"""Changes the files of a folder all together, or not at all.

A batch run saves its results through this, so that a failure never leaves old and new files mixed.
Each new file is first written as a draft under a hidden name, and then renamed. Every action puts
its reverse on an `ExitStack` named `undo`, which runs if a later action fails.
"""

import shutil
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from uuid import uuid4

from ..core.util.errors import DoubtError
from . import interrupts

#: A function that writes a file's contents to the given path.
Writer = Callable[[Path], object]


def replace_files(folder: Path, writers: Mapping[str, Writer | None]) -> None:
    """Write each named file in the folder, or remove it if its writer is None.

    If anything fails, the folder is left as it was. Ctrl-C counts only while the drafts are
    written, and is ignored from then on.
    """
    interrupts.ignore()
    drafts = {name: _spare_path(folder) for name, write in writers.items() if write}
    earlier: list[Path] = []
    with ExitStack() as undo:
        with _naming(folder):
            _create(folder, undo)
        with interrupts.raised():
            for name, write in writers.items():
                if write:
                    undo.callback(_remove, drafts[name])
                    with _naming(folder / name):
                        write(drafts[name])
        for name in writers:
            path = folder / name
            with _naming(path):
                if path.exists():
                    earlier.append(_set_aside(path, undo))
                    if name in drafts:
                        shutil.copymode(earlier[-1], drafts[name])  # private results stay so
                if name in drafts:
                    drafts[name].replace(path)
                    undo.callback(_remove, path)
        undo.pop_all()
    for path in earlier:
        _remove(path)


@contextmanager
def _naming(path: Path) -> Iterator[None]:
    """Turn an OSError into a DoubtError that names `path`, and not a draft or no file at all."""
    try:
        yield
    except OSError as error:
        raise DoubtError(f"Cannot write {path}: {error.strerror or error}") from error


def _spare_path(folder: Path) -> Path:
    """Return an unused hidden path in the folder, since a rename cannot leave the file system."""
    return folder / f".orange-doubt-{uuid4().hex}"


def _create(folder: Path, undo: ExitStack) -> None:
    """Create the folder and its missing parents, and have `undo` remove them again."""
    for path in (*reversed(folder.parents), folder):
        if not path.is_dir():
            path.mkdir(exist_ok=True)
            undo.callback(_remove_if_empty, path)


def _set_aside(path: Path, undo: ExitStack) -> Path:
    """Rename a writable file to a hidden path and return that. `undo` would rename it back."""
    if not path.is_file():
        raise OSError("Something other than a file has that name")
    path.open("r+b").close()  # a rename alone would get past a read-only file
    aside = path.rename(_spare_path(path.parent))
    undo.callback(aside.replace, path)
    return aside


def _remove(path: Path) -> None:
    with suppress(OSError):  # tidying up must not hide how the run ended
        path.unlink()


def _remove_if_empty(folder: Path) -> None:
    with suppress(OSError):
        folder.rmdir()
