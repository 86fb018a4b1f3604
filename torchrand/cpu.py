"""Which instruction set runs the CPU kernels. All give the same values."""

import os

from torchrand._extension import native


def cpu_target() -> str:
    """The target in use: the last of `cpu_targets()` unless another was set."""
    return native._cpu_target()


def cpu_targets() -> list[str]:
    """The targets that this processor can run, slowest first."""
    return native._usable_cpu_targets()


def set_cpu_target(name: str) -> None:
    """Uses that target in this process. TORCHRAND_CPU_TARGET does the same at import."""
    native._force_cpu_target(name)


if forced := os.environ.get("TORCHRAND_CPU_TARGET"):
    set_cpu_target(forced)
