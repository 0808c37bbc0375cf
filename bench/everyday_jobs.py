"""What real programs do besides one dense copy: pads, joins, gathers, batches and pages."""

from __future__ import annotations

import itertools
import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Literal

import torch
from timing import POISON, noise
from torch import Tensor, bfloat16, complex64, complex128, float16, float32, int16, int32, uint8

import restride as rs

Viewer = Callable[[Tensor], Tensor]
Mode = Literal["constant", "edge", "reflect", "wrap"]


@dataclass
class Job:
    traffic: int  # The distinct bytes that must be read, and those written.
    out: Tensor  # All of it, gaps included.
    torch: Callable[[], object]
    restride: Callable[[], object]
    tolerance: float = 0  # Relative, where sums are taken in another order.

    def is_right(self) -> bool:
        """Against PyTorch's result, in an output that was poisoned first."""
        self.out.fill_(POISON)
        self.torch()
        expected = self.out.clone()
        self.out.fill_(POISON)
        self.restride()
        if self.tolerance:
            return torch.allclose(self.out, expected, self.tolerance, self.tolerance)
        return torch.equal(self.out, expected)


def as_peer(peer: str, jobs: Sequence[Job]) -> list[Callable[[], object]]:
    """PyTorch's calls, eager or compiled, for jobs of one shape."""
    if peer == "torch":
        return [job.torch for job in jobs]
    torch.compiler.reset()
    return [torch.compile(job.torch, dynamic=False) for job in jobs]


def new(dtype: torch.dtype, *shape: int) -> Tensor:
    """Random bytes, or random numbers where bytes could make a NaN. Every cast to bytes agrees."""
    if dtype.is_floating_point or dtype.is_complex:
        return noise(*shape).remainder_(POISON - 1).to(dtype)
    if dtype == uint8:
        return noise(*shape)
    return noise(*shape, 2).view(int16).squeeze(-1).bitwise_and_(0x7FFF).to(dtype)


def same(x: Tensor) -> Tensor:
    return x


def copy(x: Tensor, view: Viewer, out: Tensor, into: Viewer = same, read: int = 0) -> Job:
    source, target = view(x), into(out)
    return Job(
        (read or source.nbytes) + target.nbytes,
        out,
        lambda: into(out).copy_(view(x)),
        lambda: rs.copy(source, out=target),
    )


def dense(x: Tensor, view: Viewer, dtype: torch.dtype | None = None, read: float = 0) -> Job:
    """`read` is the share of `x` that must be read, where the view repeats or skips some."""
    return copy(x, view, new(dtype or x.dtype, *view(x).shape), read=int(read * x.nbytes))


def gather(x: Tensor, count: int, axis: int, dtype: torch.dtype | None = None) -> Job:
    index = torch.randperm(x.shape[axis])[:count]
    out = x.index_select(axis, index).to(dtype or x.dtype)

    def theirs() -> Tensor:
        if dtype or torch.compiler.is_compiling():
            return out.copy_(x.index_select(axis, index))
        return torch.index_select(x, axis, index, out=out)

    return Job(
        out.numel() * x.element_size() + out.nbytes,
        out,
        theirs,
        lambda: rs.gather(x, index, axis, out=out, non_blocking=True),
    )


def scatter(x: Tensor, extent: int, axis: int) -> Job:
    index = torch.randperm(extent)[: x.shape[axis]]
    out = new(x.dtype, *x.shape[:axis], extent, *x.shape[axis + 1 :])
    return Job(
        2 * x.nbytes,
        out,
        lambda: out.index_copy_(axis, index, x),
        lambda: rs.scatter(x, index, axis, out=out, non_blocking=True),
    )


def join(parts: Sequence[Tensor], axis: int, dtype: torch.dtype | None = None) -> Job:
    out = torch.cat(list(parts), axis).to(dtype or parts[0].dtype).contiguous()
    return Job(
        sum(part.nbytes for part in parts) + out.nbytes,
        out,
        lambda: torch.cat(list(parts), axis, out=out),
        lambda: rs.concatenate(parts, axis, out=out),
    )


def batch(sources: Sequence[Tensor], dtype: torch.dtype) -> Job:
    out = new(dtype, sum(x.numel() for x in sources))
    parts = out.split([x.numel() for x in sources])
    return planned(out, [(x, part.view(x.shape)) for x, part in zip(sources, parts, strict=True)])


