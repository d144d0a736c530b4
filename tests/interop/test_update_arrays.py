"""safetensors and NumPy read the files that we update, and the shards that we write."""

import json
import zipfile

import numpy as np
from safetensors import safe_open
from safetensors.numpy import load_file, save_file

from updating import UpdateTest


class Updated(UpdateTest):
    def test_shards_are_written_changed_and_halved(self):
        arrays = {f"layer.{i}": self.floats(10, 10) for i in range(5)} | {"ids": np.arange(3)}
        (self.folder / "model").mkdir()
        single = self.folder / "model" / "model.safetensors"
        save_file(arrays, single, {"format": "pt"})
        self.run_program("save", single, single, 900)
        self.assertFalse(single.exists())
        arrays["layer.3"] = self.floats(10, 10)
        out = self.folder / "half"
        self.update(single.parent, out, {"layer.3": arrays["layer.3"]}, "float16")

        index = json.loads((out / "model.safetensors.index.json").read_text())
        self.assertEqual(index["metadata"]["total_size"], 5 * 200 + 24)
        self.assertEqual(len(set(index["weight_map"].values())), 3)
        for name, array in arrays.items():
            shard = out / index["weight_map"][name]
            expected = array if name == "ids" else array.astype(np.float16)
            np.testing.assert_array_equal(load_file(shard)[name], expected, strict=True)
            with safe_open(shard, "numpy") as file:
                self.assertEqual(file.metadata(), {"format": "pt"})

    def test_an_archive_keeps_its_other_members(self):
        path, kept, new = self.folder / "model.npz", self.floats(1000), self.floats(3, 4)
        pickled = np.array([{"rate": 1}], dtype=object)
        np.savez_compressed(
            path, kept=kept, w=np.asfortranarray(self.floats(3, 4)), options=pickled
        )
        with zipfile.ZipFile(path, "a") as archive:
            archive.writestr("notes.txt", "hello", zipfile.ZIP_BZIP2)
            archive.comment = b"a comment"
        self.update(path, path, {"w": new})
        with zipfile.ZipFile(path) as archive:
            self.assertIsNone(archive.testzip())
            self.assertEqual((archive.read("notes.txt"), archive.comment), (b"hello", b"a comment"))
        with np.load(path, allow_pickle=True) as found:
            np.testing.assert_array_equal(found["kept"], kept)
            np.testing.assert_array_equal(found["w"], new)
            self.assertEqual(found["options"][0], {"rate": 1})
