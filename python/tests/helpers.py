import subprocess
import sys
import textwrap
from pathlib import Path

import numpy as np

ROOT = Path(__file__).parents[2]
SAMPLES = ROOT / "examples" / "data"


def assert_same(actual, expected):
    """The same dtype, shape and bits."""
    actual, expected = np.asarray(actual), np.asarray(expected)
    assert (actual.dtype, actual.shape) == (expected.dtype, expected.shape)
    if expected.dtype.hasobject:
        assert actual.tolist() == expected.tolist()
    else:
        assert actual.tobytes() == expected.tobytes()


def assert_all_same(actual, expected):
    assert sorted(actual) == sorted(expected)
    for name in expected:
        assert_same(actual[name], expected[name])


def run_python(code):
    """Runs code in a new interpreter, which must succeed, and gives what it prints."""
    command = [sys.executable, "-c", textwrap.dedent(code)]
    done = subprocess.run(command, capture_output=True, text=True, timeout=300)
    assert done.returncode == 0, done.stderr
    return done.stdout.strip()


def write_onnx(onnx, path, weight):
    """A model that computes y = x @ head.weight."""
    helper, floats = onnx.helper, onnx.TensorProto.FLOAT
    graph = helper.make_graph(
        [helper.make_node("MatMul", ["x", "head.weight"], ["y"])],
        "head",
        [helper.make_tensor_value_info("x", floats, [1, weight.shape[0]])],
        [helper.make_tensor_value_info("y", floats, [1, weight.shape[1]])],
        [onnx.numpy_helper.from_array(weight, "head.weight")],
    )
    onnx.save(helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)]), path)
