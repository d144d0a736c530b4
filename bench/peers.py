"""Times the loading of one model by each format's own library and by ours, and draws the chart.

    peers.py BUILD_FOLDER [CHART.svg]

It needs TensorFlow, safetensors and onnx. Each library writes its own file, which is then cached.
"""

import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import safetensors.numpy
import tensorflow as tf  # type: ignore[import-untyped]
from numpy.typing import NDArray

import chart

Model = dict[str, NDArray[Any]]
PEER, ONE_THREAD, TWO_THREADS = "its own library", "load_weights", "on two threads"


def random_model() -> Model:
    """512 MiB, shaped as that of weights_bench."""
    random = np.random.default_rng(1)
    shapes = {"kernel": (1310, 1024), "bias": (1024,)}
    return {
        f"layer_{layer}/{name}": random.random(shape, np.float32)
        for layer in range(100)
        for name, shape in shapes.items()
    }


def peers(model: Model, folder: Path) -> Iterator[tuple[str, str, Callable[[], object]]]:
    """The name of each peer, the file that it wrote, and how it loads that into arrays."""
    path = str(folder / "model.safetensors")
    safetensors.numpy.save_file(model, path)
    yield "safetensors: load_file", path, lambda: safetensors.numpy.load_file(path)

    path = str(folder / "checkpoint-1")
    entries = {"prefix": path, "tensor_names": list(model), "shape_and_slices": [""] * len(model)}
    tf.raw_ops.SaveV2(**entries, tensors=list(model.values()))
    dtypes = [tf.float32] * len(model)
    yield "checkpoint: RestoreV2", path, lambda: tf.raw_ops.RestoreV2(**entries, dtypes=dtypes)

    path = str(folder / "model.npz")
    np.savez(path, allow_pickle=False, **model)
    yield ".npz: numpy.load", path, lambda: dict(np.load(path))

    path = str(folder / "model.onnx")
    weights = [onnx.numpy_helper.from_array(array, name) for name, array in model.items()]
    onnx.save(onnx.helper.make_model(onnx.helper.make_graph([], "model", [], [], weights)), path)
    yield (
        "ONNX: load and to_array",
        path,
        lambda: [onnx.numpy_helper.to_array(w) for w in onnx.load(path).graph.initializer],
    )


def best_seconds(load: Callable[[], object]) -> float:
    times = []
    for _ in range(3):
        start = time.perf_counter()
        loaded = load()
        times.append(time.perf_counter() - start)
        del loaded
    return min(times)


def main() -> None:
    program = Path(sys.argv[1]) / "bench" / "time_loading"
    found: dict[str, dict[str, float]] = {}
    print(f"| Milliseconds | {PEER} | {ONE_THREAD} | {TWO_THREADS} | map_weights |")
    print("|---|---|---|---|---|")
    with tempfile.TemporaryDirectory() as folder:
        for name, path, load in peers(random_model(), Path(folder)):
            subprocess.run("sync", check=True)
            ours = subprocess.check_output([program, path], text=True).split()
            times = [1000 * seconds for seconds in (best_seconds(load), *map(float, ours))]
            print(f"| {name} | " + " | ".join(f"{value:.3g}" for value in times) + " |")
            found[name] = dict(zip((PEER, ONE_THREAD, TWO_THREADS), times, strict=False))
    if len(sys.argv) > 2:
        title = "Milliseconds to load a 512 MiB model"
        colours = {PEER: "#999", ONE_THREAD: "#1f6fb5", TWO_THREADS: "#d9822b"}
        Path(sys.argv[2]).write_text(
            chart.bars(title, found, colours, "From a cached file; shorter is faster")
        )


if __name__ == "__main__":
    main()
