import gc
import pickle
import tracemalloc

import ml_dtypes
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra import numpy as hnp

import tensorwire as tw

from .helpers import assert_same

PLAIN = ["float16", "float32", "float64", "complex64", "complex128", "bool"]
PLAIN += [f"{sign}int{bits}" for sign in ("", "u") for bits in (8, 16, 32, 64)]
FLOAT8 = ["float8_e4m3fn", "float8_e4m3fnuz", "float8_e5m2", "float8_e5m2fnuz"]
SMALL = {"int4": (-8, 7), "uint4": (0, 15), "int2": (-2, 1), "uint2": (0, 3)}
SMALL["float4_e2m1fn"] = (-4, 4)
ENCODINGS = st.sampled_from(["automatic", "typed", "compact"])


@st.composite
def arrays(draw, dtypes):
    name = draw(st.sampled_from(dtypes))
    shape = draw(hnp.array_shapes(min_dims=0, max_dims=4, min_side=0, max_side=6))
    if name == "string":
        return draw(hnp.arrays(object, shape, elements=st.binary(max_size=20)))
    if name in PLAIN:
        finite = hnp.from_dtype(np.dtype(name), allow_nan=False)
        return draw(hnp.arrays(name, shape, elements=finite))
    values = st.integers(*SMALL.get(name, (-100, 100)))
    return draw(hnp.arrays("int8", shape, elements=values)).astype(getattr(ml_dtypes, name))


@st.composite
def layouts(draw, array):
    """The same values, in memory of another order, step, alignment or byte order."""
    order = draw(st.permutations(range(array.ndim)))
    steps = [draw(st.sampled_from([1, -1, 2, -3])) for _ in order]
    dtype = array.dtype
    if dtype.name in PLAIN and draw(st.booleans()):
        dtype = dtype.newbyteorder()
    shape = [array.shape[axis] * abs(steps[axis]) for axis in order]
    if not dtype.hasobject and draw(st.booleans()):
        room = np.zeros(shape, [("padding", "u1"), ("values", dtype)])["values"]
    else:
        room = np.zeros(shape, dtype)
    view = room.transpose(np.argsort(order))[(*(slice(None, None, s) for s in steps), ...)]
    view[...] = array
    return view


@settings(max_examples=300)
@given(arrays([*PLAIN, "bfloat16", "string"]), ENCODINGS)
def test_round_trips_with_tensorflow(tf, array, encoding):
    theirs = tf.make_tensor_proto(array)
    assert_same(tw.decode(theirs), array)
    assert_same(tw.decode(theirs.SerializeToString()), array)
    ours = tw.encode(array, encoding=encoding)
    assert_same(np.array(tf.io.parse_tensor(ours, theirs.dtype).numpy(), array.dtype), array)
    # Of TensorFlow's two readers, the one in Python cannot read the compact forms of strings.
    if encoding != "compact" or not array.dtype.hasobject:
        assert_same(tf.make_ndarray(type(theirs).FromString(ours)), array)


@settings(max_examples=300)
@given(arrays([*PLAIN, *FLOAT8, *SMALL, "bfloat16"]), ENCODINGS)
def test_round_trips_with_onnx(onnx, array, encoding):
    assert_same(tw.decode(onnx.numpy_helper.from_array(array)), array)
    ours = onnx.TensorProto.FromString(
        tw.encode(array, dialect="onnx", encoding=encoding, name="w")
    )
    assert ours.name == "w"
    # onnx cannot read a 2-bit scalar, even its own, so that is read as a vector.
    if array.dtype.name.endswith("int2") and array.ndim == 0:
        ours.dims.append(1)
        array = array.reshape(1)
    assert_same(onnx.numpy_helper.to_array(ours), array)


@settings(max_examples=300)
@given(arrays([*PLAIN, "bfloat16", "int4", "uint4", "string"]), ENCODINGS, st.data())
def test_any_layout_is_read_and_filled(array, encoding, data):
    wire = tw.encode(array, encoding=encoding)
    assert tw.encode(data.draw(layouts(array)), encoding=encoding) == wire
    out = data.draw(layouts(np.zeros_like(array)))
    assert tw.decode(wire, out=out) is out
    assert_same(out.astype(array.dtype), array)


