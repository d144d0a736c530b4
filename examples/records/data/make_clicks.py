"""Has TensorFlow write the sample files beside this script, and the scores that they should get."""

from pathlib import Path

import numpy as np
import tensorflow as tf  # type: ignore[import-untyped]

FOLDER = Path(__file__).parent


def main() -> None:
    random = np.random.default_rng(1)
    # Eighths keep the arithmetic exact, in whatever order it is done.
    count_weights, id_weights = ((random.integers(1, 9, n) / 8).astype(np.float32) for n in (6, 64))
    for name, weights in [("count_weights.pb", count_weights), ("id_weights.pb", id_weights)]:
        (FOLDER / name).write_bytes(tf.make_tensor_proto(weights).SerializeToString())

    lines = []
    with tf.io.TFRecordWriter(str(FOLDER / "clicks.tfrecord.gz"), "GZIP") as writer:
        for row in range(12):
            example = tf.train.Example()
            ids = random.integers(-(2**63), 2**63, random.integers(0, 6))
            example.features.feature["ids"].int64_list.value.extend(ids)
            score = id_weights[ids % len(id_weights)].sum()
            if row % 5 != 4:
                counts = random.integers(0, 10, len(count_weights))
                example.features.feature["counts"].float_list.value.extend(counts)
                score += counts @ count_weights
            writer.write(example.SerializeToString(deterministic=True))
            lines.append(f"{score:g}\n")
    (FOLDER / "score_examples.txt").write_text("".join(lines))


if __name__ == "__main__":
    main()
