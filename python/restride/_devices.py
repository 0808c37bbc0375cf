"""The devices that are present, and what their memory can do."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

from . import _core


class Device:
    """What `devices` lists. It is frozen, and can be passed wherever a device's name can."""

    device: str
    name: str
    platform: str
    memory_bytes: int
    max_allocation_bytes: int
    row_alignment: int
    compute_units: int
    is_gpu: bool
    has_float64: bool
    why_unusable: str  # Empty unless this build can do no work on the device.

    # Not a dataclass, whose import takes as long as the rest of this package's.
    def __init__(self) -> None:
        raise TypeError("Device: get one from restride.devices()")

    def __setattr__(self, name: str, value: object) -> None:
        raise AttributeError(f"Device: {name} cannot be set")

    def __delattr__(self, name: str) -> None:
        raise AttributeError(f"Device: {name} cannot be deleted")

    def __eq__(self, other: object) -> bool:
        return vars(self) == vars(other) if isinstance(other, Device) else NotImplemented

    def __hash__(self) -> int:
        return hash(self.device)

    def __str__(self) -> str:
        return self.device

    def __repr__(self) -> str:
        return f"<restride.Device {self.device}: {self.name}>"


def _device(values: Sequence[Any]) -> Device:
    device = object.__new__(Device)
    vars(device).update(zip(Device.__annotations__, values, strict=True))
    return device


def devices() -> list[Device]:
    """Every device present, the CPU first."""
    return [_device(values) for values in _core.describe_devices()]


class ProbeReport:
    """What `probe` found. Its attributes are the keys of `restride probe --json`."""

    version: int
    device: str
    verdict: str
    reasons: list[str]
    hardware: dict[str, Any]
    plateaus: list[dict[str, Any]]
    results: list[dict[str, Any]]
    setup_seconds: float
    total_seconds: float

    def __init__(self, text: str) -> None:
        """Reads what `to_json` or the command wrote."""
        import json

        # The library checks the text, and gives the keys that it lacks their defaults.
        vars(self).update(json.loads(_core.probe_json(text)))
        self._text = text

    def __reduce__(self) -> tuple[Any, ...]:
        return ProbeReport, (self._text,)  # It holds its own version.

    def to_json(self) -> str:
        return self._text

    def to_html(self) -> str:
        """One page that needs no other file."""
        return _core.probe_html(self._text)

    def __str__(self) -> str:
        return _core.probe_table(self._text)

    def __repr__(self) -> str:
        return f"<restride.ProbeReport of {self.device}: {self.verdict}>"


def probe(
    device: Any = "auto",
    *,
    tests: Sequence[str] = (),
    widths: Sequence[int] = (),
    size_bytes: int | None = None,
    iterations: int | None = None,
    baseline: ProbeReport | None = None,
    progress: Callable[[int, int, str], object] | None = None,
) -> ProbeReport:
    """Measures what a device's memory can do, and judges whether that is normal. It takes seconds.

    Args:
        tests, widths: Which tests to run, and with how many floats in each access. By default, all.
        size_bytes: Of each large buffer. By default it follows the last cache.
        iterations: Timed samples for each result.
        baseline: An earlier report to compare with.
        progress: Called before each measurement with the number done, the total and the test.

    Raises:
        ValueError: An option is bad.
        MemoryError: The size does not fit.
        DeviceError: The device is absent, or a kernel's output is wrong.
    """
    earlier = None if baseline is None else baseline.to_json()
    return ProbeReport(
        _core.run_probe(device, tests, widths, size_bytes, iterations, earlier, progress)
    )
