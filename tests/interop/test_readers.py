"""TensorFlow, ONNX and NumPy read what tensorwire writes, with equal bits."""

import itertools
import os
import struct
import subprocess
import tempfile
import unittest
from collections.abc import Callable
from pathlib import Path

import numpy as np
import onnx
import tensorflow as tf

import samples

FORMS = [f"{e}.{p}" for e in ("raw", "typed", "compact") for p in ("plain", "padded")]


def writer_input(dtype: str, array: np.ndarray) -> bytes:
    header = struct.pack(f"<{array.ndim + 1}Q", array.ndim, *array.shape)
    if dtype == "string":
        return header + b"".join(struct.pack("<Q", len(s)) + s for s in array.flat)
    return header + array.tobytes()


def quietened(array: np.ndarray) -> np.ndarray:
    if array.dtype not in (np.float32, np.complex64):
        return array
    parts = array.flatten().view(np.float32)
    parts.view(np.uint32)[np.isnan(parts)] |= 1 << 22
    return parts.view(array.dtype).reshape(array.shape)


class Readers(unittest.TestCase):
    @classmethod
    def setUpClass(cls) -> None:
        cls.folder = Path(cls.enterClassContext(tempfile.TemporaryDirectory()))
        for dtype in {*samples.TENSORFLOW, *samples.ONNX}:
            for case, array in samples.cases(dtype):
                (cls.folder / f"{dtype}.{case}.in").write_bytes(writer_input(dtype, array))
        subprocess.run([os.environ["PROGRAM"], cls.folder], check=True)

    def check(
        self, dtypes: list[str], suffixes: list[str], read: Callable[[str, Path], np.ndarray]
    ) -> None:
        for dtype, suffix in itertools.product(dtypes, suffixes):
            for case, array in samples.cases(dtype):
                path = self.folder / f"{dtype}.{case}.{suffix}"
                # onnx reads float_data as Python floats, which sets the quiet bit of a NaN.
                lossy = "typed" in suffix and "tensorflow" not in suffix
                expected = quietened(array) if lossy else array
                with self.subTest(path.name):
                    found = read(dtype, path)
                    self.assertEqual(samples.bits(dtype, found), samples.bits(dtype, expected))

    def onnx_array(self, dtype: str, tensor: onnx.TensorProto) -> np.ndarray:
        self.assertEqual(tensor.name, "weight")
        if dtype.endswith("int2") and not tensor.dims:
            # to_array fails on every 2-bit scalar, onnx's own too, so read it as one element.
            tensor.dims.append(1)
            return self.onnx_array(dtype, tensor).reshape(())
        array = onnx.numpy_helper.to_array(tensor)
        self.assertEqual(array.dtype, object if dtype == "string" else samples.numpy_dtype(dtype))
        return array

    def test_tensorflow_parses_every_dtype_in_every_encoding(self) -> None:
        def read(dtype: str, path: Path) -> np.ndarray:
            # The op refuses a tensor of any other dtype.
            tensor = tf.raw_ops.ParseTensor(serialized=path.read_bytes(), out_type=dtype)
            return np.asarray(tensor.numpy(), dtype=object if dtype == "string" else None)

        self.check(samples.TENSORFLOW, [f"{form}.tensorflow" for form in FORMS], read)

    def test_onnx_loads_every_dtype_in_every_encoding(self) -> None:
        def read(dtype: str, path: Path) -> np.ndarray:
            tensor = onnx.load_tensor(path, format="protobuf")
            onnx.checker.check_tensor(tensor)
            return self.onnx_array(dtype, tensor)

        self.check(samples.ONNX, [f"{form}.tensor" for form in FORMS], read)

    def test_onnx_loads_and_accepts_models(self) -> None:
        def read(dtype: str, path: Path) -> np.ndarray:
            model = onnx.load(path)
            onnx.checker.check_model(model)
            return self.onnx_array(dtype, model.graph.initializer[0])

        self.check(samples.ONNX, [f"{form}.onnx" for form in FORMS], read)

    def test_numpy_loads_npy(self) -> None:
        def read(dtype: str, path: Path) -> np.ndarray:
            array = np.load(path)
            self.assertEqual(array.dtype, dtype)
            return array

        self.check(samples.NUMPY, ["npy"], read)
