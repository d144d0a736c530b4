"""Files that the real torch.save writes are read with equal bits. It needs PyTorch alone."""

import argparse
import collections
import json
import os
import random
import subprocess
import tempfile
import unittest
import zipfile
import zlib
from pathlib import Path

import torch

NAMES = """float64 float32 float16 bfloat16 int8 uint8 int16 int32 int64 uint16 uint32 uint64 bool
complex64 complex128 float8_e4m3fn float8_e5m2 float8_e4m3fnuz float8_e5m2fnuz float8_e8m0fnu"""
DTYPES = [getattr(torch, name) for name in NAMES.split()]


def run(*arguments):
    command = [os.environ["PROGRAM"], *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, check=False)


def described(tensor):
    plain = torch.empty(tensor.shape, dtype=tensor.dtype).copy_(tensor.detach())
    crc = zlib.crc32(plain.reshape(-1).view(torch.uint8).numpy().tobytes())
    return str(tensor.dtype).removeprefix("torch."), list(tensor.shape), f"{crc:08x}"


def tensors_in(value, path=()):
    if isinstance(value, torch.Tensor):
        yield ".".join(path), described(value)
    elif isinstance(value, dict):
        for key, inner in value.items():
            yield from tensors_in(inner, (*path, str(key)))
    elif isinstance(value, list | tuple):
        for index, inner in enumerate(value):
            yield from tensors_in(inner, (*path, str(index)))


def random_views(seed, dtypes):
    """Several views of each of a few storages, with any strides."""
    chance = random.Random(seed)
    torch.manual_seed(seed)
    views = {}
    for number, dtype in enumerate(dtypes):
        high = 2 if dtype == torch.bool else 120
        storage = torch.randint(0, high, (4096 * dtype.itemsize,), dtype=torch.uint8).view(dtype)
        for view in range(4):
            shape = [chance.choice([0, 1, 2, 3, 3, 5, 5]) for _ in range(chance.randrange(5))]
            strides = [chance.choice([0, 1, 1, 2, 3, 5, 15, 200]) for _ in shape]
            views[f"{number}_{view}"] = storage.as_strided(shape, strides, chance.randrange(50))
    return views


class TorchTest(unittest.TestCase):
    def setUp(self):
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory()))
        self.file = self.folder / "model.bin"

    def listed(self, path):
        result = run("list", "--json", "--checksum", path)
        self.assertEqual(result.returncode, 0, result.stderr)
        rows = json.loads(result.stdout)
        return {row["name"]: (row["dtype"], row["shape"], row["crc32"]) for row in rows}

    def check(self, value, **options):
        torch.save(value, self.file, **options)
        self.assertEqual(self.listed(self.file), dict(tensors_in(value)))

    def test_every_dtype_and_any_strides(self):
        for seed in range(10):
            self.check(random_views(seed, DTYPES), pickle_protocol=2 + seed % 4)

    def test_the_older_form(self):
        for seed in range(8):
            views = random_views(seed, DTYPES[:9])
            self.check(views, pickle_protocol=2 + seed % 4, _use_new_zipfile_serialization=False)

    def test_a_training_checkpoint(self):
        model = torch.nn.Sequential(torch.nn.Linear(4, 4), torch.nn.BatchNorm1d(4))
        optimizer = torch.optim.Adam(model.parameters())
        model(torch.randn(3, 4)).sum().backward()
        optimizer.step()
        tagged = torch.randn(2)
        tagged.note = "an attribute"
        self.check(
            {
                "model": model.state_dict(),
                "parameters": dict(model.named_parameters()),
                "optimizer": optimizer.state_dict(),
                "arguments": argparse.Namespace(rate=0.1, huge=2**80),
                "losses": [0.5] * 5000,
                "groups": collections.defaultdict(list, {"a": [tagged]}),
                "lazy": (torch.randn(3, dtype=torch.complex64).conj(), tagged._neg_view()),
                "rng": torch.get_rng_state(),
            }
        )

    def test_an_archive_that_was_zipped_again(self):
        views = random_views(1, DTYPES[:4])
        torch.save(views, self.file)
        again = self.folder / "again.pt"
        with zipfile.ZipFile(self.file) as old, zipfile.ZipFile(again, "w") as new:
            for name in old.namelist():
                new.writestr(name, old.read(name), zipfile.ZIP_DEFLATED)
        self.assertEqual(self.listed(again), dict(tensors_in(views)))

    def test_converting_gives_safetensors_that_say_whose_they_are(self):
        state = torch.nn.Linear(3, 2).state_dict()
        torch.save(state, self.file)
        out = self.folder / "model.safetensors"
        self.assertEqual(run("convert", self.file, out).returncode, 0)
        self.assertEqual(self.listed(out), dict(tensors_in(state)))
        self.assertIn(b'"format":"pt"', out.read_bytes())

    def test_what_is_not_read_is_refused_by_name(self):
        torch.jit.trace(torch.nn.Linear(2, 2), torch.zeros(2)).save(self.file)
        self.assertIn("TorchScript", run("list", self.file).stderr)
        for value, word in [
            (torch.eye(2).to_sparse(), "sparse"),
            (torch.empty(2, device="meta"), "meta"),
            (argparse.Namespace(w=torch.ones(2)), "Namespace"),
        ]:
            torch.save({"good": torch.ones(1), "other": value}, self.file)
            result = run("convert", self.file, self.folder / "out.npz")
            self.assertEqual(result.returncode, 1)
            self.assertIn(word, result.stderr)
