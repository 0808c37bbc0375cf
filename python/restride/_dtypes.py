"""Between other libraries' element types and restride's names for them."""

from __future__ import annotations

from typing import Any

from ._core import NUMBERS, NUMPY_LACKS

_names: dict[Any, str] = {}


def name_of(dtype: Any, subject: str) -> str:
    """Elements that are not numbers are opaque. `subject` starts any error's message."""
    if type(dtype).__module__ == "torch":
        name = str(dtype).removeprefix("torch.")
        return name if name in NUMBERS else f"opaque{dtype.itemsize}"

    import numpy as np

    try:
        known = np.dtype(dtype) if dtype is not None else None
    except (TypeError, ValueError):
        known = None
    if known is None:
        raise TypeError(f"{subject}is {dtype!r}, which is not an element type")
    if known in _names:
        return _names[known]
    if known.hasobject:
        raise TypeError(f"{subject}holds Python objects ({known}), which cannot be copied as bytes")
    if known.name not in NUMBERS:
        return f"opaque{known.itemsize}"
    if not known.isnative:
        raise TypeError(
            f"{subject}is in foreign byte order ({known.str}); use .astype({known.name!r}) first"
        )
    _names[known] = known.name  # NumPy takes microseconds to make a name.
    return _names[known]


def hides_fields(records: Any) -> bool:
    """Whether the gaps between the fields of a NumPy array's records may hold other data."""
    import numpy as np

    dtype, root = records.dtype, records
    if _bytes_in_fields(dtype) >= dtype.itemsize:
        return False
    while isinstance(root.base, np.ndarray):
        root = root.base
    if root.dtype.names is None:
        return not _is_padded_as_in_c(dtype)
    return dtype not in _parts(root.dtype) or not (root.flags.owndata or _is_padded_as_in_c(dtype))


def _fields(dtype: Any) -> list[Any]:
    return [dtype[name] for name in dtype.names or ()]


def _parts(dtype: Any) -> list[Any]:
    return [dtype, *(part for field in _fields(dtype) for part in _parts(field.base))]


def _bytes_in_fields(dtype: Any) -> int:
    if dtype.base.names is None:
        return int(dtype.itemsize)
    count = dtype.itemsize // max(dtype.base.itemsize, 1)
    return int(count * sum(_bytes_in_fields(field) for field in _fields(dtype.base)))


def _is_padded_as_in_c(dtype: Any) -> bool:
    import numpy as np

    return all(
        part == np.dtype(list(zip(part.names, _fields(part), strict=True)), align=True)
        or sum(field.itemsize for field in _fields(part)) == part.itemsize
        for part in _parts(dtype)
        if part.names is not None
    )


def canonical(dtype: Any) -> Any:
    """A library's type in the form that its arrays show, so that two can be compared."""
    if type(dtype).__module__ == "torch":
        return dtype

    import numpy as np

    return np.dtype(dtype)


def to_numpy_type(dtype: Any) -> Any:
    """From one of restride's names, or from NumPy's own type."""
    import numpy as np

    if not isinstance(dtype, str):
        return np.dtype(dtype)
    if dtype in NUMPY_LACKS:
        try:
            import ml_dtypes
        except ImportError:
            raise TypeError(f"NumPy has no {dtype} until you run: pip install ml_dtypes") from None
        return np.dtype(getattr(ml_dtypes, dtype))
    return np.dtype(dtype.replace("opaque", "V"))
