import pytest
import torch

import torchrand as tr


class Noisy(torch.nn.Module):
    def __init__(self, seed):
        super().__init__()
        self.seed = seed

    def forward(self, x):
        return x + tr.uniform(x.shape, seed=self.seed)


@pytest.mark.parametrize("dynamo", [False, True])
@pytest.mark.parametrize("module", [Noisy(0), Noisy(1), tr.nn.RandomShuffle(seed=1)])
def test_export_says_why_it_cannot_and_what_to_do(module, dynamo, tmp_path):
    with pytest.raises(RuntimeError, match=r"cannot be exported to ONNX.*AOTInductor"):
        torch.onnx.export(module.eval(), (torch.ones(3),), tmp_path / "model.onnx", dynamo=dynamo)
    assert not (tmp_path / "model.onnx").exists()
