"""NIR's nodes without a state, each as a sparse matrix over cells in C order."""

from math import prod
from typing import Any, NamedTuple

import nir
import numpy as np
from scipy.sparse import csr_array, identity

from neurocereb.arrays import Array
from neurocereb.authoring.patterns import MAX_SYNAPSES
from neurocereb.authoring.units import Unit, to_si
from neurocereb.errors import InputError

Shape = tuple[int, ...]
CONVOLUTIONS, POOLS = nir.Conv1d | nir.Conv2d, nir.SumPool2d | nir.AvgPool2d
LINEAR = nir.Affine | nir.Linear | nir.Scale | nir.Delay | nir.Flatten | CONVOLUTIONS | POOLS


class Map(NamedTuple):
    matrix: csr_array
    shape: Shape
    bias: Array | None = None


def values(node: Any, key: str, name: str, shape: Shape, allow_inf: bool = False) -> Array:
    """A parameter of a node, with one value for each of its cells."""
    own = to_si(getattr(node, key), Unit.NONE, f"{name}.{key}", allow_inf=allow_inf)
    if own.size == prod(shape):
        return own.ravel()
    try:
        return np.broadcast_to(own, shape).ravel()
    except ValueError:
        raise InputError(f"{name}.{key} has shape {own.shape}, but {shape} arrives.") from None


def linear_map(name: str, node: Any, shape: Shape) -> Map:
    """What the node does to a signal of this shape. Delays are left to the caller."""
    same = csr_array(identity(prod(shape)))
    if isinstance(node, nir.Affine | nir.Linear):
        weight = to_si(node.weight, Unit.NONE, f"{name}.weight")
        if weight.ndim < 2 or weight.size != weight.shape[-2] * prod(shape):
            raise InputError(f"{name}.weight has shape {weight.shape}, but {shape} arrives.")
        out = weight.shape[-2:-1]
        bias = values(node, "bias", name, out) if getattr(node, "bias", None) is not None else None
        return Map(csr_array(weight.reshape(*out, -1)), out, bias)
    if isinstance(node, nir.Scale):
        return Map(csr_array(same.multiply(values(node, "scale", name, shape))), shape)
    if isinstance(node, nir.Flatten):
        first, last = (int(each) % len(shape) for each in (node.start_dim, node.end_dim))
        return Map(same, (*shape[:first], prod(shape[first : last + 1]), *shape[last + 1 :]))
    if isinstance(node, POOLS):
        sides = _along(node.kernel_size, 2)
        kernel = np.full((prod(shape[:-2]), 1, *sides), 1 / prod(sides))
        kernel = kernel if isinstance(node, nir.AvgPool2d) else np.ones_like(kernel)
        return _convolution(name, kernel, shape, node.stride, node.padding, 1, len(kernel))
    if isinstance(node, CONVOLUTIONS):
        kernel = to_si(node.weight, Unit.NONE, f"{name}.weight")
        found = _convolution(
            name, kernel, shape, node.stride, node.padding, node.dilation, node.groups
        )
        if node.bias is None:
            return found
        return found._replace(
            bias=values(node, "bias", name, found.shape[:1]).repeat(prod(found.shape[1:]))
        )
    return Map(same, shape)


def _along(value: Any, axes: int) -> Array:
    return np.broadcast_to(np.asarray(value, np.int64), axes)


def _convolution(
    name: str, kernel: Array, shape: Shape, stride: Any, padding: Any, dilation: Any, groups: Any
) -> Map:
    """As in PyTorch. `kernel` is output channels x input channels of a group x its own axes."""
    (outputs, per_group, *sides), axes, groups = kernel.shape, kernel.ndim - 2, int(groups)
    extent, stride, dilation = np.array(shape[-axes:]), _along(stride, axes), _along(dilation, axes)
    if len(shape) < axes or prod(shape[:-axes]) != per_group * groups or outputs % groups:
        raise InputError(f"{name} needs {per_group * groups} channels, but {shape} arrives.")
    reach = dilation * (np.array(sides) - 1)
    named = {"same": reach, "valid": 0 * reach}
    padded = named[padding] if isinstance(padding, str) else 2 * _along(padding, axes)
    if min(stride.min(), dilation.min()) < 1 or (extent + padded <= reach).any():
        raise InputError(f"{name} has a kernel, stride or dilation that does not fit {shape}.")
    out = tuple(((extent + padded - reach - 1) // stride + 1).tolist())
    if (count := prod(out) * kernel.size) > MAX_SYNAPSES:
        raise InputError(f"{name} has {count:,} synapses, and the limit is {MAX_SYNAPSES:,}.")
    corners = np.indices(out).reshape(axes, -1).T * stride - padded // 2
    places = corners[:, None] + np.indices(sides).reshape(axes, -1).T * dilation
    position, tap = np.nonzero(((places >= 0) & (places < extent)).all(axis=-1))
    pixel = np.ravel_multi_index(tuple(places[position, tap].T), tuple(extent))
    channel, member = np.indices((outputs, per_group))[..., None]
    rows = np.broadcast_to(channel * prod(out) + position, (outputs, per_group, len(tap)))
    columns = (channel // (outputs // groups) * per_group + member) * extent.prod() + pixel
    weights = kernel.reshape(outputs, per_group, -1)[..., tap]
    size = outputs * prod(out), prod(shape)
    return Map(csr_array((weights.ravel(), (rows.ravel(), columns.ravel())), size), (outputs, *out))
