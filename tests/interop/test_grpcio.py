"""A Python client, with TensorFlow's own TensorProto, against the example server."""

import unittest

import grpc
import numpy as np
import tensorflow as tf
from google.protobuf import descriptor_pb2, descriptor_pool, message_factory, text_format
from tensorflow.core.framework.tensor_pb2 import TensorProto

import samples
from served import CHANNEL_OPTIONS, served

# Just enough of Serving's messages. On the wire, a map is a list of entries.
SCHEMA = """
name: "interop.proto" package: "interop" syntax: "proto3"
dependency: "tensorflow/core/framework/tensor.proto"
message_type { name: "Model" field { name: "name" number: 1 type: TYPE_STRING } }
message_type {
  name: "Entry"
  field { name: "key" number: 1 type: TYPE_STRING }
  field { name: "value" number: 2 type_name: ".tensorflow.TensorProto" }
}
message_type {
  name: "Request"
  field { name: "model" number: 1 type_name: ".interop.Model" }
  field { name: "inputs" number: 2 label: LABEL_REPEATED type_name: ".interop.Entry" }
}
message_type {
  name: "Response"
  field { name: "outputs" number: 1 label: LABEL_REPEATED type_name: ".interop.Entry" }
}
"""
FILE = descriptor_pool.Default().AddSerializedFile(
    text_format.Parse(SCHEMA, descriptor_pb2.FileDescriptorProto()).SerializeToString()
)
Request = message_factory.GetMessageClass(FILE.message_types_by_name["Request"])
Response = message_factory.GetMessageClass(FILE.message_types_by_name["Response"])


def parsed(tensor: TensorProto) -> np.ndarray:
    value = tf.raw_ops.ParseTensor(serialized=tensor.SerializeToString(), out_type=tensor.dtype)
    return np.asarray(value.numpy(), dtype=object if tensor.dtype == tf.string else None)


class Grpcio(unittest.TestCase):
    @classmethod
    def setUpClass(cls) -> None:
        server = cls.enterClassContext(served())
        channel = cls.enterClassContext(grpc.insecure_channel(server.address, CHANNEL_OPTIONS))
        cls.method = channel.unary_unary(
            "/tensorflow.serving.PredictionService/Predict",
            request_serializer=Request.SerializeToString,
            response_deserializer=Response.FromString,
        )

    def predict(self, model: str, inputs: dict[str, TensorProto]) -> dict[str, TensorProto]:
        entries = [{"key": name, "value": tensor} for name, tensor in inputs.items()]
        response = self.method(Request(model={"name": model}, inputs=entries), timeout=120)
        return {entry.key: entry.value for entry in response.outputs}

    def test_echo_returns_equal_bits(self) -> None:
        for dtype in [*samples.NUMPY, "string", "bfloat16", "float8_e5m2", "float8_e4m3fn"]:
            with self.subTest(dtype):
                inputs = {
                    case: tf.make_tensor_proto(array, dtype=dtype)
                    for case, array in samples.cases(dtype)
                }
                inputs["splat"] = tf.make_tensor_proto(samples.random_array(dtype, ()), shape=[9])
                outputs = self.predict("echo", inputs)
                self.assertEqual(outputs.keys(), inputs.keys())
                for name, sent in inputs.items():
                    expected = samples.bits(dtype, parsed(sent))
                    self.assertEqual(outputs[name].dtype, sent.dtype)
                    self.assertEqual(samples.bits(dtype, parsed(outputs[name])), expected)
                    self.assertEqual(samples.bits(dtype, tf.make_ndarray(outputs[name])), expected)

    def test_echo_takes_a_message_far_above_the_default_limit(self) -> None:
        images = samples.random_array("float32", (32, 224, 224, 3))
        outputs = self.predict("echo", {"images": tf.make_tensor_proto(images)})
        self.assertTrue(tf.make_ndarray(outputs["images"]).tobytes() == images.tobytes())

    def test_the_classifier_agrees_with_numpy(self) -> None:
        points = np.random.default_rng(1).normal(size=(50, 2)).astype(np.float32)
        outputs = self.predict("classifier", {"points": tf.make_tensor_proto(points)})
        scores = np.exp(points @ [[1, -0.5, -0.5], [0, 0.866, -0.866]])
        expected = scores / scores.sum(axis=1, keepdims=True)
        np.testing.assert_allclose(tf.make_ndarray(outputs["probabilities"]), expected, rtol=1e-5)
        np.testing.assert_array_equal(tf.make_ndarray(outputs["classes"]), scores.argmax(axis=1))

    def test_a_bad_tensor_is_refused_by_name_and_the_server_goes_on(self) -> None:
        good = tf.make_tensor_proto([1.0, 2.0])
        bad = TensorProto(dtype=good.dtype, tensor_shape=good.tensor_shape, tensor_content=b"abc")
        with self.assertRaises(grpc.RpcError) as refusal:
            self.predict("echo", {"good": good, "pixels": bad})
        self.assertEqual(refusal.exception.code(), grpc.StatusCode.INVALID_ARGUMENT)
        self.assertIn("pixels", refusal.exception.details())
        self.assertEqual(self.predict("echo", {"good": good}), {"good": good})
