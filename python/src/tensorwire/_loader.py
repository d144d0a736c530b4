"""Imports the native module so that its protobuf library stays apart from any other's."""

import ctypes
import os
import sys

# NumPy's own libraries must be loaded in the usual way, before the flags below apply.
import numpy  # noqa: F401

_PROTOBUF_SYMBOLS = (
    "_ZN6google8protobuf23ShutdownProtobufLibraryEv",
    "_ZN6google8protobuf14DescriptorPool14generated_poolEv",
    "_ZN6google8protobuf11MessageLite14ParseFromArrayEPKvi",
)


def _flags() -> int:
    # Every symbol is bound at once, and none is offered to the libraries that are loaded later.
    flags = os.RTLD_NOW | os.RTLD_LOCAL
    # A protobuf that was made global earlier would take the place of ours. Deep binding prevents
    # that. It also passes over a preloaded malloc, so it is used only when it is needed.
    process = ctypes.CDLL(None)
    if any(hasattr(process, symbol) for symbol in _PROTOBUF_SYMBOLS):
        flags |= getattr(os, "RTLD_DEEPBIND", 0)
    return flags


_usual_flags = sys.getdlopenflags()
sys.setdlopenflags(_flags())
try:
    from . import _native as native
finally:
    sys.setdlopenflags(_usual_flags)

__all__ = ["native"]
