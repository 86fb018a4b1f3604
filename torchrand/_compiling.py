"""Tells compilers what they may not do with the ops that make keys."""

import operator

import torch

from torchrand import _compat
from torchrand._extension import native
from torchrand._tracing import refuse_onnx


def _keep_drawn_key(node: torch.fx.Node) -> None:
    refuse_onnx()
    if not _compat.save_for_backward(node):
        _compat.recompute_with_generator_restored(node)


def _keep_steps(node: torch.fx.Node) -> None:
    """They may be a module's, which will have moved on by the backward pass."""
    refuse_onnx()
    steps = node.args[4] if len(node.args) > 4 else None
    if isinstance(steps, torch.fx.Node) and steps.target is operator.getitem:
        _compat.save_for_backward(node)
        # A checkpoint overwrites the mark on the newest node, but not those on its inputs.
        (advance,) = steps.all_input_nodes
        if _compat.is_in_checkpoint(advance):
            for source in (advance, *advance.users):
                _compat.save_for_backward(source)


_compat.on_each_graph_node(native._draw_key, _keep_drawn_key)
_compat.on_each_graph_node(native._make_key, _keep_steps)

# If an unused draw were dropped, later ones would differ from eager's.
_compat.keep_when_unused(native._draw_key)
