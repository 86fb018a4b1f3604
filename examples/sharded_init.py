"""Initialises a sharded transformer. The checksum is the same for any number of processes:

torchrun --nproc-per-node=3 examples/sharded_init.py
"""

import hashlib
import os

import torch
import torch.distributed as dist
from torch import nn
from torch.distributed.fsdp import fully_shard

import torchrand

dist.init_process_group("gloo")
mesh = dist.init_device_mesh("cpu", (dist.get_world_size(),))

with torch.device("meta"):
    model = nn.Sequential(
        nn.Embedding(1001, 64), *(nn.TransformerEncoderLayer(64, 4, 250) for _ in range(2))
    )
for block in [*model, model]:
    fully_shard(block, mesh=mesh)
model.to_empty(device="cpu")

for step, (name, parameter) in enumerate(model.named_parameters()):
    if parameter.dim() > 1:  # without a step of its own, each would get the same values
        torchrand.init.trunc_normal_(parameter, std=0.02, seed=1234, step=step)
    else:
        nn.init.constant_(parameter, 1.0 if name.endswith("weight") else 0.0)

checksum = hashlib.sha256()
for parameter in model.parameters():
    checksum.update(parameter.detach().full_tensor().numpy())
if dist.get_rank() == 0:
    print("checksum", checksum.hexdigest(), flush=True)

# Skips Python's shutdown, during which gloo's threads now and then abort the process.
dist.barrier()
os._exit(0)
