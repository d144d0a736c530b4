"""What the tests of updated models share."""

import os
import subprocess
import tempfile
import unittest
from pathlib import Path

import numpy as np


def halved(array):
    return array.astype(np.float16).astype(np.float32)


class UpdateTest(unittest.TestCase):
    def setUp(self):
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory()))
        self.random = np.random.default_rng(1)

    def floats(self, *shape):
        return self.random.normal(size=shape).astype(np.float32)

    def run_program(self, *arguments):
        subprocess.run([os.environ["PROGRAM"], *map(str, arguments)], check=True)

    def update(self, model, out, changed=None, dtype="-"):
        changes = self.folder / "changes.npz" if changed else "-"
        if changed:
            np.savez(changes, **changed)
        self.run_program("update", model, out, changes, dtype)
        return str(out)

    def assert_close(self, found, expected):
        # This is far less than the rounding to float16, so a weight that was not narrowed shows.
        np.testing.assert_allclose(found, expected, rtol=2e-5, atol=2e-5)
