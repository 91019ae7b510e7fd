"""Changes the files of a folder all together, or not at all."""

import shutil
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from uuid import uuid4

from ..core.util.errors import DoubtError
from . import interrupts

#: Writes a file's contents to the given path.
Writer = Callable[[Path], object]


def replace_files(folder: Path, writers: Mapping[str, Writer | None]) -> None:
    """Writes each named file, or removes it if its writer is None.

    Ctrl-C counts only while the drafts are written. After that it is too late to stop.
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
    """The system's own message would name a draft, or no file."""
    try:
        yield
    except OSError as error:
        raise DoubtError(f"Cannot write {path}: {error.strerror or error}") from error


def _spare_path(folder: Path) -> Path:
    """In the folder itself, since a rename cannot leave the file system."""
    return folder / f".orange-doubt-{uuid4().hex}"


def _create(folder: Path, undo: ExitStack) -> None:
    for path in (*reversed(folder.parents), folder):
        if not path.is_dir():
            path.mkdir(exist_ok=True)
            undo.callback(_remove_if_empty, path)


def _set_aside(path: Path, undo: ExitStack) -> Path:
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
