"""What `io.BytesIO` does, for tens of megabytes."""

import io
from typing import Any

import numpy as np


class FileInMemory(io.RawIOBase):
    """NumPy takes large arrays from the system in huge pages. The small pages of a `BytesIO` cost more to obtain
    than to fill."""

    def __init__(self, expected_bytes: int = 0) -> None:
        self._bytes = np.zeros(expected_bytes + expected_bytes // 8, np.uint8)
        self._position = self._size = 0

    def getbuffer(self) -> memoryview:
        return self._bytes[: self._size].data

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        self._position = offset + (0, self._position, self._size)[whence]
        return self._position

    def truncate(self, size: int | None = None) -> int:
        size = self._position if size is None else size
        self._bytes[size : self._size] = 0
        if size > len(self._bytes):
            self._bytes = np.pad(self._bytes, (0, 2 * size - len(self._bytes)))
        self._size = size
        return size

    def write(self, data: Any) -> int:
        values = np.frombuffer(data, np.uint8)
        start, end = self._position, self.seek(len(values), io.SEEK_CUR)
        if end > self._size:
            self.truncate(end)
        self._bytes[start:end] = values
        return len(values)

    def readinto(self, target: Any) -> int:
        values = self._bytes[self._position : self._size][: len(target)]
        np.frombuffer(target, np.uint8)[: len(values)] = values
        self._position += len(values)
        return len(values)
