"""Between what users hold and NumPy's arrays, which are all that the native module knows."""

import sys
from collections import OrderedDict
from collections.abc import Mapping
from typing import Any, Literal, TypeAlias, TypeVar

import numpy as np

from ._loader import native

Array: TypeAlias = np.ndarray[Any, np.dtype[Any]]
TensorLike: TypeAlias = Any
"""A NumPy array, any CPU object with `__dlpack__`, or anything that numpy.asarray takes."""
Framework: TypeAlias = Literal["numpy", "torch"]

T = TypeVar("T")

_MOST_AXES = 64


class NamedTensors(dict[str, T]):
    """A dict of a model's weights, which remembers the model's metadata for save_weights."""

    metadata: dict[str, str]

    def __init__(
        self, tensors: Mapping[str, T] | None = None, metadata: Mapping[str, str] | None = None
    ) -> None:
        super().__init__(tensors or {})
        self.metadata = dict(metadata or {})

    def __reduce__(self) -> tuple[Any, ...]:
        # As an OrderedDict, what torch.save writes loads safely, and without this package.
        return OrderedDict, (), {"metadata": self.metadata}, None, iter(self.items())


def dtype_named(name: str) -> np.dtype[Any]:
    """NumPy's dtype for one of ours. ml_dtypes is imported only if it is needed."""
    if name == "string":
        return np.dtype(object)
    if name in np.sctypeDict:
        return np.dtype(name)
    import ml_dtypes

    found: np.dtype[Any] = np.dtype(getattr(ml_dtypes, name))
    return found


def dtype_name(dtype: Any) -> str:
    """Our name for a dtype of NumPy or PyTorch, if we have such a dtype."""
    if type(dtype).__module__ == "torch":
        return str(dtype).removeprefix("torch.")
    if dtype is None:
        raise TypeError("expected a dtype, found None")
    known: np.dtype[Any] = np.dtype(dtype)
    if known.kind in "OSUT":
        return "string"
    # TensorFlow gives quantized integers as records of one field.
    if known.names in [("qint8",), ("quint8",), ("qint16",), ("quint16",), ("qint32",)]:
        name = str(known.names[0])
        if known == np.dtype([(name, name[1:])]):
            return name
    return known.name


def _is_torch(value: object) -> bool:
    return isinstance(value, getattr(sys.modules.get("torch"), "Tensor", ()))


def _from_dlpack(value: Any) -> Array:
    try:
        capsule = value.__dlpack__(max_version=(1, 1))
    except TypeError:
        capsule = value.__dlpack__()
    return native.from_dlpack(capsule)


def _starts_with_text(value: object) -> bool:
    for _ in range(_MOST_AXES):
        if not isinstance(value, list | tuple) or not value:
            break
        value = value[0]
    return isinstance(value, str | bytes)


def as_array(value: Any) -> Array:
    """An array of a tensor's values, which shares its memory where it can."""
    if _is_torch(value):
        # DLPack refuses a tensor that has a gradient, and knows nothing of a pending negation.
        return _from_dlpack(value.detach().resolve_conj().resolve_neg())
    if hasattr(value, "__dlpack__") and not isinstance(value, np.ndarray):
        try:
            return _from_dlpack(value)
        except Exception:
            # TensorFlow's strings, for one, cannot go by DLPack.
            if not hasattr(value, "__array__"):
                raise
    # NumPy's own strings would lose their trailing zero bytes.
    if not _starts_with_text(value):
        array = np.asarray(value)
        if array.dtype.kind not in "SU" or not isinstance(value, list | tuple):
            return array
    return np.array(value, dtype=object)


def as_destination(out: Any) -> Array:
    """An array over the very memory of `out`."""
    if not hasattr(out, "__dlpack__"):
        raise TypeError(f"expected an array or a tensor as `out`, found {type(out).__name__}")
    if _is_torch(out):
        if out.is_conj() or out.is_neg():
            raise ValueError("`out` is a conjugate or negative view, which cannot be written to")
        out = out.detach()
    return _from_dlpack(out)


def check_framework(framework: str) -> None:
    """Refuses an unknown or missing framework before any work is done."""
    if framework == "torch":
        import torch  # noqa: F401
    elif framework != "numpy":
        raise ValueError(f"`framework`: expected 'numpy' or 'torch', found {framework!r}")


def to_framework(array: Array, framework: str) -> Any:
    """The array, or a tensor that shares its memory. A dtype that PyTorch lacks stays NumPy's."""
    if framework == "numpy":
        return array
    check_framework(framework)
    import torch

    if array.dtype.isbuiltin != 2:
        return array if array.dtype.hasobject else torch.from_numpy(array)
    # It is one of ml_dtypes'. PyTorch has names for the small integers, but cannot compute on them.
    dtype = getattr(torch, array.dtype.name, None)
    if dtype is None or not dtype.is_floating_point:
        return array
    return torch.from_numpy(array.view(f"i{array.itemsize}")).view(dtype)


def all_to_framework(arrays: dict[str, Array], framework: str) -> dict[str, Any]:
    """Applies to_framework to each array."""
    if framework == "numpy":
        return arrays
    return {name: to_framework(array, framework) for name, array in arrays.items()}
