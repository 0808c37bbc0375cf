"""`resize` against Pillow, torchvision, OpenCV and the YUV formula, on every device."""

import itertools
import pickle

import numpy as np
import pytest
from PIL import Image
from support import TYPES, assert_same_bits, library, numpy_type, random_bits

import restride as rs

FILTERS = ["nearest", "bilinear", "bicubic", "lanczos"]
POISON = 0xA5
SHARES = {"bt601": (0.299, 0.114), "bt709": (0.2126, 0.0722), "bt2020": (0.2627, 0.0593)}


def by_pillow(image, size, filter, box=None):
    """By channel, since RGBA is premultiplied; and rows first, which is not always its way."""
    how = Image.Resampling[filter.upper()]
    left, top, right, bottom = box or (0, 0, *image.shape[1::-1])

    def resize(plane):
        rows = Image.fromarray(plane).resize(
            (size[1], len(plane)), how, (left, 0, right, len(plane))
        )
        return rows.resize(size[::-1], how, (0, top, size[1], bottom))

    return np.stack([resize(np.ascontiguousarray(x)) for x in image.transpose(2, 0, 1)], 2)


def on_host(array):
    return np.asarray(rs.copy(array, device="cpu"))


def placed(image, device, random):
    """The same pixels on the device, at any offset and pitch, as packed pixels, planes or worse."""
    height, width, channels = image.shape
    kind = random.choice(["packed", "packed", "reversed", "planes", "mirrored", "gaps", "columns"])
    lead, pad = random.integers(0, 20, 2).tolist()
    if kind == "planes":
        block = rs.zeros((channels, height, lead + width + pad), "uint8", device=device)
        view = block[:, :, lead : lead + width].transpose(1, 2, 0)
    elif kind == "columns":
        view = rs.zeros((width, height, channels), "uint8", device=device).transpose(1, 0, 2)
    else:
        shape = height, lead + width + pad, channels + (kind == "gaps")
        view = rs.zeros(shape, "uint8", device=device)[:, lead : lead + width, :channels]
    view = {"reversed": view[::-1, :, ::-1], "mirrored": view[:, ::-1]}.get(kind, view)
    return rs.copy(image, view)


def resize_guarded(source, shape, size, device, random, **how):
    """Into a poisoned block, whose bytes around the result must stay. Gives (N, H, W, C)."""
    is_planes = random.random() < 0.5
    inner = [shape[axis] for axis in ((0, 3, 1, 2) if is_planes else (0, 1, 2, 3))]
    is_aligned = random.random() < 0.5
    margins = [1, 1, 1, 1] if not is_aligned else [0, 1, 4, 4] if is_planes else [0, 1, 4, 0]
    outer = [
        x + 2 * margin + (-x % 4 if margin == 4 else 0)
        for x, margin in zip(inner, margins, strict=True)
    ]
    block = rs.array(np.full(outer, POISON, np.uint8), device=device)
    window = tuple(slice(m, m + x) for x, m in zip(inner, margins, strict=True))
    rs.resize(source, size, layout="chw" if is_planes else "hwc", out=block[window], **how)
    whole = on_host(block)
    result = whole[window].copy()
    whole[window] = POISON
    assert (whole == POISON).all()
    return result.transpose(0, 2, 3, 1) if is_planes else result


def random_size(random, longest):
    return tuple(np.exp(random.uniform(0, np.log(longest), 2)).astype(int).tolist())


def random_image(random, longest, channels=3):
    # Black and white alone make bicubic overshoot.
    image = random.integers(0, 256, (*random_size(random, longest), channels), np.uint8)
    return image if random.random() < 0.7 else image // 128 * 255


@pytest.mark.parametrize("channels", [1, 2, 3, 4])
def test_images_of_any_sizes_and_strides_have_pillows_bits(device, channels):
    random = np.random.default_rng(channels)
    for _ in range(100 if channels == 3 else 25):
        images = [random_image(random, 400, channels) for _ in range(random.integers(1, 4))]
        size, filter = random_size(random, 300), random.choice(FILTERS).item()
        expected = np.stack([by_pillow(image, size, filter) for image in images])
        sources = [placed(image, device, random) for image in images]
        actual = resize_guarded(sources, expected.shape, size, device, random, filter=filter)
        assert_same_bits(actual, expected)


