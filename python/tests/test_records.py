import os
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import tensorwire as tw

from .helpers import assert_same

IDS = {"id": tw.Feature("int64", ())}


def write_examples(path, numbers, **options):
    with tw.RecordWriter(path, **options) as writer:
        for i in numbers:
            example = {"id": i, "x": [i / 10, 1], "words": [b"w\0"] * (i % 3)}
            writer.write(tw.encode_example(example))


def ids_in(batches):
    return [int(i) for batch in batches for i in batch["id"]]


@pytest.mark.parametrize("compression", ["none", "gzip", "zlib"])
def test_batches_are_tensorflows(tf, compression):
    write_examples("a.tfrecord", range(10), compression=compression)
    kind = "" if compression == "none" else compression.upper()
    records = [record.numpy() for record in tf.data.TFRecordDataset("a.tfrecord", kind)]
    assert list(tw.RecordReader("a.tfrecord")) == records
    theirs = tf.io.parse_example(
        records,
        {
            "x": tf.io.FixedLenFeature([2], tf.float32),
            "words": tf.io.RaggedFeature(tf.string, row_splits_dtype=tf.int64),
            "absent": tf.io.FixedLenFeature([], tf.float32, 0.1),
        },
    )
    features = {"x": tw.Feature("float32", (2,)), "words": tw.Feature(bytes)}
    features["absent"] = tw.Feature("float32", (), fallback=0.1)
    for ours in (tw.parse_examples(records, features), *tw.read_examples("a.tfrecord", features)):
        assert_same(ours["x"], theirs["x"].numpy())
        assert_same(ours["absent"], theirs["absent"].numpy())
        assert_same(ours["words"].values, theirs["words"].values.numpy())
        assert_same(ours["words"].row_splits, theirs["words"].row_splits.numpy())


def test_batches_may_be_kept_shuffled_and_sharded():
    for part in range(3):
        write_examples(f"train-{part}", range(100 * part, 100 * part + 100))
    assert ids_in(list(tw.read_examples("train-*", IDS, batch_size=7))) == list(range(300))
    one, two = (ids_in(tw.read_examples("train-*", IDS, shuffle=50, threads=n)) for n in (1, 2))
    assert one == two != sorted(one) == list(range(300))
    assert ids_in(tw.read_examples("train-*", IDS, shuffle=50, seed=1)) != one
    shards = [ids_in(tw.read_examples("train-*", IDS, shard=i, shard_count=2)) for i in range(2)]
    assert all(shards) and sorted(shards[0] + shards[1]) == list(range(300))
    assert len(ids_in(tw.read_examples(["train-0"], IDS, batch_size=7, drop_remainder=True))) == 98


def test_features_are_inferred_padded_and_renamed(torch):
    write_examples("a", range(3))
    assert tw.infer_features("a")["x"] == tw.Feature(np.dtype("float32"), (2,))
    assert sorted(next(tw.read_examples("a"))) == ["id", "words", "x"]
    features = {"text": tw.Feature("string", pad=True, fallback=b"-", name="words")}
    text = next(tw.read_examples("a", features, framework="torch"))["text"]
    assert text.values.tolist() == [[b"-", b"-"], [b"w\0", b"-"], [b"w\0", b"w\0"]]
    assert torch.equal(text.lengths, torch.tensor([0, 1, 2]))


def test_sequences_go_both_ways():
    steps = np.arange(6, dtype="float32").reshape(3, 2)
    wire = tw.encode_sequence_example({"id": 7}, {"x": steps, "r": [1, 2, 3]}, {"r": [0, 1, 3]})
    features = {"x": tw.Feature("float32", (2,), sequence=True)}
    features["r"] = tw.Feature("int64", sequence=True)
    batch = tw.parse_examples([wire], IDS | features)
    assert_same(batch["x"].values, steps[None])
    assert (batch["id"].tolist(), batch["x"].lengths.tolist()) == ([7], [3])
    assert [part.tolist() for part in batch["r"]] == [[1, 2, 3], [0, 2], [0, 1, 3]]


def test_a_float64_array_is_not_rounded_in_silence():
    with pytest.raises(tw.Error, match="x"):
        tw.encode_example({"x": np.array([0.1])})


def test_an_exception_keeps_the_old_file_and_the_new_records():
    write_examples("a", [1])
    with pytest.raises(KeyboardInterrupt), tw.RecordWriter("a") as writer:
        writer.write(b"new")
        raise KeyboardInterrupt
    assert ids_in(tw.read_examples("a", IDS)) == [1]
    assert list(tw.RecordReader("a.partial")) == [b"new"]
    with pytest.raises(ValueError, match="closed"):
        writer.write(b"late")


def test_a_writer_appends_flushes_and_discards():
    with tw.RecordWriter("log", append=True) as writer:
        writer.write(memoryview(b"one"))
        writer.flush()
        assert list(tw.RecordReader("log")) == [b"one"]
    with tw.RecordWriter("other") as writer:
        writer.write(b"two")
        writer.discard()
    assert os.listdir() == ["log"]
    with pytest.warns(ResourceWarning):
        tw.RecordWriter("forgotten")


def test_threads_share_a_writer_and_a_reader():
    records = [b"%d" % i * 100 for i in range(2000)]
    with ThreadPoolExecutor(4) as pool:
        with tw.RecordWriter("a") as writer:
            list(pool.map(writer.write, records))
        with tw.RecordReader("a") as reader:
            parts = list(pool.map(list, [reader] * 4))
    assert sorted(record for part in parts for record in part) == sorted(records)


def test_a_cut_file_gives_its_good_records_first():
    write_examples("a", range(3))
    os.truncate("a", os.path.getsize("a") - 1)
    reader = tw.RecordReader("a")
    assert next(reader) and next(reader)
    with pytest.raises(tw.Error, match="record 2"):
        next(reader)
    with pytest.raises(FileNotFoundError):
        tw.read_examples("absent", IDS)
