"""Times the Python package beside its peers, in one process, and prints a Markdown table.

It needs tensorflow, tensorflow-serving-api, onnx, safetensors and grpcio. Each figure is the best
CPU time of several turns, which the two contenders take alternately.
"""

import importlib
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

import tensorwire as tw

os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
peer = importlib.import_module  # The peers have no types, or are absent where mypy runs.
random = np.random.default_rng(0)
TURNS = 7
LARGE_MESSAGES = [("grpc.max_receive_message_length", -1), ("grpc.max_send_message_length", -1)]


class Row(NamedTuple):
    work: str
    peer: str
    target: float
    theirs: Callable[[], object]
    ours: Callable[[], object]


def seconds_of(call: Callable[[], object]) -> float:
    """The CPU time of one call, over as many as fill 50 ms."""
    count, start = 0, time.process_time()
    while (spent := time.process_time() - start) < 0.05:
        for _ in range(count + 1):
            call()
        count += count + 1
    return spent / count


def shown(seconds: float) -> str:
    return f"{seconds * 1e3:.3g} ms" if seconds >= 1e-3 else f"{seconds * 1e6:.3g} µs"


def tensor_rows() -> Iterator[Row]:
    tf = peer("tensorflow")
    parse = peer("tensorflow.core.framework.tensor_pb2").TensorProto.FromString

    def decoding(work: str, target: float, array: tw.Array, wire: bytes) -> Row:
        assert np.array_equal(tf.make_ndarray(parse(wire)), array)
        assert np.array_equal(tw.decode(wire), array)
        return Row(
            f"`decode` of {work}",
            "`make_ndarray`, parse included",
            target,
            lambda: tf.make_ndarray(parse(wire)),
            lambda: tw.decode(wire),
        )

    def encoding(work: str, target: float, array: tw.Array) -> Row:
        assert tw.encode(array) == tf.make_tensor_proto(array).SerializeToString()
        return Row(
            f"`encode` of {work}",
            "`make_tensor_proto`, serialized",
            target,
            lambda: tf.make_tensor_proto(array).SerializeToString(),
            lambda: tw.encode(array),
        )

    floats = random.standard_normal(5 << 18, dtype="float32")
    typed: dict[str, tw.Array] = {"float_val": floats, "half_val": floats.astype("float16")}
    typed["int64_val"] = random.integers(0, 50_000, 1 << 20)
    for field, values in typed.items():
        for array in (values[: 1 << 14], values[: 1 << 20]):
            wire = tw.encode(array, encoding="typed")
            yield decoding(f"`{field}`, {array.size:,} values", 50, array, wire)
    for array in (floats[: 1 << 17], floats):
        yield decoding(f"{array.nbytes / 2**20:g} MiB of raw floats", 2, array, tw.encode(array))
    yield decoding("16 floats", 5, floats[:16], tw.encode(floats[:16], encoding="typed"))
    yield encoding("5 MiB of floats", 2, floats)
    words = np.array([random.bytes(int(size)) for size in random.integers(2, 20, 10_000)], "O")
    yield encoding("10,000 strings", 5, words)