def test_boxes_have_pillows_bits(device):
    random = np.random.default_rng(5)
    for _ in range(40):
        image = random_image(random, 300)
        size, filter = random_size(random, 100), random.choice(FILTERS).item()
        corners = np.sort(random.random((random.integers(1, 5), 2, 2)), 1) * image.shape[1::-1]
        if random.random() < 0.3:
            corners = np.stack([np.floor(corners[:, 0]), np.ceil(corners[:, 1])], 1)
        boxes = corners.reshape(-1, 4)
        expected = np.stack([by_pillow(image, size, filter, box) for box in boxes.tolist()])
        source, how = placed(image, device, random), dict(filter=filter, boxes=boxes)
        assert_same_bits(
            resize_guarded(source, expected.shape, size, device, random, **how), expected
        )


@pytest.mark.parametrize("filter", FILTERS)
def test_extreme_ratios_have_pillows_bits(device, filter):
    pairs = [((8000, 2), (1, 3)), ((2, 8000), (3, 1)), ((1, 1), (8000, 2)), ((2, 1), (3, 8000))]
    for source_size, size in *pairs, ((700, 900), (2, 1)), ((3, 65536), (2, 5000)):
        image = random_bits((*source_size, 3), "uint8")
        actual = on_host(rs.resize(rs.array(image, device=device), size, filter=filter))
        assert_same_bits(actual, by_pillow(image, size, filter))


def test_a_huge_shrink_may_share_a_list_with_others(device):
    images = [random_bits((*size, 3), "uint8") for size in [(9, 9), (40, 9000), (30, 20)]]
    actual = rs.resize([rs.array(image, device=device) for image in images], (5, 6))
    assert_same_bits(on_host(actual), np.stack([by_pillow(x, (5, 6), "bilinear") for x in images]))


def test_a_crop_has_the_bits_of_torchvision_on_pillows_images(device):
    transforms = library("torchvision.transforms")
    random = np.random.default_rng(6)
    for _ in range(30):
        images = [random_bits((*random.integers(8, 200, 2), 3), "uint8") for _ in range(2)]
        images = images[: random.integers(1, 3)]
        size, filter = random_size(random, 80), random.choice(FILTERS).item()
        shorter = max(size) + int(random.integers(0, 40))
        resize = transforms.Resize(shorter, transforms.InterpolationMode(filter))
        expected = np.stack(
            [transforms.CenterCrop(size)(resize(Image.fromarray(x))) for x in images]
        )
        sources = [placed(image, device, random) for image in images]
        how = dict(filter=filter, fit="crop", shorter_side=shorter)
        assert_same_bits(
            resize_guarded(sources, expected.shape, size, device, random, **how), expected
        )


def test_a_letterbox_is_the_resized_image_in_its_margins(device):
    random = np.random.default_rng(7)
    for _ in range(40):
        images = [random_image(random, 500) for _ in range(random.integers(1, 3))]
        size, filter = random_size(random, 400), random.choice(FILTERS).item()
        expected = np.full((len(images), *size, 3), (114, 7, 250), np.uint8)
        for image, canvas in zip(images, expected, strict=True):
            ratio = min(size[0] / image.shape[0], size[1] / image.shape[1])
            height, width = (max(round(side * ratio), 1) for side in image.shape[:2])
            top, left = round((size[0] - height) / 2 - 0.1), round((size[1] - width) / 2 - 0.1)
            canvas[top : top + height, left : left + width] = by_pillow(
                image, (height, width), filter
            )
            assert rs.placement(image.shape[:2], size, fit="pad")[1:] == (
                (top, left),
                (height, width),
            )
        sources = [placed(image, device, random) for image in images]
        how = dict(filter=filter, fit="pad", fill=(114, 7, 250))
        assert_same_bits(
            resize_guarded(sources, expected.shape, size, device, random, **how), expected
        )


