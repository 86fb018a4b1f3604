from pathlib import Path

from helpers import torchrun


def test_with_the_patch_stock_models_have_one_devices_weights_on_any_mesh():
    assert torchrun(4, Path(__file__).with_name("sharded_models.py")).count("passed") == 4
