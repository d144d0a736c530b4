"""An open model, whose tensors are read when they are asked for, in whole or in part."""

import functools
import os
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple, Self, Unpack

import numpy as np

from ._arrays import Array, Framework, TensorLike, check_framework, to_framework
from ._errors import Error, NoSuchTensorError
from ._loader import native
from ._options import Buffer, DTypeLike, OutOfRange, StrPath, WeightsOptions
from ._slicing import plan
from ._tensors import TensorInfo


class WeightEntry(NamedTuple):
    """One stored tensor of a model."""

    path: str
    """Unique in the file: a field path, a checkpoint's key, or the entry's name."""
    name: str
    """What people call it. It may be empty."""
    info: TensorInfo | None
    """None if a fault hides the dtype and the shape."""
    role: str
    """"weight", "copy", "constant", "bookkeeping" or "component"."""
    fault: Exception | None
    """Why the tensor cannot be read, if that is known without reading it."""


def _entry(model: "native.Model", index: int) -> WeightEntry:
    path, name, info, role, fault = model.entry(index)
    return WeightEntry(path, name, info and TensorInfo(*info), role, fault)


class Weight:
    """A tensor of an open model. Indexing it as an array reads only the part that is picked."""

    def __init__(self, weights: "Weights", index: int) -> None:
        self._model = weights._model
        self._framework = weights._framework
        self._index = index

    @functools.cached_property
    def entry(self) -> WeightEntry:
        """What the file says of it."""
        return _entry(self._model, self._index)

    @property
    def shape(self) -> tuple[int, ...]:
        """The size of each axis."""
        if self.entry.info is None:
            raise self.entry.fault or Error("the tensor has no shape")
        return self.entry.info.shape

    @property
    def ndim(self) -> int:
        """The number of axes."""
        return len(self.shape)

    @property
    def dtype(self) -> np.dtype[Any] | None:
        """The dtype that reading gives, after any conversion. It is None if there are no values."""
        return None if self.entry.info is None else self._model.converted_dtype(self._index)

    def read(
        self,
        key: Any = ...,
        *,
        dtype: DTypeLike = None,
        out_of_range: OutOfRange | None = None,
        out: TensorLike = None,
    ) -> Any:
        """Reads the tensor, or `tensor[key]`, into a new array, or into `out`, which it returns.

        `dtype` converts for this call alone. With `out`, `key` takes only slices of step 1.
        """
        options = {"dtype": dtype, "out_of_range": out_of_range}
        within: tuple[Any, ...] = ()
        if key is not Ellipsis:
            part, within = plan(key, self.shape)
            options |= part
        is_block = all(i is ... or (isinstance(i, slice) and i.step in (None, 1)) for i in within)
        is_all_read = is_block and ("rows" not in options or len(within) == 1)
        if out is not None:
            if not is_all_read:
                raise IndexError("with `out`, expected only slices whose step is 1")
            return self._model.read(self._index, out, options)
        array = self._model.read(self._index, None, options)
        if not is_all_read or within.count(...) > 1:
            picked = array[within]
            if not isinstance(picked, np.ndarray):
                return picked if self._framework == "numpy" else self._scalar(picked, array)
            # A view of less than was read would keep it all alive.
            is_whole = picked.size == array.size and picked.flags.c_contiguous
            array = picked if is_whole else picked.copy()
        return to_framework(array, self._framework)

    def _scalar(self, value: object, source: Array) -> Any:
        return to_framework(np.array(value, source.dtype), self._framework)

    def __getitem__(self, key: Any) -> Any:
        return self.read(key)

    def __len__(self) -> int:
        if not self.shape:
            raise TypeError("a scalar has no length")
        return self.shape[0]

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Array:
        if copy is False:
            raise ValueError("a Weight has no array until it is read")
        array: Array = self._model.read(self._index, None, {})
        return array if dtype is None else array.astype(dtype, copy=False)

    def __repr__(self) -> str:
        path, name, info, _, _ = self.entry
        return f"<Weight {name or path!r}: {f'{info.dtype_name} {info.shape}' if info else 'bad'}>"


class Weights(Mapping[str, Weight]):
    """A model of which only the index has been read. Threads and forked processes may share one.

    Its keys are those of load_weights. A lookup also takes the path or name of any other entry.
    """

    def __init__(
        self, path: StrPath | Buffer, framework: Framework, options: WeightsOptions
    ) -> None:
        check_framework(framework)
        self._open: native.Model | None = native.Model(path, options)
        self._framework = framework
        self._source = os.path.abspath(path) if isinstance(path, str | os.PathLike) else path
        self._options = options

    @property
    def _model(self) -> "native.Model":
        if self._open is None:
            raise ValueError("the model is closed")
        return self._open

    @functools.cached_property
    def _keys(self) -> dict[str, int]:
        return self._model.keys()

    @property
    def metadata(self) -> dict[str, str]:
        """What the model says of itself, as safetensors and ONNX files do."""
        return self._model.metadata()

    @property
    def kind(self) -> str:
        """The format, such as "safetensors", or a protobuf message's type."""
        return self._model.kind()

    def entries(self) -> list[WeightEntry]:
        """Every stored tensor in the file's order, with constants and bad tensors too."""
        return [_entry(self._model, index) for index in range(self._model.size())]

    def read(
        self,
        name: str,
        key: Any = ...,
        *,
        dtype: DTypeLike = None,
        out_of_range: OutOfRange | None = None,
        out: TensorLike = None,
    ) -> Any:
        """The same as `self[name].read(key, ...)`."""
        return self[name].read(key, dtype=dtype, out_of_range=out_of_range, out=out)

    def map(self, name: str) -> Array:
        """One tensor as a read-only NumPy array, on the terms of map_weights."""
        return self._model.map(self[name]._index)

    def close(self) -> None:
        """Closes the files, once no Weight of this model is left. Arrays stay valid."""
        self._open, self._source = None, ""

    def __getitem__(self, name: str) -> Weight:
        if not isinstance(name, str):
            raise KeyError(name)
        try:
            return Weight(self, self._model.find(name))
        except Error as error:
            if error.code != "not_found":
                raise
            raise NoSuchTensorError(error.message, name) from None

    def __iter__(self) -> Iterator[str]:
        return iter(self._keys)

    def __len__(self) -> int:
        return len(self._keys)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def __reduce__(self) -> tuple[Any, ...]:
        # A data loader's worker that is spawned opens the model again.
        return Weights, (self._source, self._framework, self._options)

    def __repr__(self) -> str:
        return f"<Weights: {'closed' if self._open is None else self.kind}>"


def open_weights(
    path: StrPath | Buffer, *, framework: Framework = "numpy", **options: Unpack[WeightsOptions]
) -> Weights:
    """Opens any model that load_weights takes, and reads only its index.

    `open_weights(path)["embed"][1000:2000, :64]` reads just that part. A bad tensor is an error
    only when it is read. The other keywords are those of WeightsOptions.
    """
    return Weights(path, framework, options)