def test_without_antialiasing_it_is_within_a_level_of_opencv_and_alike_everywhere(device):
    cv2 = library("cv2")
    random = np.random.default_rng(8)
    for whole_ratio in [1, 2, 3, 5] + [None] * 30:
        size = random_size(random, 120)
        images = [random_image(random, 600) for _ in range(random.integers(1, 3))]
        if whole_ratio:
            images = [random_bits((size[0] * whole_ratio, size[1] * whole_ratio, 3), "uint8")]
        expected = np.stack(
            [cv2.resize(x, size[::-1], interpolation=cv2.INTER_LINEAR) for x in images]
        )
        sources = [placed(image, device, random) for image in images]
        actual = resize_guarded(sources, expected.shape, size, device, random, antialias=False)
        assert np.abs(actual.astype(int) - expected).max() <= 1
        for filter in "bilinear", "bicubic":
            how = dict(filter=filter, antialias=False, fit="pad")
            assert_same_bits(
                on_host(rs.resize(sources, size, **how)), rs.resize(images, size, **how)
            )


def exact_colours(y, uv, matrix, range):
    red_share, blue_share = SHARES[matrix]
    uv = uv.repeat(2, 0).repeat(2, 1)[: y.shape[0], : y.shape[1]] - 128.0
    y, uv = ((y - 16.0) / 219, uv / 224) if range == "limited" else (y / 255, uv / 255)
    red, blue = y + 2 * (1 - red_share) * uv[..., 1], y + 2 * (1 - blue_share) * uv[..., 0]
    green = (y - red_share * red - blue_share * blue) / (1 - red_share - blue_share)
    return np.clip(255 * np.stack([red, green, blue], 2), 0, 255)


