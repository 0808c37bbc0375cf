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
    calls = [node for node in program.graph.nodes if "restride.resize" in str(node.target)]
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


def picture_saved_by(example, photograph):
    examples, result = Path(__file__).parents[2] / "examples", photograph.with_name("result.png")
    run_python(f"""
        import runpy, sys
        sys.argv, sys.path[0] = {[example, str(photograph), str(result)]!r}, {str(examples)!r}
        runpy.run_path({str(examples / f"{example}.py")!r}, run_name="__main__")
    """)
    return np.array(Image.open(result))


@pytest.mark.parametrize("example", ["classifier_input", "detector_input"])
def test_the_examples_see_a_photograph_as_a_viewer_does(example, tmp_path):
    grey = noise(301, 403).numpy()
    Image.fromarray(grey).save(tmp_path / "plain.png")
    exif = Image.Exif()
    exif[0x0112] = 6  # To be turned clockwise.
    sideways = Image.fromarray(np.rot90(grey).astype(np.uint16) * 257)
    sideways.save(tmp_path / "sideways.png", exif=exif)
    expected = picture_saved_by(example, tmp_path / "plain.png")
    assert expected.std() > 1
    assert np.array_equal(picture_saved_by(example, tmp_path / "sideways.png"), expected)


def test_the_classifier_example_is_torchvisions_transform(tmp_path):
    transforms = library("torchvision.transforms")
    photo = Image.fromarray(noise(301, 403, 3).numpy())
    photo.save(tmp_path / "photo.png")
    expected = transforms.CenterCrop(224)(transforms.Resize(256)(photo))
    assert np.array_equal(picture_saved_by("classifier_input", tmp_path / "photo.png"), expected)
