"""A PyTorch model that is handed to Project."""

import copy
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import torch

from deepassay.arrays import Array, to_array
from deepassay.errors import InputError
from deepassay.model_file import UnsupportedError
from deepassay.program import predict
from deepassay.pytorch.builder import Fields, state_of
from deepassay.pytorch.export import Exported, export
from deepassay.pytorch.optimizers import describe_optimizer

_CHECKED_ROWS = 16


@dataclass
class GivenModel:
    model: Any
    exported: Exported

    def optimizer_settings(self, optimizer: Any) -> Fields:
        groups = [
            {**group, "lr": group.get("initial_lr", group["lr"])}
            for group in optimizer.param_groups
        ]
        try:
            return describe_optimizer(optimizer, groups, self.model, self.exported.builder.sources)
        except UnsupportedError as error:
            raise InputError(f"deepassay's engine lacks {error}") from error


def save_given_model(model: Any, inputs: Sequence[Array], path: Path) -> GivenModel:
    """Leaves the model as it is, and checks that the file computes the same."""
    twin = copy.deepcopy(model).cpu().float()
    inputs = [part[:_CHECKED_ROWS].copy() for part in inputs]
    takes_ids = any(isinstance(module, torch.nn.Embedding) for module in twin.modules())
    batch = [
        torch.tensor(
            part, dtype=torch.int64 if takes_ids and part.dtype.kind in "iu" else torch.float32
        )
        for part in inputs
    ]
    try:
        with torch.no_grad():
            expected = twin.eval()(*batch)
    except (RuntimeError, TypeError, IndexError) as error:
        raise InputError(f"the model does not take the inputs of `test`: {error}") from error
    try:
        exported = export(twin.train(), batch, {}, {})
    except UnsupportedError as error:
        raise UnsupportedError(f"deepassay's engine lacks this: {error}") from error
    exported.freeze_all_but(
        [
            name
            for name, parameter in twin.named_parameters(remove_duplicate=False)
            if parameter.requires_grad
        ]
    )
    exported.save(path, state_of(twin))
    exported.save_state_map(path)
    theirs = to_array(expected).ravel()
    ours = predict(path, *(part[:, None] if part.ndim == 1 else part for part in inputs)).ravel()
    if ours.shape != theirs.shape or not np.allclose(
        ours, theirs, rtol=0, atol=1e-3 * max(1, np.abs(theirs).max())
    ):
        raise UnsupportedError(
            "on deepassay's engine the model gives other outputs; does it mix a batch's samples?"
        )
    return GivenModel(model, exported)
