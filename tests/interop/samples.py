"""Seeded arrays of every dtype, and their comparison by bits."""

import math
from collections.abc import Iterator

import ml_dtypes
import numpy as np

NUMPY = [
    *("float16", "float32", "float64", "complex64", "complex128", "bool"),
    *("int8", "int16", "int32", "int64", "uint8", "uint16", "uint32", "uint64"),
]
COMMON = [
    *NUMPY,
    *("string", "bfloat16", "int4", "uint4"),
    *("float8_e5m2", "float8_e4m3fn", "float8_e4m3fnuz", "float8_e5m2fnuz"),
]
QUANTIZED = ["qint8", "quint8", "qint16", "quint16", "qint32"]
TENSORFLOW = [*COMMON, *QUANTIZED, "float8_e4m3b11fnuz"]
ONNX = [*COMMON, "float8_e8m0fnu", "float4_e2m1fn", "int2", "uint2"]

# The values of the dtypes that use less than their byte.
RANGES = {
    "bool": (0, 2),
    "int4": (-8, 8),
    "uint4": (0, 16),
    "int2": (-2, 2),
    "uint2": (0, 4),
    "float4_e2m1fn": (0, 16),
}


def numpy_dtype(dtype: str) -> np.dtype:
    name = dtype.removeprefix("q")
    return np.dtype(getattr(ml_dtypes, name, name))


def random_array(dtype: str, shape: tuple[int, ...]) -> np.ndarray:
    """Any bit patterns, NaNs of every kind among them."""
    rng = np.random.default_rng(7)
    count = math.prod(shape)
    if dtype == "string":
        words = [("é" * rng.integers(0, 100)).encode() for _ in range(count)]
        return np.array(words, dtype=object).reshape(shape)
    low, high = RANGES.get(dtype, (-128, 128))
    content = rng.integers(low, high, count * numpy_dtype(dtype).itemsize, dtype=np.int8)
    return content.view(numpy_dtype(dtype)).reshape(shape)


def cases(dtype: str) -> Iterator[tuple[str, np.ndarray]]:
    yield "random", random_array(dtype, (3, 5, 67))
    yield "scalar", random_array(dtype, ())
    yield "empty", random_array(dtype, (2, 0))
    yield "tail", random_array(dtype, (4,))[np.minimum(np.arange(99), 3)]
    if dtype != "string":
        size = numpy_dtype(dtype).itemsize
        yield "zeros", np.zeros(99 * size, np.uint8).view(numpy_dtype(dtype))


def bits(dtype: str, array: np.ndarray) -> tuple[tuple[int, ...], object]:
    """The shape and the elements, in a form that compares equal only if every bit does."""
    if dtype == "string":
        return array.shape, [s.encode() if isinstance(s, str) else s for s in array.flat]
    if dtype in RANGES and dtype != "bool":
        # Libraries differ in what they leave in the unused bits.
        low, high = RANGES[dtype]
        return array.shape, bytes(byte % (high - low) for byte in array.tobytes())
    return array.shape, array.tobytes()
