"""Writing a file whole or not at all, and never over an input."""

from __future__ import annotations

import errno
import os
import shutil
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from sciopt.errors import FileError


def check_target(path: Path, inputs: Iterable[Path] = (), suffixes: Iterable[str] = ()) -> None:
    """Refuse, before any work is done, an output that cannot or must not be written."""
    if suffixes and path.suffix.lower() not in suffixes:
        listed = ", ".join(suffix or "no suffix (a folder of frames)" for suffix in suffixes)
        raise FileError(f"Cannot write {path}: its suffix is unknown. Use one of {listed}.")
    if not path.parent.is_dir():
        raise FileError(f"Cannot write {path}: there is no folder {path.parent}. Create it first.")
    if not os.access(path.parent, os.W_OK):
        raise FileError(f"Cannot write {path}: its folder is read-only. Choose another.")
    if path.suffix and path.is_dir():
        raise FileError(f"Cannot write {path}: it is a folder. Choose another name.")
    for source in inputs:
        if (
            path.exists()
            and source.exists()
            and (path.samefile(source) or path.parent.samefile(source))
        ):
            raise FileError(f"{path} is an input, so it is not written over. Choose another name.")


@contextmanager
def writing(path: Path) -> Iterator[None]:
    """Report a failed write as a `FileError`."""
    try:
        yield
    except OSError as error:
        full = error.errno in (errno.ENOSPC, errno.EDQUOT)
        cause = "the disk is full. Free some space" if full else f"{error}. Choose another place"
        raise FileError(f"Cannot write {path}: {cause}.") from error


@contextmanager
def written_whole(path: Path) -> Iterator[Path]:
    """A scratch path of the same name. All that is made beside it moves into place on success."""
    check_target(path)
    path = path.resolve()
    with writing(path), tempfile.TemporaryDirectory(dir=path.parent, prefix=".sciopt-") as scratch:
        yield Path(scratch, path.name)
        for made in list(Path(scratch).iterdir()):
            target = path.with_name(made.name)
            if made.is_dir() and target.is_dir():
                shutil.move(target, Path(scratch, f"{made.name}.replaced"))
            made.replace(target)
