"""Writing a file whole or not at all, and naming the file when reading fails."""

import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from neurocereb.errors import FileError, InputError

PathLike = str | os.PathLike[str]


@contextmanager
def reading(problem: str) -> Iterator[None]:
    """Libraries meet a malformed file with any exception, assertions included."""
    try:
        yield
    except InputError as error:
        raise FileError(f"{problem}: {error}") from None
    except Exception as error:
        raise FileError(f"{problem}: {type(error).__name__}: {error}") from error


@contextmanager
def replacing(path: PathLike) -> Iterator[Path]:
    """Yield a scratch path, which takes the place of `path` only if the block succeeds."""
    final = Path(path).resolve()
    if final.exists() and not final.is_file():
        raise FileError(f"Cannot write {path}: it exists and is not a regular file.")
    try:
        with tempfile.TemporaryDirectory(dir=final.parent, prefix=".writing-") as folder:
            scratch = Path(folder, final.name)
            yield scratch
            with scratch.open("rb+") as written:
                os.fsync(written.fileno())
            if final.exists():
                shutil.copymode(final, scratch)
            scratch.replace(final)
    except OSError as error:
        raise FileError(f"Cannot write {path}: {error.strerror or error}.") from error
