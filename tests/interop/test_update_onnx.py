"""onnx's full checker accepts the models that we update, and ONNX Runtime runs them."""

import numpy as np
import onnx
import onnxruntime
from onnx import TensorProto, helper, numpy_helper

from updating import UpdateTest, halved


def value(name, shape, kind=TensorProto.FLOAT):
    return helper.make_tensor_value_info(name, kind, shape)


def constant(name, array):
    return helper.make_node("Constant", [], [name], value=numpy_helper.from_array(array))


def model_of(nodes, weights, inputs, output, ir_version=9, opset=17, **parts):
    tensors = [numpy_helper.from_array(array, name) for name, array in weights.items()]
    graph = helper.make_graph(nodes, "test", inputs, [output], tensors)
    imports = [helper.make_opsetid("", opset)]
    if ir_version > 3:
        imports += [helper.make_opsetid("own", 1), helper.make_opsetid("ai.onnx.ml", 3)]
    return helper.make_model(graph, ir_version=ir_version, opset_imports=imports, **parts)


def run(path, x, full_check=True):
    onnx.checker.check_model(path, full_check=full_check)
    return onnxruntime.InferenceSession(path).run(None, {"x": x})[0]


class Updated(UpdateTest):
    def saved(self, model, **options):
        onnx.save(model, self.folder / "model.onnx", **options)
        return self.folder / "model.onnx"

    def nested_model(self, weights):
        """y = (x w + c) * inner * b + shift, with a weight in each kind of place."""
        nodes = [
            constant("inner", weights["inner"]),
            helper.make_node("Mul", ["sum", "inner"], ["scaled"]),
            helper.make_node("Mul", ["scaled", "b"], ["then"]),
        ]
        then = helper.make_graph(nodes, "then", [], [value("then", [2, 40])])
        nodes = [helper.make_node("Identity", ["sum"], ["else"])]
        otherwise = helper.make_graph(nodes, "else", [], [value("else", [2, 40])])
        nodes = [
            constant("shift", weights["shift"]),
            helper.make_node("Add", ["a", "shift"], ["z"]),
        ]
        shift = helper.make_function(
            "own", "Shift", ["a"], ["z"], nodes, [helper.make_opsetid("", 17)]
        )
        nodes = [
            helper.make_node("MatMul", ["x", "w"], ["product"]),
            constant("c", weights["c"]),
            helper.make_node("Add", ["product", "c"], ["sum"]),
            helper.make_node("ReduceMax", ["x"], ["largest"], keepdims=0),
            helper.make_node("Cast", ["largest"], ["yes"], to=TensorProto.BOOL),
            helper.make_node("If", ["yes"], ["chosen"], then_branch=then, else_branch=otherwise),
            helper.make_node("Shift", ["chosen"], ["shifted"], domain="own"),
            helper.make_node("Reshape", ["shifted", "shape"], ["y"]),
        ]
        stored = {
            "w": weights["w"],
            "b": weights["b"],
            "shape": np.int64([80]),
        }
        model = model_of(nodes, stored, [value("x", [2, 50])], value("y", [80]), functions=[shift])
        model.graph.value_info.extend([value("w", [50, 40]), value("c", [40])])
        return model

    def nested_weights(self):
        return {"w": self.floats(50, 40)} | {
            n: self.floats(40) for n in ("b", "c", "inner", "shift")
        }

    def check_nested(self, path, weights):
        x = self.floats(2, 50)
        expected = (x @ weights["w"] + weights["c"]) * weights["inner"] * weights["b"]
        self.assert_close(run(path, x), (expected + weights["shift"]).ravel())

    def test_weights_everywhere_are_changed_and_halved(self):
        for external in (False, True):
            model = self.nested_model(self.nested_weights())
            path = self.saved(model, save_as_external_data=external, location="weights.bin")
            new = self.nested_weights()
            (self.folder / "other").mkdir(exist_ok=True)
            out = self.update(path, self.folder / "other" / "new.onnx", new)
            self.check_nested(out, new)
            for _ in range(2):
                self.update(out, out, dtype="float16")
                self.check_nested(out, {name: halved(array) for name, array in new.items()})
            w = onnx.load(out, load_external_data=False).graph.initializer[0]
            self.assertEqual((w.name, w.data_location), ("w", int(external)))

    def test_an_old_model_lists_its_weights_as_inputs(self):
        w, x = self.floats(50, 40), self.floats(2, 50)
        nodes = [helper.make_node("MatMul", ["x", "w"], ["y"])]
        inputs = [value("x", [2, 50]), value("w", [50, 40])]
        path = self.saved(model_of(nodes, {"w": w}, inputs, value("y", [2, 40]), 3, 8))
        self.assert_close(run(self.update(path, path, dtype="float16"), x), x @ halved(w))

    def test_the_scales_of_a_resize_stay_exact(self):
        nodes = [
            helper.make_node("Mul", ["x", "w"], ["product"]),
            helper.make_node("Resize", ["product", "", "scales"], ["y"]),
        ]
        weights = {"w": self.floats(1, 3000), "scales": np.float32([1, 1.0004])}
        path = self.saved(model_of(nodes, weights, [value("x", [1, 3000])], value("y", [1, 3001])))
        out = self.update(path, path, dtype="bfloat16")
        self.assertEqual(run(out, self.floats(1, 3000)).shape, (1, 3001))

    def test_a_sparse_weight_gets_other_places(self):
        model = model_of(
            [helper.make_node("Add", ["x", "s"], ["y"])],
            {},
            [value("x", [2, 3])],
            value("y", [2, 3]),
        )
        values = numpy_helper.from_array(np.float32([5]), "s")
        indices = numpy_helper.from_array(np.int64([[1, 2]]))
        model.graph.sparse_initializer.append(helper.make_sparse_tensor(values, indices, [2, 3]))
        path, x = self.saved(model), self.floats(2, 3)
        new = np.float32([[0.1, 0, 0.2], [0, 0.3, 0]])
        # The full check refuses every operator that is given a sparse tensor.
        self.assert_close(run(self.update(path, path, {"s": new}), x, False), x + new)
        self.assert_close(run(self.update(path, path, dtype="float16"), x, False), x + halved(new))

    def test_weights_in_attributes_are_changed(self):
        nodes = [
            helper.make_node(
                "Scaler", ["x"], ["z"], domain="ai.onnx.ml", offset=[0.0] * 2, scale=[1.0] * 2
            ),
            helper.make_node("Constant", [], ["c"], value_float=1.0),
            helper.make_node("Add", ["z", "c"], ["y"]),
        ]
        path = self.saved(model_of(nodes, {}, [value("x", [1, 2])], value("y", [1, 2])))
        out = self.update(path, path, {"z/scale": np.float32([2, 3]), "c": np.float32(10)})
        self.assert_close(run(out, np.float32([[1, 1]])), [[12, 13]])
