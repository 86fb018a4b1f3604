import copy
import pickle
from concurrent.futures import ThreadPoolExecutor

import pytest
import torch
from helpers import assert_same
from models import MODULE_MODELS, runs

import torchrand as tr

X = torch.arange(12.0).view(3, 4)
PAIRS = {
    "RandomUniform": (
        (-1, 2, torch.float64),
        ([5],),
        lambda **r: tr.uniform([5], -1, 2, torch.float64, **r),
    ),
    "TruncatedNormal": ((1, 2), ([5],), lambda **r: tr.truncated_normal([5], 1, 2, **r)),
    "ParameterizedTruncatedNormal": (
        (),
        ([5], 0, 1, 2, 3),
        lambda **r: tr.parameterized_truncated_normal([5], 0, 1, 2, 3, **r),
    ),
    "RandomShuffle": ((1, True), (X,), lambda **r: tr.shuffle(X, 1, True, **r)),
}
stateful_models = pytest.mark.parametrize("model", MODULE_MODELS)


@pytest.mark.sanitize
@pytest.mark.parametrize("name", PAIRS)
def test_run_k_equals_the_function_at_step_k(device, name):
    settings, inputs, function = PAIRS[name]
    inputs = [x.to(device) if torch.is_tensor(x) else x for x in inputs]
    for seeds in ({"seed": 3, "seed2": 4}, {"options": tr.Options(3, 4)}):
        module = getattr(tr.nn, name)(*settings, **seeds).to(device)
        assert name == module.OP_NAME
        for step in range(3):
            output = module(*inputs)
            assert output.device.type == device
            assert_same(output, function(seed=3, seed2=4, step=step))


@pytest.mark.parametrize("name", PAIRS)
def test_an_unseeded_module_follows_the_generator_and_counts(name):
    settings, inputs, function = PAIRS[name]
    module = getattr(tr.nn, name)(*settings)
    assert_same(runs(lambda _: module(*inputs), range(2)), runs(lambda _: function(), range(2)))
    assert module.state_dict() == {"step": 2}


@pytest.mark.torchscript
def test_a_scripted_module_keeps_its_name():
    assert torch.jit.script(tr.nn.RandomShuffle()).OP_NAME == "RandomShuffle"


@stateful_models
def test_resumes_from_a_state_dict_a_copy_or_a_pickle(model):
    module, restored = model(1), model(1)
    module(X)
    restored.load_state_dict(module.state_dict())
    copies = [restored, copy.deepcopy(module), pickle.loads(pickle.dumps(module))]
    assert_same([other(X) for other in copies], [module(X)] * 3)


def test_outputs_follow_the_device_but_casts_keep_the_position():
    assert tr.nn.RandomUniform().to("meta")([3]).is_meta
    assert tr.nn.ParameterizedTruncatedNormal().to("meta")([3], torch.zeros(3), 1, 0, 1).is_meta
    assert_same(tr.nn.RandomUniform(seed=1).half()([3]), tr.uniform([3], seed=1))
    module = tr.nn.RandomUniform(seed=1)
    module.step += 5001
    assert_same(module.type(torch.float16)([3]), tr.uniform([3], seed=1, step=5001))
    module.step = module.step.half()
    with pytest.raises(TypeError, match=r"step buffer .* dtype=float16"):
        module([3])


def test_a_refused_run_does_not_advance():
    module = tr.nn.ParameterizedTruncatedNormal(seed=1)
    for stdevs in (-1, torch.tensor(-1.0, requires_grad=True)):
        with pytest.raises(ValueError, match="stdevs=-1"):
            module([3], 0, stdevs, 0, 1)
    assert module.step == 0


def test_threads_never_share_a_run():
    module = tr.nn.RandomUniform(dtype=torch.float64, seed=1)
    with ThreadPoolExecutor(4) as pool:
        drawn = torch.stack(list(pool.map(module, [()] * 2000)))
    expected = tr.uniform([2000], dtype=torch.float64, seed=1, step=torch.arange(2000))
    assert_same(drawn.sort().values, expected.sort().values)


@pytest.mark.parametrize("seed", [0, 1])
@stateful_models
def test_functionalize(model, seed):
    expected = runs(model(seed), [X] * 2)
    assert_same(runs(torch.func.functionalize(model(seed)), [X] * 2), expected)
    module, state = model(seed), model(seed).state_dict()
    call = torch.func.functionalize(lambda state, x: torch.func.functional_call(module, state, x))
    assert_same(runs(lambda x: call(state, x), [X] * 2), expected)
    steps = [name for name in state if name.endswith("step")]
    assert steps and all(module.get_buffer(name) == 0 < state[name] for name in steps)


def test_repr_shows_the_settings():
    assert (
        repr(tr.nn.RandomShuffle(1, seed=5))
        == "RandomShuffle(seed=5, seed2=0, dim=1, independent=False)"
    )
