"""Arrays in files."""

from __future__ import annotations

import os
import warnings
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from ._core import OpenedFile, View, save_arrays

Path = str | bytes | os.PathLike[str] | os.PathLike[bytes]


class ArrayFile(Mapping[str, View]):
    """The arrays of a checkpoint or an archive, by name, in the order of their bytes.

    `open` makes one. Its files stay open until it is closed or dropped, and its views have gone.
    """

    metadata: dict[str, str]
    """A checkpoint's. An archive has none."""

    def __init__(self, file: OpenedFile) -> None:
        self._file: OpenedFile | None = file
        self._names = dict.fromkeys(file.names())
        self.metadata = file.metadata()

    def __getitem__(self, name: str) -> View:
        if name not in self._names:
            raise KeyError(name)
        if self._file is None:
            raise ValueError("the file has been closed")
        return self._file.view(name)

    def __contains__(self, name: object) -> bool:
        return name in self._names

    def __iter__(self) -> Iterator[str]:
        return iter(self._names)

    def __len__(self) -> int:
        return len(self._names)

    def __repr__(self) -> str:
        return f"<restride.ArrayFile of {len(self)} arrays>"

    def close(self) -> None:
        """Views that were taken before this stay usable."""
        self._file = None

    def __enter__(self) -> ArrayFile:
        return self

    def __exit__(self, *problem: object) -> None:
        self.close()


def open(
    path: Path, *, shape: int | Sequence[int] | None = None, dtype: Any = None, offset: int = 0
) -> Any:
    """Opens a file's arrays as read-only views, and reads only its headers.

    Args:
        path: A safetensors file, a folder of such shards with its index, a .npz or .npy file, or
            raw data. The content decides, and not the name.
        shape: Makes the file raw, row-major data of `dtype`. One extent may be -1.
        dtype: Of raw data, where ">i2" is big-endian. It also names the bfloat16 of a .npy file.
        offset: The bytes before raw data.

    Returns:
        An `ArrayFile` for a checkpoint or an archive, and otherwise a `View`.

    Raises:
        FileError: The file is missing, damaged or ambiguous. So does any call on a view whose file
            has changed since.
        TypeError: The array does not hold numbers.
    """
    if shape is not None and dtype is not None and not isinstance(dtype, str):
        dtype = dtype if getattr(dtype, "isnative", True) else dtype.str
    is_big_endian = shape is not None and isinstance(dtype, str) and dtype.startswith(">")
    native = f"<{dtype[1:]}" if is_big_endian else dtype
    file = OpenedFile(os.fsencode(path), shape, native, offset, is_big_endian)
    for note in file.notes():
        warnings.warn(note, stacklevel=2)
    return ArrayFile(file) if file.has_names else file.view("")


def _values_of(array: Any) -> Any:
    """A tensor may be a parameter, or conjugated or negated lazily."""
    return array.detach().resolve_conj().resolve_neg() if hasattr(array, "resolve_neg") else array


def save(
    arrays: Any,
    path: Path,
    *,
    dtype: Any = None,
    metadata: Mapping[str, str] | None = None,
    shard_bytes: int | None = None,
    flush: bool = True,
    format: str | None = None,
    memory: int | str | None = None,
) -> list[str]:
    """Writes arrays of any devices and strides. What the path held stays until they are whole.

    Args:
        arrays: A mapping of names to arrays, for .safetensors, .npz or a folder. Or one array, for
            .npy, for .csv, .tsv or .txt, or as raw data for .raw, .bin, .dat or no ending.
        dtype: A type to cast every array to, integers too, as `copy` does. Or a mapping from some
            of the names to their types.
        metadata: Strings to store in safetensors.
        shard_bytes: Makes the path a folder of shards of up to this size, with an index, as
            transformers reads them. They replace any checkpoint that it holds.
        flush: Wait until the files are on the disk.
        format: An ending without its dot, such as "safetensors", in place of the path's own.
        memory: As in `copy`.

    Returns:
        The paths of the files that hold arrays.

    Raises:
        FileError: A file cannot be written.
        TypeError: The format cannot name a type.
    """
    if isinstance(arrays, (str, os.PathLike)):
        raise TypeError("save: the arrays come first, and then the path")
    if isinstance(arrays, Mapping) and None in arrays:
        raise TypeError("save: a name must be a string, not None")
    named = arrays if isinstance(arrays, Mapping) else {None: arrays}
    types = dtype if isinstance(dtype, Mapping) else dict.fromkeys(named, dtype)
    if unknown := [name for name in types if name not in named]:
        raise ValueError(f"save: dtype names {unknown[0]!r}, which is not among the arrays")
    entries = [(name, _values_of(array), types.get(name)) for name, array in named.items()]
    return save_arrays(
        entries, os.fsencode(path), format, dict(metadata or {}), shard_bytes, bool(flush), memory
    )
