"""Whole models: loading, mapping, saving and updating their weights."""

from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, Any, Literal, TypeAlias, Unpack, overload

from ._arrays import Array, Framework, NamedTensors, TensorLike, all_to_framework, check_framework
from ._loader import native
from ._open_weights import Weights
from ._options import Buffer, DTypeLike, OutOfRange, StrPath, WeightsOptions

if TYPE_CHECKING:
    import torch

OnProgress: TypeAlias = Callable[[int, int], object]


def _fetch(
    model: StrPath | Buffer, maps: bool, framework: Framework, options: WeightsOptions
) -> NamedTensors[Any]:
    check_framework(framework)
    # PyTorch has no read-only tensors, so its maps are copy-on-write.
    is_writable = not maps or framework == "torch"
    arrays, metadata = native.fetch_weights(model, maps, is_writable, options)
    return NamedTensors(all_to_framework(arrays, framework), metadata)


@overload
def load_weights(
    path: StrPath | Buffer,
    *,
    framework: Literal["numpy"] = "numpy",
    **options: Unpack[WeightsOptions],
) -> NamedTensors[Array]: ...
@overload
def load_weights(
    path: StrPath | Buffer, *, framework: Literal["torch"], **options: Unpack[WeightsOptions]
) -> "NamedTensors[torch.Tensor]": ...
def load_weights(
    path: StrPath | Buffer, *, framework: Framework = "numpy", **options: Unpack[WeightsOptions]
) -> NamedTensors[Any]:
    """A dict of all of a model's weights, in order of name. Checksums are verified.

    `path` names a SavedModel, a checkpoint, safetensors or PyTorch weights (a file, or the index or
    folder of shards), an ONNX model, a frozen graph or an .npz. The content decides which. It may
    also be the bytes of a model of one file. The other keywords are those of WeightsOptions.
    """
    return _fetch(path, False, framework, options)


@overload
def map_weights(
    path: StrPath | Buffer,
    *,
    framework: Literal["numpy"] = "numpy",
    **options: Unpack[WeightsOptions],
) -> NamedTensors[Array]: ...
@overload
def map_weights(
    path: StrPath | Buffer, *, framework: Literal["torch"], **options: Unpack[WeightsOptions]
) -> "NamedTensors[torch.Tensor]": ...
def map_weights(
    path: StrPath | Buffer, *, framework: Framework = "numpy", **options: Unpack[WeightsOptions]
) -> NamedTensors[Any]:
    """As load_weights, but tensors that lie in the file as they would in memory are mapped.

    NumPy's arrays are read-only. PyTorch's tensors may be changed in place, which copies the pages
    that are written to and never changes the file. Replacing or deleting the file is safe, but
    truncating it while it is mapped ends the process, as it does with any map.
    """
    return _fetch(path, True, framework, options)


def save_weights(
    path: StrPath,
    tensors: Mapping[str, TensorLike],
    *,
    dtype: DTypeLike = None,
    out_of_range: OutOfRange = "error",
    metadata: Mapping[str, str] | None = None,
    max_shard_bytes: int | None = None,
    on_progress: OnProgress | None = None,
) -> None:
    """Writes .safetensors, .npz, .pb (a GraphDef) or .index (a checkpoint), as the name says.

    `tensors` may be what open_weights gives, which is then converted one tensor at a time. A
    floating `dtype` converts only floating tensors, and an integer one only integer tensors.
    `metadata` is added to that which the tensors were loaded with. `max_shard_bytes` cuts
    safetensors into shards with an index. `on_progress(done, total)` is called before each step.

    A failure, Ctrl-C or an exception from `on_progress` leaves the old file as it was.
    """
    source: object = tensors
    if isinstance(tensors, Weights):
        source = tensors._model
    elif isinstance(loaded := getattr(tensors, "metadata", None), dict):
        metadata = {**loaded, **(metadata or {})}
    options = {
        "dtype": dtype,
        "out_of_range": out_of_range,
        "metadata": metadata,
        "max_shard_bytes": max_shard_bytes,
    }
    native.save_weights(path, source, on_progress, options)


def update_weights(
    model: StrPath,
    out: StrPath,
    changed: Mapping[str, TensorLike],
    *,
    store_as: DTypeLike = None,
    convert: bool = False,
    out_of_range: OutOfRange = "error",
    threads: int = 1,
    on_progress: OnProgress | None = None,
) -> None:
    """Writes `model` again as `out`, with everything kept but the tensors in `changed`.

    `out` is the same kind of model, and may be `model` itself. `changed` is keyed as load_weights
    keys it. An unknown name or another shape is an error, and so is a dtype that does not widen
    exactly to the stored one, unless `convert`. `store_as` stores the weights in another dtype.
    `on_progress(done, total)` counts bytes.

    A failure, Ctrl-C or an exception from `on_progress` leaves the old files as they were.
    """
    options = {
        "store_as": store_as,
        "convert": convert,
        "out_of_range": out_of_range,
        "threads": threads,
    }
    native.update_weights(model, out, changed, on_progress, options)
