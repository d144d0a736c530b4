"""What a server says of itself and of its models. These messages hold no tensor."""

from typing import Any, NamedTuple

import numpy as np

from ._arrays import dtype_named
from ._errors import Error, exception_for
from ._loader import native
from ._messages import message_type


class TensorMetadata(NamedTuple):
    """An input or an output of a model."""

    name: str
    dtype: np.dtype[Any] | None
    """None if the server names a type that no array has."""
    shape: tuple[int, ...] | None
    """-1 is any size, and None is any rank."""


class ModelMetadata(NamedTuple):
    """What a model takes and gives."""

    name: str
    versions: list[str]
    inputs: list[TensorMetadata]
    outputs: list[TensorMetadata]
    platform: str = ""
    """KServe only, such as "onnxruntime_onnx"."""
    signature_name: str = ""
    """Predict only."""


class ServerMetadata(NamedTuple):
    """What a KServe server is, and the extensions of the protocol that it has."""

    name: str
    version: str
    extensions: list[str]


def parse(type: str, wire: bytes) -> Any:
    """The fields of a shipped message, as protobuf's JSON has them."""
    import json

    return json.loads(message_type(type).to_json(wire))


def serialize(type: str, **fields: object) -> bytes:
    """The inverse of parse."""
    import json

    return message_type(type).from_json(json.dumps(fields))


def _infer_tensor(fields: dict[str, Any]) -> TensorMetadata:
    datatype = fields.get("datatype", "")
    names = {"BYTES": "string", "BOOL": "bool", "BF16": "bfloat16"}
    names |= {f"FP{bits}": f"float{bits}" for bits in (16, 32, 64)}
    names |= {
        f"{u}INT{bits}": f"{u.lower()}int{bits}" for u in ("", "U") for bits in (8, 16, 32, 64)
    }
    dtype = dtype_named(names[datatype]) if datatype in names else None
    return TensorMetadata(fields.get("name", ""), dtype, tuple(map(int, fields.get("shape", []))))


def read_infer_metadata(wire: bytes) -> ModelMetadata:
    """Reads a ModelMetadataResponse."""
    model = parse("inference.ModelMetadataResponse", wire)
    return ModelMetadata(
        model.get("name", ""),
        model.get("versions", []),
        [_infer_tensor(tensor) for tensor in model.get("inputs", [])],
        [_infer_tensor(tensor) for tensor in model.get("outputs", [])],
        platform=model.get("platform", ""),
    )


def read_server_metadata(wire: bytes) -> ServerMetadata:
    """Reads a ServerMetadataResponse."""
    server = parse("inference.ServerMetadataResponse", wire)
    return ServerMetadata(
        server.get("name", ""), server.get("version", ""), server.get("extensions", [])
    )


def _signature_tensor(name: str, fields: dict[str, Any]) -> TensorMetadata:
    # The library knows TensorFlow's dtype numbers, so it is asked about a scalar of this one.
    try:
        scalar = serialize("tensorflow.TensorProto", dtype=fields.get("dtype", 0))
        dtype = native.inspect(scalar, {})[0]
    except Error:
        dtype = None
    shape = fields.get("tensor_shape", {})
    sizes = tuple(int(axis.get("size", 0)) for axis in shape.get("dim", []))
    return TensorMetadata(name, dtype, None if shape.get("unknown_rank") else sizes)


def _message_at(wire: bytes, number: int) -> bytes:
    return b"".join(native.field_values(wire, number))


def _map_at(wire: bytes, number: int) -> dict[str, bytes]:
    return {
        _message_at(entry, 1).decode(errors="backslashreplace"): _message_at(entry, 2)
        for entry in native.field_values(wire, number)
    }


def write_signatures_request(model: str, spec: dict[str, Any]) -> bytes:
    """A GetModelMetadataRequest: a PredictRequest's first field, and then the kind wanted."""
    return native.write_predict_request(model, {}, spec, {}) + b"\x12\x0dsignature_def"


def read_signature(wire: bytes, signature_name: str) -> ModelMetadata:
    """Reads a GetModelMetadataResponse, whose field 2 maps each kind of metadata to an Any."""
    spec = parse("tensorflow.serving.ModelSpec", _message_at(wire, 1))
    signatures = _map_at(_message_at(_map_at(wire, 2).get("signature_def", b""), 2), 1)
    if signature_name not in signatures:
        message = f"the model has no signature {signature_name!r}; it has {sorted(signatures)}"
        raise exception_for(message, "not_found", 0, "", 0, "signature_name", "own")
    signature = parse("tensorflow.SignatureDef", signatures[signature_name])
    inputs, outputs = (
        [
            _signature_tensor(name, tensor)
            for name, tensor in sorted(signature.get(side, {}).items())
        ]
        for side in ("inputs", "outputs")
    )
    versions = [spec["version"]] if "version" in spec else []
    return ModelMetadata(
        spec.get("name", ""), versions, inputs, outputs, signature_name=signature_name
    )
