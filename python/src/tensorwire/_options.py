"""The keyword arguments that several functions share. None stands for the default."""

import os
from collections.abc import Sequence
from typing import Any, Literal, TypeAlias, TypedDict

import numpy as np

# Anything with a contiguous buffer will do, and these are the usual ones.
Buffer: TypeAlias = bytes | bytearray | memoryview | np.ndarray[Any, Any]
StrPath: TypeAlias = str | os.PathLike[str]
# A name, anything else that numpy.dtype takes, or a torch.dtype.
DTypeLike: TypeAlias = Any
Dialect: TypeAlias = Literal["tensorflow", "onnx", "hydrosphere"]
OutOfRange: TypeAlias = Literal["error", "clamp", "round"]


class DecodeOptions(TypedDict, total=False):
    """The keyword arguments of everything that reads tensors."""

    dtype: DTypeLike
    """Converts while reading. Where there are many tensors, a floating dtype converts only the
    floating ones, and an integer dtype only the integer ones."""
    out_of_range: OutOfRange
    """What a conversion does with a value that `dtype` cannot hold. The default is "error"."""
    dialect: Dialect
    """Whose TensorProto the bytes are. The default is "tensorflow"."""
    lenient: bool
    """Accepts all that TensorFlow accepts, even where it throws the sender's values away."""
    max_decoded_bytes: int | None
    """The most memory that one call may take for elements."""
    max_fill_bytes: int | None
    """The part of that which is not in the input, such as repeats. The default is 256 MiB."""
    max_depth: int | None
    """The deepest nesting of messages. The default is 100."""
    max_tensors: int | None
    """The most tensors in one message."""
    external_data_dir: StrPath | None
    """The folder of ONNX external data. For a model file, the default is the model's own."""
    linked_data_dir: StrPath | None
    """One more folder that symbolic links in that one may lead into."""


class EncodeOptions(TypedDict, total=False):
    """The keyword arguments of everything that writes a TensorProto."""

    encoding: Literal["automatic", "raw", "typed", "compact"]
    """Raw bytes, the dtype's own field, or the smaller. The default is raw, and typed for
    strings."""
    dialect: Dialect
    """Whose TensorProto to write. The default is "tensorflow"."""
    dtype: DTypeLike
    """Converts while writing."""
    out_of_range: OutOfRange
    """What a conversion does with a value that `dtype` cannot hold. The default is "error"."""
    align: bool
    """Starts a raw payload at a multiple of 64 bytes."""
    name: str
    """The name of an ONNX tensor."""


class WeightsOptions(DecodeOptions, total=False):
    """The keyword arguments of everything that opens a model."""

    include: str | Sequence[str] | None
    """Glob patterns over names. Only tensors that match one are read."""
    exclude: str | Sequence[str] | None
    """Glob patterns over names. Tensors that match one are never read, so they may be bad."""
    threads: int
    """How many threads share the reading. The default is 1, and 0 is one for each usable core."""
    verify: bool
    """Whether maps and partial reads check the format's checksums. The default is True."""
    type: str | None
    """The full name of a protobuf file's message type, for when it cannot be worked out."""
    descriptor_set: StrPath | None
    """Your own schemas, as `protoc --include_imports --descriptor_set_out` writes them."""
