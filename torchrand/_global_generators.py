"""Seeds and restores the global generators of torch, Python and NumPy, as docs/streams.md defines.

No torch op is called, so that no mode, tracer or selective checkpoint can see or change this.
"""

import hashlib
import struct
from typing import Any

import numpy as np
import torch

from torchrand import _compat

_pack_seeds, _unpack_digest = struct.Struct("<3q").pack, struct.Struct("<8Q").unpack
_N = 624  # the words of a Mersenne twister. As its position, it makes the next draw twist them.


class GlobalGenerators:
    """Serves one block at a time. It is used again, since making one costs more than a block."""

    def __init__(self) -> None:
        self._expander: Any = np.random.SFC64(0)
        self._torch_state, self._torch_seed, self._torch_words = _compat.new_torch_twister_state()
        # A twister, since np.random.seed, get_state and set_state treat any other kind differently.
        self._numpy_twister = np.random.MT19937(0)
        self._numpy_fields = _compat.numpy_twister_fields(self._numpy_twister)

    def seed(self, seed: int, seed2: int, step: int) -> int:
        """Saves and seeds them all. Returns the word that places seeded modules."""
        words = _unpack_digest(hashlib.blake2b(_pack_seeds(seed, seed2, step)).digest())

        # CUDA comes first, since it alone can refuse: while a graph is being captured.
        self._cuda_seed, self._cuda_offset = words[4], words[5] >> 4 << 2
        self._saved_cuda: list[tuple[torch.Generator, int, int]] = []
        self._cuda_start = None
        if torch.cuda.is_initialized():
            self._seed_cuda()
        else:
            self._cuda_start = _compat.WhenCudaStarts(self._seed_cuda)

        self._expander.state = {
            "bit_generator": "SFC64",
            "state": {"state": words[:4]},
            "has_uint32": 0,
            "uinteger": 0,
        }
        halves = self._expander.random_raw(3 * _N // 2 + 1).view(np.uint32)
        halves[2 * _N] = halves[2 * _N + 1] = _N  # NumPy's position comes last, and Python's first

        self._saved_torch = torch.default_generator.get_state()
        self._torch_seed[0], self._torch_words[:] = words[4], halves[:_N]
        torch.default_generator.set_state(self._torch_state)
        self._numpy_fields[:] = halves[_N : 2 * _N + 1]
        self._saved_numpy = _compat.swap_numpy_generator(self._numpy_twister, None)
        self._saved_python = _compat.swap_python_generator(halves[2 * _N + 1 :], None)
        return words[6]

    def _seed_cuda(self) -> None:
        for generator in torch.cuda.default_generators:
            self._saved_cuda.append((generator, generator.initial_seed(), generator.get_offset()))
            generator.manual_seed(self._cuda_seed)
            generator.set_offset(self._cuda_offset)

    def restore(self) -> None:
        _compat.swap_python_generator(*self._saved_python)
        _compat.swap_numpy_generator(*self._saved_numpy)
        torch.default_generator.set_state(self._saved_torch)
        if self._cuda_start:
            self._cuda_start.cancel()
        if self._saved_cuda and torch.cuda.is_initialized():  # a forked child cannot use CUDA
            for generator, seed, offset in self._saved_cuda:
                generator.manual_seed(seed)
                generator.set_offset(offset)