def weights_rows(folder: Path) -> Iterator[Row]:
    onnx, safetensors = peer("onnx"), peer("safetensors.numpy")
    for count, size in ((32, 4 << 20), (2048, 64 << 10)):
        weights = {f"w{i}": random.random(size // 4, dtype="float32") for i in range(count)}
        safetensors.save_file(weights, folder / "m.safetensors")
        tensors = [onnx.numpy_helper.from_array(array, name) for name, array in weights.items()]
        graph = onnx.helper.make_graph([], "g", [], [], tensors)
        onnx.save(onnx.helper.make_model(graph), folder / "m.onnx")
        yield Row(
            f"`load_weights`, safetensors of {count:,} tensors, 128 MiB",
            "`safetensors.numpy.load_file`",
            3,
            lambda: safetensors.load_file(folder / "m.safetensors"),
            lambda: tw.load_weights(folder / "m.safetensors"),
        )
        yield Row(
            f"`load_weights`, ONNX of {count:,} tensors, 128 MiB",
            "`onnx.load` with `to_array`",
            8,
            lambda: [
                onnx.numpy_helper.to_array(tensor)
                for tensor in onnx.load(folder / "m.onnx").graph.initializer
            ],
            lambda: tw.load_weights(folder / "m.onnx"),
        )


def example_rows(folder: Path) -> Iterator[Row]:
    tf, path = peer("tensorflow"), str(folder / "train")
    with tw.RecordWriter(path) as writer:
        for label in range(50_000):
            ids, dense = random.integers(0, 50_000, 128), random.random(16, dtype="float32")
            writer.write(tw.encode_example({"ids": ids, "dense": dense, "label": label}))
    kinds = {"ids": ("int64", (128,)), "dense": ("float32", (16,)), "label": ("int64", ())}
    ours = {name: tw.Feature(dtype, shape) for name, (dtype, shape) in kinds.items()}
    theirs = {name: tf.io.FixedLenFeature(shape, dtype) for name, (dtype, shape) in kinds.items()}
    batches = tf.data.TFRecordDataset(path).batch(1024)
    batches = batches.map(lambda records: tf.io.parse_example(records, theirs))
    yield Row(
        "`read_examples`, 50,000 of 128 ids and 16 floats",
        "`tf.data` with `parse_example`",
        4,
        lambda: sum(len(batch["ids"]) for batch in batches),
        lambda: sum(len(batch["ids"]) for batch in tw.read_examples(path, ours)),
    )


def serve() -> None:
    """Answers every call with 4 MiB of typed floats, until its standard input ends."""
    grpc, messages = peer("grpc"), peer("tensorflow_serving.apis.predict_pb2")
    response = messages.PredictResponse()
    values = random.random(1 << 20, dtype="float32")
    response.outputs["y"].ParseFromString(tw.encode(values, encoding="typed"))
    reply = response.SerializeToString()
    methods = {"Predict": grpc.unary_unary_rpc_method_handler(lambda request, context: reply)}
    service = grpc.method_handlers_generic_handler("tensorflow.serving.PredictionService", methods)
    server = grpc.server(ThreadPoolExecutor(1), [service], options=LARGE_MESSAGES)
    print(server.add_insecure_port("127.0.0.1:0"), flush=True)
    server.start()
    sys.stdin.read()


def predict_rows() -> Iterator[Row]:
    tf, messages = peer("tensorflow"), peer("tensorflow_serving.apis.predict_pb2")
    command = [sys.executable, __file__, "--serve"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as server:
        assert server.stdout is not None
        address = f"127.0.0.1:{int(server.stdout.readline())}"
        channel = peer("grpc").insecure_channel(address, LARGE_MESSAGES)
        stubs = peer("tensorflow_serving.apis.prediction_service_pb2_grpc")
        stub, client = stubs.PredictionServiceStub(channel), tw.PredictClient(channel)
        x = random.random(128, dtype="float32")

        def with_stubs() -> Any:
            request = messages.PredictRequest(model_spec={"name": "model"})
            request.inputs["x"].CopyFrom(tf.make_tensor_proto(x))
            return tf.make_ndarray(stub.Predict(request).outputs["y"])

        assert np.array_equal(with_stubs(), client.predict("model", {"x": x})["y"])
        yield Row(
            "a Predict call with a typed 4 MiB reply, CPU of the client",
            "generated stubs and TensorFlow",
            10,
            with_stubs,
            lambda: client.predict("model", {"x": x}),
        )


def import_seconds() -> list[float]:
    """The best times of importing NumPy, then tensorwire, and then ml_dtypes."""
    code = "import time\nfor name in ('numpy', 'tensorwire', 'ml_dtypes'):\n"
    code += " start = time.thread_time(); __import__(name); print(time.thread_time() - start)"
    runs = [subprocess.check_output([sys.executable, "-c", code]).split() for _ in range(TURNS)]
    return [min(map(float, times)) for times in zip(*runs, strict=True)]


def main() -> None:
    print(
        "| Work | Peer | Peer's time | Ours | Times as fast | Target |\n|---|---|---|---|---|---|"
    )
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        for rows in (tensor_rows(), weights_rows(folder), example_rows(folder), predict_rows()):
            for row in rows:
                turns = [(seconds_of(row.theirs), seconds_of(row.ours)) for _ in range(TURNS)]
                theirs, ours = map(min, zip(*turns, strict=True))
                figures = f"{shown(theirs)} | {shown(ours)} | {theirs / ours:.1f} | {row.target}"
                print(f"| {row.work} | {row.peer} | {figures} |", flush=True)
    numpy, own, ml_dtypes = import_seconds()
    print(f"\n`import tensorwire` takes {shown(own)} after NumPy's {shown(numpy)}.", end=" ")
    print(f"The target is a tenth of that plus ml_dtypes' time: {shown(numpy / 10 + ml_dtypes)}.")


if __name__ == "__main__":
    if sys.argv[1:] == ["--serve"]:
        serve()
    else:
        main()
