"""Writing a file whole or not at all."""

import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from neurocereb.errors import FileError

PathLike = str | os.PathLike[str]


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
