"""Describes what a PyTorch script trains."""

from dataclasses import asdict
from typing import Any, NoReturn

import numpy as np
import torch
from torch.utils import data

from deepassay.arrays import Array, to_array
from deepassay.hook.patching import Function
from deepassay.hook.places import Place, early_exit
from deepassay.hook.pytorch.adapter import Forward
from deepassay.hook.pytorch.batches import row_keys, tensors_in
from deepassay.hook.pytorch.constancy import ConstancyWatch
from deepassay.hook.pytorch.data import (
    Feed,
    augmentation_of,
    collates_in_order,
    gives_the_same,
    irregularity_of,
)
from deepassay.hook.pytorch.gradient_watch import GradientWatch, is_sampled
from deepassay.hook.pytorch.influence import TestSetWatch
from deepassay.hook.pytorch.layers import LayerTrace
from deepassay.hook.pytorch.loss_watch import LossWatch
from deepassay.hook.pytorch.losses import describe_loss
from deepassay.hook.pytorch.model import fingerprint, load_state, predict, set_modes
from deepassay.hook.pytorch.probe import StartWatch
from deepassay.hook.pytorch.start import Start
from deepassay.hook.samples import Samples
from deepassay.hook.schedules import describe_schedule
from deepassay.hook.session import CHECKED_ROWS, CHECKED_STEPS, Fields, Session, save_arrays
from deepassay.hook.windows import has_oblong_window
from deepassay.model_file import UnsupportedError
from deepassay.pytorch.builder import state_of
from deepassay.pytorch.export import export
from deepassay.pytorch.optimizers import OPTIMIZERS, describe_optimizer, momentum_of, name_of

_STEPS_WITH_CHECKED_INPUTS = 100
_CHANGES_BATCHES = "the loop changes its batches before the model gets them"


