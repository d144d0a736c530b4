"""Clients of TensorFlow Serving's Predict and of KServe v2, over the user's own grpcio channel.

Nothing here imports grpc. A channel is given bytes and gives bytes, so a fault in a tensor is
raised as an Error, and a failed call as the channel's own grpc.RpcError.
"""

from collections.abc import Callable, Coroutine, Mapping, Sequence
from typing import Any, Generic, Protocol, TypeAlias, TypedDict, TypeVar, Unpack, overload

from . import _metadata
from ._arrays import Framework, TensorLike, all_to_framework, check_framework
from ._loader import native
from ._metadata import ModelMetadata, ServerMetadata
from ._options import DecodeOptions, EncodeOptions

Inputs: TypeAlias = Mapping[str, TensorLike]
Parameter: TypeAlias = bool | int | float | str

T = TypeVar("T")
Later: TypeAlias = Coroutine[Any, Any, T]


class Blocking(Protocol):
    """A grpc.Channel."""

    def __enter__(self) -> Any: ...


class Aio(Protocol):
    """A grpc.aio.Channel."""

    def __aenter__(self) -> Any: ...


Channel = TypeVar("Channel", bound=Blocking | Aio, covariant=True)


class CallOptions(TypedDict, total=False):
    """The keyword arguments that go to grpcio."""

    timeout: float | None
    """In seconds."""
    metadata: Any
    credentials: Any
    wait_for_ready: bool | None
    compression: Any


class ModelOptions(CallOptions, total=False):
    """Which version and signature of a TensorFlow Serving model is meant."""

    version: int | None
    version_label: str | None
    signature_name: str | None


class PredictOptions(ModelOptions, total=False):
    """The keyword arguments of PredictClient.predict."""

    output_filter: Sequence[str] | None
    client_id: bytes | None


class VersionOptions(CallOptions, total=False):
    """Which version of a KServe model is meant. With none, the server picks one."""

    version: str | int | None


class InferOptions(VersionOptions, total=False):
    """The keyword arguments of InferClient.infer."""

    outputs: Sequence[str] | None
    id: str | None
    parameters: Mapping[str, Parameter] | None
    input_parameters: Mapping[str, Mapping[str, Parameter]] | None
    output_parameters: Mapping[str, Mapping[str, Parameter]] | None


class PredictResponse(dict[str, Any]):
    """A dict of a call's outputs, which also says what answered."""

    model: str
    version: int | None
    signature_name: str


class InferResponse(dict[str, Any]):
    """A dict of a call's outputs, which also has the other fields of the reply."""

    model: str
    version: str
    id: str
    parameters: dict[str, Parameter]
    output_parameters: dict[str, dict[str, Parameter]]


def _split(options: Mapping[str, Any]) -> tuple[dict[str, Any], dict[str, Any]]:
    """The keywords of the request, and those of grpcio."""
    fields = dict(options)
    return fields, {key: fields.pop(key) for key in options if key in CallOptions.__optional_keys__}


class _Client(Generic[Channel]):
    _service: str

    def __init__(
        self,
        channel: Channel,
        *,
        encode: EncodeOptions | None = None,
        decode: DecodeOptions | None = None,
        framework: Framework = "numpy",
    ) -> None:
        if not hasattr(channel, "unary_unary"):
            raise TypeError(f"expected a grpcio channel, found {type(channel).__name__}")
        check_framework(framework)
        self._channel: Any = channel
        self._is_aio = hasattr(channel, "__aenter__")
        self._methods: dict[str, Any] = {}
        self._encode = dict(encode or {})
        self._decode = dict(decode or {})
        self._framework = framework

    def _call(
        self, name: str, request: bytes, read: Callable[[bytes], T], options: Mapping[str, Any]
    ) -> T | Later[T]:
        if name not in self._methods:
            self._methods[name] = self._channel.unary_unary(f"/{self._service}/{name}")
        method = self._methods[name]
        if not self._is_aio:
            return read(method(request, **options))

        async def call() -> T:
            return read(await method(request, **options))

        return call()


class PredictClient(_Client[Channel]):
    """Calls TensorFlow Serving's PredictionService. Threads may share one client.

    With a grpc.aio channel, each method gives a coroutine. `encode` holds EncodeOptions for the
    inputs, and `decode` DecodeOptions for the outputs.
    """

    _service = "tensorflow.serving.PredictionService"

    @overload
    def predict(
        self: "PredictClient[Blocking]",
        model: str,
        inputs: Inputs,
        **options: Unpack[PredictOptions],
    ) -> PredictResponse: ...
    @overload
    def predict(
        self: "PredictClient[Aio]", model: str, inputs: Inputs, **options: Unpack[PredictOptions]
    ) -> Later[PredictResponse]: ...
    def predict(self, model: str, inputs: Inputs, **options: Unpack[PredictOptions]) -> Any:
        """Gives a dict of the model's outputs.

        The keywords are `version` or `version_label`, `signature_name`, `output_filter`,
        `client_id`, and those of a grpcio call, such as `timeout` and `metadata`.
        """
        fields, call = _split(options)
        request = native.write_predict_request(model, inputs, fields, self._encode)
        return self._call("Predict", request, self._read, call)

    def _read(self, wire: bytes) -> PredictResponse:
        outputs, *rest = native.read_predict_response(wire, self._decode)
        response = PredictResponse(all_to_framework(outputs, self._framework))
        response.model, response.version, response.signature_name = rest
        return response

    @overload
    def metadata(
        self: "PredictClient[Blocking]", model: str, **options: Unpack[ModelOptions]
    ) -> ModelMetadata: ...
    @overload
    def metadata(
        self: "PredictClient[Aio]", model: str, **options: Unpack[ModelOptions]
    ) -> Later[ModelMetadata]: ...
    def metadata(self, model: str, **options: Unpack[ModelOptions]) -> Any:
        """The inputs and outputs of `signature_name`, or else of "serving_default"."""
        fields, call = _split(options)
        signature = fields.pop("signature_name", None) or "serving_default"
        request = _metadata.write_signatures_request(model, fields)
        return self._call(
            "GetModelMetadata",
            request,
            lambda wire: _metadata.read_signature(wire, signature),
            call,
        )


