"""`rearrange`, against einops."""

import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import assert_same_bits, counting, library

import restride as rs

einops = library("einops")


@st.composite
def patterns(draw):
    """A pattern, a shape that suits it, and the lengths that it needs."""
    sizes = draw(st.lists(st.integers(1, 4), max_size=6))
    extents = {f"a{i}": size for i, size in enumerate(sizes)}
    unnamed = draw(st.none() | st.lists(st.integers(1, 3), max_size=2))

    def grouped(names):
        groups = []
        while names:
            count = draw(st.integers(0, 3))
            groups.append(names[:count])
            names = names[count:]
        return groups

    def spelled(group):
        if len(group) == 1 and draw(st.booleans()):
            return group[0]
        return draw(st.sampled_from(["1", "()"])) if not group else f"({' '.join(group)})"

    left = grouped(list(extents))
    lengths = {}
    for group in left:
        inferred = draw(st.sampled_from([None, *group]))
        lengths |= {name: extents[name] for name in group if name != inferred}
    words = [spelled(group) for group in left]
    shape = [math.prod(extents[name] for name in group) for group in left]
    if unnamed is not None:
        at = draw(st.integers(0, len(left)))
        words.insert(at, "...")
        shape[at:at] = unnamed
    right = grouped(draw(st.permutations([*extents, *["..."] * (unnamed is not None)])))
    return f"{' '.join(words)} -> {' '.join(map(spelled, right))}", shape, lengths


@given(case=patterns())
def test_random_patterns_agree_with_einops(device, case):
    pattern, shape, lengths = case
    source = counting(*shape[::-1], dtype="int32")
    result = rs.rearrange(rs.array(source, device=device).T, pattern, **lengths)
    assert result.is_dense
    assert_same_bits(result.numpy(), np.array(einops.rearrange(source.T, pattern, **lengths)))


@given(case=patterns())
def test_random_patterns_have_einops_gradient(case):
    torch = library("torch")
    pattern, shape, lengths = case
    x = torch.arange(float(math.prod(shape))).reshape(shape).requires_grad_()
    ours, theirs = rs.rearrange(x, pattern, **lengths), einops.rearrange(x, pattern, **lengths)
    assert torch.equal(ours, theirs) and ours.is_contiguous()
    assert torch.equal(torch.autograd.grad(ours, x, theirs.detach())[0], x)


PATCHES = "c (h p) (w q) -> (h w) (p q c)"


@pytest.mark.parametrize(
    ("axis", "scale"),
    [("c", [1, 2, 4]), (1, [1, 2, 4] * 4), (-1, range(12)), (0, [1, 1, 1, 2, 2, 2])],
)
def test_scales_go_by_a_name_or_by_an_axis_of_the_result(axis, scale):
    x = counting(3, 4, 6, dtype="uint8")
    factors = np.float32(list(scale) * (4 if axis == "c" else 1))
    expected = einops.rearrange(x, PATCHES, p=2, q=2) * (factors[:, None] if axis == 0 else factors)
    out = np.zeros((12, 6), np.float32).T
    assert rs.rearrange(x, PATCHES, out=out, scale=scale, channel_axis=axis, p=2, q=2) is out
    assert_same_bits(out, expected)


@pytest.mark.parametrize(
    ("pattern", "caret", "words"),
    [
        ("a b", 3, "no '->'"),
        ("a b -> a c", 9, "'c' is only on the right"),
        ("a b -> a", 2, "'b' is only on the left"),
        ("a a -> a", 2, "'a' is repeated"),
        ("a (b -> a b", 2, "never closed"),
        ("a b) -> a b", 3, "closes no bracket"),
        ("((a) b) -> a b", 1, "nested"),
        ("a, b -> a b", 1, "','"),
        ("a b -> a b 2", 11, "only number"),
        ("é _b -> é _b", 2, "'_'"),
        ("a (...) -> a ...", 2, "cannot be split"),
        ("a b c -> a b c", 4, "3 axes, but the source has 2"),
        ("a (b c) -> a b c", 2, "lengths"),
        ("a 1 -> a", 2, "is not 1"),
    ],
)
def test_an_error_points_at_its_place(pattern, caret, words):
    with pytest.raises(ValueError, match=words) as refusal:
        rs.rearrange(counting(2, 6), pattern)
    assert str(refusal.value).splitlines()[1:] == [f"  {pattern}", " " * (caret + 2) + "^"]


def test_lengths_and_outs_that_do_not_suit_are_refused():
    x, out = counting(2, 6), np.zeros((3, 4), np.float32)
    for lengths, words in ({"b": 4}, "multiple of 4"), ({"d": 2}, "'d'"), ({"b": -2}, "negative"):
        with pytest.raises(ValueError, match=words):
            rs.rearrange(x, "a (b c) -> (a b) c", **lengths)
    with pytest.raises(ValueError, match=r"makes shape \(4, 3\)"):
        rs.rearrange(x, "a (b c) -> (a b) c", b=2, out=out)
    assert not out.any()


@pytest.mark.parametrize(
    ("pattern", "lengths"),
    [
        ("n h w -> h (n w)", {}),
        ("n (a b) w -> b w (a n)", {"a": 2}),
        ("(x y) h w -> (x h) (y w)", {"x": 2}),
        ("... -> (...)", {}),
    ],
)
def test_a_list_makes_the_first_axis(device, pattern, lengths):
    arrays = list(np.arange(6 * 4 * 5, dtype="f4").reshape(6, 4, 5))
    expected = einops.rearrange(arrays, pattern, **lengths)
    there = [rs.array(each, device=device) for each in arrays]
    np.testing.assert_array_equal(rs.rearrange(there, pattern, **lengths).numpy(), expected)
    scale = np.arange(len(expected)) + 1.0
    scaled = rs.rearrange(there, pattern, scale=scale, channel_axis=0, **lengths)
    np.testing.assert_array_equal(scaled.numpy(), (expected.T * scale).T)
