import gc
import os
import pickle
from collections.abc import Mapping
from pathlib import Path

import ml_dtypes
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra import numpy as hnp

import tensorwire as tw

from .helpers import SAMPLES, assert_all_same, assert_same, write_onnx

CUBE = np.arange(12 * 5 * 4, dtype="float32").reshape(12, 5, 4)
WEIGHTS = {"cube": CUBE, "turned": CUBE.T, "ids": np.arange(3), "scale": np.array(2, "float16")}
WEIGHTS |= {"empty": np.zeros((0, 2), "int8"), "large": np.ones((1024, 1024), "float32")}


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    path = tmp_path_factory.mktemp("weights") / "model.safetensors"
    tw.save_weights(path, WEIGHTS, metadata={"format": "pt"})
    return path


@pytest.mark.parametrize("name", ["m.safetensors", "m.npz", "m.pb"])
@pytest.mark.parametrize("fetch", [tw.load_weights, tw.map_weights, tw.open_weights])
def test_what_is_saved_is_read_from_a_path_or_from_bytes(name, fetch):
    tw.save_weights(name, WEIGHTS)
    assert_all_same(fetch(Path(name), threads=2), WEIGHTS)
    assert_all_same(fetch(Path(name).read_bytes()), WEIGHTS)


def test_safetensors_and_we_read_each_other(model):
    theirs = pytest.importorskip("safetensors.numpy")
    assert_all_same(theirs.load_file(model), WEIGHTS)
    theirs.save_file({"cube": CUBE}, "theirs.safetensors")
    assert_all_same(tw.load_weights("theirs.safetensors"), {"cube": CUBE})


def test_a_checkpoint_has_tensorflows_values(tf):
    weights = tw.load_weights(SAMPLES / "keras_model")
    reader = tf.train.load_checkpoint(str(SAMPLES / "keras_model/variables/variables"))
    with tw.open_weights(SAMPLES / "keras_model") as opened:
        assert opened and set(opened) <= set(weights)
        for name, weight in opened.items():
            assert_same(weights[name], reader.get_tensor(weight.entry.path))


def test_options_and_metadata_carry_over(model):
    loaded = tw.load_weights(model, dtype=ml_dtypes.bfloat16, include=["cube", "i*"])
    assert_all_same(loaded, {"cube": CUBE.astype("bfloat16"), "ids": WEIGHTS["ids"]})
    tw.save_weights("copy.safetensors", loaded, metadata={"step": "7"})
    assert tw.open_weights("copy.safetensors").metadata == {"format": "pt", "step": "7"}
    tw.save_weights("copy.npz", tw.open_weights(model, include="cube"), dtype="float64")
    assert_all_same(np.load("copy.npz"), {"cube": CUBE.astype("float64")})


def test_mapped_arrays_are_read_only_and_outlive_the_file():
    tw.save_weights("m.safetensors", WEIGHTS)
    arrays = [tw.map_weights("m.safetensors")["cube"], tw.open_weights("m.safetensors").map("cube")]
    assert os.path.abspath("m.safetensors") in Path("/proc/self/maps").read_text()
    os.remove("m.safetensors")
    gc.collect()
    for array in arrays:
        assert_same(array, CUBE)
        with pytest.raises(ValueError):
            array[0] = 1
        with pytest.raises(ValueError):
            array.flags.writeable = True


def test_torch_may_change_a_mapped_tensor_and_the_source_stays(torch, model):
    before = model.read_bytes()
    for source in (model, before):
        state = tw.map_weights(source, framework="torch")
        for tensor in state.values():
            tensor += 1
        assert_all_same(state, {name: np.asarray(array + 1) for name, array in WEIGHTS.items()})
        assert_all_same(tw.map_weights(source), WEIGHTS)
    assert model.read_bytes() == before


def test_a_state_dict_goes_both_ways(torch):
    layer, other = (torch.nn.BatchNorm1d(3).to(torch.bfloat16) for _ in range(2))
    torch.nn.init.normal_(layer.weight)
    tw.save_weights("layer.safetensors", layer.state_dict(keep_vars=True))
    torch.save(tw.load_weights("layer.safetensors", framework="torch"), "layer.pt")
    for state in (torch.load("layer.pt"), tw.load_weights("layer.pt", framework="torch")):
        other.load_state_dict(state, assign=True)
        assert torch.equal(other.weight, layer.weight)
    opened = tw.open_weights("layer.safetensors", framework="torch")
    assert torch.equal(opened["weight"][::-1], layer.weight.flip(0))
    assert torch.equal(opened["weight"][1], layer.weight[1])


