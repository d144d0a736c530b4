"""The exceptions that the library's errors become."""

import errno


class Error(ValueError):
    """Bad data, or a request that the data cannot meet. Its text is one line that names the cause.

    A failure of the system raises the matching OSError instead, or MemoryError.
    """

    code: str = "malformed"
    """The kind of fault: "malformed", "invalid_tensor", "lossy", "unsupported", "type_mismatch",
    "limit_exceeded", "buffer_too_small", "not_viewable" or "not_found"."""
    offset: int = 0
    """Where the field or value at fault starts in the input, or 0 if the fault has no place."""
    tensor: str = ""
    """The name or path of the tensor at fault, if there is one."""
    system_error: int = 0
    """The system's errno. It is 0, since an error that has one is raised as an OSError."""
    option: str | None = None
    """The keyword argument that would let the call through, such as "out_of_range"."""
    whose: str = "own"
    """Whose tensor it was: "own", or "request" for one that a server was sent."""

    __module__ = "tensorwire"

    @property
    def message(self) -> str:
        """The error's text."""
        return str(self)


class NoSuchTensorError(Error, KeyError):
    """A failed lookup. It is a KeyError too, as a Mapping's must be."""

    code = "not_found"

    def __init__(self, message: str, tensor: str = "") -> None:
        super().__init__(message)
        self.tensor = tensor

    def __str__(self) -> str:
        return str(self.args[0])


def exception_for(
    message: str, code: str, offset: int, tensor: str, system_error: int, option: str, whose: str
) -> Exception:
    """Makes the exception for a C++ Error. The native module calls it."""
    if code == "out_of_memory":
        return MemoryError(message)
    if system_error != 0 or code == "io":
        return OSError(system_error or errno.EIO, message)
    error = Error(message)
    error.code, error.offset, error.tensor = code, offset, tensor
    error.option, error.whose = option or None, whose
    return error
