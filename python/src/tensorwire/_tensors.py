"""Single tensors: to and from a serialized TensorProto."""

from typing import TYPE_CHECKING, Any, Literal, NamedTuple, Protocol, TypeVar, Unpack, overload

import numpy as np

from ._arrays import Array, Framework, TensorLike, to_framework
from ._loader import native
from ._options import Buffer, DecodeOptions, DTypeLike, EncodeOptions, OutOfRange

if TYPE_CHECKING:
    import torch

Out = TypeVar("Out")


class Message(Protocol):
    """A message object of any protobuf package."""

    @property
    def DESCRIPTOR(self) -> Any:
        """The message's type."""

    def SerializeToString(self) -> bytes:
        """The message's bytes."""


class TensorInfo(NamedTuple):
    """What a stored tensor says of itself, before any conversion."""

    dtype: np.dtype[Any] | None
    """None if it has no plain values, as a variant has not."""
    shape: tuple[int, ...]
    dtype_name: str
    """Unlike `dtype`, this tells "qint8" from "int8", and names "string" and "variant"."""
    encoding: str
    """"raw" or "typed", and in an ONNX model also "sparse" or "attribute"."""
    name: str
    """Only ONNX's tensors have one."""
    wire_size: int
    decoded_size: int
    """The memory that decoding takes. It is what the input claims, and no limit applies to it."""
    external: bool
    """Whether the values are ONNX external data."""


def _serialized(message: Any, options: DecodeOptions) -> bytes:
    """The bytes of a TensorProto object. Its fields decide the dialect, as they do in C++."""
    fields = message.DESCRIPTOR.fields_by_name
    if "data_type" in fields and "raw_data" in fields:
        options["dialect"] = "onnx"
    elif "dtype" in fields and "tensor_shape" in fields:
        options["dialect"] = "hydrosphere" if "map_val" in fields else "tensorflow"
    else:
        raise TypeError(
            f"expected a TensorProto, found a {message.DESCRIPTOR.full_name}; "
            "find_tensors gives the tensors inside a message"
        )
    wire: bytes = message.SerializeToString()
    return wire


def encode(array: TensorLike, **options: Unpack[EncodeOptions]) -> bytes:
    """Serializes an array as one TensorProto.

    `array` may have any strides or byte order, or be any CPU object with `__dlpack__`. Strings are
    `bytes`, or `str`, which is written as UTF-8. The keywords are those of EncodeOptions.
    """
    return native.encode(array, options)


@overload
def decode(
    wire: Buffer | Message,
    *,
    out: None = None,
    framework: Literal["numpy"] = "numpy",
    **options: Unpack[DecodeOptions],
) -> Array: ...
@overload
def decode(
    wire: Buffer | Message,
    *,
    out: None = None,
    framework: Literal["torch"],
    **options: Unpack[DecodeOptions],
) -> "torch.Tensor": ...
@overload
def decode(
    wire: Buffer | Message,
    *,
    out: Out,
    framework: Framework = "numpy",
    **options: Unpack[DecodeOptions],
) -> Out: ...
def decode(
    wire: Any, *, out: Any = None, framework: Framework = "numpy", **options: Unpack[DecodeOptions]
) -> Any:
    """Decodes one TensorProto, from its bytes or from a message object, into a new array.

    With `out`, it fills that array or tensor in place and returns it. `out` may have any strides,
    and must have the tensor's shape, and its dtype after the conversion that `dtype` asks for. The
    other keywords are those of DecodeOptions.
    """
    if type(wire) is not bytes and hasattr(wire, "SerializeToString"):
        wire = _serialized(wire, options)
    array = native.decode(wire, out, options)
    return array if framework == "numpy" or out is not None else to_framework(array, framework)


def inspect(wire: Buffer | Message, **options: Unpack[DecodeOptions]) -> TensorInfo:
    """The dtype and shape of a TensorProto. Its values are not read, so decode may still fail."""
    data = _serialized(wire, options) if hasattr(wire, "SerializeToString") else wire
    return TensorInfo(*native.inspect(data, options))


def convert(array: TensorLike, dtype: DTypeLike, *, out_of_range: OutOfRange = "error") -> Array:
    """A copy with another dtype. Unlike `astype`, it refuses a value that the dtype cannot hold."""
    return native.convert(array, dtype, {"out_of_range": out_of_range})


def active_kernels() -> str:
    """The instruction set in use: "avx512", "avx2", "sse4.2", "neon" or "scalar"."""
    return native.active_kernels()


def available_kernels() -> list[str]:
    """The instruction sets that this CPU can run, best first."""
    return native.available_kernels()


def release_memory() -> None:
    """Gives back the memory, up to 32 MiB, that is kept for the next large array."""
    native.release_memory()
