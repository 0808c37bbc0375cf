"""examples/convert_checkpoint.py, against PyTorch's arithmetic and transformers' loader."""

import json
import subprocess
import sys
from pathlib import Path

import pytest
from support import hub_model, library

torch = library("torch")
files = library("safetensors.torch")

EXAMPLE = Path(__file__).parents[2] / "examples/convert_checkpoint.py"
E4M3 = torch.float8_e4m3fn
FP8 = {"quant_method": "fp8", "weight_block_size": [128, 128]}
UP = "model.layers.0.up.weight"


def convert(*arguments, status=0):
    ended = subprocess.run([sys.executable, EXAMPLE, *arguments], capture_output=True, text=True)
    assert ended.returncode == status and "Traceback" not in ended.stderr, ended.stderr
    return ended.stderr if status else ended.stdout


def normal(*shape):
    return torch.randn(shape, generator=torch.Generator().manual_seed(sum(shape)))


def write_model(folder, quantization, *shards):
    folder.mkdir()
    config = {"dtype": "float16"} | ({"quantization_config": quantization} if quantization else {})
    (folder / "config.json").write_text(json.dumps(config))
    (folder / "tokenizer.json").write_text("words")
    places = {}
    for number, shard in enumerate(shards):
        files.save_file(shard, folder / f"{number}.safetensors")
        places |= dict.fromkeys(shard, f"{number}.safetensors")
    (folder / "model.safetensors.index.json").write_text(json.dumps({"weight_map": places}))
    return folder


def read_model(folder):
    tensors = {
        k: v for path in folder.glob("*.safetensors") for k, v in files.load_file(path).items()
    }
    return tensors, json.loads((folder / "config.json").read_text())


def test_a_lone_file_goes_both_ways_and_leaves_no_half_file(tmp_path):
    weights = normal(200, 300).bfloat16()
    kept = {"norm.weight": normal(300), "embed_tokens.weight": weights[:9].clone()}
    wide, narrow, back, broken = (tmp_path / f"{n}.safetensors" for n in range(4))
    files.save_file({"up.weight": weights, **kept}, wide, {"format": "pt"})
    convert("float8", wide, narrow)
    convert("bfloat16", narrow, back)

    stored, restored = files.load_file(narrow), files.load_file(back)
    assert stored["up.weight"].dtype == E4M3 and stored["up.weight_scale_inv"].shape == (2, 3)
    torch.testing.assert_close(restored.pop("up.weight"), weights, rtol=0.07, atol=1e-4)
    torch.testing.assert_close(restored, kept, rtol=0, atol=0)
    assert library("safetensors").safe_open(back, "pt").metadata() == {"format": "pt"}

    files.save_file(stored | {"up.weight_scale_inv": torch.ones(5, 5)}, narrow)
    assert "up.weight" in convert("bfloat16", narrow, broken, status=1)
    assert len(list(tmp_path.iterdir())) == 3


def test_embeddings_heads_and_routers_stay_wide_and_are_listed(tmp_path):
    kept = ["transformer.wte", "output", "layers.0.router", "layers.0.mlp.gate", "h.0.attn.c_attn"]
    tensors = {f"{name}.weight": normal(64, 192) for name in kept}
    tensors |= {UP: normal(64, 192), "model.layers.0.ragged.weight": normal(65, 192)}
    said = convert("float8", write_model(tmp_path / "in", None, tensors), tmp_path / "out")
    stored, config = read_model(tmp_path / "out")
    assert [name for name, each in stored.items() if each.dtype == E4M3] == [UP]
    assert [line for line in said.splitlines() if "quantised" in line] == [f"quantised {UP}"]
    assert config["quantization_config"]["weight_block_size"] == [64, 64]
    listed = config["quantization_config"]["modules_to_not_convert"]
    assert set(listed) == {*kept, "lm_head", "model.layers.0.ragged"}
    assert (tmp_path / "out/tokenizer.json").read_text() == "words"


def spread(scales, shape):
    blocks = scales.repeat_interleave(128, -1).repeat_interleave(128, -2)
    return blocks[..., : shape[-2], : shape[-1]]


