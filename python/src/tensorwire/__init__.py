"""Moves tensors between models, records, requests and NumPy or PyTorch, with no TensorFlow.

>>> import tensorwire as tw
>>> tw.decode(tw.encode([1.5, 2.5]), dtype="float32")
array([1.5, 2.5], dtype=float32)
"""

from ._arrays import Array, Framework, NamedTensors, TensorLike
from ._clients import (
    InferClient,
    InferResponse,
    PredictClient,
    PredictResponse,
)
from ._errors import Error
from ._examples import (
    ExampleReader,
    Feature,
    Padded,
    Ragged,
    encode_example,
    encode_sequence_example,
    infer_features,
    parse_examples,
    read_examples,
)
from ._loader import native
from ._messages import FoundTensors, TensorRef, find_tensors
from ._metadata import ModelMetadata, ServerMetadata, TensorMetadata
from ._open_weights import Weight, WeightEntry, Weights, open_weights
from ._options import DecodeOptions, EncodeOptions, WeightsOptions
from ._records import RecordReader, RecordWriter
from ._tensors import (
    TensorInfo,
    active_kernels,
    available_kernels,
    convert,
    decode,
    encode,
    inspect,
    release_memory,
)
from ._weights import load_weights, map_weights, save_weights, update_weights

__version__: str = native.version

__all__ = [
    "Array", "DecodeOptions", "EncodeOptions", "Error", "ExampleReader", "Feature", "FoundTensors",
    "Framework", "InferClient", "InferResponse", "ModelMetadata", "NamedTensors", "Padded",
    "PredictClient", "PredictResponse", "Ragged", "RecordReader", "RecordWriter", "ServerMetadata",
    "TensorInfo", "TensorLike", "TensorMetadata", "TensorRef", "Weight", "WeightEntry", "Weights",
    "WeightsOptions", "active_kernels", "available_kernels", "convert", "decode", "encode",
    "encode_example", "encode_sequence_example", "find_tensors", "infer_features", "inspect",
    "load_weights", "map_weights", "open_weights", "parse_examples", "read_examples",
    "release_memory", "save_weights", "update_weights",
]  # fmt: skip
