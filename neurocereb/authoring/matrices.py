"""Users' targets x sources matrices, dense or SciPy sparse."""

from typing import Any

import numpy as np

from neurocereb.arrays import Array
from neurocereb.authoring.units import Unit, to_si
from neurocereb.errors import InputError


def is_sparse(value: Any) -> bool:
    return hasattr(value, "tocsr")


def to_matrix(value: Any, shape: tuple[int, int], unit: Unit, what: str) -> Any:
    """A checked copy of `value`: an array, or a CSR matrix without duplicates."""
    matrix: Any = value if is_sparse(value) else to_si(value, unit, what)
    if matrix.shape != shape:
        hint = " Transpose it." if matrix.shape == shape[::-1] else ""
        raise InputError(
            f"{what} has shape {matrix.shape}, but targets x sources is {shape}.{hint}"
        )
    if is_sparse(matrix):
        matrix = matrix.tocsr(copy=True)
        matrix.data = to_si(matrix.data, unit, f"{what}.data")
        matrix.sum_duplicates()
    return matrix


def nonzero_pairs(matrix: Any) -> tuple[Array, Array]:
    targets, sources = matrix.nonzero()
    return targets, sources


def entries(matrix: Any, targets: Array, sources: Array) -> Array:
    return np.asarray(matrix[targets, sources]).ravel() if targets.size else np.empty(0)
