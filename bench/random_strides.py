#!/usr/bin/env python3
"""Prints a stride table of random copies, at the sizes that programs make them.

python bench/random_strides.py COUNT SEED > strides.tsv
"""

import math
import random
import sys

SIZES = {"uint8": 1, "int16": 2, "float16": 2, "bfloat16": 2, "float32": 4, "float64": 8}
MOVED = ["uint8", "float16", "float16", "float16", "bfloat16", "float32", "float32", "float64"]
CASTS = [
    ("uint8", "float16"),
    ("uint8", "float32"),
    ("int16", "float32"),
    ("float16", "float32"),
    ("float32", "bfloat16"),
    ("float32", "uint8"),
    ("float64", "float32"),
]
LEAST_TRAFFIC, MOST_TRAFFIC = 1e5, 2e8


def extent_near(roll: random.Random, wanted: float, odd_chance: float) -> int:
    if roll.random() < odd_chance:
        return max(round(wanted), 2)
    step = 2 ** max(math.floor(math.log2(wanted)) - roll.choice([0, 1]), 1)
    return max(round(wanted / step) * step, 2)


def random_shape(roll: random.Random, elements: float) -> list[int]:
    shares = sorted(0.15 + roll.random() for _ in range(roll.choice([2, 3, 3, 4, 4, 5, 6])))
    odd_chance = roll.choice([0, 0.3, 0.3, 1])
    shape = []
    for axis, share in enumerate(shares):
        shape.append(extent_near(roll, elements ** (share / sum(shares[axis:])), odd_chance))
        elements = max(elements / shape[-1], 2)
    roll.shuffle(shape)
    return shape


def dense_strides(shape: list[int]) -> list[int]:
    return [math.prod(shape[axis + 1 :]) for axis in range(len(shape))]


def random_row(roll: random.Random, number: int) -> str:
    source, to = roll.choice(CASTS) if roll.random() < 0.2 else (roll.choice(MOVED),) * 2
    traffic = LEAST_TRAFFIC * (MOST_TRAFFIC / LEAST_TRAFFIC) ** roll.random() ** 0.7
    shape = random_shape(roll, traffic / (SIZES[source] + SIZES[to]))
    stored = shape.copy()
    if roll.random() < 0.25:  # One of several arrays that are stored together, or a crop.
        axis = roll.randrange(1, len(shape))
        stored[axis] = roll.choice([2 * shape[axis], 3 * shape[axis], shape[axis] + 2])
    moved = len(shape) - (len(shape) > 2 and roll.random() < 0.4)
    order = list(range(len(shape)))
    while order == sorted(order):
        order[:moved] = roll.sample(order[:moved], moved)
    strides = dense_strides(stored)
    shape, strides = [shape[axis] for axis in order], [strides[axis] for axis in order]
    extents, reads, writes = (",".join(map(str, x)) for x in (shape, strides, dense_strides(shape)))
    return f"random_strides{number:04}\t{extents}\t{source}\t{reads}\t{to}\t{writes}"


def main() -> None:
    if len(sys.argv) != 3:
        sys.exit(__doc__)
    roll = random.Random(int(sys.argv[2]))
    print("name\tshape\tdtype\tsource_strides\tto\tdestination_strides")
    for number in range(int(sys.argv[1])):
        print(random_row(roll, number))


if __name__ == "__main__":
    main()
