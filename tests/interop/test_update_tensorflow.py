"""TensorFlow loads the models that we update, and they compute with the new weights."""

import numpy as np
import tensorflow as tf
from tensorflow.python.framework.convert_to_constants import convert_variables_to_constants_v2

from updating import UpdateTest, halved

v1 = tf.compat.v1


def run_graph(path, output, feeds):
    with tf.Graph().as_default(), v1.Session() as session, open(path, "rb") as file:
        tf.import_graph_def(v1.GraphDef.FromString(file.read()), name="")
        return session.run(output, feeds)


class Updated(UpdateTest):
    def test_a_keras_export_runs_with_its_new_head(self):
        layers = tf.keras.layers
        model = tf.keras.Sequential([tf.keras.Input((5,)), layers.Dense(30), layers.Dense(4)])
        path = self.folder / "model"
        model.export(str(path), verbose=False)
        x = self.floats(3, 5)
        for out in (self.folder / "new", path):
            kernel = model.layers[-1].kernel
            kernel.assign(self.floats(30, 4))
            self.update(path, out, {kernel.path: kernel.numpy()})
            loaded = tf.saved_model.load(str(out))
            self.assert_close(loaded.serve(x), model(x))
            with tf.Graph().as_default(), v1.Session() as session:
                serve = v1.saved_model.load(session, ["serve"], str(out)).signature_def["serve"]
                (given,), (wanted,) = serve.inputs.values(), serve.outputs.values()
                found = session.run(wanted.name, {given.name: x})
            self.assert_close(found, model(x))

    def test_assets_strings_and_graph_constants(self):
        (self.folder / "words.txt").write_text("kept")
        module = tf.Module()
        module.words = tf.saved_model.Asset(str(self.folder / "words.txt"))
        module.labels = tf.Variable(["a", "b"], name="labels")
        scale = self.floats(8)
        module.run = tf.function(
            lambda x: (
                x * tf.constant(scale, name="scale"),
                module.labels.read_value(),
                tf.io.read_file(module.words),
            ),
            input_signature=[tf.TensorSpec([8])],
        )
        tf.saved_model.save(module, str(self.folder / "model"))
        changed = {"scale": self.floats(8), "labels": np.array([b"cat" * 100, b""])}
        out = self.update(self.folder / "model", self.folder / "new", changed)
        tf.io.gfile.rmtree(str(self.folder / "model"))
        loaded = tf.saved_model.load(out)
        product, labels, words = loaded.run(tf.ones(8))
        self.assert_close(product, changed["scale"])
        self.assertEqual(list(labels.numpy()), list(changed["labels"]))
        self.assertEqual(words.numpy(), b"kept")

    def test_a_checkpoint_keeps_its_iterator_and_many_variables(self):
        def state():
            many = [tf.Variable(0.0, name=f"v{i}{'x' * 200}") for i in range(40)]
            return tf.train.Checkpoint(
                w=tf.Variable(tf.zeros([3]), name="w"),
                many=many,
                data=iter(tf.data.Dataset.range(9)),
            )

        old = state()
        next(old.data)
        old.many[33].assign(5.0)
        prefix = old.write(str(self.folder / "ckpt"))
        self.update(prefix, prefix, {"w": np.float32([1, 2, 3])})
        new = state()
        new.read(prefix).assert_consumed()
        self.assertEqual((list(new.w.numpy()), new.many[33].numpy()), ([1, 2, 3], 5))
        self.assertEqual(next(new.data).numpy(), 1)

    def test_partitioned_variables_restore_by_their_meta_graph(self):
        with tf.Graph().as_default(), v1.Session() as session:
            parts = v1.fixed_size_partitioner(3)
            a, b = (v1.get_variable(name, [6, 2], partitioner=parts) for name in "ab")
            tf.add(a, b, name="sum")
            session.run(v1.global_variables_initializer())
            kept = session.run(tf.identity(b))
            prefix = v1.train.Saver(sharded=True).save(session, str(self.folder / "old"))
        new = self.floats(6, 2)
        for model, name in ((prefix, "by_prefix"), (prefix + ".meta", "by_graph")):
            out = self.update(model, self.folder / name, {"a": new})
            with tf.Graph().as_default(), v1.Session() as session:
                v1.train.import_meta_graph(out + ".meta").restore(session, out)
                self.assert_close(session.run("sum:0"), new + kept)

    def test_saved_tensors_restore_as_a_checkpoint(self):
        arrays = {f"{'long name ' * 30}{i}": self.floats(i % 3) for i in range(3000)}
        arrays |= {"text": np.array([b"a", b"bc"]), "flag": np.array(True)}
        np.savez(self.folder / "arrays.npz", **arrays)
        self.run_program("save", self.folder / "arrays.npz", self.folder / "ckpt.index", 0)
        reader = tf.train.load_checkpoint(str(self.folder / "ckpt"))
        self.assertEqual(set(reader.get_variable_to_shape_map()), set(arrays))
        for name, array in arrays.items():
            np.testing.assert_array_equal(reader.get_tensor(name), array)

        old = tf.train.Checkpoint(layer=tf.Variable([1.0, 2.0], name="kernel"))
        self.run_program("save", old.write(str(self.folder / "a")), self.folder / "b.index", 0)
        new = tf.train.Checkpoint(layer=tf.Variable([0.0, 0.0]))
        new.read(str(self.folder / "b")).assert_consumed()
        self.assertEqual(list(new.layer.numpy()), [1, 2])

    def test_a_frozen_graph_is_changed_and_halved(self):
        w, inner, x = self.floats(50, 40), self.floats(40), self.floats(2, 50)

        @tf.function(input_signature=[tf.TensorSpec([2, 50], name="x")])
        def model(x):
            y = x @ tf.constant(w, name="w")
            return tf.cond(
                tf.size(y) > tf.argmax(y[0], output_type=tf.int32), lambda: y * inner, lambda: y
            )

        frozen = convert_variables_to_constants_v2(model.get_concrete_function(), False)
        path = self.folder / "graph.pb"
        path.write_bytes(frozen.graph.as_graph_def().SerializeToString())
        size, output = path.stat().st_size, frozen.outputs[0].name
        new = self.floats(50, 40)
        self.update(path, path, {"w": new})
        self.assert_close(run_graph(path, output, {"x:0": x}), x @ new * inner)
        for _ in range(2):
            self.update(path, path, dtype="float16")
            self.assert_close(run_graph(path, output, {"x:0": x}), x @ halved(new) * halved(inner))
        self.assertLess(path.stat().st_size, size * 0.7)
