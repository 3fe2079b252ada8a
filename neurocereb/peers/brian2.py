"""Importing Brian2 without changing the user's process."""

import sys
import warnings
from types import ModuleType

from neurocereb.errors import BackendError


def import_brian2() -> ModuleType:
    hook, show = sys.excepthook, warnings.showwarning
    try:
        import brian2
    except (ImportError, AttributeError) as error:
        raise BackendError(
            f"Brian2 cannot be imported: {error}. Brian2 2.9 needs a NumPy below 2.4."
        ) from error
    finally:
        # Brian2 would present every exception and warning in the process as one of its own.
        sys.excepthook, warnings.showwarning = hook, show
    module: ModuleType = brian2
    return module
