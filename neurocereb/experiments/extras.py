"""Libraries that only some models need."""

import importlib
from typing import Any

from neurocereb.errors import InputError


def optional(module: str) -> Any:
    try:
        return importlib.import_module(module)
    except ModuleNotFoundError as error:
        raise InputError(
            f'This model needs {error.name}. Install neurocereb with its extra "[models]".'
        ) from None