def _take_version(options: dict[str, Any]) -> str:
    version = options.pop("version", None)
    return "" if version is None else str(version)


def _read_flag(type: str, field: str) -> Callable[[bytes], bool]:
    return lambda wire: bool(_metadata.parse(f"inference.{type}Response", wire).get(field))


class InferClient(_Client[Channel]):
    """Calls KServe v2's GRPCInferenceService, which Triton and MLServer have too.

    Threads may share one client. With a grpc.aio channel, each method gives a coroutine. `encode`
    holds EncodeOptions for the inputs, and `decode` DecodeOptions for the outputs.
    """

    _service = "inference.GRPCInferenceService"

    @overload
    def infer(
        self: "InferClient[Blocking]", model: str, inputs: Inputs, **options: Unpack[InferOptions]
    ) -> InferResponse: ...
    @overload
    def infer(
        self: "InferClient[Aio]", model: str, inputs: Inputs, **options: Unpack[InferOptions]
    ) -> Later[InferResponse]: ...
    def infer(self, model: str, inputs: Inputs, **options: Unpack[InferOptions]) -> Any:
        """Gives a dict of the model's outputs.

        The keywords are `version`, `outputs`, `id`, `parameters`, `input_parameters`,
        `output_parameters`, and those of a grpcio call, such as `timeout` and `metadata`.
        """
        fields, call = _split(options)
        fields["version"] = _take_version(fields)
        request = native.write_infer_request(model, inputs, fields, self._encode)
        return self._call("ModelInfer", request, self._read, call)

    def _read(self, wire: bytes) -> InferResponse:
        outputs, *rest = native.read_infer_response(wire, self._decode)
        reply = InferResponse(all_to_framework(outputs, self._framework))
        reply.model, reply.version, reply.id, reply.parameters, reply.output_parameters = rest
        return reply

    def _ask_about(
        self, name: str, model: str, read: Callable[[bytes], T], options: Mapping[str, Any]
    ) -> T | Later[T]:
        call = dict(options)
        version = _take_version(call)
        request = _metadata.serialize(f"inference.{name}Request", name=model, version=version)
        return self._call(name, request, read, call)

    @overload
    def metadata(
        self: "InferClient[Blocking]", model: str, **options: Unpack[VersionOptions]
    ) -> ModelMetadata: ...
    @overload
    def metadata(
        self: "InferClient[Aio]", model: str, **options: Unpack[VersionOptions]
    ) -> Later[ModelMetadata]: ...
    def metadata(self, model: str, **options: Unpack[VersionOptions]) -> Any:
        """The inputs and outputs of a model."""
        return self._ask_about("ModelMetadata", model, _metadata.read_infer_metadata, options)

    @overload
    def server_metadata(
        self: "InferClient[Blocking]", **options: Unpack[CallOptions]
    ) -> ServerMetadata: ...
    @overload
    def server_metadata(
        self: "InferClient[Aio]", **options: Unpack[CallOptions]
    ) -> Later[ServerMetadata]: ...
    def server_metadata(self, **options: Unpack[CallOptions]) -> Any:
        """The server's name, version and extensions."""
        return self._call("ServerMetadata", b"", _metadata.read_server_metadata, options)

    @overload
    def ready(
        self: "InferClient[Blocking]", model: str | None = None, **options: Unpack[VersionOptions]
    ) -> bool: ...
    @overload
    def ready(
        self: "InferClient[Aio]", model: str | None = None, **options: Unpack[VersionOptions]
    ) -> Later[bool]: ...
    def ready(self, model: str | None = None, **options: Unpack[VersionOptions]) -> Any:
        """Whether a model, or else the server, is ready. A missing model may be an RpcError."""
        if model is None:
            return self._call("ServerReady", b"", _read_flag("ServerReady", "ready"), options)
        return self._ask_about("ModelReady", model, _read_flag("ModelReady", "ready"), options)

    @overload
    def live(self: "InferClient[Blocking]", **options: Unpack[CallOptions]) -> bool: ...
    @overload
    def live(self: "InferClient[Aio]", **options: Unpack[CallOptions]) -> Later[bool]: ...
    def live(self, **options: Unpack[CallOptions]) -> Any:
        """Whether the server is live."""
        return self._call("ServerLive", b"", _read_flag("ServerLive", "live"), options)
