"""TensorFlow and tensorwire agree on random SequenceExamples, and on which ones to refuse."""

import os
import random
import subprocess
import tempfile
import unittest
from pathlib import Path
from typing import NamedTuple

import tensorflow as tf

LISTS = {"float32": "float_list", "int64": "int64_list", "string": "bytes_list"}


class Spec(NamedTuple):
    name: str
    dtype: str
    place: str
    may_be_missing: int
    size: int  # -1 if ragged


def random_specs(rng):
    places = ["steps"] * rng.randint(1, 3) + ["context"] * rng.randint(0, 2)
    return [
        Spec(f"f{i}", rng.choice(list(LISTS)), place, rng.randint(0, 1), rng.choice([-1, -1, 1, 3]))
        for i, place in enumerate(places)
    ]


def fill(feature, spec, rng, oddness):
    feature.SetInParent()
    if rng.random() < oddness:
        return
    dtype = rng.choice(list(LISTS)) if rng.random() < oddness else spec.dtype
    size = rng.randint(0, 6) if spec.size < 0 or rng.random() < oddness else spec.size
    make = {
        "float32": lambda: rng.gauss(0, 1e3),
        "int64": lambda: rng.randint(-(2**63), 2**63 - 1) >> rng.randint(0, 63),
        "string": lambda: rng.randbytes(rng.choice([0, 1, 5, 200])),
    }[dtype]
    values = getattr(feature, LISTS[dtype])
    values.SetInParent()
    values.value.extend(make() for _ in range(size))


def random_example(specs, rng, oddness):
    example = tf.train.SequenceExample()
    for spec in [*specs, Spec("unread", "int64", "steps", 1, -1)]:
        if rng.random() < (0.2 if spec.may_be_missing else oddness):
            continue
        if spec.place == "context":
            fill(example.context.feature[spec.name], spec, rng, oddness)
            continue
        steps = example.feature_lists.feature_list[spec.name]
        steps.SetInParent()
        for _ in range(rng.randint(0, 5)):
            fill(steps.feature.add(), spec, rng, oddness / 2)
    return example.SerializeToString(deterministic=True)


def tensorflow_spec(spec):
    if spec.size < 0:
        return tf.io.RaggedFeature(spec.dtype)
    if spec.place == "steps":
        return tf.io.FixedLenSequenceFeature([spec.size], spec.dtype, bool(spec.may_be_missing))
    default = tf.zeros([spec.size], spec.dtype) if spec.may_be_missing else None
    return tf.io.FixedLenFeature([spec.size], spec.dtype, default)


def tensorflow_answer(records, specs):
    context, steps = (
        {spec.name: tensorflow_spec(spec) for spec in specs if spec.place == place}
        for place in ("context", "steps")
    )
    try:
        context, steps, lengths = tf.io.parse_sequence_example(records, context, steps)
    except tf.errors.InvalidArgumentError:
        return {}
    answer = {f"{name}/lengths": tensor for name, tensor in lengths.items()}
    for name, tensor in {**context, **steps}.items():
        if isinstance(tensor, tf.RaggedTensor):
            for kind, splits in zip(
                ("row_splits", "step_splits"), tensor.nested_row_splits, strict=False
            ):
                answer[f"{name}/{kind}"] = splits
            tensor = tensor.flat_values
        answer[f"{name}/values"] = tensor
        answer[f"{name}/shape"] = tf.shape(tensor)
    return {name: tensor.numpy().ravel().tolist() for name, tensor in answer.items()}


def our_answer(record):
    features = tf.train.Example.FromString(record).features.feature
    return {name: list(getattr(f, f.WhichOneof("kind")).value) for name, f in features.items()}


def records_of(path):
    return list(tf.compat.v1.io.tf_record_iterator(str(path)))


class Sequences(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        cls.folder = Path(cls.enterClassContext(tempfile.TemporaryDirectory()))
        cls.cases = []
        lines = ""
        for seed in range(300):
            rng = random.Random(seed)
            specs = random_specs(rng)
            oddness = rng.choice([0, 0.02, 0.1])
            records = [random_example(specs, rng, oddness) for _ in range(rng.randint(1, 5))]
            with tf.io.TFRecordWriter(str(cls.folder / str(seed))) as writer:
                for record in records:
                    writer.write(record)
            cls.cases.append((specs, tensorflow_answer(records, specs)))
            lines += " ".join(map(str, [seed, *(word for spec in specs for word in spec)])) + "\n"
        program = [Path(os.environ["PROGRAM"]).resolve(), "answers"]
        subprocess.run(program, input=lines, text=True, cwd=cls.folder, check=True)

    def test_values_and_refusals_are_tensorflows(self):
        answers = records_of(self.folder / "answers")
        for seed, (case, record) in enumerate(zip(self.cases, answers, strict=True)):
            self.assertEqual(our_answer(record), case[1], f"seed {seed}: {case[0]}")
        self.assertTrue(30 < answers.count(b"") < 180)

    def test_tensorflow_reads_what_we_write(self):
        rewritten = list(self.folder.glob("*.again"))
        self.assertGreater(len(rewritten), 60)
        for path in rewritten:
            specs, expected = self.cases[int(path.stem)]
            ragged = [spec for spec in specs if spec.place == "steps" and spec.size < 0]
            found = tensorflow_answer(records_of(path), ragged)
            self.assertEqual(len(found), 4 * len(ragged))
            self.assertEqual(found, {name: expected[name] for name in found}, path.stem)