class TorchSurvey(StartWatch):
    def __init__(self, session: Session) -> None:
        super().__init__(session)
        #: Each step of each epoch has every group's learning rate, and then the momentum.
        self._step_settings: list[list[list[float]]] = []
        self._optimizers: list[Any] = []
        self._final: dict[str, Array] | None = None
        self._is_restored = False
        #: The fingerprint of the weights after the last step, unless others were loaded since.
        self._stepped: tuple[float, ...] | None = None
        self._losses = LossWatch()
        self._gradients = GradientWatch()
        self._constancy = ConstancyWatch(session)
        self._test_set = TestSetWatch(session)
        self._early_exit: Place | None = None
        #: The rows of each epoch's first batch.
        self._openings: list[list[bytes]] = []
        self._has_clipped = False
        self._is_scheduled = False
        #: The step at which the model was first evaluated.
        self._first_evaluation: int | None = None
        schedulers = torch.optim.lr_scheduler
        self.patches.wrap(torch.nn.Module, "load_state_dict", self._on_load)
        self.patches.wrap(schedulers.ReduceLROnPlateau, "step", self._on_plateau)
        self.patches.wrap(schedulers.LRScheduler, "step", self._on_schedule)

    def _on_load(self, original: Function, *args: Any, **kwargs: Any) -> Any:
        """The best weights may happen to be the last ones in this run, and not in others."""
        self._stepped = None
        return original(*args, **kwargs)

    def _on_schedule(self, original: Function, *args: Any, **kwargs: Any) -> Any:
        self._is_scheduled = True
        return original(*args, **kwargs)

    def _on_plateau(self, original: Function, *args: Any, **kwargs: Any) -> Any:
        self.session.obstacle("ReduceLROnPlateau, which follows a value that the script computes")
        self.session.surveyed["follows_plateau"] = True
        return original(*args, **kwargs)

    def call_model(
        self, original: Function, model: Any, args: tuple[Any, ...], kwargs: Fields
    ) -> Any:
        if self.steps > 0:
            return original(model, *args, **kwargs)
        with (trace := LayerTrace(model, self.modules, {}, set())):
            trace.restart()
            self._traced = trace.layers
            return super().call_model(original, model, args, kwargs)

    def called(self, forward: Forward) -> None:
        self._test_set.called(forward, self.current, self.steps)

    def compute_loss(self, original: Function, arguments: Fields) -> Any:
        result = original(**arguments)
        if is_sampled(self.steps):
            output = next(iter(tensors_in(self.forwards[-1].output)), None)
            self._losses.computed(original.__name__, arguments, result, output)
        return result

    def propagate(self, backward: Function) -> Any:
        self._losses.propagated(self.loss_factor)
        self._gradients.before_backward(self.forwards[-1].model)
        result = backward()
        self._gradients.after_backward(self.loss_scale)
        return result

    def clip(self, clip: Function) -> Any:
        self._has_clipped = True
        self._gradients.before_clipping()
        result = clip()
        self._gradients.after_clipping()
        return result

    def take_step(self, step: Function, optimizer: Any) -> Any:
        assert self.first is not None
        if optimizer not in self._optimizers:
            self._optimizers.append(optimizer)
            self._groups = [dict(group) for group in optimizer.param_groups]
        if self.steps == 0:
            self._trained = self._trained_by(optimizer)
            self._feeds = self.feeds_of(self.first)
            self._early_exit = early_exit(inner_loops=1)
        if self.current is not None and self.current.steps == 0:
            self._step_settings.append([])
            self._openings.append(row_keys(tensors_in(self.current.batch)))
            if self._trained_by(optimizer) != self._trained:
                self.session.obstacle("it changes which parameters it trains")
        if self.forwards and self.forwards[-1].model is not self.first.model:
            self.refuse("it trains several models, and only one training can be tested")
        if (
            self.steps < _STEPS_WITH_CHECKED_INPUTS
            and self.forwards
            and not self._is_fed_as_at_first(self.forwards[-1])
        ):
            self.session.obstacle(_CHANGES_BATCHES)
        groups = optimizer.param_groups
        self._step_settings[-1].append(
            [*(float(group["lr"]) for group in groups[: len(self._groups)]), momentum_of(groups[0])]
        )
        if len(self.forwards) != 1:
            self.session.obstacle("several backward passes for each step of the optimiser")
        elif self.forwards[0].training_modules != self.first.training_modules:
            self.session.obstacle(
                "its modules are not in the same mode, train() or eval(), in all steps"
            )
        if len(self.forwards) == 1:
            factor = self.loss_factor and self.loss_factor / self.loss_scale
            clipping = self.clipping if self._has_clipped else {}
            self._constancy.before_step(self.steps, self.forwards[0], optimizer, factor, clipping)
        self._has_clipped = False
        self._gradients.before_step(optimizer)
        result = step()
        self._gradients.after_step(optimizer)
        return result

    def _trained_by(self, optimizer: Any) -> set[str]:
        assert self.first is not None
        known = {id(parameter) for group in optimizer.param_groups for parameter in group["params"]}
        named = self.first.model.named_parameters(remove_duplicate=False)
        return {
            name for name, parameter in named if parameter.requires_grad and id(parameter) in known
        }

    def _is_fed_as_at_first(self, forward: Forward) -> bool:
        pairs = zip(self._feeds or [], forward.inputs(), strict=False)
        return self._feeds is not None and all(
            feed.gives(tensor, forward.batch) for feed, tensor in pairs
        )

    def after_step(self) -> None:
        assert self.first is not None
        self._final = None
        self._stepped = fingerprint(self.first.model)
        self._constancy.after_step(self.steps, self.first.model)

    def evaluated(self) -> None:
        assert self.evaluation is not None and self.first is not None
        model = self.evaluation.forward.model
        if self.evaluation.labels:
            self.session.note_evaluation(to_array(self.evaluation.forward.inputs()[0]))
        self._test_set.evaluated(self.evaluation)
        self._first_evaluation = self._first_evaluation or self.steps
        self._final = state_of(model)
        self._is_restored = model is not self.first.model or fingerprint(model) != self._stepped

    def conclude(self) -> NoReturn:
        session, first = self.session, self.first
        assert first is not None and first.loss is not None
        session.script_has_ended()
        self.patches.undo()
        # A script may load its best weights after its last evaluation, only to save them.
        self._is_restored |= self._stepped is None
        batches, feeds = self.read_sets()
        output = tensors_in(first.output)[0]
        outputs = output.numel() // len(first.inputs()[0])
        if sum(length > 1 for length in output.shape[1:]) > 1:
            session.refuse(
                f"its model gives {list(output.shape[1:])} for each sample, not one row of numbers"
            )
        loss = describe_loss(*first.loss, output, session) if first.loss[0] else {}
        start = Start(first.model, self.start, session)
        layers = start.outline(self._traced, self._trained)
        function = layers[-1]["fields"].get("function")
        joined = {name: Samples.joined(parts) for name, parts in batches.items()}
        sets = session.find_task(joined, outputs, loss, function)
        task = session.task.name
        irregularity = self._irregularity(feeds[-1])
        self._name_obstacles(first, irregularity)
        self._losses.report(session)
        self._gradients.report(session)
        loader = self.epochs[0].loader
        rate, schedules = self._schedules()
        training = {
            "epochs": len(self.epochs),
            **self._batching(loader, sets["train"], task, outputs),
            **schedules,
            **self.clipping,
        }
        training.update(loss or {"from_logits": self._reads_as_logits(function, sets["train"])})
        if task == "regression":
            training = {
                key: value
                for key, value in training.items()
                if key not in ("class_weights", "label_smoothing")
            }
        name = name_of(self._optimizers[0])
        evaluation = self.evaluation
        session.surveyed.update(
            adapter="torch",
            optimizer=name,
            augments=bool(augmentation_of(loader))
            or _CHANGES_BATCHES in session.surveyed["obstacles"],
            has_oblong_windows=any(map(has_oblong_window, first.model.modules())),
            test_varies=self._test_varies(),
            held_out_rows=self._held_out_rows(len(sets["train"])),
            training={
                **training,
                "optimizer": name if name in OPTIMIZERS else "adam",
                "learning_rate": rate,
            },
            layers=layers,
            id_inputs=[
                i for i, tensor in enumerate(first.inputs()) if not tensor.is_floating_point()
            ],
            adjustable=[
                "epochs",
                "learning_rate",
                "optimizer",
                "clipping",
                "weighting",
                *(["loss"] if loss and not session.task.obstacle() else []),
                *([] if irregularity else ["batch_size"]),
                *([] if irregularity or session.task.is_soft else ["data"]),
            ],
            hook={
                "loaders": self._loader_roles(),
                "model": next(i for i, model in enumerate(self.models) if model is first.model),
                "feeds": [asdict(feed) for feed in feeds],
                "is_restored": self._is_restored,
                "evaluation_modes": evaluation.forward.training_modules if evaluation else [],
                "evaluation_batch": (
                    evaluation and evaluation.loader is not None and evaluation.loader.batch_size
                )
                or 1024,
            },
        )
        if session.job["capture"] and not session.surveyed["obstacles"]:
            try:
                self._capture(first, start, training, sets["test"])
            except UnsupportedError as error:
                session.cannot_capture(error)
        session.end_survey(
            sets,
            ["torch"],
            lambda: self._test_set.judge(sets, feeds[-1], self.epochs, self._early_exit),
        )

    def _reads_as_logits(self, function: str | None, train: Samples) -> bool:
        assert self.first is not None
        model, call = self.first.model, self.first.call
        return self.session.task.reads_as_logits(
            function, train, lambda x: predict(model.eval(), call, x, CHECKED_ROWS)
        )

    def _loader_roles(self) -> dict[str, list[str]]:
        """Says what each loader was for, grouped by the chain of calls that made it."""
        roles: dict[str, list[str]] = {}
        trained = {id(epoch.loader) for epoch in self.epochs}
        for loader in self.loaders:
            is_test = self.evaluation is not None and loader is self.evaluation.loader
            role = "train" if id(loader) in trained else "test" if is_test else ""
            roles.setdefault(self.makers[id(loader)][0], []).append(role)
        return roles

    def _irregularity(self, target: Feed) -> str:
        """Says why the training rows cannot be edited, if they cannot."""
        first, *others = {id(epoch.loader): epoch.loader for epoch in self.epochs}.values()
        if found := next(filter(None, map(irregularity_of, [first, *others])), ""):
            return found
        if not all(gives_the_same(first, other) for other in others[:2] + others[2:][-1:]):
            return "it trains on DataLoaders with different rows or batch sizes"
        if not collates_in_order(first, target):
            return "a collate function that sorts or changes its samples"
        return ""

    def _held_out_rows(self, trained_rows: int) -> int:
        """Counts the rows of the largest loader that is neither for training nor for the test."""
        known = [
            *(epoch.loader for epoch in self.epochs),
            self.evaluation and self.evaluation.loader,
        ]
        sizes = [
            len(loader.sampler)
            for loader in self.loaders
            if hasattr(loader.sampler, "__len__") and not any(loader is other for other in known)
        ]
        return max((size for size in sizes if size < trained_rows), default=0)

    def _test_varies(self) -> bool:
        loader = self.evaluation.loader if self.evaluation else None
        return loader is not None and bool(augmentation_of(loader))

    def _name_obstacles(self, first: Forward, irregularity: str) -> None:
        loader, evaluation = self.epochs[0].loader, self.evaluation
        uses_chance = [
            name
            for name, module in first.model.named_modules()
            if "Dropout" in type(module).__name__ or "BatchNorm" in type(module).__name__
        ]
        augmentation = augmentation_of(loader)
        named = {
            "no evaluation with labels was seen, so add a set 'test' under 'data'": evaluation
            is None,
            "a loss that the script computes itself": first.loss and not first.loss[0],
            irregularity: irregularity,
            augmentation: augmentation,
            f"its loop can stop early, in {self._early_exit}": self._early_exit,
            "it sets the learning rate itself, between evaluations": self._may_follow_scores(),
            "it shuffles in the same way in each epoch": self._repeats_its_order(),
            "it changes gradients itself": (self._gradients.first_change or 0) > CHECKED_STEPS,
            f"it uses {len(self._optimizers)} optimisers": len(self._optimizers) > 1,
            "its epochs do not run over the whole training set": any(
                epoch.steps != len(loader) for epoch in self.epochs
            )
            if not irregularity_of(loader)
            else False,
            "it evaluates other weights than its last, such as its best": self._is_restored,
            "it evaluates without model.eval()": evaluation
            and set(uses_chance) & set(evaluation.forward.training_modules),
        }
        for obstacle, is_present in named.items():
            if is_present:
                self.session.obstacle(obstacle)
        if evaluation and evaluation.labels:
            self.session.note(f"the test labels are its variable '{evaluation.labels[0]}'")

    def _may_follow_scores(self) -> bool:
        """The rates of one run then say little about those of another."""
        rates = {tuple(step) for epoch in self._step_settings for step in epoch}
        evaluates_early = (self._first_evaluation or self.steps) < self.steps
        is_plateau = self.session.surveyed.get("follows_plateau", False)
        return evaluates_early and len(rates) > 1 and not (self._is_scheduled or is_plateau)

    def _repeats_its_order(self) -> bool:
        first, *later = self._openings
        is_sequential = isinstance(self.epochs[0].loader.sampler, data.SequentialSampler)
        is_repeated = bool(later) and all(opening == first for opening in later)
        return is_repeated and not is_sequential and not irregularity_of(self.epochs[0].loader)

    def _schedules(self) -> tuple[float, Fields]:
        """Describes the schedules, and sets each learning rate and momentum to its largest."""
        count = min(len(step) for epoch in self._step_settings for step in epoch) - 1
        found = [
            describe_schedule([[step[column] for step in epoch] for epoch in self._step_settings])
            for column in [*range(count), -1]
        ]
        *rates, (momentum, momentum_schedule) = found
        rate, schedule = max(rates, key=lambda pair: pair[0])
        table = np.array([step[:count] for epoch in self._step_settings for step in epoch])
        shapes = table[:, table.max(0) > 0] / table.max(0)[table.max(0) > 0]
        if shapes.size and np.ptp(shapes, axis=1).max() > 0.01:
            self.session.obstacle("parameter groups with different schedules")
        for group, (peak, _) in zip(self._groups, rates, strict=False):
            group["lr"] = peak
            if momentum_schedule:
                group.update(
                    {"betas": (momentum, group["betas"][1])}
                    if "betas" in group
                    else {"momentum": momentum}
                )
        return rate, {
            key: value
            for key, value in (("schedule", schedule), ("momentum_schedule", momentum_schedule))
            if value
        }

    def _batching(self, loader: Any, train: Samples, task: str, outputs: int) -> Fields:
        assert self.first is not None
        training: Fields = {"batch_size": loader.batch_size or len(self.first.inputs()[0])}
        sampler = loader.sampler
        if isinstance(sampler, data.SequentialSampler):
            training["shuffle"] = False
        if loader.drop_last:
            training["drop_last"] = True
        if isinstance(sampler, data.RandomSampler) and (
            sampler.replacement or len(sampler) != len(train)
        ):
            self.session.obstacle("a RandomSampler with replacement or num_samples")
        if isinstance(sampler, data.WeightedRandomSampler) and task == "classification":
            weights = to_array(sampler.weights)
            by_class = np.array(
                [
                    weights[train.y == label].mean() if label in train.y else 0
                    for label in range(max(2, outputs))
                ]
            )
            training["sampler"] = {
                "class_weights": [float(f"{weight:.7g}") for weight in by_class],
                "share": len(sampler) / len(train),
            }
            if not sampler.replacement or not np.allclose(by_class[train.y], weights):
                self.session.obstacle(
                    "a weighted sampler without replacement, or not weighted by class"
                )
        elif isinstance(sampler, data.WeightedRandomSampler):
            self.session.obstacle("a weighted sampler in a regression")
        return training

    def _capture(self, first: Forward, start: Start, training: Fields, test: Samples) -> None:
        """Saves the model as it starts, as it ends, and before and after the probe's steps."""
        session, model = self.session, first.model
        final = self._final or state_of(model)
        load_state(model, final)
        set_modes(model, first.training_modules)
        exported = export(model, *first.call, start.initializers())
        exported.freeze_all_but(self._trained)
        optimizer = describe_optimizer(
            self._optimizers[0], self._groups, model, exported.builder.sources
        )
        capture: Fields = {"training": {**training, "optimizer": optimizer}}
        for stem, state in (
            ("start", self.start),
            ("before", session.probed("before/")),
            ("after", session.probed("after/")),
            ("model", final),
        ):
            capture[stem] = f"{stem}.json"
            exported.save(session.folder / capture[stem], state)
        exported.save_state_map(session.folder / capture["model"])
        check = session.probed("check/")
        check["y"] = session.task.targets_of(check["y"])
        outputs = predict(
            model.eval(), first.call, [part[:CHECKED_ROWS] for part in test.x], CHECKED_ROWS
        )
        save_arrays(
            session.folder / "check.npz",
            {**check, "outputs": outputs, "steps_per_epoch": [self.epochs[0].steps]},
        )
        session.surveyed["capture"] = capture
