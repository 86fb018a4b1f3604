import pytest
import torch
import transformers
from helpers import assert_same

import torchrand as tr

FILLS = {
    "init.trunc_normal_": tr.init.trunc_normal_,
    "init.uniform_": tr.init.uniform_,
    "init.uniform_ of a constant": lambda x: tr.init.uniform_(x, *[torch.rand(()).item()] * 2),
    "init.variance_scaling_": tr.init.variance_scaling_,
    "uniform_": tr.uniform_,
    "truncated_normal_": tr.truncated_normal_,
}


class Config(transformers.PretrainedConfig):
    model_type = "tiny"
    is_extended, fill = False, "init.trunc_normal_"


class Tiny(transformers.PreTrainedModel):
    config_class = Config

    def __init__(self, config):
        super().__init__(config)
        self.layer = torch.nn.Linear(4, 4, bias=config.is_extended)
        self.old_noise = tr.nn.RandomUniform(seed=4)
        if config.is_extended:
            self.head = torch.nn.Linear(4, 4, bias=False)
            self.new_noise = tr.nn.RandomUniform(seed=5)
            self.unseeded = tr.tensorflow.RandomUniform()
        self.post_init()

    def _init_weights(self, module):
        if isinstance(module, torch.nn.Linear):
            FILLS[self.config.fill](module.weight)


@pytest.fixture
def garbage_is_never_zero():
    torch.use_deterministic_algorithms(True)
    yield
    torch.use_deterministic_algorithms(False)


@pytest.mark.usefixtures("garbage_is_never_zero")
@pytest.mark.parametrize("fill", FILLS)
def test_from_pretrained_keeps_what_it_loads_and_starts_the_rest(fill, tmp_path):
    saved = Tiny(Config(fill=fill))
    saved.old_noise([3])
    saved.save_pretrained(tmp_path)
    loaded = Tiny.from_pretrained(tmp_path, config=Config(fill=fill, is_extended=True))
    assert_same(loaded.layer.weight, saved.layer.weight)
    assert loaded.head.weight.isfinite().all()
    assert_same(loaded.old_noise([3]), tr.uniform([3], seed=4, step=1))
    assert_same(loaded.new_noise([3]), tr.uniform([3], seed=5))
    assert loaded.unseeded.step == 0

    with torch.no_grad():  # deliberately, and after loading
        assert not FILLS[fill](loaded.layer.weight).equal(saved.layer.weight)


def test_a_new_model_does_not_rewind_a_module_that_it_is_given():
    with torch.device("meta"):
        module = tr.nn.RandomUniform(seed=1)
    module.load_state_dict({"step": torch.tensor(5)}, assign=True)
    model = Tiny(Config())
    model.given = module
    model.initialize_weights()
    assert module.step == 5


@pytest.mark.parametrize("reentrant", [False, True])
def test_gradient_checkpointing_with_a_seeded_module(reentrant):
    class Noisy(torch.nn.Module):
        def __init__(self, seed):
            super().__init__()
            self.noise = tr.nn.RandomUniform(0.5, 1.5, seed=seed)

        def forward(self, x):
            return x * self.noise(x.shape)

    gradients = []
    for is_checkpointed in (False, True):
        torch.manual_seed(1)
        sizes = {"n_layer": 2, "n_head": 2, "n_embd": 16, "vocab_size": 50}
        model = transformers.GPT2LMHeadModel(transformers.GPT2Config(use_cache=False, **sizes))
        for number, block in enumerate(model.transformer.h, 1):
            block.mlp.dropout = Noisy(number)
        if is_checkpointed:
            model.gradient_checkpointing_enable({"use_reentrant": reentrant})
        tokens = torch.arange(20).view(2, 10)
        model.train()(tokens, labels=tokens).loss.backward()
        gradients.append([p.grad for p in model.parameters()])
    torch.testing.assert_close(*gradients)