@settings(max_examples=500)
@given(arrays(["float32", "int64", "string"]), ENCODINGS, st.data())
def test_damaged_bytes_give_an_array_or_an_error(array, encoding, data):
    wire = bytearray(tw.encode(array, encoding=encoding))
    wire[data.draw(st.integers(0, len(wire) - 1))] = data.draw(st.integers(0, 255))
    try:
        assert tw.decode(wire, max_fill_bytes=1 << 20).shape == tw.inspect(wire).shape
    except tw.Error as error:
        assert error.message and error.offset <= len(wire)


def test_strings_keep_every_byte():
    assert tw.decode(tw.encode([b"a\0", "é"])).tolist() == [b"a\0", "é".encode()]
    assert tw.decode(tw.encode(b"\0"))[()] == b"\0"
    assert tw.decode(tw.encode(np.array([["é", "bc"]]).T)).tolist() == [["é".encode()], [b"bc"]]


def test_quantized_integers_are_plain_ones():
    wire = tw.encode(np.int8([-3, 4]), dtype="qint8")
    assert tw.inspect(wire).dtype_name == "qint8"
    assert_same(tw.decode(wire), np.int8([-3, 4]))
    assert_same(tw.decode(wire, out=np.zeros(2, "int8")), np.int8([-3, 4]))
    assert tw.encode(np.int8([-3, 4]).view([("qint8", "i1")])) == wire


def test_an_array_keeps_the_librarys_memory_and_no_copy_is_made():
    source = np.arange(1 << 20, dtype="float32").reshape(1024, 1024)
    tracemalloc.start()
    wire = tw.encode(source.T)
    array = tw.decode(wire)
    tw.decode(wire, out=array.T)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 1.1 * len(wire)
    assert array.ctypes.data % 64 == 0 and array.flags.writeable and not array.flags.owndata
    row = array[7]
    del array, wire
    gc.collect()
    assert_same(row, source[7])


def test_out_may_overlap_the_input():
    values = np.arange(5000, dtype="int64")
    wire = tw.encode(values, encoding="typed")
    out = np.zeros_like(values)
    out.view("u1")[: len(wire)] = np.frombuffer(wire, "u1")
    assert_same(tw.decode(out.view("u1")[: len(wire)], out=out), values)


@pytest.mark.parametrize("out", [np.ones(3, "f4"), np.ones(2, "f8"), np.ones((1, 2), ">f4")])
def test_out_must_match_and_is_then_untouched(out):
    with pytest.raises(tw.Error):
        tw.decode(tw.encode(np.zeros(2, "f4")), out=out)
    assert (out == 1).all()


def test_an_error_has_members_and_pythons_names():
    with pytest.raises(ValueError, match="`out_of_range`") as caught:
        tw.decode(tw.encode([1e30]), dtype=np.float16)
    error = pickle.loads(pickle.dumps(caught.value))
    assert (type(error), error.code, error.option) == (tw.Error, "lossy", "out_of_range")
    assert tw.convert([1e30], "float16", out_of_range="clamp")[0] == 65504
    with pytest.raises(tw.Error, match="`max_decoded_bytes`") as caught:
        tw.decode(tw.encode(np.ones(100)), max_decoded_bytes=8)
    assert "::" not in caught.value.message


def test_a_shape_that_numpy_cannot_hold_is_an_error():
    with pytest.raises(tw.Error):
        tw.decode(b"\x08\x01\x12\xa0\x02" + b"\x12\x02\x08\x01" * 72)


