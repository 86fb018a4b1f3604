"""`python -m torchrand` prints what was built and what was chosen."""

import torch

import torchrand
from torchrand._extension import BUILD

if __name__ == "__main__":
    gpus = [torch.cuda.get_device_name(index) for index in range(torch.cuda.device_count())]
    facts = {
        "torchrand": torchrand.__version__,
        "library": torchrand.library_path(),
        "built against": f"torch {BUILD['torch']}",
        "targets built": ", ".join(BUILD["targets"]),
        "CPU target chosen": torchrand.cpu_target(),
        "CPU threads": torch.get_num_threads(),
        "CUDA kernels": BUILD["cuda"],
        "GPUs visible": ", ".join(gpus) or "none",
    }
    for label, fact in facts.items():
        print(f"{label:<18} {fact}")
