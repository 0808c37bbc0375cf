"""Tensors that are more than their memory, or have lost it."""

import warnings

import pytest
from support import library, needs_cuda

import restride as rs

torch = library("torch")

# These have no operator, and so cannot follow a tracer or autograd.
OPAQUE_USES = {
    "stats": rs.stats,
    "view": lambda x: rs.copy(rs.view(x)),
    "fill": lambda x: rs.fill(x, 1),
    "batch": lambda x: rs.copy_batch([(x, torch.zeros(x.shape))]),
}
USES = OPAQUE_USES | {
    "copy": rs.copy,
    "out": lambda x: rs.copy(torch.zeros(x.shape), x),
    "gather": lambda x: rs.gather(x, [0]),
    "pad": lambda x: rs.pad(x, shape=9),
    "concatenate": lambda x: rs.concatenate([x, x]),
    "roll": lambda x: rs.roll(x, 1),
}
every_use = pytest.mark.parametrize("use", USES.values(), ids=USES)
every_opaque_use = pytest.mark.parametrize("use", OPAQUE_USES.values(), ids=OPAQUE_USES)


@pytest.fixture(params=["cpu", pytest.param("cuda:0", marks=needs_cuda)])
def where(request):
    return request.param


@every_use
def test_a_tensor_with_no_memory_is_refused(use, where):
    with torch._subclasses.FakeTensorMode():
        fake = torch.empty(8, device=where)[2:]
    freed = torch.ones(8, device=where)[2:]
    freed.untyped_storage().resize_(0)
    shortened = torch.ones(8, device=where)
    shortened.untyped_storage().resize_(16)
    stand_ins = [fake, torch.empty(8, device="meta")[2:]] if use in OPAQUE_USES.values() else []
    for tensor in freed, shortened, *stand_ins:
        with pytest.raises((TypeError, ValueError), match="memory"):
            use(tensor)


def test_a_distributed_tensor_is_refused():
    from torch.distributed import tensor

    torch.distributed.init_process_group(
        "gloo", store=torch.distributed.HashStore(), rank=0, world_size=1
    )
    try:
        spread = tensor.distribute_tensor(torch.ones(8), tensor.init_device_mesh("cpu", (1,)))
        with pytest.raises(TypeError, match="DTensor"):
            rs.stats(spread[2:])
    finally:
        torch.distributed.destroy_process_group()


@pytest.mark.parametrize(
    "change",
    [
        torch.Tensor.share_memory_,
        lambda t: t.resize_(1 << 20),
        lambda t: t.untyped_storage().resize_(8),
    ],
)
def test_views_and_plans_notice_that_a_storage_has_moved(change):
    tensor, out = torch.ones(1000), torch.zeros(1000)
    view, plan = rs.view(tensor), rs.BatchPlan([(tensor, out)])
    change(tensor)
    for use in (
        lambda: rs.stats(view),
        lambda: rs.fill(view[1:], 0),
        view.numpy,
        view.__dlpack__,
        plan,
    ):
        with pytest.raises(ValueError, match="moved"):
            use()
    with pytest.raises(BufferError, match="moved"):
        memoryview(view)
    assert not out.any()


@every_opaque_use
def test_tracers_are_refused(use):
    from torch.fx.experimental.proxy_tensor import make_fx

    def traced(x):
        use(x)
        return x * 2

    for trace in (
        make_fx(traced),
        make_fx(traced, pre_dispatch=True),
        *([lambda x: torch.jit.trace(traced, x)] if hasattr(torch.jit, "trace") else []),
    ):
        with warnings.catch_warnings(), pytest.raises(ValueError, match="tracer"):
            warnings.simplefilter("ignore")
            trace(torch.ones(4))


def test_views_and_plans_from_before_a_trace_are_refused_in_it():
    from torch.fx.experimental.proxy_tensor import make_fx

    tensor = torch.ones(4)
    view, plan = rs.view(tensor), rs.BatchPlan([(tensor, torch.zeros(4))])
    for use in lambda: rs.copy(view), plan:
        with pytest.raises(ValueError, match="tracer"):
            make_fx(use)()


def test_modes_that_record_nothing_are_no_obstacle():
    from torch.utils.flop_counter import FlopCounterMode

    for mode in (
        FlopCounterMode(display=False),
        torch.device("cpu"),
        torch.autograd.forward_ad.dual_level(),
    ):
        with mode:
            assert rs.copy(torch.arange(3)).tolist() == [0, 1, 2]


@every_opaque_use
def test_a_tangent_is_not_lost(use):
    forward_ad = torch.autograd.forward_ad
    with forward_ad.dual_level(), pytest.raises(ValueError, match="tangent"):
        use(forward_ad.make_dual(torch.ones(4), torch.ones(4)))


def test_a_lazy_conjugate_of_any_width_is_refused():
    with warnings.catch_warnings(), pytest.raises(ValueError, match="lazily"):
        warnings.simplefilter("ignore")
        rs.copy(torch.tensor([1 + 2j]).to(torch.complex32).conj())


def test_the_advice_of_a_refusal_is_safe_to_follow():
    weights = torch.ones(3, requires_grad=True)
    with pytest.raises(ValueError, match="no_grad") as refusal:
        rs.stats(weights)
    assert "detach" not in str(refusal.value)
    with torch.no_grad():
        assert rs.copy(weights).tolist() == [1, 1, 1]
    eighths = torch.ones(4).to(torch.float8_e4m3fnuz)
    for call in lambda: rs.copy(eighths, dtype=torch.bfloat16), lambda: rs.stats(eighths):
        with pytest.raises(TypeError, match="library that made them") as refusal:
            call()
        assert "reinterpret" not in str(refusal.value)
