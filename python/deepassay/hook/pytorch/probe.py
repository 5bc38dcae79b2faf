"""The first steps of a PyTorch script."""

from typing import Any, NoReturn

import numpy as np
import torch
from torch.nn import functional

from deepassay.arrays import Array, to_array
from deepassay.hook.patching import Function
from deepassay.hook.places import Place, current_place
from deepassay.hook.pytorch.adapter import Pass, TorchAdapter
from deepassay.hook.pytorch.layers import DROPOUTS
from deepassay.hook.samples import Samples
from deepassay.hook.session import CHECKED_STEPS, Fields, Session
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
        #: Where the first backward() was, the model that it was for, and its parameters then.
        self._propagated: tuple[Place | None, Any, list[Any]] | None = None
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

    def propagate(self, backward: Function) -> Any:
        if self._propagated is None:
            model = self.forwards[-1].model
            values = [parameter.detach().clone() for parameter in model.parameters()]
            self._propagated = (current_place(), model, values)
        return backward()

    def has_trained(self) -> bool:
        """A loop that only lacks its step is told so by `conclude`."""
        if self.steps > 0 or self._propagated is None:
            return self.steps > 0
        # One that has no optimiser may update the weights by hand, or want only the gradients.
        _, model, values = self._propagated
        return bool(self.optimizers) and all(map(torch.equal, model.parameters(), values))

    def _drawn(self, model: Any) -> dict[str, list[str]]:
        """The draws behind the trained parameters, and those behind other modules that it ran."""
        draws = self.session.draws
        named = [pair for pair in model.named_parameters() if pair[0] in self.start]
        trained = draws.calls_behind(self.start[name] for name, own in named if own.requires_grad)
        others = draws.calls_behind(
            to_array(parameter)
            for other in self.models
            if other is not model
            for parameter in other.parameters()
        )
        others -= draws.calls_behind(self.start.values()) if others else set()
        return {"draws/weights": sorted(trained), "draws/others": sorted(others)}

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
        if self.first is None:
            place = self._propagated and self._propagated[0]
            where = f" in line {place.line} of {place.file}" if place else ""
            self.session.refuse(
                f"it computes gradients, with backward(){where}, but never steps, so its weights "
                "stay as they started; call optimizer.step() after backward()"
            )
        arrays: dict[str, Any] = {f"before/{name}": array for name, array in self.start.items()}
        arrays.update(self._drawn(self.first.model))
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