@pytest.mark.parametrize(
    ("shape", "ending", "scales", "factors"),
    [
        ((200, 300), "_scale_inv", normal(2, 3), spread),
        ((5, 200, 300), "_scale_inv", normal(5, 2, 3), spread),
        ((200, 300), "_scale", normal(), lambda s, _: s),
        ((200, 300), "_scale", normal(1), lambda s, _: s),
        ((200, 300), "_scale", normal(200, 1).bfloat16(), lambda s, _: s),
        ((5, 200, 300), "_scale", normal(5), lambda s, _: s[:, None, None]),
        (
            (200, 300),
            "_scale_inv",
            torch.arange(124, 130, dtype=torch.uint8).view(2, 3),
            lambda s, shape: spread(2.0 ** (s.float() - 127), shape),
        ),
    ],
)
def test_scales_of_each_kind_are_found_in_the_next_shard(tmp_path, shape, ending, scales, factors):
    q = normal(*shape).to(E4M3)
    second = {UP + ending: scales, "model.layers.0.up.input_scale": normal(1)}
    convert("bfloat16", write_model(tmp_path / "in", FP8, {UP: q}, second), tmp_path / "out")
    stored, config = read_model(tmp_path / "out")
    expected = (q.float() * factors(scales, shape)).bfloat16()
    torch.testing.assert_close(stored, {UP: expected}, rtol=0, atol=0)
    assert config == {"dtype": "bfloat16"}


@pytest.mark.parametrize(
    ("to", "quantization", "weights", "words"),
    [
        ("bfloat16", FP8, normal(9, 9).to(torch.float8_e4m3fnuz), "does not describe"),
        ("bfloat16", FP8, normal(9, 9).to(torch.int8), "does not describe"),
        ("bfloat16", None, normal(9, 9).to(E4M3), "does not describe"),
        ("bfloat16", {"quant_method": "bitnet"}, normal(9, 9), "bitnet, is unknown"),
        ("float8", FP8, normal(32, 32).fill_diagonal_(torch.nan).to(E4M3), "NaN"),
    ],
)
def test_what_cannot_be_converted_is_refused(tmp_path, to, quantization, weights, words):
    model = write_model(tmp_path / "in", quantization, {UP: weights, UP + "_scale_inv": normal(1)})
    assert words in convert(to, model, tmp_path / "out", status=1)
    assert [path.name for path in tmp_path.iterdir()] == ["in"]


def random_codes(*shape):
    return torch.randint(16, shape, generator=torch.Generator().manual_seed(sum(shape)))


def in_words(codes, order=range(8)):
    """Along the last axis."""
    nibbles = codes.unflatten(-1, (-1, 8))[..., list(order)]
    return (nibbles << torch.arange(0, 32, 4)).sum(-1).to(torch.int32).contiguous()


