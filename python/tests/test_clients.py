import asyncio

import numpy as np
import pytest

import tensorwire as tw

from .helpers import assert_all_same

grpc = pytest.importorskip("grpc")

INPUTS = {"x": np.arange(6, dtype="float32").reshape(3, 2).T, "ids": np.array([-1, 1 << 40])}
INPUTS |= {"text": np.array([b"a", "é".encode()], object), "flags": np.array([True, False])}


def test_predict(predict_address):
    with grpc.insecure_channel(predict_address) as channel:
        client = tw.PredictClient(channel)
        outputs = client.predict("model", INPUTS, version=3, signature_name="s", timeout=60)
        assert_all_same(outputs, INPUTS)
        assert (outputs.model, outputs.version, outputs.signature_name) == ("model", 3, "s")
        assert list(client.predict("model", INPUTS, output_filter=["ids"])) == ["ids"]
        converting = tw.PredictClient(channel, encode={"dtype": "f2"}, decode={"dtype": "f8"})
        assert converting.predict("model", {"x": [0.1]})["x"].tolist() == [float(np.float16(0.1))]


def test_predict_metadata(predict_address):
    with grpc.insecure_channel(predict_address) as channel:
        model = tw.PredictClient(channel).metadata("model", version=3)
        assert (model.name, model.versions) == ("model", ["3"])
        assert model.inputs == [("x", np.dtype("float32"), (-1, 0, 3))]
        assert model.outputs == [("y", np.dtype(object), None)]
        with pytest.raises(tw.Error, match="serving_default"):
            tw.PredictClient(channel).metadata("model", signature_name="other")


def test_each_kind_of_failure_has_its_own_exception(predict_address):
    with grpc.insecure_channel(predict_address) as channel:
        client = tw.PredictClient(channel)
        with pytest.raises(grpc.RpcError, match="NOT_FOUND"):
            client.predict("absent", INPUTS)
        with pytest.raises(grpc.RpcError, match="DEADLINE_EXCEEDED"):
            client.predict("slow", INPUTS, timeout=0.05)
        with pytest.raises(tw.Error, match="x"):
            client.predict("broken", {"x": INPUTS["x"]})
        with pytest.raises(TypeError, match="timeuot"):
            client.predict("model", INPUTS, timeuot=1)


def test_predict_with_aio_and_torch(predict_address, torch):
    async def calls():
        async with grpc.aio.insecure_channel(predict_address) as channel:
            client = tw.PredictClient(channel, framework="torch")
            return await asyncio.gather(*(client.predict("model", {"x": x}) for x in tensors))

    tensors = [torch.full((2,), i, dtype=torch.bfloat16) for i in range(4)]
    for outputs, x in zip(asyncio.run(calls()), tensors, strict=True):
        assert torch.equal(outputs["x"], x)


@pytest.mark.parametrize("encoding", ["raw", "typed"])
def test_infer_with_mlserver(mlserver_address, encoding):
    with grpc.insecure_channel(mlserver_address) as channel:
        client = tw.InferClient(channel, encode={"encoding": encoding})
        outputs = client.infer("echo", INPUTS, id="7", parameters={"label": "cat"}, timeout=60)
        assert_all_same(outputs, INPUTS)
        assert (outputs.model, outputs.id, outputs.parameters["label"]) == ("echo", "7", "cat")
        assert list(client.infer("echo", INPUTS, outputs=["ids"])) == ["ids"]
        with pytest.raises(grpc.RpcError):
            client.infer("absent", INPUTS)


def test_every_call_to_mlserver_with_aio(mlserver_address):
    async def calls():
        async with grpc.aio.insecure_channel(mlserver_address) as channel:
            client = tw.InferClient(channel)
            assert await client.live() and await client.ready() and await client.ready("echo")
            assert (await client.server_metadata()).name == "mlserver"
            assert (await client.metadata("echo")).inputs == [("x", np.dtype("float32"), (-1, 3))]
            assert_all_same(await client.infer("echo", INPUTS), INPUTS)

    asyncio.run(calls())
