"""TensorFlow reads the records and the Examples that tensorwire writes, and the other way round."""

import os
import subprocess
import tempfile
import unittest
from pathlib import Path

import numpy as np
import tensorflow as tf

COMPRESSIONS = {"plain": "", "GZIP": "GZIP", "ZLIB": "ZLIB", "SNAPPY": "SNAPPY"}


def random_rows():
    random = np.random.default_rng(1)
    for size in [0, 1, 2, 127, 128, 70_000, *random.integers(0, 50, 100)]:
        yield {
            "floats": random.normal(0, 1e6, size).astype(np.float32).tolist(),
            "ids": (
                random.integers(-(2**63), 2**63, size) >> random.integers(0, 64, size)
            ).tolist(),
            "words": [random.bytes(length) for length in random.integers(0, 200, size % 300)],
        }


def serialized(row):
    example = tf.train.Example()
    example.features.feature["floats"].float_list.value.extend(row["floats"])
    example.features.feature["ids"].int64_list.value.extend(row["ids"])
    example.features.feature["words"].bytes_list.value.extend(row["words"])
    return example.SerializeToString(deterministic=True)


class Examples(unittest.TestCase):
    def setUp(self):
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory()))
        self.rows = list(random_rows())

    def rewrite(self, compression):
        # Unlike tf.io's, this writer has Snappy.
        writer = tf.data.experimental.TFRecordWriter(str(self.folder / "input"), compression)
        writer.write(tf.data.Dataset.from_tensor_slices([serialized(row) for row in self.rows]))
        subprocess.run([os.environ["PROGRAM"], self.folder / "input", self.folder], check=True)

    def read(self, name):
        dataset = tf.data.TFRecordDataset(str(self.folder / name), COMPRESSIONS[name])
        return list(dataset.as_numpy_iterator())

    def test_every_compression_comes_back_with_tensorflows_own_bytes(self):
        expected = [serialized(row) for row in self.rows]
        for name, compression in COMPRESSIONS.items():
            with self.subTest(name):
                self.rewrite(compression)
                self.assertTrue(self.read(name) == expected)

    def test_a_plain_file_is_the_one_that_tensorflow_writes(self):
        self.rewrite("")
        self.assertTrue(
            (self.folder / "plain").read_bytes() == (self.folder / "input").read_bytes()
        )

    def test_tensorflow_parses_the_values(self):
        self.rewrite("")
        dtypes = {"floats": tf.float32, "ids": tf.int64, "words": tf.string}
        specs = {name: tf.io.RaggedFeature(dtype) for name, dtype in dtypes.items()}
        parsed = tf.io.parse_example(self.read("GZIP"), specs)
        for name in dtypes:
            self.assertTrue(parsed[name].to_list() == [row[name] for row in self.rows], name)
