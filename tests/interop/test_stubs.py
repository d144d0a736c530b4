"""TensorFlow and onnx refuse a stub that protobuf wrote, instead of reading zeros."""

import os
import subprocess
import unittest

import numpy as np
import onnx
import tensorflow as tf

# A mark has 15 bytes, or 16 where the values have 15.
ARRAYS = [
    *(
        np.ones(size, dtype)
        for size in ((), 1, 4, 15, 16)
        for dtype in ("uint8", "float32", "bool")
    ),
    *(np.array([b"a"] * size, object) for size in (1, 3, 15)),
]


def stub_of(tensor, dialect):
    command = [os.environ["PROGRAM"], dialect]
    done = subprocess.run(
        command, input=tensor.SerializeToString(), capture_output=True, check=True
    )
    return type(tensor).FromString(done.stdout)


class Stubs(unittest.TestCase):
    def test_tensorflow_refuses_them(self):
        for array in ARRAYS:
            with self.subTest(dtype=array.dtype.name, shape=array.shape):
                stub = stub_of(tf.make_tensor_proto(array), "tensorflow")
                self.assertRaises(ValueError, tf.make_ndarray, stub)
                with self.assertRaises(tf.errors.InvalidArgumentError):
                    tf.io.parse_tensor(stub.SerializeToString(), stub.dtype)

                graph = tf.compat.v1.GraphDef()
                node = graph.node.add(name="c", op="Const")
                node.attr["dtype"].type = stub.dtype
                node.attr["value"].tensor.CopyFrom(stub)
                with (
                    tf.Graph().as_default(),
                    tf.compat.v1.Session() as session,
                    self.assertRaises((ValueError, tf.errors.InvalidArgumentError)),
                ):
                    tf.import_graph_def(graph, name="")
                    session.run("c:0")

    def test_onnx_refuses_them(self):
        for array in ARRAYS:
            with self.subTest(dtype=array.dtype.name, shape=array.shape):
                stub = stub_of(onnx.numpy_helper.from_array(array, "w"), "onnx")
                self.assertRaises(onnx.checker.ValidationError, onnx.checker.check_tensor, stub)
                self.assertRaises(ValueError, onnx.numpy_helper.to_array, stub)
