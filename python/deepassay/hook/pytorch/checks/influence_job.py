"""A run in which the model's answers on the test set are made to get better, or worse."""

from typing import Any, NoReturn

import numpy as np
import torch

from deepassay.arrays import Array
from deepassay.hook.patching import Function
from deepassay.hook.places import current_place
from deepassay.hook.pytorch.batches import batched_in, row_keys, tensors_in, with_tensors
from deepassay.hook.pytorch.events import Pass
from deepassay.hook.pytorch.job import Job
from deepassay.hook.pytorch.model import fingerprint
from deepassay.hook.pytorch.observer import Observer
from deepassay.hook.session import Fields


class InfluenceJob(Job):
    def __init__(self, observer: Observer) -> None:
        super().__init__(observer)
        self._wanted = self.session.job["test_scores"]
        with np.load(self._wanted["rows"]) as rows:
            self._row_of = {bytes(key): row for row, key in enumerate(rows["keys"])}
            self._targets = rows["targets"]
        observer.brief_batches = self._wanted["brief_batches"]
        #: Maps the fingerprint of the weights to the step that left them.
        self._ages: dict[tuple[float, ...], int] = {}
        self._seen: Fields = {"rates": [], "losses": [], "copies": [], "looks": []}
        # A checkpoint is made by state_dict(), or by pickling or copying the module.
        for name in ("state_dict", "__getstate__"):
            if name in vars(torch.nn.Module):
                observer.patches.wrap(torch.nn.Module, name, self._copy)

    def _age_of(self, model: Any) -> int:
        return self._ages.get(fingerprint(model), self.observer.steps)

    def _copy(self, original: Function, module: Any, *args: Any, **kwargs: Any) -> Any:
        steps = self.observer.steps
        if steps > 0 and module is self.observer.network.module:
            self._seen["copies"].append([steps, self._age_of(module), current_place()])
        return original(module, *args, **kwargs)

    def before_batch(self, over: Pass) -> None:
        if over.steps > 0 and self.observer.brief_batches and self.observer.trainer is None:
            raise StopIteration

    def around_model(self, call: Function, model: Any, args: Any, kwargs: Fields) -> Any:
        output, observer = call(args, kwargs), self.observer
        is_of_training = self.loaders.role_of(observer.passes.current) == "train"
        if observer.steps == 0 or (is_of_training and model.training and torch.is_grad_enabled()):
            return output
        own = observer.network.call
        keys, real = row_keys(own.inputs_among(batched_in((args, kwargs)))), own.scores_in(output)
        if real is None or not keys or any(key not in self._row_of for key in keys):
            return output
        age = self._age_of(model)
        if self._seen["looks"][-1:] != [[observer.steps, age]]:
            self._seen["looks"].append([observer.steps, age])
        progress = min(1, (age - 1) / self._wanted["steps"])
        error = 1 - progress if self._wanted["improve"] else progress
        rows = np.array([self._row_of[key] for key in keys])
        made = torch.tensor(self._outputs(rows, error, real.detach().reshape(len(keys), -1)))

        def replaced(tensor: Any) -> Any:
            # A model that computes its own loss returns it beside the scores.
            if tensor.dim() == 0 and own.label is not None:
                return torch.full_like(tensor, 0.1 + error)
            return made.to(real).reshape(real.shape) if tensor is real else tensor

        return with_tensors(output, list(map(replaced, tensors_in(output))))

    def _outputs(self, rows: Array, error: float, real: Any) -> Array:
        """Makes up outputs like the real ones, with the wrong class for the fraction `error`."""
        task, targets, width = self.session.task, self._targets[rows], real.shape[1]
        if task.name in ("multilabel", "segmentation"):
            as_logits = self.session.surveyed["training"]["from_logits"] or bool(real.min() < 0)
            return task.outputs_saying(targets, rows < error * len(self._targets), as_logits)
        if task.name == "regression":
            values = targets + 2 * error * (self._targets.std(0) + 1e-3)
            return np.asarray(
                np.arctanh(2 * values.clip(0.01, 0.99) - 1) * 2 if task.has_logits else values
            )
        classes = max(2, width)
        chosen = (targets + (rows < error * len(self._targets))) % classes
        probabilities = np.where(np.arange(classes) == chosen[:, None], 0.9, 0.1 / (classes - 1))
        if width > 1:
            is_distribution = real.min() >= 0 and (real.float().sum(1) - 1).abs().max() < 0.02
            return probabilities if is_distribution else np.log(probabilities)
        training = self.session.surveyed["training"]
        scores = 4 * probabilities[:, 1] - 2 if training["from_logits"] else probabilities[:, 1]
        return np.asarray(scores * task.scale + task.offset)

    def around_step(self, step: Function, optimizer: Any) -> Any:
        if self.observer.propagated:
            if self.observer.steps >= self._wanted["steps"]:
                self._end(None)
            self._seen["rates"].append([float(group["lr"]) for group in optimizer.param_groups])
            self._seen["losses"].append(self.observer.loss_value)
        return super().around_step(step, optimizer)

    def stepped(self) -> None:
        self._ages[fingerprint(self.observer.network.module)] = self.observer.steps

    def conclude(self) -> NoReturn:
        self._end(self._age_of(self.observer.network.module))

    def _end(self, final_age: int | None) -> NoReturn:
        self.session.result = {**self._seen, "final_age": final_age}
        self.session.write_result()
