"""Images as each model's own processor, and torchvision's training transforms, make them."""

import json
import pickle

import numpy as np
import pytest
from PIL import Image
from support import assert_same_bits, library, random_bits

import restride as rs

torch = library("torch")
rt = library("restride.torch")
functional = library("torchvision.transforms.functional")

SIZES = [(375, 500), (333, 501), (640, 427), (97, 131), (1003, 259), (224, 224), (481, 483)]
PHOTOS = [Image.fromarray(random_bits((*size, 3), "uint8", size[0])) for size in SIZES]


def settings_of(name, *files):
    try:
        return library("huggingface_hub").snapshot_download(name, allow_patterns=files)
    except OSError as problem:
        pytest.skip(f"{name} cannot be downloaded: {problem}")


def assert_matches(ours, theirs, images=PHOTOS):
    expected = torch.as_tensor(np.stack(theirs(images)["pixel_values"]))
    torch.testing.assert_close(ours(images), expected, rtol=0, atol=1e-6)


@pytest.mark.parametrize(
    "name", ["google/vit-base-patch16-224", "facebook/dinov2-small", "microsoft/resnet-50"]
)
def test_models_of_the_hub(name):
    folder = settings_of(name, "config.json", "preprocessor_config.json")
    theirs = library("transformers").AutoImageProcessor.from_pretrained(folder, backend="pil")
    assert_matches(rt.image_processor(folder), theirs)
    assert_matches(rt.image_processor(f"{folder}/preprocessor_config.json"), theirs)


@pytest.mark.parametrize("kind", ["CLIP", "Siglip", "DeiT", "ViT", "ConvNext", "Bit"])
@pytest.mark.parametrize("changes", [{}, {"resample": 1, "size": 230, "do_normalize": False}])
def test_each_class_has_its_own_defaults(kind, changes):
    theirs = getattr(library("transformers"), f"{kind}ImageProcessorPil")(**changes)
    settings = {"image_processor_type": f"{kind}ImageProcessor"} | changes
    if kind == "Siglip" and changes:
        with pytest.raises(ValueError, match="without a crop"):
            rt.image_processor(settings)
        return
    assert_matches(pickle.loads(pickle.dumps(rt.image_processor(settings))), theirs)
    assert_matches(rt.image_processor(json.loads(theirs.to_json_string())), theirs)


@pytest.mark.parametrize("step", ["do_normalize", "do_rescale", "do_center_crop"])
def test_a_step_that_is_null_is_off(tmp_path, step):
    settings = {"image_processor_type": "DeiTImageProcessor", step: None}
    (tmp_path / "preprocessor_config.json").write_text(json.dumps(settings))
    assert_matches(
        rt.image_processor(tmp_path),
        library("transformers").DeiTImageProcessorPil.from_pretrained(tmp_path),
    )


def test_mistakes_are_named(tmp_path):
    with pytest.raises(FileNotFoundError, match="preprocessor_config"):
        rt.image_processor(tmp_path)
    with pytest.raises(TypeError, match="given a str"):
        rt.image_processor({"image_processor_type": "ViTImageProcessor"})(["photo.jpg"])


def test_timms_resnet():
    folder = settings_of("timm/resnet18.a1_in1k", "config.json")
    with open(f"{folder}/config.json") as file:
        data = library("timm.data")
        how = data.resolve_data_config(pretrained_cfg=json.load(file)["pretrained_cfg"])
    theirs = data.create_transform(**how)
    assert_matches(rt.image_processor(folder), lambda all_: {"pixel_values": [*map(theirs, all_)]})


def test_other_modes_become_rgb_and_transparency_is_refused():
    ours = rt.image_processor({"image_processor_type": "CLIPImageProcessor"})
    images = [PHOTOS[0].convert(mode) for mode in ("L", "P", "CMYK", "RGBA")]
    assert_matches(ours, library("transformers").CLIPImageProcessorPil(), images)
    images[-1].putpixel((0, 0), (1, 2, 3, 4))
    with pytest.raises(ValueError, match="transparent"):
        ours(images)


