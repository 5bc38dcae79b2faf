"""The first steps of a PyTorch script."""

from typing import Any, NoReturn

import numpy as np
import torch
from torch.nn import functional

from deepassay.arrays import Array, to_array
from deepassay.hook.patching import Function
from deepassay.hook.samples import Samples
from deepassay.hook.session import CHECKED_STEPS, Fields, Session
from deepassay.hook.torch_adapter import Pass, TorchAdapter
from deepassay.hook.torch_layers import DROPOUTS
from deepassay.pytorch.builder import state_of


class StartWatch(TorchAdapter):
    """Keeps the state that the first step starts from."""

    start: dict[str, Array]

    def call_model(
        self, original: Function, model: Any, args: tuple[Any, ...], kwargs: Fields
    ) -> Any:
        if self.steps > 0:
            return original(model, *args, **kwargs)
        before = state_of(model)
        output = original(model, *args, **kwargs)
        self.start = {**state_of(model), **before}
        return output


class TorchProbe(StartWatch):
    """Takes the script's first steps without dropout."""

    def __init__(self, session: Session) -> None:
        super().__init__(session)
        self._batches: list[Samples] = []
        for name in DROPOUTS:
            self.patches.wrap(functional, name, lambda _, input, *__, **___: input)
        self.patches.wrap(
            functional,
            "scaled_dot_product_attention",
            lambda original, *args, **kwargs: original(
                *args[:4],
                *([0.0, *args[5:]] if len(args) > 4 else []),
                **{key: value for key, value in kwargs.items() if key != "dropout_p"},
            ),
        )

    def call_model(
        self, original: Function, model: Any, args: tuple[Any, ...], kwargs: Fields
    ) -> Any:
        for module in model.modules():
            if isinstance(module, torch.nn.RNNBase):
                module.dropout = 0.0
        return super().call_model(original, model, args, kwargs)

    def after_step(self) -> None:
        forward = self.forwards[-1] if self.forwards else None
        if forward is None or forward.loss is None or "target" not in forward.loss[1]:
            self.conclude()
        self._batches.append(
            Samples(
                [to_array(tensor).copy() for tensor in forward.inputs()],
                to_array(forward.loss[1]["target"]).copy(),
            )
        )
        if self.steps == CHECKED_STEPS or not self.session.job["capture"]:
            self.conclude()

    def end_pass(self, over: Pass) -> None:
        if over.steps > 0:
            self.conclude()
        super().end_pass(over)

    def conclude(self) -> NoReturn:
        assert self.first is not None
        arrays: dict[str, Any] = {f"before/{name}": array for name, array in self.start.items()}
        if self._batches and self.session.job["capture"]:
            first = Samples.joined(self._batches)
            arrays.update(
                {f"after/{name}": array for name, array in state_of(self.first.model).items()}
            )
            arrays.update({f"check/x{i}": part for i, part in enumerate(first.x)})
            arrays.update(
                {
                    "check/y": first.y,
                    "check/loss": [
                        np.average(
                            self.epochs[0].losses[: len(self._batches)],
                            weights=[len(batch) for batch in self._batches],
                        )
                    ],
                }
            )
        self.session.end_probe(arrays)
