"""setuptools' PEP 517 backend, which asks for torch only if the user has none.

Listing torch in build-system.requires would compile against the newest release instead of theirs.
"""

from typing import Any

from setuptools.build_meta import *  # noqa: F403

from building.toolchain import SUPPORTED_TORCH, find_torch


def get_requires_for_build_wheel(config_settings: dict[str, Any] | None = None) -> list[str]:
    return [] if find_torch() else [SUPPORTED_TORCH]


get_requires_for_build_editable = get_requires_for_build_wheel