def test_an_open_model_is_a_mapping(model):
    with tw.open_weights(model, dtype="float64") as opened:
        assert isinstance(opened, Mapping) and sorted(opened) == sorted(WEIGHTS)
        assert "cube" in opened and "cubes" not in opened and opened.get(3) is None
        assert (opened["cube"].shape, opened["cube"].dtype) == (CUBE.shape, "float64")
        assert {entry.role for entry in opened.entries()} == {"weight"}
        assert_same(pickle.loads(pickle.dumps(opened)).read("cube"), CUBE.astype("float64"))
        with pytest.raises(KeyError, match="cube") as caught:
            opened["cubes"]
        assert isinstance(caught.value, tw.Error) and caught.value.tensor == "cubes"
    with pytest.raises(ValueError, match="closed"):
        opened["cube"]


ROWS = hnp.arrays("int16", hnp.array_shapes(max_dims=2, min_side=0), elements=st.integers(-12, 11))
FIRST = ROWS | ROWS.map(np.ndarray.tolist) | hnp.arrays(bool, 12) | st.slices(12)
SECOND = st.slices(5) | st.integers(-5, 4) | st.just([3]) | st.none() | st.just(...)


@settings(max_examples=600)
@given(hnp.basic_indices(CUBE.shape, allow_newaxis=True) | FIRST | st.tuples(FIRST, SECOND))
def test_an_index_picks_what_numpy_picks(model, key):
    assert_same(tw.open_weights(model)["cube"][key], CUBE[key])


@pytest.mark.parametrize("key", [12, -13, [0, 12], 1.5, (0, 0, 0, 0), (..., ...), "a", True])
def test_a_bad_index_is_an_index_error(model, key):
    with pytest.raises(IndexError):
        tw.open_weights(model)["cube"][key]


def test_only_the_part_is_read(model):
    large = tw.open_weights(model, max_decoded_bytes=10_000)["large"]
    assert large[100:110, :64].shape == (10, 64)
    assert large[[1000, 3]].shape == large[::512].shape == (2, 1024)
    with pytest.raises(tw.Error, match="max_decoded_bytes"):
        large.read()


def test_a_part_is_read_in_place(model):
    out = np.zeros((4, 5, 2), "float64")
    tw.open_weights(model).read("cube", np.s_[3:5], dtype="float64", out=out.T)
    assert_same(out.T, CUBE[3:5].astype("float64"))


def test_failures_of_the_system_are_os_errors():
    with pytest.raises(FileNotFoundError, match="absent"):
        tw.load_weights("absent.safetensors")
    with pytest.raises(FileNotFoundError):
        tw.save_weights("absent/m.npz", WEIGHTS)
    with pytest.raises(ValueError, match="null"):
        tw.load_weights("a\0b")


def test_bad_data_names_the_tensor():
    with pytest.raises(tw.Error) as caught:
        tw.save_weights("m.npz", {"w": np.array([1e30])}, dtype="float16")
    assert (caught.value.code, caught.value.tensor) == ("lossy", "w")
    with pytest.raises(TypeError, match="'w'"):
        tw.save_weights("m.npz", {"w": None})
    assert os.listdir() == []


def test_an_exception_from_on_progress_leaves_the_old_file():
    def stop(done, total):
        if done == 2:
            raise KeyboardInterrupt

    tw.save_weights("m.safetensors", {"old": CUBE})
    with pytest.raises(KeyboardInterrupt):
        tw.save_weights("m.safetensors", WEIGHTS, on_progress=stop)
    assert os.listdir() == ["m.safetensors"] and list(tw.load_weights("m.safetensors")) == ["old"]


def test_shards_are_saved_and_loaded():
    os.mkdir("shards")
    tw.save_weights("shards/model.safetensors", WEIGHTS, max_shard_bytes=1 << 20)
    assert len(list(Path("shards").glob("*.safetensors"))) > 1
    assert_all_same(tw.load_weights("shards"), WEIGHTS)


def test_an_updated_model_computes_with_the_new_weight(onnx):
    from onnx.reference import ReferenceEvaluator

    write_onnx(onnx, "model.onnx", np.zeros((5, 4), "float32"))
    tw.update_weights("model.onnx", "tuned.onnx", {"head.weight": CUBE[1]})
    x = np.ones((1, 5), "float32")
    assert_same(ReferenceEvaluator("tuned.onnx").run(None, {"x": x})[0], x @ CUBE[1])
    wide = {"head.weight": CUBE[1].astype("float64")}
    with pytest.raises(tw.Error, match="`convert`"):
        tw.update_weights("model.onnx", "model.onnx", wide)
    tw.update_weights("model.onnx", "model.onnx", wide, convert=True)
    assert_same(tw.load_weights("model.onnx")["head.weight"], CUBE[1])
