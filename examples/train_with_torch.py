#!/usr/bin/env python3
"""Trains a small model whose pads, rolls, joins and patches are restride's.

It learns which of four ways the stripes of a noisy picture run. Pass --compile to trace it whole.
"""

from __future__ import annotations

import argparse

import torch
from torch import Tensor, nn

import restride as rs
import restride.torch  # Only torch.compile needs this.

SIDE, PATCH, WIDTH = 16, 4, 32
DIRECTIONS = torch.tensor([[1, 0], [0, 1], [1, 1], [1, -1]])


def pictures(count: int, device: torch.device) -> tuple[Tensor, Tensor]:
    """Bytes of shape (count, height, width, 3), as a decoder gives them, and their labels."""
    labels = torch.randint(len(DIRECTIONS), (count,))
    pixels = torch.cartesian_prod(torch.arange(SIDE), torch.arange(SIDE))
    phases = DIRECTIONS[labels] @ pixels.T + 6 * torch.rand(count, 1)
    stripes = 128 + 60 * phases.sin().view(count, SIDE, SIDE, 1)
    noisy = stripes + 30 * torch.randn(count, SIDE, SIDE, 3)
    return noisy.clamp(0, 255).to(device, torch.uint8), labels.to(device)


class Model(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.edges = nn.Conv2d(3, 4, 3)
        self.embed = nn.Linear(8 * PATCH * PATCH, WIDTH)
        self.classify = nn.Linear(WIDTH, len(DIRECTIONS))

    def forward(self, pixels: Tensor) -> Tensor:
        x = rs.rearrange(pixels, "b h w c -> b c h w", dtype="float32", mean=128, std=64)
        padded = (x.shape[0], 3, SIDE + 2, SIDE + 2)
        x = self.edges(rs.pad(x, shape=padded, before=(0, 0, 1, 1), mode="reflect"))
        x = rs.concatenate([x, rs.roll(x, (2, 2), axis=(2, 3))], axis=1)
        x = rs.rearrange(x, "b c (h p) (w q) -> b (h w) (p q c)", p=PATCH, q=PATCH)
        scores: Tensor = self.classify(self.embed(x).relu().mean(1))
        return scores


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--compile", action="store_true")
    parser.add_argument("--steps", type=int, default=100)
    arguments = parser.parse_args()
    device = torch.device("cuda" if torch.cuda.is_available() else "cpu")
    torch.manual_seed(0)
    model = Model().to(device)
    run = torch.compile(model, fullgraph=True) if arguments.compile else model
    optimizer = torch.optim.Adam(model.parameters(), 3e-3)
    for step in range(arguments.steps):
        pixels, labels = pictures(64, device)
        loss = nn.functional.cross_entropy(run(pixels), labels)
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
        if step % 20 == 0:
            print(f"step {step:3}: loss {loss.item():.3f}")
    pixels, labels = pictures(1000, device)
    with torch.no_grad():
        print(f"accuracy {(model(pixels).argmax(1) == labels).float().mean():.2f}")


if __name__ == "__main__":
    main()
