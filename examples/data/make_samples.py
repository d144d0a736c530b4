"""Has TensorFlow and onnx write the samples beside this script, and what the examples print."""

import shutil
import tempfile
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import tensorflow as tf  # type: ignore[import-untyped]
from numpy.typing import NDArray

FOLDER = Path(__file__).parent


def serialized(array: NDArray[Any]) -> bytes:
    """With the values in tensor_content."""
    return bytes(tf.make_tensor_proto(array).SerializeToString())


def serialized_typed(array: NDArray[Any]) -> bytes:
    """With the values in their typed field, which TensorFlow uses if the last is left to repeat."""
    values = array.ravel()[:-1]
    return bytes(tf.make_tensor_proto(values, shape=array.shape).SerializeToString())


def with_length(content: bytes) -> bytes:
    prefix = bytearray()
    length = len(content)
    while length >= 0x80:
        prefix.append(length & 0x7F | 0x80)
        length >>= 7
    return bytes([*prefix, length]) + content


def field(number: int, content: bytes) -> bytes:
    return bytes([number << 3 | 2]) + with_length(content)


def write_lines(name: str, lines: list[str]) -> None:
    (FOLDER / name).write_text("".join(f"{line}\n" for line in lines))


def write_demo_tensors(random: np.random.Generator) -> None:
    tokens = random.integers(0, 50_257, (32, 512))
    embeddings = random.normal(0, 0.05, (256, 64)).astype(np.float16)
    weights = random.normal(0, 1, (64, 32)).astype(np.float32)
    (FOLDER / "tokens.pb").write_bytes(serialized_typed(tokens))
    (FOLDER / "embeddings.pb").write_bytes(serialized_typed(embeddings))
    (FOLDER / "weights.pb").write_bytes(serialized(weights))


def write_frozen_graph(random: np.random.Generator) -> None:
    # Eighths keep the dense layer's arithmetic exact, in whatever order it is done.
    features, kernel, bias = (
        (random.integers(-8, 9, shape) / 8).astype(np.float32) for shape in [(2, 6), (6, 4), (4,)]
    )
    filters = random.normal(0, 1, (3, 3, 2, 8)).astype(np.float32)
    weights = {"conv/filters": filters, "dense/kernel": kernel, "dense/bias": bias}

    with tf.Graph().as_default() as graph:
        constants = {name: tf.constant(array, name=name) for name, array in weights.items()}
        image = tf.compat.v1.placeholder(tf.float32, (None, 3, 5, 2), name="image")
        convolved = tf.nn.conv2d(image, constants["conv/filters"], strides=1, padding="VALID")
        hidden = tf.reshape(convolved, (-1, 6))
        scores = tf.nn.relu(hidden @ constants["dense/kernel"] + constants["dense/bias"])
    with tf.compat.v1.Session(graph=graph) as session:
        expected = session.run(scores, {hidden: features})

    (FOLDER / "frozen_graph.pb").write_bytes(
        graph.as_graph_def().SerializeToString(deterministic=True)
    )
    (FOLDER / "features.pb").write_bytes(serialized(features))
    write_lines("dense_layer.txt", [" ".join(f"{x:g}" for x in row) for row in expected])
    write_lines(
        "shrink_weights.txt",
        [
            f"{name}: {array.nbytes} -> {array.nbytes // 2} bytes, largest error "
            f"{np.abs(array - array.astype(np.float16)).max():g}"
            for name, array in weights.items()
        ],
    )


def write_requests(random: np.random.Generator) -> None:
    stream = b""
    lines = []
    for batch in [4, 1, 3, 2]:
        tokens = random.integers(0, 50_257, (batch, 16))
        inputs = field(1, b"tokens") + field(2, serialized(tokens))
        stream += with_length(field(1, field(1, b"ranker")) + field(2, inputs))
        lines.append(f"ranker: {batch} x 16 tokens, largest {tokens.max()}")
    (FOLDER / "requests.bin").write_bytes(stream)
    write_lines("request_stream.txt", [*lines, "4 requests; the tensors' memory moved 0 times"])


def write_keras_model(random: np.random.Generator) -> None:
    layers = tf.keras.layers
    model = tf.keras.Sequential(
        [
            tf.keras.Input((6,)),
            layers.Dense(16, "relu", name="hidden"),
            layers.Dense(3, "softmax", name="output"),
        ],
        name="classifier",
    )
    model.set_weights([random.normal(0, 1, weight.shape) for weight in model.weights])
    model.export(str(FOLDER / "keras_model"), verbose=False)
    features = tf.io.parse_tensor((FOLDER / "features.pb").read_bytes(), tf.float32)
    (FOLDER / "keras_output.pb").write_bytes(serialized(model(features).numpy()))


def write_onnx_model() -> None:
    helper = onnx.helper
    weights = {
        "head.weight": np.linspace(-1, 1, 18, dtype=np.float32).reshape(6, 3),
        "head.bias": np.array([0.5, 0, -0.5], np.float32),
    }
    graph = helper.make_graph(
        [helper.make_node("Gemm", ["features", *weights], ["scores"])],
        "classifier",
        [helper.make_tensor_value_info("features", onnx.TensorProto.FLOAT, ["batch", 6])],
        [helper.make_tensor_value_info("scores", onnx.TensorProto.FLOAT, ["batch", 3])],
        [onnx.numpy_helper.from_array(array, name) for name, array in weights.items()],
    )
    model = helper.make_model(graph, ir_version=8, opset_imports=[helper.make_opsetid("", 17)])
    onnx.save(model, FOLDER / "model.onnx")


def write_training_files() -> None:
    with tf.io.TFRecordWriter(str(FOLDER / "train.tfrecord")) as records:
        for label, pixels in enumerate([[0.5, 1], [0, 0.25, 1], [1, 1, 0.75]]):
            example = tf.train.Example()
            example.features.feature["label"].int64_list.value.append(label)
            example.features.feature["pixels"].float_list.value.extend(pixels)
            records.write(example.SerializeToString(deterministic=True))

    with tempfile.TemporaryDirectory() as folder:
        writer = tf.summary.create_file_writer(folder)
        with writer.as_default():
            for step, loss in {0: 2.5, 10: 1.25, 20: 0.5, 30: 0.125}.items():
                tf.summary.scalar("loss", loss, step=step)
        writer.close()
        # The writer's own name for the file holds the name of the machine.
        (FOLDER / "logs").mkdir(exist_ok=True)
        shutil.copyfile(next(Path(folder).iterdir()), FOLDER / "logs/events.out.tfevents.1.host")


def main() -> None:
    random = np.random.default_rng(1)
    write_demo_tensors(random)
    write_frozen_graph(random)
    write_requests(random)
    write_keras_model(random)
    write_onnx_model()
    write_training_files()


if __name__ == "__main__":
    main()
