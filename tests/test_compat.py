"""Each use of torch's internals, so that a release which changes one fails here."""

import multiprocessing
import re

import pytest
import torch
from helpers import ROOT, assert_same
from torch.autograd import forward_ad
from torch.fx.experimental.proxy_tensor import make_fx
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils.checkpoint import CheckpointPolicy, checkpoint

import torchrand as tr
from torchrand import _compat

OURS = torch.ops.torchrand


def test_private_names_stand_in_one_file_for_each_language():
    private = {
        "torchrand/**/*.py": r"torch(\.\w+)*\._(?!_)|from torch\b\S* import _|\._(op|schema)\b",
        "csrc/[tp]*/**/*.*": r"(at|c10)::(impl|detail)::|unsafeGet|\w(\.|->)_[a-z]|\bstate\.\w+_\b",
    }
    for files, pattern in private.items():
        users = [path.stem for path in ROOT.glob(files) if re.search(pattern, path.read_text())]
        assert {name.lstrip("_") for name in users} == {"compat"}


# Python


def test_op_names_and_schemas():
    assert {"uniform", "_uniform", "shuffle_run"} < set(_compat.op_names("torchrand"))
    assert _compat.schema_of(OURS._shuffle).arguments[1].name == "key"


def test_a_replaced_parser_is_used():
    library, calls = torch.library.Library("torchrand_test", "DEF"), []
    library.define("twice(Tensor x) -> Tensor")
    library.impl("twice", lambda x: 2 * x, "CPU")
    op = torch.ops.torchrand_test.twice
    _compat.replace_parser(op, lambda general: lambda x: calls.append(x) or general(x))
    assert op(torch.ones(())) == op.default(torch.ones(())) == len(calls) == 2


def test_a_function_mode_shows():
    assert not _compat.has_torch_function_mode()
    with torch.device("meta"):
        assert _compat.has_torch_function_mode()
        assert OURS.uniform_(torch.empty(2)).is_meta


def test_all_true_sees_through_vmap():
    def check(row):
        return torch.tensor(bool(_compat.is_all_true(row > 0)))

    assert torch.vmap(check)(torch.tensor([1, 2])).all()
    assert not torch.vmap(check)(torch.tensor([1, 0])).any()


def test_symbolic_tracers_show():
    seen = []

    def function(x):
        seen.append((_compat.may_be_tracing(), _compat.symbolic_tracer()))
        return x + 1

    tracer = torch.fx.Tracer()
    function(1), tracer.trace(function), make_fx(function)(torch.ones(1))
    assert seen[:2] == [(False, None), (True, tracer)] and seen[2][1] is None


@pytest.mark.torchscript
def test_the_jit_tracer_can_be_paused_and_written_to():
    def function(x):
        assert _compat.may_be_tracing()
        y, graph = _compat.without_jit_tracing(x.cos), _compat.jit_graph()
        node = graph.insertNode(graph.create("aten::neg", [_compat.jit_value_of(x)]))
        _compat.set_jit_value(y, node.output())
        return y

    assert torch.jit.trace(function, torch.ones(1), check_trace=False)(torch.ones(1)) == -1


@pytest.mark.slow
@pytest.mark.usefixtures("fresh_compiler")
def test_what_a_compiler_knows_of_numbers():
    def function(x, number):
        return x + _compat.is_compiled_in(number) + 2 * _compat.holds_or_unknown((x - 1).item() > 5)

    compiled = torch.compile(function, backend="eager", fullgraph=True)
    assert [compiled(torch.tensor(0), number).item() for number in (0.5, 0.25)] == [3, 2]


def test_a_traced_draw_is_kept_and_marked():
    with torch._dispatch.python.enable_python_dispatcher():  # as in a compiler
        graph = make_fx(lambda x: (tr.uniform([2]), x + 1)[1])(torch.ones(1)).graph
    graph.eliminate_dead_code()
    (node,) = graph.find_nodes(op="call_function", target=OURS._draw_key.default)
    assert node.meta["recompute"] == CheckpointPolicy.MUST_SAVE


@pytest.mark.parametrize("reentrant", [False, True])
def test_the_caller_in_a_backward_pass(reentrant):
    callers = []

    class Custom(torch.autograd.Function):
        forward = staticmethod(lambda context, x: x + 1)
        backward = staticmethod(lambda context, x: note(x))

    def note(x):
        callers.append(_compat.backward_caller())
        return x.sin()

    y = Custom.apply(checkpoint(note, torch.ones((), requires_grad=True), use_reentrant=reentrant))
    y.register_hook(note)
    callers.clear()
    y.backward()
    assert callers == [0, 1, 2]


def test_vmaps_state():
    def function(x):
        vmap = _compat.current_vmap()
        assert (vmap.randomness(), vmap.batch_size()) == ("error", 3)
        assert _compat.is_batched(x)
        with _compat.outside_vmap_randomness():
            assert not _compat.is_batched(torch.rand(1))
        return _compat.batched(torch.arange(3), vmap)

    assert torch.vmap(function)(torch.ones(3)).tolist() == [0, 1, 2]


