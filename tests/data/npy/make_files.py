"""Has NumPy write the .npy files beside this script."""

from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray


def write(name: str, array: NDArray[Any], version: int = 1) -> None:
    with (Path(__file__).parent / f"{name}.npy").open("wb") as file:
        np.lib.format.write_array(file, array, version=(version, 0))


def main() -> None:
    counting = np.arange(24).reshape(2, 3, 4)
    for dtype in ["float16", "float32", "float64", "int8", "uint16", "int64", "complex64"]:
        write(dtype, counting.astype(dtype))
    write("bool", counting % 3 == 0)
    write("scalar", np.array(2.5, "f8"))
    write("empty", np.zeros((0,), "i4"))
    write("version_2", counting.astype("f4"), version=2)
    write("version_3", counting.astype("f4"), version=3)
    write("fortran", np.asfortranarray(counting.astype("f4")))
    write("big_endian", counting.astype(">f4"))
    write("big_endian_fortran_complex64", np.asfortranarray(counting.astype(">c8")))

    words = np.array([["", "a\0b"], ["é€", "😀"]])
    write("bytes", np.char.encode(words, "utf-8"))
    write("unicode", words)
    write("big_endian_fortran_unicode", np.asfortranarray(words.astype(">U3")))

    write("object", np.array([None], object))
    write("structured", np.zeros(2, [("x", "f4"), ("y", "i4")]))
    write("dates", np.zeros(2, "M8[s]"))


if __name__ == "__main__":
    main()
