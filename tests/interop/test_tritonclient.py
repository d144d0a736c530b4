"""Triton's own Python client against the example infer_server."""

import unittest

import numpy as np
import tritonclient.grpc as triton
from tritonclient.utils import InferenceServerException, np_to_triton_dtype

import samples
from served import CHANNEL_OPTIONS, served


def given(name: str, array: np.ndarray, datatype: str = "") -> triton.InferInput:
    tensor = triton.InferInput(name, list(array.shape), datatype or np_to_triton_dtype(array.dtype))
    tensor.set_data_from_numpy(array)
    return tensor


class Tritonclient(unittest.TestCase):
    client: triton.InferenceServerClient

    @classmethod
    def setUpClass(cls) -> None:
        server = cls.enterClassContext(served())
        client = triton.InferenceServerClient(server.address, channel_args=CHANNEL_OPTIONS)
        cls.client = cls.enterClassContext(client)

    def test_echo_returns_every_datatype_with_equal_bits(self) -> None:
        for dtype in [*(name for name in samples.NUMPY if "complex" not in name), "string"]:
            with self.subTest(dtype):
                arrays = dict(samples.cases(dtype))
                result = self.client.infer("echo", [given(*case) for case in arrays.items()])
                for name, sent in arrays.items():
                    found = result.as_numpy(name)
                    self.assertEqual(samples.bits(dtype, found), samples.bits(dtype, sent))

    def test_echo_returns_bfloat16_with_equal_bits(self) -> None:
        # The client takes and gives these as float32. Packing one would quieten a signalling NaN.
        every = (np.arange(2**16, dtype=np.uint32) << 16).view(np.float32)
        sent = every[~np.isnan(every)]
        found = self.client.infer("echo", [given("x", sent, "BF16")]).as_numpy("x")
        self.assertEqual(found.tobytes(), sent.tobytes())

    def test_ids_parameters_and_requested_outputs(self) -> None:
        inputs = [given(name, np.zeros(2, np.int8)) for name in "abc"]
        outputs = [triton.InferRequestedOutput(name) for name in "ca"]
        response = self.client.infer(
            "echo", inputs, outputs=outputs, request_id="7", parameters={"colour": "red"}
        ).get_response()
        self.assertEqual([output.name for output in response.outputs], ["c", "a"])
        self.assertEqual((response.model_name, response.id), ("echo", "7"))
        self.assertEqual(response.parameters["colour"].string_param, "red")

    def test_health_and_metadata(self) -> None:
        self.assertTrue(self.client.is_server_live() and self.client.is_server_ready())
        self.assertTrue(self.client.is_model_ready("classifier"))
        self.assertFalse(self.client.is_model_ready("absent"))
        self.assertEqual(self.client.get_server_metadata().name, "tensorwire")
        points = self.client.get_model_metadata("classifier").inputs[0]
        self.assertEqual((points.name, points.datatype, points.shape), ("points", "FP32", [-1, 2]))

    def test_the_classifier_refuses_another_datatype(self) -> None:
        with self.assertRaisesRegex(InferenceServerException, "INVALID_ARGUMENT.*points.*float64"):
            self.client.infer("classifier", [given("points", np.zeros((1, 2)))])

    def test_shared_memory_is_refused_by_name(self) -> None:
        image = triton.InferInput("image", [4], "UINT8")
        image.set_shared_memory("region", 4)
        with self.assertRaisesRegex(InferenceServerException, "image.*shared memory"):
            self.client.infer("echo", [image])
