"""Splits a NumPy index into the part of a tensor to read, and what to pick from that part."""

import math
import operator
from typing import Any

import numpy as np

from ._arrays import Array


def _numbers(index: object, size: int, axis: int) -> Array:
    """An integer or boolean index of one axis, as int64 numbers that are not negative."""
    numbers = np.asarray(index)
    if numbers.dtype == bool and numbers.shape == (size,):
        return np.flatnonzero(numbers)
    if numbers.size != 0 and numbers.dtype.kind not in "iu":
        raise IndexError(
            "only integers, slices, ellipsis, None, integer arrays and masks of one whole axis "
            "are valid indices"
        )
    for number in (int(numbers.min()), int(numbers.max())) if numbers.size else ():
        if not -size <= number < size:
            raise IndexError(f"index {number} is out of bounds for axis {axis} with size {size}")
    numbers = numbers.astype(np.int64)
    return np.where(numbers < 0, numbers + size, numbers)


def _narrow(index: Any, size: int, axis: int) -> tuple[int, int, Any]:
    """The range that covers what `index` picks from an axis, and the same index within it."""
    if isinstance(index, slice):
        picked = range(size)[index]
        if not picked:
            return 0, 0, slice(None)
        first, last = sorted((picked[0], picked[-1]))
        return first, last + 1, slice(None, None, picked.step)
    numbers = _numbers(index, size, axis)
    if numbers.size == 0:
        return 0, 0, numbers
    first, last = int(numbers.min()), int(numbers.max())
    return first, last + 1, 0 if numbers.ndim == 0 else numbers - first


def plan(key: Any, shape: tuple[int, ...]) -> tuple[dict[str, Any], tuple[Any, ...]]:
    """The keywords of a native read, and the index that turns its result into `tensor[key]`."""
    indices = list(key) if isinstance(key, tuple) else [key]
    places = [i for i, index in enumerate(indices) if index is not None and index is not Ellipsis]
    if len(places) > len(shape):
        raise IndexError(f"too many indices: the tensor has {len(shape)} axes, not {len(places)}")
    ellipsis = next((i for i, index in enumerate(indices) if index is Ellipsis), len(indices))
    skipped = len(shape) - len(places)
    axes = {place: n if place < ellipsis else n + skipped for n, place in enumerate(places)}

    begins, ends, within = [0] * len(shape), list(shape), list(indices)
    for place, axis in axes.items():
        begins[axis], ends[axis], within[place] = _narrow(indices[place], shape[axis], axis)
    block = {"begins": begins, "ends": ends}
    if not places or axes[places[0]] != 0:
        return block, tuple(within)

    # Rows that lie far apart are read one by one, if that takes less than the block around them.
    first = indices[places[0]]
    rows = range(shape[0])[first] if isinstance(first, slice) else _numbers(first, shape[0], 0)
    count = len(rows) if isinstance(rows, range) else rows.size
    if count * math.prod(shape[1:]) >= math.prod(map(operator.sub, ends, begins)):
        return block, tuple(within)
    if isinstance(rows, range):
        indices[places[0]] = slice(None)
        return {"rows": np.arange(rows.start, rows.stop, rows.step)}, tuple(indices)
    is_lookup = len(indices) == 1 and rows.ndim == 1
    indices[places[0]] = slice(None) if is_lookup else np.arange(count).reshape(rows.shape)
    return {"rows": rows.ravel()}, tuple(indices)
