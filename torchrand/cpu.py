"""Which instruction set runs the CPU kernels. All give the same values."""

import os

from torchrand._extension import native


def cpu_target() -> str:
    """The instruction set that runs the CPU kernels.

    Returns:
        The last of `cpu_targets()`, unless another was set.

    >>> torchrand.cpu_target() in torchrand.cpu_targets()
    True
    """
    return native._cpu_target()


def cpu_targets() -> list[str]:
    """The instruction sets that this processor can run.

    Returns:
        Their names, slowest first.

    >>> "scalar" in torchrand.cpu_targets()
    True
    """
    return native._usable_cpu_targets()


def set_cpu_target(name: str) -> None:
    """Uses that instruction set in this process. TORCHRAND_CPU_TARGET does so at import.

    Args:
        name: One of `cpu_targets()`. All give the same values.

    >>> torchrand.set_cpu_target(torchrand.cpu_targets()[-1])
    """
    native._force_cpu_target(name)


if forced := os.environ.get("TORCHRAND_CPU_TARGET"):
    set_cpu_target(forced)
