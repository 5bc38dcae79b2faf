"""Trains a PyTorch script's model with a job's edits."""

import contextlib
from typing import Any, NoReturn

import numpy as np
import torch
from torch.nn import functional

from deepassay.arrays import Array
from deepassay.hook import seeds
from deepassay.hook.patching import Function, Patches
from deepassay.hook.pytorch.adapter import Pass, TorchAdapter
from deepassay.hook.pytorch.batches import tensors_in, with_tensors
from deepassay.hook.pytorch.data import edit_loader
from deepassay.hook.pytorch.layers import LayerTrace, initialize
from deepassay.hook.pytorch.losses import other_loss
from deepassay.hook.pytorch.model import load_state, predict, reset_parameters, set_modes
from deepassay.hook.samples import Samples
from deepassay.hook.session import Fields, Session
from deepassay.pytorch.builder import state_of
from deepassay.pytorch.optimizers import OPTIMIZERS


class TorchJob(TorchAdapter):
    def __init__(self, session: Session) -> None:
        super().__init__(session)
        self._hook = session.surveyed["hook"]
        self._edits = session.edits
        self._recipe = session.edits.recipe
        self._rate: float = session.surveyed["training"]["learning_rate"]
        self._model: Any = None
        self._trace: LayerTrace | None = None
        self._penalties: list[tuple[Any, Fields]] = []
        #: Parameters that the script's optimiser may not know of.
        self._added: list[Any] = []
        self._other_optimizer: Any = None
        self._has_edited_loss = False
        #: This is the state to keep once training has stopped but the script must still evaluate.
        self._kept: dict[str, Array] | None = None
        #: Holds each batch's mean loss and size during a pass over the test set.
        self._test_losses: list[tuple[float, int]] = []
        if self._recipe.get("/epochs", 0) > session.surveyed["training"]["epochs"]:
            session.not_applicable("the hook can shorten the script's loop, but not lengthen it")

    def _role_of(self, loader: Any) -> str:
        """Tells a loader by the calls that made it, since a job may make more than the survey."""
        chain, number = self.makers.get(id(loader), ("", 0))
        roles: list[str] = self._hook["loaders"].get(chain, [""])
        return roles[number % len(roles)]

    def _is_training_loader(self, loader: Any) -> bool:
        return self._role_of(loader) == "train"

    def _is_test_loader(self, loader: Any) -> bool:
        return self._role_of(loader) == "test"

    def making_loader(self, loader: Any, arguments: Fields) -> None:
        if self._is_training_loader(loader):
            edit_loader(arguments, self.session)

    def start_pass(self, original: Function, loader: Any) -> Any:
        if self._is_training_loader(loader):
            seed, sampler = self.session.seed, loader.sampler
            seeds.vary_python_and_numpy(seed)
            seeds.vary(seed, torch, "manual_seed")
            inner = getattr(loader.batch_sampler, "sampler", None)
            seeds.vary_generators(
                seed, [loader, sampler, loader.batch_sampler, inner, loader.dataset, torch.random]
            )
            if isinstance(sampler, torch.utils.data.DistributedSampler):
                sampler.seed = seed
        return original(loader)

    def before_batch(self, over: Pass) -> None:
        # One batch an epoch keeps the script's own bookkeeping whole.
        if (
            self._kept is not None
            and over.batch is not None
            and self._is_training_loader(over.loader)
        ):
            raise StopIteration

    def end_pass(self, over: Pass) -> None:
        if self._test_losses:
            losses, sizes = zip(*self._test_losses, strict=True)
            self.session.result["evaluations"].append([self.steps, np.average(losses, None, sizes)])
            self._test_losses = []
        super().end_pass(over)
        if over.steps > 0 and self._kept is None:
            self.session.result["loss"].append(np.mean(over.losses))
            if len(self.epochs) == self._recipe.get("/epochs"):
                self._stop()

    def _stop(self) -> None:
        if not self.session.wants_own_sets() and not (
            self._hook["is_restored"] and self.session.step_limit is None
        ):
            self.conclude()
        self._kept = state_of(self._model)

    def evaluated(self) -> None:
        assert self.evaluation is not None
        has_stopped = self._kept is not None and self.session.step_limit is not None
        if has_stopped and self._is_test_loader(self.evaluation.loader):
            self.conclude()

    def _note_test_loss(self, output: Any) -> None:
        """Applies the training loss, if the script gave that the model's output as it is."""
        if self.first is None or self.first.loss is None or self.current is None:
            return
        name, arguments = self.first.loss
        if arguments.get("input") is not tensors_in(self.first.output)[0]:
            return
        scores, like = tensors_in(output)[0].detach(), arguments["target"]
        with contextlib.suppress(IndexError, RuntimeError, ValueError):
            target = tensors_in(self.current.batch)[self._hook["feeds"][-1]["index"]]
            target = target.to(like).reshape(len(scores), *like.shape[1:])
            given = {**arguments, "input": scores, "target": target, "reduction": "mean"}
            self._test_losses.append((float(getattr(functional, name)(**given)), len(scores)))

    def call_model(
        self, original: Function, model: Any, args: tuple[Any, ...], kwargs: Fields
    ) -> Any:
        if self._model is None and len(self.models) > self._hook["model"]:
            self._prepare(model, args, kwargs, original)
        # The script may evaluate a copy of it.
        if type(model) is not type(self._model):
            return original(model, *args, **kwargs)
        if self._edits.rescaling is not None:
            tensors = tensors_in((args, kwargs))
            args, kwargs = with_tensors(
                (args, kwargs), [self._edits.rescaled(tensors[0]), *tensors[1:]]
            )
        if self._trace is not None and model is not self._trace.model:
            self._trace = self._trace_of(model)
        with self._trace or contextlib.nullcontext():
            if self._trace is not None:
                self._trace.restart()
            if self.steps == 0 and model is self._model:
                self._start = state_of(model)
            output = original(model, *args, **kwargs)
        if self.session.job["trace"] and self.current and self._is_test_loader(self.current.loader):
            self._note_test_loss(output)
        return output

    def _trace_of(self, model: Any) -> LayerTrace:
        linear = {
            layer["name"]
            for layer in self.session.surveyed["layers"]
            if layer["fields"].get("function") == "linear"
        }
        return LayerTrace(model, self.modules, self._edits.layers, linear)

    def _prepare(
        self, model: Any, args: tuple[Any, ...], kwargs: Fields, original: Function
    ) -> None:
        self._model = model
        if any(map(torch.nn.parameter.is_lazy, model.parameters())):
            with torch.no_grad():
                original(model, *args, **kwargs)
        modules = {name or "layer": module for name, module in model.named_modules()}
        if any({"function", "rate"} & set(fields) for fields in self._edits.layers.values()):
            self._trace = self._trace_of(model)
        for name, fields in self._edits.layers.items():
            for field, value in fields.items():
                if field not in ("function", "rate"):
                    self._edit_module(modules.get(name), name, field, value)
        for name, module in modules.items():
            if self._edits.forgets_pretraining and hasattr(module, "reset_parameters"):
                reset_parameters(module)
            for parameter in (
                module.parameters(recurse=False) if self._edits.frozen is not None else ()
            ):
                parameter.requires_grad_(name not in (self._edits.frozen or ()))
                self._added.append(parameter)
        if (weights := self.session.given_weights()) is not None:
            load_state(model, weights)

    def _edit_module(self, module: Any, name: str, field: str, value: Any) -> None:
        if not isinstance(getattr(module, "weight", None), torch.nn.Parameter):
            self.session.not_applicable(f"'{name}' is no module with a weight")
        if field.endswith("_initializer"):
            initialize(module.weight.data, value["name"])
        elif field.endswith("_regularizer"):
            self._penalties.append((module.weight, value))
        elif value:
            bound = module.weight[0].numel() ** -0.5
            module.bias = torch.nn.Parameter(
                module.weight.new_empty(len(module.weight)).uniform_(-bound, bound)
            )
            self._added.append(module.bias)
        else:
            module.bias = None

    def compute_loss(self, original: Function, arguments: Fields) -> Any:
        self._has_edited_loss = True
        if "/loss/name" in self._recipe:
            output = tensors_in(self.forwards[-1].output)[0]
            return other_loss(self._recipe["/loss/name"], output, arguments["target"], self.session)
        if "/weighting/class_weights" in self._recipe:
            arguments = {
                key: value
                for key, value in arguments.items()
                if key not in ("weight", "pos_weight")
            }
        return original(**arguments)

    def total_loss(self, loss: Any, scale: float) -> Any:
        for weight, penalty in self._penalties:
            term = penalty["l1"] * weight.abs().sum() + penalty["l2"] * weight.square().sum()
            loss = loss + scale * term
        return loss

    def propagate(self, backward: Function) -> Any:
        if self.steps == 0:
            self._prepare_optimizers()
        return backward()

    def _prepare_optimizers(self) -> None:
        """Runs before the first gradients, since a GradScaler unscales only what optimisers
        hold.
        """
        known = {
            id(parameter)
            for optimizer in self.optimizers
            for group in optimizer.param_groups
            for parameter in group["params"]
        }
        own = (
            {id(parameter) for parameter in self._model.parameters()}
            if self._model is not None
            else set()
        )
        added = [parameter for parameter in self._added if id(parameter) not in known]
        for optimizer in reversed(self.optimizers):
            # A fused optimiser unscales within its step, which we may replace or look into.
            if "/optimizer" in self._recipe or self.session.inspects:
                optimizer._step_supports_amp_scaling = False
            group = optimizer.param_groups[0]
            if any(id(parameter) in own for parameter in group["params"]):
                group["params"] += added
                added = []

    def _check_edits(self) -> None:
        for name, fields in self._edits.layers.items():
            if {"function", "rate"} & set(fields) and (
                self._trace is None or name not in self._trace.applied
            ):
                self.session.not_applicable(f"the layer '{name}' did not run in the first step")
        if {"/loss/name", "/weighting/class_weights"} & set(
            self._recipe
        ) and not self._has_edited_loss:
            self.session.not_applicable("the first step called none of PyTorch's losses")
        if "/clipping/limit" in self._recipe and not self.clipping:
            self.session.not_applicable("the first step did not clip its gradients")
        if (
            self.forwards[-1].model is not self._model
            or self.current is None
            or not self._is_training_loader(self.current.loader)
        ):
            self.session.not_applicable(
                "the script trained another model or loader than in its first run"
            )

    def take_step(self, step: Function, optimizer: Any) -> Any:
        if self.steps == 0:
            self._check_edits()
            if self.session.step_limit == 0:
                load_state(self._model, self._start)
                self._stop()
        if self._kept is not None:
            load_state(self._model, self._kept)
            return None
        groups = optimizer.param_groups
        rates = [group["lr"] for group in groups]
        factor = self._edits.rate_factor(self._rate)
        if self.session.job["trace"]:
            self._trace_step(factor * float(max(rates)))
        if "/optimizer" in self._recipe:
            return self._step_other_optimizer(groups, factor * float(max(rates)))
        # Only for the step, so that any scheduler goes on as it would have.
        for group, rate in zip(groups, rates, strict=True):
            group["lr"] = rate * factor
        result = step()
        for group, rate in zip(groups, rates, strict=True):
            group["lr"] = rate
        return result

    def _trace_step(self, rate: float) -> None:
        step: Fields = {"rate": rate, "loss": self.loss_value}
        if self.session.traces_gradients:
            step["gradients"] = [
                name
                for name, parameter in self._model.named_parameters()
                if parameter.grad is not None and bool(parameter.grad.any())
            ]
        self.session.result["trace"].append(step)

    def _step_other_optimizer(self, groups: list[Fields], rate: float) -> None:
        if self._other_optimizer is None:
            wanted = self._recipe["/optimizer"]
            kind, names = OPTIMIZERS[wanted["name"]]
            given = wanted["settings"]
            settings = {theirs: given[ours] for theirs, ours in names.items() if given.get(ours)}
            if "beta_1" in given:
                settings["betas"] = (given["beta_1"], given["beta_2"])
            self._other_optimizer = getattr(torch.optim, kind)(
                [parameter for group in groups for parameter in group["params"]], **settings
            )
        self._other_optimizer.param_groups[0]["lr"] = rate
        self._other_optimizer.step()

    def after_step(self) -> None:
        if self.steps == self.session.step_limit and self._kept is None:
            self._stop()

    def conclude(self) -> NoReturn:
        session, evaluation = self.session, self.evaluation
        assert self.first is not None
        is_restored = (
            self._hook["is_restored"] and session.step_limit is None and evaluation is not None
        )
        model = evaluation.forward.model if is_restored and evaluation else self._model
        if self._kept is not None and not is_restored:
            load_state(model, self._kept)
        modes = (
            evaluation.forward.training_modules
            if evaluation and session.has_own_data
            else self._hook["evaluation_modes"]
        )
        self.patches.undo()
        own_sets = {}
        if session.wants_own_sets():
            with_train = any(wanted["name"] == "train" for wanted in session.job["sets"])
            own_sets = {
                name: session.task.labelled(Samples.joined(parts))
                for name, parts in self.read_sets(with_train)[0].items()
            }
        state, call = state_of(model), self.first.call
        # Edits of the layers hold in prediction too.
        self.first, self.current, self.steps = None, None, 1
        Patches().wrap(torch.nn.Module, "__call__", self._call_module)

        set_modes(model, modes)

        def scores(x: list[Array]) -> dict[str, Array]:
            # In training mode, predicting moves the running statistics.
            if modes:
                load_state(model, state)
            return {"scores": predict(model, call, x, self._hook["evaluation_batch"])}

        session.end_job(scores, state, own_sets)
