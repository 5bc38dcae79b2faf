"""Whether a PyTorch loop trains in all steps as in its first, which alone the engine repeats."""

from typing import Any

import torch

from deepassay.hook.pytorch.checks.gradient_watch import is_sampled
from deepassay.hook.pytorch.events import Forward
from deepassay.hook.session import CHECKED_STEPS, Fields, Session

#: An optimiser's settings whose course is recorded.
_SCHEDULED = ("params", "lr", "momentum", "betas")


def _sums(model: Any) -> list[str]:
    """Returns each parameter's absolute sum as text, so that NaN equals NaN."""
    return [repr(float(parameter.detach().abs().sum())) for parameter in model.parameters()]


def _loss_settings(forward: Forward) -> list[Any]:
    name, arguments = (forward.loss.name, forward.loss.arguments) if forward.loss else ("", {})
    return [
        name,
        *(
            value.tolist() if isinstance(value, torch.Tensor) else value
            for key, value in arguments.items()
            if key not in ("input", "target")
        ),
    ]


class ConstancyWatch:
    def __init__(self, session: Session) -> None:
        self._session = session
        self._first: Fields = {}
        self._weights: list[str] = []

    def before_step(
        self, step: int, forward: Forward, optimizer: Any, factor: float | None, clipping: Fields
    ) -> None:
        """`factor` is that of the loss, without a GradScaler's, or None if it has further terms."""
        if not is_sampled(step):
            return
        settings = {
            "its loss": (_loss_settings(forward), factor and f"{factor:.3g}"),
            "its clipping": clipping,
            "its optimiser's settings": [
                {key: repr(value) for key, value in group.items() if key not in _SCHEDULED}
                for group in optimizer.param_groups
            ],
            "a rate of dropout": [
                module.p
                for module in forward.model.modules()
                if isinstance(vars(module).get("p"), float)
            ],
        }
        self._first = self._first or settings
        for name, value in settings.items():
            if value != self._first[name]:
                self._session.obstacle(f"it changes {name} while it trains")
        # The comparison with the engine names a change in the first steps more precisely.
        if step >= CHECKED_STEPS and self._weights and self._weights != _sums(forward.model):
            self._session.obstacle("it changes its weights itself between steps")

    def after_step(self, steps: int, model: Any) -> None:
        self._weights = _sums(model) if is_sampled(steps) else []