def e2m1(codes):
    return torch.tensor([0, 0.5, 1, 1.5, 2, 3, 4, 6])[codes % 8] * (1 - codes // 8 * 2)


def widened(tmp_path, quantization, tensors):
    convert("bfloat16", write_model(tmp_path / "in", quantization, tensors), tmp_path / "out")
    return read_model(tmp_path / "out")[0]


def test_gpt_oss_experts_become_those_of_transformers(tmp_path):
    blocks = in_words(random_codes(3, 10, 5, 32)).view(torch.uint8)
    scales = (random_codes(3, 10, 5) + 120).to(torch.uint8)
    tensors = {"experts.down_proj_blocks": blocks, "experts.down_proj_scales": scales}
    theirs = library("transformers.integrations.mxfp4").convert_moe_packed_tensors(blocks, scales)
    ours = widened(tmp_path, {"quant_method": "mxfp4"}, tensors)
    torch.testing.assert_close(ours, {"experts.down_proj": theirs.cpu()}, rtol=0, atol=0)


def test_model_optimizers_nvfp4_is_read(tmp_path):
    codes, scales = random_codes(7, 48), normal(7, 3).abs().to(E4M3)
    tensors = {UP: in_words(codes).view(torch.uint8), UP + "_scale": scales}
    tensors |= {UP + "_scale_2": torch.tensor(0.25), "model.layers.0.up.input_scale": normal()}
    ours = widened(tmp_path, {"quant_method": "modelopt", "quant_algo": "NVFP4"}, tensors)
    expected = e2m1(codes) * scales.float().repeat_interleave(16, 1) / 4
    torch.testing.assert_close(ours, {UP: expected.bfloat16()}, rtol=0, atol=0)


@pytest.mark.parametrize("kind", ["awq", "gptq", "gptq_v2", "reordered"])
def test_int4_is_read(tmp_path, kind):
    codes, zeros, scales = random_codes(96, 24), random_codes(3, 24), normal(3, 24).half()
    groups = torch.arange(96) // 32
    config = {"quant_method": "awq" if kind == "awq" else "gptq", "bits": 4, "group_size": 32}
    if kind == "awq":
        order = 0, 2, 4, 6, 1, 3, 5, 7
        parts = dict(qweight=in_words(codes, order), qzeros=in_words(zeros, order))
    else:
        groups = groups[normal(96).argsort()] if kind == "reordered" else groups
        config["checkpoint_format"] = "gptq_v2" if kind == "gptq_v2" else "gptq"
        stored = in_words(zeros if kind == "gptq_v2" else (zeros - 1) % 16)
        parts = dict(qweight=in_words(codes.T).T.contiguous(), qzeros=stored, g_idx=groups.int())
    tensors = {UP[:-6] + name: each for name, each in (parts | dict(scales=scales)).items()}
    expected = ((codes - zeros[groups]) * scales[groups].float()).T.bfloat16()
    torch.testing.assert_close(widened(tmp_path, config, tensors), {UP: expected}, rtol=0, atol=0)


@pytest.mark.parametrize("to", ["mxfp4", "nvfp4"])
def test_transformers_reads_four_bits_as_the_converter_does(tmp_path, to):
    hf = library("transformers")
    library("compressed_tensors")
    sizes = dict(hidden_size=96, intermediate_size=160, num_hidden_layers=1, num_attention_heads=3)
    torch.manual_seed(0)
    model = hf.LlamaForCausalLM(hf.LlamaConfig(vocab_size=50, **sizes)).bfloat16()
    model.save_pretrained(tmp_path / "wide")
    assert convert(to, tmp_path / "wide", tmp_path / "narrow").count("quantised") == 7
    convert("bfloat16", tmp_path / "narrow", tmp_path / "back")
    widen = hf.CompressedTensorsConfig(run_compressed=False)
    theirs = hf.LlamaForCausalLM.from_pretrained(tmp_path / "narrow", quantization_config=widen)
    for name, ours in read_model(tmp_path / "back")[0].items():
        torch.testing.assert_close(theirs.get_parameter(name).cpu(), ours, rtol=2**-6, atol=0)
        first = model.get_parameter(name)
        assert (ours - first).norm() <= 0.13 * first.norm()


def loss_of(folder):
    hf = library("transformers")
    text = "The capital of France is Paris, and the capital of Italy is Rome. " * 2
    text += "Water boils at one hundred degrees, and it freezes at zero degrees Celsius."
    tokens = hf.AutoTokenizer.from_pretrained(folder)(text, return_tensors="pt").input_ids
    model = hf.AutoModelForCausalLM.from_pretrained(folder, device_map="cpu").float()
    with torch.no_grad():
        return model(tokens, labels=tokens).loss.item()


@pytest.mark.skipif(torch.cuda.is_available(), reason="on a GPU, transformers downloads a kernel")
def test_smollm2_in_float8_keeps_its_loss(tmp_path):
    library("transformers")
    model = hub_model("HuggingFaceTB/SmolLM2-135M-Instruct")
    assert convert("float8", model, tmp_path / "float8").count("quantised") == 30 * 7
    assert loss_of(tmp_path / "float8") == pytest.approx(loss_of(model), rel=0.02)
