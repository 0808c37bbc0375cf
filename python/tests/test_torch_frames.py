"""`resize` under torch.compile, torch.export, torch.vmap and a CUDA graph; and its examples."""

from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from support import library, needs_cuda, run_python

import restride as rs

torch = library("torch")
library("restride.torch")

CAST = dict(dtype=torch.float16, scale=1 / 255, mean=[0.5, 0.4, 0.3], std=0.25)


def noise(*shape):
    return torch.randint(256, shape, dtype=torch.uint8, generator=torch.Generator().manual_seed(1))


def as_nv12(x):
    return rs.yuv(x[..., 0], x[::2, ::2, 1:], matrix="bt709", range="limited")


# Each takes an image of shape (H, W, 3).
CASES = {
    "crop": lambda x: rs.resize(x, (6, 8), fit="crop", shorter_side=9, layout="chw", **CAST),
    "grey": lambda x: rs.resize(x[..., 0], (6, 8), filter="nearest"),
    "batch": lambda x: rs.resize(x.expand(2, *x.shape), (6, 8), filter="bicubic"),
    "yuv": lambda x: rs.resize(as_nv12(x), (6, 8), antialias=False),
    "list": lambda x: rs.resize([as_nv12(x), x[3:]], (9, 9), fit="pad", fill=114, **CAST),
    "boxes": lambda x: rs.resize(x, (4, 4), boxes=[(0, 0.1, 7, 9), (1, 2, 3, 4)]),
    "found_boxes": lambda x: rs.resize(
        x, (4, 4), boxes=(x[0, :4, :2].T % 4).cumsum(1) / 2 + torch.tensor([0, 0, 1, 1])
    ),
}


def every_case(x):
    return [case(x) for case in CASES.values()]


def assert_all_equal(actual, expected):
    torch.testing.assert_close(list(actual), list(expected), rtol=0, atol=0)


def test_it_compiles_whole_for_any_size():
    compiled = torch.compile(every_case, fullgraph=True, dynamic=True, backend="aot_eager")
    assert_all_equal(compiled(noise(20, 30, 3)), every_case(noise(20, 30, 3)))
    with torch.compiler.set_stance("fail_on_recompile"):
        assert_all_equal(compiled(noise(24, 18, 3)), every_case(noise(24, 18, 3)))


def test_it_exports_with_the_shapes_that_it_gives():
    class Model(torch.nn.Module):
        def forward(self, x):
            return every_case(x)

    x = noise(20, 30, 3)
    program = torch.export.export(Model(), (x,))
    assert_all_equal(program.module()(x), every_case(x))
    calls = [
        node for node in program.graph.nodes if node.target is torch.ops.restride.resize.default
    ]
    promised = [(node.meta["val"].shape, node.meta["val"].dtype) for node in calls]
    assert promised == [(result.shape, result.dtype) for result in every_case(x)]


@pytest.mark.parametrize("name", CASES)
def test_it_maps_over_a_batch(name):
    images = noise(3, 20, 30, 3)
    assert_all_equal(torch.vmap(CASES[name])(images), map(CASES[name], images))


@needs_cuda
def test_a_graph_replays_on_new_pixels():
    x = noise(20, 30, 3).cuda()
    graph = torch.cuda.CUDAGraph()
    cases = [case for name, case in CASES.items() if name != "found_boxes"]
    with torch.cuda.graph(graph):
        results = [case(x) for case in cases]
    x.bitwise_not_()
    graph.replay()
    assert_all_equal([result.cpu() for result in results], [case(x.cpu()) for case in cases])


@pytest.mark.parametrize(("name", "side"), [("classifier_input", 224), ("detector_input", 640)])
def test_the_examples_save_a_picture(name, side, tmp_path):
    root = Path(__file__).parents[2]
    arguments = [name, str(root / "docs/probe-h100.png"), str(tmp_path / "result.png")]
    run_python(f"""
        import runpy, sys
        sys.argv = {arguments!r}
        runpy.run_path({str(root / "examples" / f"{name}.py")!r}, run_name="__main__")
    """)
    picture = np.array(Image.open(tmp_path / "result.png"))
    assert picture.shape[0] >= side and picture.std() > 1