def pad(x: Tensor, *margins: int, mode: Mode = "constant", dtype: torch.dtype | None = None) -> Job:
    """`margins` go before and after each of the last axes, from the last one on, as in PyTorch."""
    name = {"edge": "replicate", "wrap": "circular"}.get(mode, mode)
    out = torch.nn.functional.pad(x, margins).to(dtype or x.dtype).contiguous()
    before = [0] * (x.dim() - len(margins) // 2) + list(margins[-2::-2])
    return Job(
        x.nbytes + out.nbytes,
        out,
        lambda: out.copy_(torch.nn.functional.pad(x, margins, name)),
        lambda: rs.pad(x, out, before=before, mode=mode),
    )


def roll(x: Tensor, shifts: tuple[int, ...], axes: tuple[int, ...]) -> Job:
    out = torch.empty_like(x)
    return Job(
        2 * x.nbytes,
        out,
        lambda: out.copy_(x.roll(shifts, axes)),
        lambda: rs.roll(x, shifts, axes, out=out),
    )


def rgb(pixels: Tensor) -> Tensor:
    return pixels[..., :3]


def to_pixels(planes: Tensor) -> Tensor:
    return planes.movedim(-3, -1)


def to_planes(pixels: Tensor) -> Tensor:
    return pixels.movedim(-1, -3)


def many(dtype: torch.dtype, *shape: int) -> Tensor:
    """A batch of about 200 MB."""
    return new(dtype, 200_000_000 // (math.prod(shape) * dtype.itemsize), *shape)


UHD = 2160, 3840

EVERYDAY: dict[str, Callable[[], Job]] = {
    "rgb_into_rgba_u8": lambda: copy(new(uint8, 8, *UHD, 3), same, new(uint8, 8, *UHD, 4), rgb),
    "chw_into_rgba_u8": lambda: copy(
        new(float32, 4, 3, *UHD), to_pixels, new(uint8, 4, *UHD, 4), rgb
    ),
    "one_channel_in_f32": lambda: copy(
        new(float32, 1 << 24), same, new(float32, 1 << 24, 3), lambda out: out[:, 1]
    ),
    "bayer_split_u16": lambda: dense(
        new(int16, 8, 1500, 2, 2000, 2), lambda x: x.permute(0, 2, 4, 1, 3)
    ),
    "every_second_f32": lambda: dense(
        new(float32, 16, 4096, 4096), lambda x: x[:, ::2, ::2], read=0.5
    ),
    "repeat_kv_bf16": lambda: dense(
        new(bfloat16, 8, 4096, 8, 128),
        lambda x: x.transpose(1, 2)[:, :, None].expand(-1, -1, 4, -1, -1),
        read=1,
    ),
    "upsample2_f16": lambda: dense(
        new(float16, 2048, 128, 1, 128, 1), lambda x: x.expand(-1, -1, 2, -1, 2), read=1
    ),
    "grey_to_rgb_u8": lambda: dense(new(uint8, 8, *UHD, 1), lambda x: x.expand(8, *UHD, 3), read=1),
    "audio_frames_f32": lambda: dense(
        new(float32, 64, 480000), lambda x: x.unfold(1, 400, 160), read=1
    ),
    "im2col3_f16": lambda: dense(
        new(float16, 64, 64, 58, 58),
        lambda x: x.unfold(2, 3, 1).unfold(3, 3, 1).permute(0, 1, 4, 5, 2, 3),
        read=1,
    ),
    "qkv_split_bf16": lambda: dense(
        new(bfloat16, 128, 577, 3, 12, 64), lambda x: x.permute(2, 0, 3, 1, 4)
    ),
    "window_partition_f16": lambda: dense(
        new(float16, 256, 8, 7, 8, 7, 96), lambda x: x.transpose(2, 3)
    ),
    "labels_i64_i32": lambda: dense(new(torch.int64, 6000, 6000), torch.t, int32),
    "mask_bool_bf16": lambda: dense(new(uint8, 8, 4096, 4096) > 127, lambda x: x.mT, bfloat16),
    "c64_to_c128": lambda: dense(new(complex64, 4096, 4096), torch.t, complex128),
    "t2d_c128": lambda: dense(new(complex128, 4096, 4096), torch.t),
    "rotate90_rgb_u8": lambda: dense(new(uint8, 8, *UHD, 3), lambda x: x.transpose(1, 2)),
    "points_xyz_of_5": lambda: dense(new(float32, 1 << 24, 5), rgb, read=1),
    "embedding_bf16": lambda: gather(new(bfloat16, 128256, 4096), 32768, 0),
    "rows64B_f32": lambda: gather(new(float32, 4_000_000, 16), 4_000_000, 0),
    "channel_map_i16": lambda: gather(new(int16, 300000, 385), 384, 1),
    "channel_map_i16_f32": lambda: gather(new(int16, 300000, 385), 384, 1, float32),
    "bands_u8": lambda: gather(new(uint8, 16_000_000, 13), 13, 1),
    "kv_write_bf16": lambda: scatter(new(bfloat16, 65536, 8, 128), 262144, 0),
    "stack_rgb_u8": lambda: join([new(uint8, 8, *UHD, 1) for _ in range(3)], 3),
    "cat_rope_bf16": lambda: join([new(bfloat16, 4096, 128, n) for n in (128, 64)], 2),
    "cat_channels_f16": lambda: join([new(float16, 32, 160, 160, n) for n in (24, 40, 3, 64)], 3),
    "cat_ragged_f32": lambda: join([new(float32, 100 + 37 * i, 769) for i in range(64)], 0),
    "pad1_f16": lambda: pad(new(float16, 128, 256, 56, 56), 1, 1, 1, 1),
    "pad_channels_f16": lambda: pad(new(float16, 16, 1080, 1920, 3), 0, 1),
}

MARGINS: dict[str, Callable[[], Job]] = {
    "roll_nchw_u8": lambda: roll(many(uint8, 3, 224, 224), (5, -7), (2, 3)),
    "roll_nchw_f32": lambda: roll(many(float32, 3, 224, 224), (-3, 3), (2, 3)),
    "roll_nhwc_u8": lambda: roll(many(uint8, 720, 1280, 3), (11, 13), (1, 2)),
    "roll_windows_f16": lambda: roll(many(float16, 56, 56, 96), (-3, -3), (1, 2)),
    "reflect_nchw_u8": lambda: pad(many(uint8, 3, 224, 224), 3, 3, 3, 3, mode="reflect"),
    "reflect_nchw_f16": lambda: pad(many(float16, 64, 56, 56), 1, 1, 1, 1, mode="reflect"),
    "reflect_nchw_f32": lambda: pad(many(float32, 3, 256, 256), 3, 3, 3, 3, mode="reflect"),
    "reflect_nhwc_u8": lambda: pad(many(uint8, 480, 640, 3), 0, 0, 4, 4, 4, 4, mode="reflect"),
    "reflect_small_u8": lambda: pad(many(uint8, 3, 32, 32), 4, 4, 4, 4, mode="reflect"),
    "edge_nchw_f16": lambda: pad(many(float16, 3, 512, 512), 16, 16, 16, 16, mode="edge"),
    "edge_nhwc_f32": lambda: pad(many(float32, 224, 224, 3), 0, 0, 2, 2, 2, 2, mode="edge"),
    "wrap_nchw_f32": lambda: pad(many(float32, 32, 128, 128), 1, 1, 1, 1, mode="wrap"),
    "wrap_nchw_bf16": lambda: pad(many(bfloat16, 16, 181, 360), 5, 5, 0, 0, mode="wrap"),
}

AWKWARD: dict[str, Callable[[], Job]] = {
    "pad_to_planes_u8_f16": lambda: pad(
        to_planes(many(uint8, 360, 640, 3)), 0, 0, 140, 140, dtype=float16
    ),
    "pad_to_pixels_f16": lambda: pad(to_pixels(many(float16, 3, 224, 224)), 0, 0, 3, 3, 3, 3),
    "pad_pixels_and_channels": lambda: pad(many(float16, 224, 224, 3), 0, 1, 3, 3, 3, 3),
    "pad_u8_f32": lambda: pad(many(uint8, 3, 224, 224), 3, 3, 3, 3, dtype=float32),
    "cat_transposed_f32": lambda: join([new(float32, 4001, n).T for n in (5000, 3001, 4500)], 0),
    "cat_transposed_f16": lambda: join(
        [to_planes(many(float16, 56, 56, n))[:300] for n in (64, 32)], 1
    ),
    "cat_cast_bf16_f32": lambda: join([new(bfloat16, 400000, n) for n in (100, 67)], 1, float32),
    "stack_64_f32": lambda: join([new(float32, 800000, 1) for _ in range(64)], 1),
    "rows12B_f32": lambda: gather(new(float32, 16_000_000, 3), 16_000_000, 0),
    "rows100B_f16_f32": lambda: gather(new(float16, 1_500_000, 50), 1_500_000, 0, float32),
    "columns_f32": lambda: gather(new(float32, 12000, 4096), 4096, 1),
    "channel_scatter_i16": lambda: scatter(new(int16, 300000, 384), 384, 1),
    "unlike_frames_u8_f16": lambda: batch(
        [to_planes(new(uint8, 500 + 7 * i, 1100 - 5 * i, 3)) for i in range(64)], float16
    ),
    "unlike_transposes_f32": lambda: batch(
        [new(float32, 500 + 13 * i, 1200 - 9 * i).T for i in range(64)], float32
    ),
}


def planned(out: Tensor, pairs: Sequence[tuple[Tensor, Tensor]]) -> Job:
    traffic = sum(source.nbytes + target.nbytes for source, target in pairs)
    return Job(traffic, out, lambda: [target.copy_(x) for x, target in pairs], rs.BatchPlan(pairs))


def frames(view: Viewer, dtype: torch.dtype = uint8) -> Job:
    images = [view(new(uint8, 1080, 1920, 3)) for _ in range(32)]
    out = new(dtype, 32, *images[0].shape)
    return planned(out, list(zip(images, out, strict=True)))


def interlaced(dtype: torch.dtype, count: int, splits: bool) -> Job:
    length = (64 << 20) // dtype.itemsize
    planes, pixels = new(dtype, count, length + 4096), new(dtype, length, count)
    pairs = list(zip(planes[:, :length], pixels.T, strict=True))
    return planned(planes, [(b, a) for a, b in pairs]) if splits else planned(pixels, pairs)


def halos(side: int = 256) -> Job:
    grid = new(torch.float64, side + 2, side + 2, side + 2)
    parts = slice(1, 2), slice(1, -1), slice(-2, -1)
    faces = [grid[box] for box in itertools.product(parts, repeat=3) if box != (parts[1],) * 3]
    return batch(faces, torch.float64)


def pages(layers: int, page_bytes: int, count: int) -> Job:
    pools = [new(bfloat16, 2 * count, page_bytes // 2) for _ in range(layers)]
    out = new(bfloat16, layers, 2 * count, page_bytes // 2)
    read, written = torch.randperm(2 * count)[:count], torch.randperm(2 * count)[:count]
    plan = rs.PagePlan(pools, list(out))
    return Job(
        2 * layers * count * page_bytes,
        out,
        lambda: [b.index_copy_(0, written, a[read]) for a, b in zip(pools, out, strict=True)],
        lambda: plan(read, written, non_blocking=True),
    )


BATCHES: dict[str, Callable[[], Job]] = {
    "halos_26_f64": halos,
    "frames_stacked": lambda: frames(same),
    "frames_to_planes": lambda: frames(to_planes),
    "frames_to_planes_f16": lambda: frames(to_planes, float16),
    "frames_cropped": lambda: frames(lambda x: x[100:1000, 301:1700]),
    "interlace_4_f32": lambda: interlaced(float32, 4, splits=False),
    "split_4_f32": lambda: interlaced(float32, 4, splits=True),
    "interlace_3_u8": lambda: interlaced(uint8, 3, splits=False),
    "split_3_u8": lambda: interlaced(uint8, 3, splits=True),
    "scatter_32KiB": lambda: scatter(new(bfloat16, 6000, 16384), 12000, 0),
    "scatter_2KiB": lambda: scatter(new(bfloat16, 100000, 1024), 200000, 0),
}

PAGES: dict[str, Callable[[], Job]] = {
    "80_layers_32KiB": lambda: pages(80, 32 << 10, 75),
    "32_layers_4KiB": lambda: pages(32, 4 << 10, 1500),
    "61_layers_1152B": lambda: pages(61, 1152, 2800),
    "1_layer_32KiB": lambda: pages(1, 32 << 10, 6000),
}

TABLES = {
    "everyday": EVERYDAY,
    "margins": MARGINS,
    "awkward": AWKWARD,
    "batches": BATCHES,
    "pages": PAGES,
}
