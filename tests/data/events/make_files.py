"""Writes the event files of this folder with the real TensorFlow (2.19)."""

import shutil
import tempfile
from pathlib import Path

import tensorflow as tf

HERE = Path(__file__).parent
LOSSES = {0: 2.5, 10: 1.25, 20: 0.0, 30: 0.125}
VALUES = [-1.0, 0.5, 0.5, 2.0]


def keep(folder, name):
    # The writer's own name for the file holds the name of the machine.
    (HERE / name).parent.mkdir(parents=True, exist_ok=True)
    shutil.copyfile(next(Path(folder).iterdir()), HERE / name)


def write_v2(name, steps):
    with tempfile.TemporaryDirectory() as folder:
        writer = tf.summary.create_file_writer(folder)
        with writer.as_default():
            for step in steps:
                tf.summary.scalar("loss", LOSSES[step], step=step)
            tf.summary.histogram("weights", VALUES, step=steps[-1], buckets=3)
            tf.summary.text("remark", "fine", step=steps[-1])
        writer.close()
        keep(folder, name)


def write_v1(name):
    v1 = tf.compat.v1
    with tempfile.TemporaryDirectory() as folder, tf.Graph().as_default(), v1.Session() as session:
        loss = v1.placeholder(tf.float32, [])
        scalar = v1.summary.scalar("loss", loss)
        others = v1.summary.merge(
            [
                v1.summary.histogram("weights", tf.constant(VALUES)),
                v1.summary.tensor_summary("matrix", tf.constant([[1, 2], [3, 4]])),
                v1.summary.image("picture", tf.zeros([1, 2, 2, 1])),
            ]
        )
        writer = v1.summary.FileWriter(folder, session.graph)
        for step, value in LOSSES.items():
            writer.add_summary(session.run(scalar, {loss: value}), step)
        writer.add_summary(session.run(others), 30)
        writer.close()
        keep(folder, name)


write_v1("v1/events.out.tfevents.1000.host")
# A run that was stopped and resumed has a file for each start.
write_v2("v2/events.out.tfevents.999.host.1.0.v2", [0, 10])
write_v2("v2/events.out.tfevents.1000.host.2.0.v2", [20, 30])
