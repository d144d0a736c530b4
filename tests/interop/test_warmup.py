"""TensorFlow reads the warm-up requests that the example writes."""

import os
import subprocess
import tempfile
import unittest
from pathlib import Path

import numpy as np
import tensorflow as tf
from google.protobuf import empty_pb2, unknown_fields


def field(message, *numbers):
    """TensorFlow has none of Serving's classes, so their fields are found by number."""
    for number in numbers:
        fields = unknown_fields.UnknownFieldSet(empty_pb2.Empty.FromString(message))
        (message,) = (found.data for found in fields if found.field_number == number)
    return message


class Warmup(unittest.TestCase):
    def test_there_is_a_request_for_each_batch_size(self):
        folder = Path(self.enterContext(tempfile.TemporaryDirectory()))
        tokens = np.arange(15).reshape(5, 3)
        np.save(folder / "tokens.npy", tokens)
        arguments = [folder / "warmup", "ranker", "tokens", folder / "tokens.npy"]
        subprocess.run([os.environ["PROGRAM"], *arguments], check=True)

        logs = tf.data.TFRecordDataset(str(folder / "warmup")).as_numpy_iterator()
        for log, size in zip(logs, [1, 2, 4], strict=True):
            request = field(log, 6, 1)
            self.assertEqual(field(request, 1, 1), b"ranker")
            self.assertEqual(field(request, 2, 1), b"tokens")
            found = tf.io.parse_tensor(field(request, 2, 2), tf.int64)
            np.testing.assert_array_equal(found, tokens[:size])