def test_yuv_is_within_a_level_of_the_formula_and_is_then_resized_as_rgb(device):
    random = np.random.default_rng(9)
    for matrix, range, _ in itertools.product(SHARES, ["limited", "full"], "12345"):
        y = random_image(random, 300, 1)
        uv = random.integers(0, 256, ((y.shape[0] + 1) // 2, (y.shape[1] + 1) // 2, 2), np.uint8)
        colour = dict(matrix=matrix, range=range)
        rgb = rs.resize(rs.yuv(y[..., 0], uv, **colour), y.shape[:2])
        assert np.abs(rgb - exact_colours(y[..., 0], uv, **colour)).max() < 0.6

        luma, u, v = (placed(x, device, random)[..., 0] for x in (y, uv[..., :1], uv[..., 1:]))
        if any(side % 2 and step < 0 for side, step in zip(luma.shape, luma.strides, strict=True)):
            luma = rs.array(y[..., 0], device=device)
        dense = [
            rs.array(x, device=device)
            for x in (y[..., 0], uv, uv[..., ::-1], *uv.transpose(2, 0, 1))
        ]
        planes = [(luma, placed(uv, device, random)), (luma, u, v), dense[:2]]
        planes += [(dense[0], dense[2][..., ::-1]), (dense[0], *dense[3:])]
        frames = [*(rs.yuv(*each, **colour) for each in planes), rs.array(rgb, device=device)]
        size, filter = random_size(random, 200), random.choice(FILTERS).item()
        expected = np.stack([by_pillow(rgb, size, filter)] * len(frames))
        actual = resize_guarded(frames, expected.shape, size, device, random, filter=filter)
        assert_same_bits(actual, expected)


def test_batches_of_yuv_shrink_by_any_ratio(device):
    y, uv = random_bits((2, 6, 5000), "uint8"), random_bits((2, 3, 2500, 2), "uint8", 1)
    colour = dict(matrix="bt601", range="full")
    rgb = [rs.resize(rs.yuv(*planes, **colour), (6, 5000)) for planes in zip(y, uv, strict=True)]
    batch = rs.yuv(rs.array(y, device=device), rs.array(uv, device=device), **colour)
    for size in (3, 2), (4, 700):
        expected = np.stack([by_pillow(image, size, "bilinear") for image in rgb])
        assert_same_bits(on_host(rs.resize(batch, size)), expected)


@pytest.mark.parametrize("dtype", TYPES)
def test_the_scale_and_cast_are_those_of_a_copy(device, dtype):
    batch = random_bits((2, 30, 41, 3), "uint8")
    source = rs.array(batch, device=device)
    cast = dict(dtype=dtype, scale=1 / 3, mean=[10, 20, 30], std=[0.5, 1, -2])
    for layout, width in itertools.product(["hwc", "chw"], [24, 21]):
        how = dict(fit="pad", fill=114, layout=layout)
        levels = rs.resize(batch, (20, width), **how)
        expected = rs.copy(levels, **cast, channel_axis=1 if layout == "chw" else 3)
        actual = np.empty(levels.shape, numpy_type(dtype))
        assert_same_bits(rs.copy(rs.resize(source, (20, width), **how, **cast), actual), expected)


def test_a_plan_runs_on_new_frames(device):
    for sizes in [(50, 60)], [(50, 60), (33, 90)]:
        plan = None
        for seed in 1, 2:
            images = [random_bits((*size, 3), "uint8", seed) for size in sizes]
            frames = [rs.array(image, device=device) for image in images]
            plan = plan or rs.ResizePlan(frames, (20, 24), dtype="float32", scale=0.5)
            expected = np.stack([by_pillow(x, (20, 24), "bilinear") for x in images])
            assert_same_bits(on_host(plan(frames)), expected.astype(np.float32) / 2)
        assert plan.device == device and "resize to float32" in plan.describe()
        with pytest.raises(ValueError, match=r"frame 0 is .* but the plan is for"):
            plan([frames[0][1:], *frames[1:]])


def test_a_plan_pickles():
    image, y, uv = (random_bits(shape, "uint8") for shape in [(8, 10, 3), (8, 10), (4, 5, 2)])
    frame = rs.yuv(y, uv, matrix="bt601", range="full")
    for source, how in [
        (image[::-1], dict(boxes=np.array([[0.5, 1, 7, 8]]), filter="bicubic", layout="chw")),
        ([frame, image], dict(fit="pad", fill=[1, 2, 3], dtype="float32", mean=[4, 5, 6])),
        (frame, dict(fit="crop", shorter_side=7, antialias=False)),
    ]:
        plan = pickle.loads(pickle.dumps(rs.ResizePlan(source, (6, 4), **how)))
        assert_same_bits(plan(source), rs.resize(source, (6, 4), **how))


def test_the_result_has_the_axes_that_the_source_has():
    image = random_bits((8, 9, 3), "uint8")
    for source, how, shape in [
        (image, {}, (4, 5, 3)),
        (image, dict(layout="chw"), (3, 4, 5)),
        (image[..., 0], {}, (4, 5)),
        (image[..., 0], dict(layout="chw"), (1, 4, 5)),
        (image[..., 0], dict(out=np.empty((4, 5, 1))), (4, 5, 1)),
        (image[None][:0], {}, (0, 4, 5, 3)),
        ([image], {}, (1, 4, 5, 3)),
        (image, dict(boxes=[(0, 0, 2, 2)]), (1, 4, 5, 3)),
        (image, dict(boxes=np.empty((0, 4))), (0, 4, 5, 3)),
    ]:
        assert rs.resize(source, (4, 5), **how).shape == shape


def test_a_placement_maps_boxes_back():
    place = rs.placement((1080, 1920), (640, 640), fit="pad")
    assert place == ((1 / 3, 1 / 3), (140, 0), (360, 640))
    assert place.to_source([(0, 140, 320, 500)]).tolist() == [[0, 0, 960, 1080]]
    for boxes in np.ones((2, 6)), (1, 2, 3, 4):
        with pytest.raises(ValueError, match="left, top, right, bottom"):
            place.to_source(boxes)
    assert rs.placement((375, 500), (224, 224), fit="crop")[1:] == ((0, -37), (224, 298))
    assert rs.placement((375, 500), (224, 224), fit="crop", shorter_side=256).offset == (-16, -58)


IMAGE = np.zeros((8, 10, 3), np.uint8)


@pytest.mark.parametrize(
    ("source", "how", "error", "message"),
    [
        (IMAGE[:0], {}, ValueError, "is empty"),
        ([], {}, ValueError, "has no images"),
        (IMAGE.astype(np.float32), {}, TypeError, "is float32, but must be uint8"),
        (IMAGE.transpose(2, 0, 1), {}, ValueError, "1 to 4 channels"),
        (np.broadcast_to(IMAGE[:1], (65537, 10, 3)), {}, ValueError, "limit of a side is 65536"),
        ([IMAGE, IMAGE[..., :2]], {}, ValueError, "image 1 has 2 channels"),
        ([IMAGE[None]], {}, ValueError, "is a batch"),
        ([IMAGE, IMAGE], {}, ValueError, "out has shape"),
        (IMAGE, dict(boxes=[(0, 0, 10.5, 8)]), rs.RangeError, "box 0.* outside"),
        (IMAGE, dict(boxes=[(2, 0, 2, 8)]), rs.RangeError, "box 0.* is empty"),
        (IMAGE, dict(boxes=[(np.nan, 0, 2, 8)]), rs.RangeError, "box 0"),
        (IMAGE, dict(boxes=[0, 0, 2, 8]), ValueError, "boxes must be a sequence of"),
        (IMAGE, dict(boxes=[(0, 0, 2, 8)], fit="pad"), ValueError, "boxes need the fit"),
        (IMAGE[None], dict(boxes=[(0, 0, 2, 8)]), ValueError, "boxes need one image"),
        ([IMAGE], dict(fit="crop", shorter_side=3), ValueError, "shorter_side is too small"),
        ([IMAGE], dict(shorter_side=30), ValueError, "shorter_side needs the fit"),
        ([IMAGE], dict(fit="pad", fill=0.5), ValueError, "fill is a pixel"),
        ([IMAGE], dict(fit="pad", fill=[1, 2]), ValueError, "fill has 2 values"),
        ([IMAGE], dict(filter="hamming"), ValueError, "filter must be 'nearest'"),
        ([IMAGE], dict(mean=[1, 2]), ValueError, "2 values, but the number of channels is 3"),
        (
            [Image.fromarray(IMAGE).convert("P")],
            {},
            TypeError,
            "image 0 holds indices of a palette",
        ),
        ([IMAGE], dict(channel_axis=1), ValueError, "the channels are on axis 3"),
    ],
)
def test_a_refusal_names_its_cause_and_writes_nothing(source, how, error, message):
    out = np.full((1, 4, 5, 3), POISON, np.uint8)
    with pytest.raises(error, match=message):
        rs.resize(source, (4, 5), out=out, **how)
    assert (out == POISON).all()


def test_bad_sizes_overlaps_and_chroma_are_refused():
    for size, message in ((0, 4), "is empty"), ((1, 65537), "limit"), (4, "height, width"):
        with pytest.raises(ValueError, match=message):
            rs.resize(IMAGE, size)
    with pytest.raises(ValueError, match="overlaps the destination"):
        rs.resize(IMAGE, (4, 5), out=IMAGE[:4, :5])
    with pytest.raises(ValueError, match=r"uv has shape .* needs chroma of \(4, 5, 2\)"):
        rs.yuv(IMAGE[..., 0], IMAGE[..., 1:], matrix="bt709", range="full")
    with pytest.raises(ValueError, match=r"v has shape .* needs chroma of \(4, 5\)"):
        rs.yuv(IMAGE[..., 0], IMAGE[:4, :5, 0], IMAGE[:4, :4, 0], matrix="bt709", range="full")