@pytest.mark.parametrize(
    ("call", "kind", "words"),
    [
        (lambda: tw.decode("text"), TypeError, "bytes-like"),
        (lambda: tw.decode(None), TypeError, "bytes-like"),
        (lambda: tw.decode(b"", dtpye="f4"), TypeError, "dtpye"),
        (lambda: tw.decode(b"", max_depth="1"), TypeError, "max_depth"),
        (lambda: tw.decode(b"", max_tensors=-1), ValueError, "max_tensors"),
        (lambda: tw.decode(b"", dtype="datetime64[s]"), TypeError, "datetime64"),
        (lambda: tw.decode(tw.encode([1]), framework="jax"), ValueError, "framework"),
        (lambda: tw.decode(tw.encode([1]), out=[0]), TypeError, "out"),
        (lambda: tw.decode(tw.encode([1]), out=np.broadcast_to(0, 1)), ValueError, "read-only"),
        (lambda: tw.decode(tw.encode([b"ab"]), out=np.zeros(1, "S1")), TypeError, "object array"),
        (lambda: tw.encode([1], encoding="sparse"), ValueError, "'compact'"),
        (lambda: tw.encode(None), TypeError, "NoneType"),
        (lambda: tw.encode([1, "a"]), TypeError, "int"),
        (lambda: tw.encode(np.zeros(1, "longdouble")), TypeError, "dtype"),
    ],
)
def test_misuse_names_its_cause(call, kind, words):
    with pytest.raises(kind, match=words):
        call()


@pytest.mark.parametrize("name", ["float32", "bfloat16", "float8_e4m3fn", "int64", "bool"])
def test_torch_tensors_come_and_go_by_dlpack(torch, name):
    tensor = torch.arange(12).reshape(3, 4).to(getattr(torch, name))
    wire = tw.encode(tensor.T)
    assert tw.decode(wire).astype("f4").tolist() == tensor.T.float().tolist()
    back = tw.decode(wire, framework="torch", dtype=tensor.dtype)
    assert back.dtype == tensor.dtype and torch.equal(back.float(), tensor.T.float())
    out = torch.zeros_like(tensor)
    tw.decode(wire, out=out.T)
    assert torch.equal(out.float(), tensor.float())


def test_torchs_lazy_views_and_parameters_give_their_values(torch):
    assert tw.decode(tw.encode(torch.ones(2, requires_grad=True))).tolist() == [1, 1]
    assert tw.decode(tw.encode(torch.tensor([1 + 2j]).conj())).tolist() == [1 - 2j]
    assert tw.decode(tw.encode(torch.tensor([1 + 2j]).conj().imag)).tolist() == [-2]


def test_dlpacks_read_only_flag_is_honoured():
    class Exporter:
        def __dlpack__(self, **options):
            return array.__dlpack__(**options)

    array = np.arange(6.0)[::-2]
    assert_same(tw.decode(tw.encode(Exporter())), array)
    array.flags.writeable = False
    with pytest.raises((ValueError, BufferError), match=r"read-?only"):
        tw.decode(tw.encode(np.zeros(3)), out=Exporter())


def test_tensorflows_own_tensors_are_inputs(tf):
    assert tw.decode(tw.encode(tf.constant([[1, 2]]))).tolist() == [[1, 2]]
    assert tw.decode(tw.encode(tf.constant([b"a"]))).tolist() == [b"a"]


def test_finds_tensors_by_name_class_object_or_descriptor_set(onnx):
    from google.protobuf import descriptor_pb2

    weight = np.float32([[1, 2]])
    graph = onnx.GraphProto(initializer=[onnx.numpy_helper.from_array(weight, "w")])
    schemas = descriptor_pb2.FileDescriptorSet()
    graph.DESCRIPTOR.file.CopyToProto(schemas.file.add())
    with open("schemas", "wb") as file:
        file.write(schemas.SerializeToString().replace(b"GraphProto", b"GraphOfOwn"))
    wire = graph.SerializeToString()
    for found in [
        tw.find_tensors(bytearray(wire), "onnx.GraphProto"),
        tw.find_tensors(wire, onnx.GraphProto),
        tw.find_tensors(graph),
        tw.find_tensors(wire, "onnx.GraphOfOwn", descriptor_set="schemas"),
    ]:
        assert [(t.path, t.name, t.info.shape) for t in found] == [("initializer[0]", "w", (1, 2))]
        assert_same(found["w"], weight)
        assert_same(found[0].decode(dtype="f8", out=np.zeros((1, 2))), weight.astype("f8"))
        assert "v" not in found
    with pytest.raises(tw.Error, match="no message"):
        tw.find_tensors(wire, "onnx.Nothing")
    with pytest.raises(TypeError, match="find_tensors"):
        tw.decode(graph)
