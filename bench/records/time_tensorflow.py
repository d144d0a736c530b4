"""Times TensorFlow's parsers of Examples on one thread, for records_bench. It answers each line.

A line of a folder and features, parted by tabs, loads the folder's `examples`, and writes what
TensorFlow makes of them to its `values`. An empty line parses them again, and is answered with the
nanoseconds of CPU time that this took.
"""

import importlib
import json
import os
import struct
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

os.environ["TF_CPP_MIN_LOG_LEVEL"] = "3"
tf: Any = importlib.import_module("tensorflow")

Op = Callable[[Any], Any]
Parse = Callable[[], Any]


def element_bytes(tensor: Any) -> bytes:
    if tensor.dtype != tf.string:
        return bytes(tensor.numpy().tobytes())
    return b"".join(struct.pack("<Q", len(text)) + text for text in tensor.numpy().flat)


def example_op(features: list[list[str]]) -> Op:
    fixed = [feature for feature in features if feature[2] != "null"]
    ragged = [feature for feature in features if feature[2] == "null"]
    arguments = {
        "names": tf.constant([], tf.string),
        "sparse_keys": tf.constant([], tf.string),
        "num_sparse": 0,
        "sparse_types": [],
        "dense_keys": tf.constant([name for name, *_ in fixed], tf.string),
        "dense_defaults": [tf.constant([], dtype) for _, dtype, *_ in fixed],
        "dense_shapes": [json.loads(shape) for _, _, shape, _ in fixed],
        "ragged_keys": tf.constant([name for name, *_ in ragged], tf.string),
        "ragged_value_types": [tf.as_dtype(dtype) for _, dtype, *_ in ragged],
        "ragged_split_types": [tf.int64] * len(ragged),
    }
    return lambda examples: tf.raw_ops.ParseExampleV2(serialized=examples, **arguments)


def sequence_op(features: list[list[str]]) -> Op:
    no_keys = tf.constant([], tf.string)
    arguments = {
        "debug_name": no_keys,
        "context_sparse_keys": no_keys,
        "context_dense_keys": no_keys,
        "context_ragged_keys": no_keys,
        "context_dense_defaults": [],
        "feature_list_sparse_keys": no_keys,
        "feature_list_ragged_keys": no_keys,
        "feature_list_dense_keys": tf.constant([name for name, *_ in features]),
        "feature_list_dense_missing_assumed_empty": tf.constant([False] * len(features)),
        "feature_list_dense_types": [tf.as_dtype(dtype) for _, dtype, *_ in features],
        "feature_list_dense_shapes": [json.loads(shape) for _, _, shape, _ in features],
        "Nfeature_list_dense": len(features),
    }
    return lambda examples: tf.raw_ops.ParseSequenceExampleV2(serialized=examples, **arguments)


def load(folder: Path, features: list[list[str]]) -> list[Parse]:
    """The op called directly, and as a graph: either may have the less overhead."""
    serialized = next(iter(tf.data.TFRecordDataset(str(folder / "examples")).batch(1 << 20)))
    has_steps = features[0][3] == "steps"
    parse = sequence_op(features) if has_steps else example_op(features)
    parsed = parse(serialized)
    tensors = (
        parsed.feature_list_dense_values
        if has_steps
        else parsed.dense_values + parsed.ragged_values
    )
    names = [name for name, *_ in sorted(features, key=lambda feature: feature[2] == "null")]
    values = dict(zip(names, tensors, strict=True))
    (folder / "values").write_bytes(b"".join(element_bytes(values[f[0]]) for f in features))
    graph = tf.function(parse).get_concrete_function(serialized)
    return [lambda: parse(serialized), lambda: graph(serialized)]


def cpu_time(parse: Parse) -> int:
    start = time.process_time_ns()
    parse()
    return time.process_time_ns() - start


def main() -> None:
    tf.config.threading.set_intra_op_parallelism_threads(1)
    tf.config.threading.set_inter_op_parallelism_threads(1)
    forms: list[Parse] = []
    for line in sys.stdin:
        folder, *features = line.rstrip("\n").split("\t")
        if folder:
            forms = load(Path(folder), [feature.split() for feature in features])
        print(min(cpu_time(form) for form in forms for _ in range(2)), flush=True)


if __name__ == "__main__":
    main()
