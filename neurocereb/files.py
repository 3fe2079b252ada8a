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
    except UnicodeDecodeError:
        raise FileError(f"{problem}: it is not UTF-8 text. Save it as that.") from None
    except OSError as error:
        raise FileError(f"{problem}: {error.strerror or error}.") from error
    except Exception as error:
        raise FileError(f"{problem}: {type(error).__name__}: {error}") from error


@contextmanager
def replacing(path: PathLike) -> Iterator[Path]:
    """Yield a scratch path, which takes the place of `path` only if the block succeeds."""
    final = Path(path).resolve()
    if final.exists() and not final.is_file():
        raise FileError(f"Cannot write {path}: it exists and is not a regular file.")
    with _beside(path) as scratch:
        yield scratch
        with scratch.open("rb+") as written:
            os.fsync(written.fileno())
        if final.exists():
            shutil.copymode(final, scratch)
        scratch.replace(final)


@contextmanager
def new_folder(path: PathLike) -> Iterator[Path]:
    """Yield a scratch folder, which becomes `path` only if the block succeeds."""
    final = Path(path).resolve()
    if final.exists() and (not final.is_dir() or any(final.iterdir())):
        raise FileError(f"Cannot write {path}: it exists and is not an empty folder.")
    with _beside(path) as scratch:
        scratch.mkdir()
        yield scratch
        scratch.replace(final)


@contextmanager
def _beside(path: PathLike) -> Iterator[Path]:
    """A path of the same name on the same disk, which is removed afterwards."""
    final = Path(path).resolve()
    try:
        with tempfile.TemporaryDirectory(dir=final.parent, prefix=".writing-") as folder:
            yield Path(folder, final.name)
    except OSError as error:
        raise FileError(f"Cannot write {path}: {error.strerror or error}.") from error
