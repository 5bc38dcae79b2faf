"""Edits the loss, the clipping, the learning rate and the optimiser of a script's training."""

from typing import Any

import torch

from deepassay.hook.patching import Function
from deepassay.hook.pytorch.batches import batched_in
from deepassay.hook.pytorch.editing.layers import LayerEdits
from deepassay.hook.pytorch.editing.rows import RowEdits
from deepassay.hook.pytorch.events import Listener
from deepassay.hook.pytorch.losses import other_loss
from deepassay.hook.pytorch.observer import Observer
from deepassay.hook.session import Fields
from deepassay.pytorch.optimizers import OPTIMIZERS


class RecipeEdits(Listener):
    def __init__(self, observer: Observer, layers: LayerEdits, rows: RowEdits | None) -> None:
        self._rows = rows
        self._observer, self._session, self._layers = observer, observer.session, layers
        self._recipe = observer.session.edits.recipe
        own_rate = observer.session.surveyed["training"]["learning_rate"]
        self.rate_factor = observer.session.edits.rate_factor(own_rate)
        #: Maps the id of each of the script's optimisers to the one that steps in its place.
        self._replacements: dict[int, Any] = {}
        self._has_edited_loss = False

    def around_loss(self, compute: Function, name: str, arguments: Fields) -> Any:
        if not arguments["input"].requires_grad or name != self._session.surveyed["hook"]["loss"]:
            return compute(arguments)
        self._has_edited_loss = True
        if "/loss/name" in self._recipe:
            scores = self._scores_behind(arguments["input"])
            target = arguments["target"]
            mean = other_loss(self._recipe["/loss/name"], scores, target, self._session)
            # A script that sums its loss divides it later, as Hugging Face's models may.
            is_by_row = name == "cross_entropy" and target.is_floating_point()
            terms = len(target) if is_by_row else target.numel()
            return mean * terms if arguments["reduction"] == "sum" else mean
        if "/weighting/class_weights" in self._recipe:
            weights = ("weight", "pos_weight")
            arguments = {key: value for key, value in arguments.items() if key not in weights}
        return compute(arguments)

    def _scores_behind(self, given: Any) -> Any:
        """The loop may apply a last activation itself, which our losses are not to see."""
        observer, hook = self._observer, self._session.surveyed["hook"]
        if observer.modules or not observer.forwards or hook["output"] is None:
            return given
        outputs = batched_in(observer.forwards[-1].output)
        scores = outputs[min(hook["output"], len(outputs) - 1)]
        if self._rows is not None and self._rows.picked is not None:
            scores = scores[self._rows.picked]
        return scores if scores.numel() == given.numel() else given

    def around_backward(self, backward: Function, loss: Any) -> Any:
        if self._observer.steps == 0:
            self._prepare_optimizers()
        return backward(loss)

    def _prepare_optimizers(self) -> None:
        """Runs before the first gradients, as a GradScaler unscales only what optimisers hold."""
        optimizers = self._observer.optimizers
        groups = [group for optimizer in optimizers for group in optimizer.param_groups]
        known = {id(parameter) for group in groups for parameter in group["params"]}
        own = {id(parameter) for parameter in self._observer.network.module.parameters()}
        added = [parameter for parameter in self._layers.added if id(parameter) not in known]
        for optimizer in reversed(optimizers):
            # A fused optimiser unscales within its step, which we may replace or look into.
            if "/optimizer" in self._recipe or self._session.inspects:
                optimizer._step_supports_amp_scaling = False
            group = optimizer.param_groups[0]
            if any(id(parameter) in own for parameter in group["params"]):
                group["params"] += added
                added = []

    def around_clip(self, clip: Function, arguments: Fields) -> Any:
        key = "max_norm" if "max_norm" in arguments else "clip_value"
        return clip({**arguments, key: self._recipe.get("/clipping/limit", arguments[key])})

    def around_step(self, step: Function, optimizer: Any) -> Any:
        if self._observer.steps == 0:
            self._require_effect()
        groups = optimizer.param_groups
        rates = [group["lr"] for group in groups]
        if "/optimizer" in self._recipe:
            return self._step_replacement(optimizer, self.rate_factor * float(max(rates)))
        # Only for the step, so that any scheduler goes on as it would have.
        for group, rate in zip(groups, rates, strict=True):
            group["lr"] = rate * self.rate_factor
        result = step()
        for group, rate in zip(groups, rates, strict=True):
            group["lr"] = rate
        return result

    def _require_effect(self) -> None:
        edits_loss = {"/loss/name", "/weighting/class_weights"} & set(self._recipe)
        if edits_loss and not self._has_edited_loss:
            self._session.not_applicable("the first step called none of PyTorch's losses")
        if "/clipping/limit" in self._recipe and not self._observer.clipping:
            self._session.not_applicable("the first step did not clip its gradients")

    def _step_replacement(self, optimizer: Any, rate: float) -> None:
        if id(optimizer) not in self._replacements:
            wanted = self._recipe["/optimizer"]
            kind, names = OPTIMIZERS[wanted["name"]]
            given = wanted["settings"]
            settings = {theirs: given[ours] for theirs, ours in names.items() if given.get(ours)}
            if "beta_1" in given:
                settings["betas"] = (given["beta_1"], given["beta_2"])
            parameters = [each for group in optimizer.param_groups for each in group["params"]]
            self._replacements[id(optimizer)] = getattr(torch.optim, kind)(parameters, **settings)
        replacement = self._replacements[id(optimizer)]
        replacement.param_groups[0]["lr"] = rate
        replacement.step()