@pytest.mark.parametrize(
    ("changes", "words"),
    [
        ({"image_processor_type": "DetrImageProcessor"}, "DetrImageProcessor"),
        ({"do_pad": True}, "do_pad"),
        ({"do_resize": None}, "do_resize"),
        ({"image_std": [1, 2]}, "image_std"),
        ({"resample": 5}, "resample = 5"),
        ({"size": {"shortest_edge": 8, "longest_edge": 9}}, "longest_edge"),
        ({"crop_size": 300}, "crop that fits"),
    ],
)
def test_settings_that_cannot_be_matched_are_refused(changes, words):
    with pytest.raises(ValueError, match=f"cannot match.*{words}"):
        rt.image_processor({"image_processor_type": "CLIPImageProcessor"} | changes)


def training_batch():
    torch.manual_seed(0)
    pick = library("torchvision.transforms").RandomResizedCrop.get_params
    cuts = [pick(photo, (0.08, 1), (3 / 4, 4 / 3)) for photo in PHOTOS]
    mirrors = torch.rand(len(PHOTOS)) < 0.5
    expected = [
        (functional.hflip if mirror else np.asarray)(functional.resized_crop(photo, *cut, [97, 83]))
        for photo, cut, mirror in zip(PHOTOS, cuts, mirrors, strict=True)
    ]
    crops = [(left, top, left + width, top + height) for top, left, height, width in cuts]
    return dict(crops=crops, mirrors=mirrors), np.stack(expected)


def test_random_crops_and_mirrors_have_torchvisions_bytes(device):
    how, expected = training_batch()
    assert_same_bits(rs.view(rs.resize(PHOTOS, (97, 83), **how, device=device)).numpy(), expected)
    there = [rs.array(photo, device=device) for photo in PHOTOS]
    plan = pickle.loads(pickle.dumps(rs.ResizePlan(there, (97, 83), **how)))
    assert_same_bits(plan(there).numpy(), expected)


def test_crops_and_mirrors_may_change_between_runs_of_a_graph():
    batch = torch.from_numpy(random_bits((2, 30, 40, 3), "uint8"))
    job = lambda x, crops, mirrors: rs.resize(x, (7, 9), crops=crops, mirrors=mirrors)  # noqa: E731
    compiled = torch.compile(job, fullgraph=True, backend="aot_eager")
    for crops, mirrors in ([[0, 1, 20, 21], [5, 5, 40, 9]], [1, 0]), ([[1, 1, 9, 9]] * 2, [0, 1]):
        alone = [
            rs.resize(x[top:bottom, left:right], (7, 9)).flip([1] * mirror)
            for x, (left, top, right, bottom), mirror in zip(batch, crops, mirrors, strict=True)
        ]
        for kind in torch.tensor, list:
            assert torch.equal(compiled(batch, kind(crops), kind(mirrors)), torch.stack(alone))


@pytest.mark.parametrize(
    ("how", "words"),
    [
        (dict(crops=[(0, 0, 5, 5)]), "1 crops for 2 images"),
        (dict(crops=[(0, 0, 5, 5), (0.5, 0, 5, 5)]), "whole pixels"),
        (dict(crops=[(0, 0, 5, 5), (0, 0, 502, 5)]), "crop 1,.* whole pixels within"),
        (dict(mirrors=[1, 0.3]), "true or false"),
        (
            dict(mirrors=[0, 1], fit="crop", shorter_side=9, crops=[(0, 0, 50, 5), (0, 0, 5, 5)]),
            "too small",
        ),
    ],
)
def test_bad_crops_and_mirrors_write_nothing(how, words):
    out = np.full((2, 9, 12, 3), 7, "u1")
    with pytest.raises(ValueError, match=words):
        rs.resize(PHOTOS[:2], (9, 12), out=out, **how)
    assert (out == 7).all()


def test_margins_may_go_below_and_to_the_right():
    result = rs.resize(PHOTOS[0], (100, 100), fit="pad_top_left", fill=9)
    assert_same_bits(
        result[:75], np.asarray(PHOTOS[0].resize((100, 75), Image.Resampling.BILINEAR))
    )
    assert (result[75:] == 9).all()


@pytest.mark.parametrize("mode", ["L", "RGB", "RGBA"])
def test_an_image_gives_what_its_array_does(mode, tmp_path):
    made = PHOTOS[1].convert(mode)
    made.save(tmp_path / "photo.png")
    large = made.resize((4500, 4001), Image.Resampling.NEAREST)
    for image in made, Image.open(tmp_path / "photo.png"), Image.fromarray(np.array(made)), large:
        assert_same_bits(rs.resize(image, (50, 61)), rs.resize(np.array(image), (50, 61)))
