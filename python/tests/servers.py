"""Servers that have none of our code. They listen on 127.0.0.1 alone."""

import contextlib
import json
import socket
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor

import grpc


@contextlib.contextmanager
def predict_server():
    """TensorFlow Serving's own stubs. Each model answers with its inputs, in their typed fields."""
    import tensorflow as tf
    from tensorflow_serving.apis import get_model_metadata_pb2 as metadata_pb2
    from tensorflow_serving.apis import predict_pb2
    from tensorflow_serving.apis import prediction_service_pb2_grpc as stubs

    class Echo(stubs.PredictionServiceServicer):
        def Predict(self, request, context):
            if request.model_spec.name == "absent":
                context.abort(grpc.StatusCode.NOT_FOUND, "no such model")
            if request.model_spec.name == "slow":
                time.sleep(0.5)
            response = predict_pb2.PredictResponse(model_spec=request.model_spec)
            for name in request.output_filter or request.inputs:
                array = tf.make_ndarray(request.inputs[name])
                output = response.outputs[name]
                output.CopyFrom(tf.make_tensor_proto(array))
                if array.dtype == "float32":
                    output.ClearField("tensor_content")
                    output.float_val[:] = array.ravel()
                if request.model_spec.name == "broken":
                    output.tensor_shape.dim.add(size=-5)
            return response

        def GetModelMetadata(self, request, context):
            assert list(request.metadata_field) == ["signature_def"]
            signatures = metadata_pb2.SignatureDefMap()
            signature = signatures.signature_def["serving_default"]
            signature.inputs["x"].dtype = tf.float32.as_datatype_enum
            signature.inputs["x"].tensor_shape.CopyFrom(tf.TensorShape([None, 0, 3]).as_proto())
            signature.outputs["y"].dtype = tf.string.as_datatype_enum
            signature.outputs["y"].tensor_shape.unknown_rank = True
            response = metadata_pb2.GetModelMetadataResponse(model_spec=request.model_spec)
            response.metadata["signature_def"].Pack(signatures)
            return response

    server = grpc.server(ThreadPoolExecutor(4))
    stubs.add_PredictionServiceServicer_to_server(Echo(), server)
    address = f"127.0.0.1:{server.add_insecure_port('127.0.0.1:0')}"
    server.start()
    try:
        yield address
    finally:
        server.stop(0).wait()


ECHO_MODEL = """
from mlserver import MLModel
from mlserver.types import InferenceResponse, ResponseOutput

class Echo(MLModel):
    async def predict(self, request):
        wanted = [output.name for output in request.outputs or request.inputs]
        outputs = [
            ResponseOutput(name=x.name, shape=x.shape, datatype=x.datatype, data=x.data)
            for x in request.inputs if x.name in wanted
        ]
        label = getattr(request.parameters, "label", "none")
        return InferenceResponse(model_name=self.name, outputs=outputs, parameters={"label": label})
"""


@contextlib.contextmanager
def mlserver(program, folder):
    """MLServer, with a model "echo" that answers with its inputs."""
    with (
        socket.create_server(("127.0.0.1", 0)) as one,
        socket.create_server(("127.0.0.1", 0)) as two,
    ):
        grpc_port, http_port = one.getsockname()[1], two.getsockname()[1]
    settings = {"host": "127.0.0.1", "grpc_port": grpc_port, "http_port": http_port}
    settings |= {"metrics_endpoint": None, "parallel_workers": 0}
    tensors = [{"name": "x", "datatype": "FP32", "shape": [-1, 3]}]
    model = {"name": "echo", "implementation": "echo.Echo", "inputs": tensors, "outputs": tensors}
    (folder / "settings.json").write_text(json.dumps(settings))
    (folder / "model-settings.json").write_text(json.dumps(model))
    (folder / "echo.py").write_text(ECHO_MODEL)

    log = folder / "log"
    with log.open("w") as output:
        process = subprocess.Popen(
            [program, "start", "."], cwd=folder, stdout=output, stderr=output
        )
    try:
        deadline = time.monotonic() + 120
        while not all(line in log.read_text() for line in ("gRPC server running", "Loaded model")):
            assert process.poll() is None and time.monotonic() < deadline, log.read_text()
            time.sleep(0.1)
        yield f"127.0.0.1:{grpc_port}"
    finally:
        process.kill()
        process.wait()
