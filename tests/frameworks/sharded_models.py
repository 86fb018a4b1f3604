"""Runs on four ranks: stock models initialise themselves on meshes of one to four of them."""

import timm
import torch
import torch.distributed as dist
import transformers
from helpers import assert_same, leave_process_group
from torch.distributed.device_mesh import DeviceMesh, init_device_mesh
from torch.distributed.fsdp import fully_shard
from torch.distributed.tensor import DTensor
from torch.distributed.tensor.parallel import ColwiseParallel, RowwiseParallel, parallelize_module

import torchrand as tr

# [data parallel, tensor parallel]
LAYOUTS = [[[0]], [[0], [1]], [[0], [1], [2]], [[0, 1]], [[0, 1, 2]], [[0, 1], [2, 3]]]


def gpt2():
    sizes = {"vocab_size": 101, "n_positions": 16, "n_embd": 20, "n_layer": 2, "n_head": 2}
    model = transformers.GPT2LMHeadModel(transformers.GPT2Config(**sizes))
    return model, model.transformer.h


def vit():
    sizes = {"img_size": 16, "patch_size": 8, "embed_dim": 30, "depth": 2, "num_heads": 3}
    model = timm.create_model("vit_tiny_patch16_224", num_classes=7, **sizes)
    return model, model.blocks


def weights(build, seed, mesh=None):
    with torch.device("meta"):
        model, blocks = build()
    if mesh:
        if mesh["tp"].size() > 1:
            plan = {"mlp.fc1": ColwiseParallel(), "mlp.fc2": RowwiseParallel()}
            for block in blocks:
                parallelize_module(block, mesh["tp"], plan)
        for module in [*blocks, model]:
            fully_shard(module, mesh=mesh["dp"])
    model.to_empty(device="cpu")
    with torch.no_grad():
        for weight in model.parameters():
            weight.fill_(torch.nan)
    torch.manual_seed(seed)
    model.init_weights()
    assert all(isinstance(weight, DTensor) == bool(mesh) for weight in model.parameters())
    return [weight.full_tensor() if mesh else weight for weight in model.parameters()]


if __name__ == "__main__":
    dist.init_process_group("gloo")
    tr.patch_torch()
    # transformers makes fewer draws once FSDP2 has wrapped a model, so its yardstick is one rank.
    alone = init_device_mesh("cpu", (4, 1, 1), mesh_dim_names=("rank", "dp", "tp"))["dp", "tp"]
    expected = {gpt2: weights(gpt2, 1, alone), vit: weights(vit, 1)}
    for whole in expected.values():
        assert all(weight.isfinite().all() for weight in whole)
        assert all(weight.std() > 0 for weight in whole if weight.dim() > 1)
    for layout in LAYOUTS:
        mesh = DeviceMesh("cpu", layout, mesh_dim_names=("dp", "tp"))
        if mesh.get_coordinate() is not None:
            # A weight that tensor parallelism leaves alone is on a data-parallel mesh of its own.
            seed = 1 + mesh["dp"].get_local_rank()
            for build in [vit] if len(layout[0]) > 1 else [gpt2, vit]:
                assert_same(weights(build, seed, mesh), expected[build])
        dist.barrier()
    leave_process_group()
