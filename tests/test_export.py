import copy

import pytest
import torch
from helpers import assert_same
from models import MODELS, SEEDS, inputs_of, runs

pytestmark = [
    pytest.mark.slow,
    pytest.mark.parametrize("seed", SEEDS),
    pytest.mark.parametrize("model", MODELS),
]


def exported(module, x, **options):
    rows = torch.export.Dim("rows", min=2, max=10_000)
    return torch.export.export(copy.deepcopy(module), (x,), dynamic_shapes=[{0: rows}], **options)


@pytest.mark.parametrize("strict", [False, True])
def test_export_save_and_load(model, seed, strict, tmp_path):
    inputs, eager = inputs_of([(4, 5), (4, 5), (300, 5)]), model(seed)
    program = exported(eager, inputs[0], strict=strict)
    torch.export.save(program, tmp_path / "model.pt2")
    decomposed = torch.export.load(tmp_path / "model.pt2").run_decompositions()
    expected = runs(eager, inputs)
    assert_same(runs(torch.export.load(tmp_path / "model.pt2").module(), inputs), expected)
    assert_same(runs(decomposed.module(), inputs), expected)


def test_aot_inductor(model, seed, tmp_path):
    inputs, eager = inputs_of([(4, 5), (4, 5), (300, 5)]), model(seed)
    path = torch._inductor.aoti_compile_and_package(
        exported(eager, inputs[0]),
        package_path=str(tmp_path / "model.pt2"),
        inductor_configs={} if torch.__version__ >= "2.13" else {"reorder_for_locality": False},
    )
    assert_same(runs(torch._inductor.aoti_load_package(path), inputs), runs(eager, inputs))
