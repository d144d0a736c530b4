"""Many calls at once against the example batching_server."""

import queue
import unittest
from functools import partial

import numpy as np
import tritonclient.grpc as triton

from served import CHANNEL_OPTIONS, served
from test_tritonclient import given


class Batching(unittest.TestCase):
    def test_each_call_gets_its_own_rows_and_a_bad_one_fails_alone(self) -> None:
        server = self.enterContext(served())
        client = triton.InferenceServerClient(server.address, channel_args=CHANNEL_OPTIONS)
        self.enterContext(client)
        rng = np.random.default_rng(1)
        points = [rng.normal(size=(1 + i % 5, 2)).astype(np.float32) for i in range(300)]
        points[150] = np.zeros((2, 3), np.float32)
        answers: queue.Queue[tuple[int, triton.InferResult, Exception]] = queue.Queue()

        def answered(index: int, result: triton.InferResult, error: Exception) -> None:
            answers.put((index, result, error))

        for index, some in enumerate(points):
            client.async_infer("classifier", [given("points", some)], partial(answered, index))
        for _ in points:
            index, result, error = answers.get(timeout=60)
            if index == 150:
                self.assertRegex(str(error), r"INVALID_ARGUMENT.*points.*\[2,3\]")
                continue
            scores = points[index] @ [[1, -0.5, -0.5], [0, 0.866, -0.866]]
            np.testing.assert_array_equal(result.as_numpy("classes"), scores.argmax(axis=1))
