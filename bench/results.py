"""What every table of `run.py` is told, and what it gives."""

from __future__ import annotations

import re
from dataclasses import dataclass

import torch


@dataclass(frozen=True)
class Settings:
    device: str  # As restride names it.
    filter: str
    peers: list[str]
    command: str

    @property
    def torch_device(self) -> torch.device:
        return torch.device(self.device)

    def wants(self, name: str) -> bool:
        return re.search(self.filter, name) is not None


@dataclass(frozen=True)
class Result:
    name: str
    baseline_seconds: float
    seconds: dict[str, float]  # For restride, and then for each peer.
    verified: bool

    def ratios(self) -> dict[str, float]:
        return {library: self.baseline_seconds / taken for library, taken in self.seconds.items()}
