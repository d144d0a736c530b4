"""TFRecord files, as a stream of records."""

import warnings
from collections.abc import Iterator
from typing import Literal, Self

from ._loader import native
from ._options import Buffer, StrPath


class RecordReader(Iterator[bytes]):
    """Gives the records of a TFRecord file or a pipe, whose first bytes tell its compression.

    Checksums are verified. A damaged or cut file gives its good records, and then raises Error. So
    does a record that is longer than `max_record_bytes`.
    """

    def __init__(self, path: StrPath, *, max_record_bytes: int | None = None) -> None:
        self._reader = native.open_records(path, {"max_record_bytes": max_record_bytes})

    def __next__(self) -> bytes:
        record = self._reader.next()
        if record is None:
            raise StopIteration
        return record

    def close(self) -> None:
        """Closes the file."""
        self._reader.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()


class RecordWriter:
    """Writes a TFRecord file as NAME.partial, which becomes NAME when it is closed.

    If an exception leaves the `with` block, the old file stays as it was, and the records so far
    are kept in NAME.partial. With `append`, records are added to the file itself, as a log needs.
    """

    _is_open = False

    def __init__(
        self,
        path: StrPath,
        *,
        compression: Literal["none", "gzip", "zlib", "snappy"] | None = None,
        append: bool = False,
    ) -> None:
        self._writer = native.create_records(path, {"compression": compression, "append": append})
        self._path = path
        self._is_open = True

    def write(self, record: Buffer) -> None:
        """Adds one record."""
        self._writer.write(record)

    def flush(self) -> None:
        """Hands the records so far to the system, so that they outlive a killed process."""
        self._writer.flush()

    def close(self) -> None:
        """Waits for the disk, and gives the file its name. A second call does nothing."""
        self._is_open = False
        self._writer.close()

    def discard(self) -> None:
        """Throws away all that this writer has written, and closes it."""
        self._is_open = False
        self._writer.discard()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: type[BaseException] | None, *exception: object) -> None:
        if kind is None:
            self.close()
        else:
            self._is_open = False
            self._writer.abandon()

    def __del__(self) -> None:
        if self._is_open:
            message = f"the RecordWriter of {self._path} was not closed"
            warnings.warn(message, ResourceWarning, stacklevel=2, source=self)