def test_placements():
    from torch.distributed.tensor.placement_types import Replicate, Shard, _StridedShard

    assert _compat.pieces_cut_within(Shard(0)) == 1
    assert _compat.pieces_cut_within(_StridedShard(0, split_factor=3)) == 3
    with pytest.raises(ValueError, match="not supported"):
        _compat.pieces_cut_within(Replicate())


# C++, through the ops that depend on it. tests/test_recomputation.py has what tells the passes of
# a checkpoint apart, and tests/test_cuda.py the CUDA generator's state.


def profiled_ops(work):
    with torch.profiler.profile(activities=[torch.profiler.ProfilerActivity.CPU]) as profile:
        work()
    return {event.name for event in profile.events()}


class Watcher(TorchDispatchMode):
    def __torch_dispatch__(self, op, types, args=(), kwargs=None):
        return op(*args, **(kwargs or {}))


def test_only_a_plain_unobserved_call_skips_the_private_ops():
    def is_direct(value):
        return "torchrand::_shuffle" not in profiled_ops(lambda: tr.shuffle(value, seed=1))

    x = torch.ones(3)
    assert is_direct(x)
    assert not is_direct(x.clone().requires_grad_())
    assert not is_direct(x.to("meta"))
    with Watcher():
        assert not is_direct(x)
    with forward_ad.dual_level():
        assert not is_direct(forward_ad.make_dual(x, x))
    with torch.no_grad():
        assert is_direct(x.clone().requires_grad_())


def test_a_fill_raises_the_version():
    x = torch.ones(3)
    assert tr.uniform_(x)._version == 1


def test_functionalize_sees_a_module_advance():
    step = torch.tensor(5)

    def run(position):
        return OURS.uniform_run([2], None, None, None, None, position, 1, 0)

    assert_same(torch.func.functionalize(run)(step), tr.uniform([2], seed=1, step=5))
    assert step == 6


def test_a_key_takes_128_bits_from_the_cpu_generator():
    torch.manual_seed(1)
    tr.uniform([9])
    after_ours = torch.get_rng_state()
    torch.manual_seed(1)
    torch.empty(2, dtype=torch.int64).random_()
    assert_same(torch.get_rng_state(), after_ours)


@pytest.mark.parametrize("already_drawn", [0, 1, 623, 624])
def test_tickets_change_the_generators_state_but_not_its_numbers(already_drawn):
    module, results = tr.nn.RandomUniform(seed=1), []
    for runs in (0, 3):
        torch.manual_seed(1)
        torch.rand(already_drawn)
        with torch.autograd.graph.save_on_cpu():
            for _ in range(runs):
                module([])
        results.append((torch.get_rng_state(), torch.rand(2000)))
    assert not torch.equal(results[0][0], results[1][0])
    assert_same(results[0][1], results[1][1])


# What the patch uses. distributed_patch_checks.py runs the DTensor parts on real ranks.


def test_trunc_normal_calls_what_we_wrap():
    from torch.nn.init import trunc_normal_

    with _compat.wrapping_trunc_normal(lambda _, x, *numbers, generator: (*numbers, generator)):
        assert trunc_normal_(torch.empty(1), 1, 2, 3, 4, 5) == (1, 2, 3, 4, 5)
    assert 3 <= trunc_normal_(torch.empty(1), 3, 2, 3, 4) <= 4


def test_a_new_process_is_handed_values():
    _compat.hand_to_new_processes("torchrand_test", 7)
    assert multiprocessing.Process()._config["torchrand_test"] == 7


@pytest.fixture
def lone_mesh():
    from torch.testing._internal.distributed.fake_pg import FakeStore

    torch.distributed.init_process_group("fake", store=FakeStore(), rank=0, world_size=1)
    yield torch.distributed.init_device_mesh("cpu", (1,))
    torch.distributed.destroy_process_group()


def test_dtensor_asks_its_handlers_and_its_factories_share_a_helper(lone_mesh):
    from torch.distributed import tensor

    with _compat.wrapping_dtensor_factories(lambda _, factory, *args, **options: factory):
        assert tensor.randn(1, device_mesh=lone_mesh) is torch.randn
    x = tensor.ones(1, device_mesh=lone_mesh)
    answers = [x, NotImplemented, x]
    with _compat.handling_dtensor_ops([torch.ops.aten.neg.default], lambda *_: answers.pop()):
        assert [(-x).to_local().item() for _ in range(3)] == [1, -1, 1]
    assert (-x).to_local() == -1


def test_tracing_of_collectives_shows():
    assert not _compat.is_tracing_collectives()
    with torch._subclasses.FakeTensorMode():
        assert _compat.is_tracing_collectives()


def test_resizing_an_output_warns_as_torch_does(patched):
    with pytest.warns(UserWarning, match="was resized"):
        assert torch.normal(0.0, torch.ones(3), out=torch.empty(2)).shape == (3,)
