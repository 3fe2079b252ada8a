"""Settings from environment variables."""

import os

from neurocereb.errors import InputError

LARGEST_COUNT = 256


def count_from_environment(name: str, default: int) -> int:
    if not (text := os.environ.get(name)):
        return default
    if not text.isdecimal() or not 1 <= int(text) <= LARGEST_COUNT:
        raise InputError(f"{name} must be from 1 to {LARGEST_COUNT}, not {text!r}.")
    return int(text)
