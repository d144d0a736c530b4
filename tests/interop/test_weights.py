"""safetensors, NumPy and TensorFlow read the models that we save, and we read theirs."""

import json
import os
import subprocess
import tempfile
import unittest
import zipfile
import zlib
from pathlib import Path

import numpy as np
import safetensors
import tensorflow as tf

import samples

SAFETENSORS = {
    **{f"float{bits}": f"F{bits}" for bits in (16, 32, 64)},
    **{f"int{bits}": f"I{bits}" for bits in (8, 16, 32, 64)},
    **{f"uint{bits}": f"U{bits}" for bits in (8, 16, 32, 64)},
    **{"bool": "BOOL", "bfloat16": "BF16", "float8_e5m2": "F8_E5M2", "float8_e4m3fn": "F8_E4M3"},
}


def run(*arguments):
    command = [os.environ["PROGRAM"], *map(str, arguments)]
    return subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout


class Models(unittest.TestCase):
    def setUp(self):
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory()))

    def converted(self, dtypes, name):
        """TensorFlow's checkpoint of these dtypes, as the command saves it under this name."""
        arrays = {f"{d}/{case}": (d, array) for d in dtypes for case, array in samples.cases(d)}
        prefix = str(self.folder / "checkpoint-1")
        tensors = [tf.constant(array, dtype=dtype) for dtype, array in arrays.values()]
        tf.raw_ops.SaveV2(
            prefix=prefix,
            tensor_names=list(arrays),
            shape_and_slices=[""] * len(arrays),
            tensors=tensors,
        )
        run("convert", prefix, self.folder / name, "--all")
        return arrays, self.folder / name

    def test_safetensors_reads_every_dtype(self):
        arrays, path = self.converted(SAFETENSORS, "model.safetensors")
        found = dict(safetensors.deserialize(path.read_bytes()))
        self.assertEqual(set(found), set(arrays))
        for name, (dtype, array) in arrays.items():
            tensor = found[name]
            self.assertEqual(
                (tensor["dtype"], tuple(tensor["shape"]), bytes(tensor["data"])),
                (SAFETENSORS[dtype], array.shape, array.tobytes()),
            )

    def test_numpy_reads_every_dtype(self):
        arrays, path = self.converted([*samples.NUMPY, "string"], "model.npz")
        with zipfile.ZipFile(path) as archive:
            self.assertIsNone(archive.testzip())
        with np.load(path) as found:
            self.assertEqual(set(found.files), set(arrays))
            for name, (dtype, array) in arrays.items():
                self.assertTrue(dtype == "string" or found[name].dtype == dtype, name)
                self.assertEqual(samples.bits(dtype, found[name]), samples.bits(dtype, array), name)

    def test_tensorflow_imports_and_runs_the_graph(self):
        arrays, path = self.converted([*samples.NUMPY, "string", "bfloat16"], "model.pb")
        with tf.Graph().as_default(), tf.compat.v1.Session() as session:
            tf.import_graph_def(tf.compat.v1.GraphDef.FromString(path.read_bytes()), name="")
            found = session.run({name: f"{name}:0" for name in arrays})
        for name, (dtype, array) in arrays.items():
            value = np.asarray(found[name], dtype=object if dtype == "string" else None)
            self.assertEqual(samples.bits(dtype, value), samples.bits(dtype, array), name)

    def test_a_keras_export_gives_its_weights_by_name(self):
        layers = tf.keras.layers
        model = tf.keras.Sequential([tf.keras.Input((5,)), layers.Dense(300), layers.Dense(40)])
        model.export(str(self.folder / "model"), verbose=False)
        run("convert", self.folder / "model", self.folder / "model.npz")
        listed = json.loads(run("list", self.folder / "model.npz", "--json", "--checksum"))
        self.assertEqual(
            {row["name"]: int(row["crc32"], 16) for row in listed},
            {weight.path: zlib.crc32(weight.numpy().tobytes()) for weight in model.weights},
        )
