"""tf.train.Example and SequenceExample, to and from batches of arrays."""

import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple, Self, TypeAlias

import numpy as np

from ._arrays import Array, Framework, TensorLike, all_to_framework, as_array, check_framework
from ._loader import native
from ._options import Buffer, DTypeLike, OutOfRange, StrPath

Files: TypeAlias = StrPath | Iterable[StrPath]


class Feature(NamedTuple):
    """How to read one feature. With a shape it is fixed, and with none it is ragged."""

    dtype: DTypeLike = "float32"
    """A floating dtype reads a float list, an integer one an int64 list, and "string" bytes."""
    shape: Sequence[int] | None = None
    """Of one Example, or of one step of a sequence. With None, the batch holds a Ragged."""
    fallback: TensorLike = None
    """For an Example that lacks a fixed feature: a scalar, or an array of `shape`. With `pad`, it
    is the scalar to pad with."""
    sequence: bool = False
    """Reads a SequenceExample's feature list. With a shape, the batch holds a Padded."""
    pad: bool = False
    """Gives a ragged feature as a Padded."""
    serialized: bool = False
    """Reads a TensorProto of this dtype and shape, as tf.io.serialize_tensor makes it."""
    out_of_range: OutOfRange = "error"
    allow_missing: bool = False
    """An Example that lacks a fixed sequence has no steps. Without this, it is an error."""
    name: str | None = None
    """The feature's name in the file, if that is not its key in the batch."""


class Ragged(NamedTuple):
    """A feature whose Example `i` has `values[row_splits[i]:row_splits[i + 1]]`."""

    values: Any
    row_splits: Any
    step_splits: Any = None
    """Only of a sequence. `row_splits` then points into this, and this into `values`."""


class Padded(NamedTuple):
    """A feature that is padded to the longest in its batch, and each Example's true length."""

    values: Any
    lengths: Any
    step_splits: Any = None
    """Only of a ragged sequence: where each step's values would start without the padding."""


def _paths(files: Files) -> list[StrPath]:
    return [files] if isinstance(files, str | bytes | os.PathLike) else list(files)


def _specs(features: Mapping[str, Feature]) -> list[dict[str, Any]]:
    specs = []
    for key, feature in features.items():
        if not isinstance(feature, Feature):
            raise TypeError(f"{key!r}: expected a Feature, found {type(feature).__name__}")
        names = {"name": key} if feature.name is None else {"rename": key}
        specs.append(feature._asdict() | names)
    return specs


def _batch(parts: Sequence[dict[str, Array]], framework: Framework) -> dict[str, Any]:
    batch, row_splits, lengths, step_splits = (all_to_framework(part, framework) for part in parts)
    for name, splits in row_splits.items():
        batch[name] = Ragged(batch[name], splits, step_splits.get(name))
    for name, counts in lengths.items():
        values = batch[name].values if name in row_splits else batch[name]
        batch[name] = Padded(values, counts, step_splits.get(name))
    return batch


class ExampleReader(Iterator[dict[str, Any]]):
    """The batches that read_examples gives. Each has memory of its own, so it may be kept."""

    def __init__(self, reader: "native.ExampleReader", framework: Framework) -> None:
        self._reader = reader
        self._framework = framework

    def __next__(self) -> dict[str, Any]:
        parts = self._reader.next()
        if parts is None:
            raise StopIteration
        return _batch(parts, self._framework)

    def close(self) -> None:
        """Stops the threads and closes the files."""
        self._reader.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()


def read_examples(
    files: Files,
    features: Mapping[str, Feature] | None = None,
    *,
    batch_size: int = 1024,
    shuffle: int = 0,
    seed: int = 0,
    shard: int = 0,
    shard_count: int = 1,
    drop_remainder: bool = False,
    interleave: int = 0,
    threads: int = 1,
    max_record_bytes: int | None = None,
    framework: Framework = "numpy",
) -> ExampleReader:
    """Reads files of Examples once through, as batches: dicts of arrays, Ragged and Padded.

    `files` is a path, a glob such as "train-*", or a list of either. With no `features`, they are
    inferred. `shuffle` is the number of records in the shuffle buffer, and `interleave` the number
    of files that give a record each in turn. Readers with each `shard` below `shard_count` give
    every record once. The same options and `seed` give the same batches, with any `threads`.
    """
    check_framework(framework)
    paths = _paths(files)
    options = {
        "batch_size": batch_size,
        "shuffle": shuffle,
        "seed": seed,
        "shard": shard,
        "shard_count": shard_count,
        "drop_remainder": drop_remainder,
        "interleave": interleave,
        "threads": threads,
        "max_record_bytes": max_record_bytes,
    }
    specs = _specs(infer_features(paths) if features is None else features)
    return ExampleReader(native.ExampleReader(paths, specs, options), framework)


def parse_examples(
    records: Iterable[Buffer], features: Mapping[str, Feature], *, framework: Framework = "numpy"
) -> dict[str, Any]:
    """Parses serialized Examples or SequenceExamples into one batch, as read_examples gives it."""
    check_framework(framework)
    return _batch(native.parse_examples(records, _specs(features)), framework)


def infer_features(files: Files, examples: int = 1000) -> dict[str, Feature]:
    """Features that read the first `examples` records. One whose length varies is ragged."""
    found = native.infer_features(_paths(files), examples)
    return {
        rename or name: Feature(
            dtype, shape, sequence=sequence, allow_missing=missing, name=name if rename else None
        )
        for name, rename, dtype, shape, sequence, missing in found
    }


def _feature_values(value: TensorLike) -> TensorLike:
    """Python's floats have no dtype of their own, so they are rounded to a float list's float32."""
    if type(value) not in (float, list, tuple):
        return value
    array = as_array(value)
    return native.convert(array, "float32", {}) if array.dtype == np.float64 else array


def _all_feature_values(features: Mapping[str, TensorLike]) -> dict[str, TensorLike]:
    return {name: _feature_values(value) for name, value in features.items()}


def _example_values(features: Mapping[str, TensorLike]) -> dict[str, TensorLike]:
    """An empty Python list has no type to write, and an absent feature reads as an empty one."""
    kept = {name: x for name, x in features.items() if type(x) not in (list, tuple) or x}
    return _all_feature_values(kept)


def encode_example(features: Mapping[str, TensorLike]) -> bytes:
    """Serializes a tf.train.Example, with each value's elements as one feature.

    Floats give a float list, integers and bools an int64 list, and strings a bytes list. Shapes are
    not kept. An empty Python list is left out. A value of a float64 or uint64 array that would
    change raises Error.
    """
    return native.encode_example(_example_values(features))


def encode_sequence_example(
    context: Mapping[str, TensorLike],
    feature_lists: Mapping[str, TensorLike],
    step_splits: Mapping[str, TensorLike] | None = None,
) -> bytes:
    """Serializes a SequenceExample. A feature list has one step for each index of its first axis.

    A ragged list is an array of all its values, and `step_splits` of the same name: where each step
    starts, and then the number of values.
    """
    return native.encode_sequence_example(
        _example_values(context), _all_feature_values(feature_lists), step_splits or {}
    )
