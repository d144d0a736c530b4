"""The tensors inside any protobuf message."""

import functools
import importlib
import os
from collections.abc import Iterator, Sequence
from typing import Any, Unpack, overload

from ._arrays import Array, Framework, TensorLike, to_framework
from ._errors import NoSuchTensorError
from ._loader import native
from ._options import Buffer, DecodeOptions, StrPath
from ._tensors import Message, TensorInfo


class TensorRef:
    """A tensor that find_tensors has found, and has not decoded. It keeps the message's bytes."""

    def __init__(self, found: "native.FoundTensor") -> None:
        self._found = found

    @property
    def path(self) -> str:
        """Where it is, such as `outputs["scores"]`. It is "." if the message is itself a tensor."""
        return self._found.path

    @property
    def name(self) -> str:
        """Its ONNX name, map key or node's name. It may be empty, and need not be unique."""
        return self._found.name

    @property
    def info(self) -> TensorInfo:
        """Its dtype and shape as they are stored."""
        return TensorInfo(*self._found.info)

    def decode(
        self,
        *,
        out: TensorLike = None,
        framework: Framework = "numpy",
        **options: Unpack[DecodeOptions],
    ) -> Any:
        """As tensorwire.decode. These options are added to those that find_tensors was given."""
        array = self._found.decode(out, options)
        return array if out is not None else to_framework(array, framework)

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Array:
        if copy is False:
            raise ValueError("a TensorRef has no array until it is decoded")
        array: Array = self.decode()
        return array if dtype is None else array.astype(dtype, copy=False)

    def __repr__(self) -> str:
        return f"<TensorRef {self.path}: {self.info.dtype_name} {self.info.shape}>"


class FoundTensors(Sequence[TensorRef]):
    """The tensors of a message, in wire order. A path or a name indexes it too."""

    def __init__(self, tensors: list[TensorRef]) -> None:
        self._tensors = tensors

    @functools.cached_property
    def _by_key(self) -> dict[str, list[TensorRef]]:
        found: dict[str, list[TensorRef]] = {}
        for tensor in self._tensors:
            found.setdefault(tensor.name, []).append(tensor)
        return found | {tensor.path: [tensor] for tensor in self._tensors}

    @overload
    def __getitem__(self, key: int | str) -> TensorRef: ...
    @overload
    def __getitem__(self, key: slice) -> list[TensorRef]: ...
    def __getitem__(self, key: int | str | slice) -> TensorRef | list[TensorRef]:
        if not isinstance(key, str):
            return self._tensors[key]
        named = self._by_key.get(key, [])
        if not named:
            raise NoSuchTensorError(f"no tensor has the path or name {key!r}", key)
        if len(named) > 1:
            advice = f"use a path, such as {named[0].path!r}"
            raise NoSuchTensorError(f"{len(named)} tensors are named {key!r}; {advice}", key)
        return named[0]

    def __contains__(self, key: object) -> bool:
        return key in (self._by_key if isinstance(key, str) else self._tensors)

    def __iter__(self) -> Iterator[TensorRef]:
        return iter(self._tensors)

    def __len__(self) -> int:
        return len(self._tensors)

    def __repr__(self) -> str:
        return repr(self._tensors)


def _descriptor_set_of(descriptor: Any) -> bytes:
    """A serialized FileDescriptorSet of a message's file, and of all that it imports."""
    # Whoever has a descriptor has the protobuf package.
    pb2 = importlib.import_module("google.protobuf.descriptor_pb2")
    files = pb2.FileDescriptorSet()
    waiting, seen = [descriptor.file], set()
    while waiting:
        file = waiting.pop()
        if file.name not in seen:
            seen.add(file.name)
            file.CopyToProto(files.file.add())
            waiting += file.dependencies
    wire: bytes = files.SerializeToString()
    return wire


@functools.lru_cache(maxsize=256)
def message_type(type: Any) -> "native.MessageType":
    """The native type for a full name, or for a descriptor of the user's protobuf package."""
    if isinstance(type, str):
        return native.MessageType(type, None)
    if not hasattr(type, "full_name"):
        raise TypeError(f"expected a message's full name or its class as `type`, found {type!r}")
    return native.MessageType(type.full_name, _descriptor_set_of(type))


def find_tensors(
    wire: Buffer | Message,
    type: Any = None,
    *,
    descriptor_set: StrPath | None = None,
    **options: Unpack[DecodeOptions],
) -> FoundTensors:
    """Lists the tensors in a message, and reads none of their values.

    `type` is a full name such as "tensorflow.serving.PredictResponse" or "onnx.ModelProto", or the
    generated class of any message. A message object needs none. `descriptor_set` is a file of your
    own schemas, from `protoc --include_imports --descriptor_set_out`. The other keywords are those
    of DecodeOptions, and the limits apply to all the tensors together.
    """
    data: Any = wire
    if hasattr(wire, "SerializeToString"):
        data, type = data.SerializeToString(), type or data.DESCRIPTOR
    type = getattr(type, "DESCRIPTOR", type)
    if descriptor_set is None:
        known = message_type(type)
    else:
        with open(os.fspath(descriptor_set), "rb") as file:
            known = native.MessageType(getattr(type, "full_name", type), file.read())
    return FoundTensors([TensorRef(found) for found in native.find_tensors(data, known, options)])
