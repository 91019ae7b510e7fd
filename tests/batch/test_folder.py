"""A folder's files change all together, or not at all."""

import errno
import os
import signal
import sys
from pathlib import Path

import pytest

from orangecontrib.doubt import DoubtError
from orangecontrib.doubt.batch.folder import replace_files
from orangecontrib.doubt.batch.interrupts import Interrupted

EARLIER = {"kept": "earlier", "stale": "earlier", "last": "earlier"}


@pytest.fixture
def folder(tmp_path):
    for name, text in EARLIER.items():
        (tmp_path / name).write_text(text)
    return tmp_path


def texts(folder):
    return {path.name: path.read_text() for path in folder.iterdir()}


def write(path):
    path.write_text("new")


def fill_the_disk(path):
    path.write_text("ne")
    raise OSError(errno.ENOSPC, "No space left on device")


def test_files_are_added_replaced_and_removed(folder):
    (folder / "last").chmod(0o600)
    mode = (folder / "last").stat().st_mode
    replace_files(folder, {"added": write, "stale": None, "absent": None, "last": write})
    assert texts(folder) == {"kept": "earlier", "added": "new", "last": "new"}
    assert (folder / "last").stat().st_mode == mode


@pytest.mark.parametrize("inside", ["", "not/yet/there"])
def test_a_write_that_fails_midway_changes_nothing(folder, inside):
    with pytest.raises(DoubtError, match="last: No space left"):
        replace_files(folder / inside, {"kept": write, "stale": None, "last": fill_the_disk})
    assert texts(folder) == EARLIER


def test_a_file_in_use_brings_back_those_already_replaced(folder, monkeypatch):
    def rename(path, target):
        if path.name == "last":  # as on Windows, while a spreadsheet has it open
            raise PermissionError(errno.EACCES, "In use")
        return path.replace(target)

    monkeypatch.setattr(Path, "rename", rename)
    with pytest.raises(DoubtError, match="last: In use"):
        replace_files(folder, {"added": write, "kept": write, "stale": None, "last": write})
    assert texts(folder) == EARLIER


@pytest.mark.skipif(sys.platform != "win32" and os.geteuid() == 0, reason="root may write it")
def test_a_read_only_file_is_not_replaced(folder):
    (folder / "last").chmod(0o400)
    with pytest.raises(DoubtError, match="last: Permission denied"):
        replace_files(folder, {"kept": write, "last": write})
    assert texts(folder) == EARLIER


def test_an_interrupt_among_the_renames_comes_too_late(folder, monkeypatch):
    def rename(path, target):
        signal.raise_signal(signal.SIGINT)
        return path.replace(target)

    monkeypatch.setattr(Path, "rename", rename)
    replace_files(folder, {"stale": None, "last": write})
    assert texts(folder) == {"kept": "earlier", "last": "new"}


def test_a_kill_while_writing_changes_nothing(folder):
    with pytest.raises(Interrupted):
        replace_files(
            folder, {"kept": write, "last": lambda _: signal.raise_signal(signal.SIGTERM)}
        )
    assert texts(folder) == EARLIER
