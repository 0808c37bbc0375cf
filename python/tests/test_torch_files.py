"""`load_file` and `save_file`, against safetensors' own."""

import pytest
from support import hub_model, library, needs_cuda

import restride as rs

torch = library("torch")
theirs = library("safetensors.torch")
ours = library("restride.torch")

TYPES = "bool uint8 int16 uint32 int64 float16 bfloat16 float64 complex64 float8_e4m3fn"
TYPES += " float8_e5m2 float8_e8m0fnu float8_e4m3fnuz float4_e2m1fn_x2"
DEVICES = ["cpu", pytest.param("cuda:0", marks=needs_cuda)]


def assert_same_tensors(actual, expected):
    assert set(actual) == set(expected)
    for name, tensor in expected.items():
        got = actual[name]
        assert (got.dtype, got.shape, got.device) == (tensor.dtype, tensor.shape, tensor.device)
        assert got.is_contiguous()
        assert torch.equal(*(each.reshape(-1).view(torch.uint8) for each in (got, tensor)))


@pytest.mark.parametrize("device", DEVICES)
def test_every_type_goes_both_ways(tmp_path, device):
    torch.manual_seed(0)
    tensors = {
        name: torch.randint(2 if name == "bool" else 256, (37, 88), dtype=torch.uint8)
        .to(device)
        .view(getattr(torch, name))
        for name in TYPES.split()
    }
    tensors |= {"scalar": torch.tensor(3.0, device=device), "none": torch.ones(0, 3, device=device)}
    theirs.save_file(tensors, tmp_path / "theirs")
    assert_same_tensors(ours.load_file(tmp_path / "theirs", device), tensors)
    assert ours.save_file(tensors, tmp_path / "ours", {"a": "b"}) is None
    assert_same_tensors(theirs.load_file(tmp_path / "ours", device), tensors)
    assert rs.open(tmp_path / "ours").metadata == {"a": "b"}


@pytest.mark.parametrize("device", DEVICES)
def test_parameters_of_any_strides_are_saved_and_each_loads_into_its_own_memory(tmp_path, device):
    weight = torch.nn.Parameter(torch.randn(1201, 3001, device=device))
    tensors = {"w": weight, "tied": weight, "turned": weight.T[::2]}
    rs.save(tensors, tmp_path / "model", shard_bytes=2**24)
    loaded = ours.load_file(tmp_path / "model", device=device)
    assert_same_tensors(
        loaded, {name: each.detach().contiguous() for name, each in tensors.items()}
    )
    assert all(each.untyped_storage().nbytes() == each.nbytes for each in loaded.values())


@pytest.mark.parametrize("name", ["openai-community/gpt2", "HuggingFaceTB/SmolLM2-135M-Instruct"])
def test_public_models_load_and_save_as_with_safetensors(tmp_path, name):
    folder = hub_model(name)
    expected = theirs.load_file(folder / "model.safetensors")
    loaded = ours.load_file(folder)
    assert_same_tensors(loaded, expected)
    ours.save_file(loaded, tmp_path / "again")
    assert_same_tensors(theirs.load_file(tmp_path / "again"), expected)
    (tmp_path / "again").unlink()


@needs_cuda
def test_experts_come_in_order_from_few_segments_and_are_freed_apart(tmp_path):
    shapes = [(771, 1003), (1003, 771), (5,)]
    tensors = {f"{i:03}": torch.randn(shapes[i % 3], device="cuda") for i in range(150)}
    ours.save_file(tensors, tmp_path / "experts")
    torch.cuda.empty_cache()
    segments = torch.cuda.memory_stats()["segment.all.allocated"]
    loaded = ours.load_file(tmp_path / "experts", "cuda:0")
    assert torch.cuda.memory_stats()["segment.all.allocated"] - segments < 8
    assert list(loaded) == list(rs.open(tmp_path / "experts"))
    assert_same_tensors(loaded, tensors)
    assert all(each.untyped_storage().nbytes() == each.nbytes for each in loaded.values())
