"""Records how a PyTorch loop trains, and names what of that our engine cannot repeat."""

import itertools
from collections.abc import Sequence
from typing import Any

import numpy as np
from torch.optim import lr_scheduler
from torch.utils import data

from deepassay.arrays import to_array
from deepassay.hook.patching import Function
from deepassay.hook.places import Place, early_exit
from deepassay.hook.pytorch.batches import row_keys
from deepassay.hook.pytorch.capture.constancy import ConstancyWatch
from deepassay.hook.pytorch.capture.validation import modules_with_modes
from deepassay.hook.pytorch.events import Evaluation, Listener
from deepassay.hook.pytorch.feeds import Feed, find_feeds
from deepassay.hook.pytorch.loaders import batching_of, irregularity_of
from deepassay.hook.pytorch.model import modes_of
from deepassay.hook.pytorch.observer import Observer
from deepassay.hook.pytorch.sets import Sets
from deepassay.hook.samples import Samples
from deepassay.hook.schedules import describe_schedule
from deepassay.hook.session import Fields
from deepassay.pytorch.optimizers import momentum_of

#: A loop that changes its batches, as by mixup, has shown that by then.
_STEPS_WITH_CHECKED_INPUTS = 100


class Recipe(Listener):
    def __init__(self, observer: Observer, sets: Sets) -> None:
        self._observer, self._session, self._sets = observer, observer.session, sets
        #: Each step has every group's learning rate, and then the momentum.
        self._settings: list[list[float]] = []
        #: These are the optimisers that have stepped, and the first one's groups at that time.
        self.optimizers: list[Any] = []
        self.groups: list[Fields] = []
        #: The names of the parameters that the first step trained.
        self.trained: set[str] = set()
        self.early_exit: Place | None = None
        self.changes_batches = False
        self._feeds: list[Feed] | None = None
        self._modes: list[str] = []
        self._constancy = ConstancyWatch(observer.session)
        #: The rows of each epoch's first batch.
        self._openings: list[list[bytes]] = []
        self._has_clipped = False
        self._is_scheduled = False
        #: The step at which the model was first evaluated.
        self._first_evaluation: int | None = None
        observer.patches.wrap(lr_scheduler.LRScheduler, "step", self._on_schedule)

    def _on_schedule(self, original: Function, *args: Any, **kwargs: Any) -> Any:
        self._is_scheduled = True
        return original(*args, **kwargs)

    def around_backward(self, backward: Function, loss: Any) -> Any:
        observer, network = self._observer, self._observer.network
        inputs, target = self._sets.batch_of_step()
        batch = observer.propagated[-1].batch
        if observer.steps == 0 and len(observer.propagated) == 1:
            self._feeds = find_feeds(inputs, target, batch)
            self._modes = modes_of(network.module)
        if network.has_loader and observer.steps < _STEPS_WITH_CHECKED_INPUTS:
            pairs = zip(self._feeds or [], inputs, strict=False)
            is_fed = all(feed.gives(tensor, batch) for feed, tensor in pairs)
            if self._feeds is None or not is_fed:
                self.changes_batches = True
                self._session.obstacle("the loop changes its batches before the model gets them")
        return backward(loss)

    def around_clip(self, clip: Function, arguments: Fields) -> Any:
        self._has_clipped = True
        return clip(arguments)

    def around_step(self, step: Function, optimizer: Any) -> Any:
        observer = self._observer
        if not any(optimizer is other for other in self.optimizers):
            self.optimizers.append(optimizer)
            self.groups = self.groups or [dict(group) for group in optimizer.param_groups]
        if observer.propagated:
            self._before_step(optimizer)
        return step()

    def _before_step(self, optimizer: Any) -> None:
        observer, session, last = self._observer, self._session, self._observer.propagated[-1]
        if observer.steps == 0:
            self.trained = self._trained_names()
            self.early_exit = early_exit(inner_loops=int(last.over is not None))
        if last.over is not None and last.over.steps == 0:
            self._openings.append(row_keys(last.batch))
            if self._trained_names() != self.trained:
                session.obstacle("it changes which parameters it trains")
        groups = optimizer.param_groups
        rates = [float(group["lr"]) for group in groups[: len(self.groups)]]
        self._settings.append([*rates, momentum_of(groups[0])])
        if modes_of(observer.network.module) != self._modes:
            session.obstacle(
                "its modules are not in the same mode, train() or eval(), in all steps"
            )
        factor = observer.loss_factor and observer.loss_factor / observer.loss_scale
        clipping = observer.clipping if self._has_clipped else {}
        self._constancy.before_step(observer.steps, last, optimizer, factor, clipping)
        self._has_clipped = False

    def _trained_names(self) -> set[str]:
        groups = [group for each in self._observer.optimizers for group in each.param_groups]
        known = {id(parameter) for group in groups for parameter in group["params"]}
        named = self._observer.network.module.named_parameters(remove_duplicate=False)
        return {name for name, own in named if own.requires_grad and id(own) in known}

    def stepped(self) -> None:
        observer = self._observer
        self._constancy.after_step(observer.steps, observer.propagated[-1].model)

    def evaluated(self, evaluation: Evaluation) -> None:
        self._first_evaluation = self._first_evaluation or self._observer.steps

    def describe(self, train: Samples) -> tuple[float, Fields]:
        """Returns the learning rate, and the section `training:` but for its loss and optimiser."""
        rate, schedules = self._schedules(self._steps_by_epoch())
        epochs = len(self._sets.epoch_steps())
        clipping = self._observer.clipping
        return rate, {"epochs": epochs, **self._batching(train), **schedules, **clipping}

    def _steps_by_epoch(self) -> list[range]:
        ends = itertools.accumulate(self._sets.epoch_steps(), initial=0)
        return list(itertools.starmap(range, itertools.pairwise(ends)))

    def rates(self) -> list[list[float]]:
        """Returns the first group's learning rate in each step of each epoch."""
        return [[self._settings[step][0] for step in epoch] for epoch in self._steps_by_epoch()]

    def schedules_over(self, steps: Sequence[Sequence[int]]) -> Fields:
        """`steps` numbers, for each batch of each epoch, the step whose settings hold for it."""
        return self._schedules(steps)[1]

    def name_obstacles(self, irregularity: str) -> None:
        observer, network = self._observer, self._observer.network
        loader, evaluation = network.loader(), self._sets.evaluation
        is_regular = loader is not None and not irregularity_of(loader)
        is_whole = sum(epoch.steps for epoch in observer.epochs) == observer.steps and all(
            epoch.fetched - len(epoch.waiting) == len(loader)
            for epoch in observer.epochs
            if is_regular
        )
        named = {
            "it never evaluates on other data": evaluation is None,
            "its batches come from no DataLoader": loader is None,
            "its loop, and not one module, computes the scores": network.is_replayed(),
            "a loss that the script computes itself": network.loss is None,
            "a loss that the model computes itself": network.loss and network.loss.is_inside,
            irregularity: irregularity and loader is not None,
            f"its loop can stop early, in {self.early_exit}": self.early_exit,
            "it sets the learning rate itself, between evaluations": self._may_follow_scores(),
            "it shuffles in the same way in each epoch": is_regular and self._repeats_its_order(),
            f"it uses {len(self.optimizers)} optimisers": len(self.optimizers) > 1,
            "its epochs do not run over the whole training set": is_regular and not is_whole,
            "it evaluates without model.eval()": evaluation
            and modules_with_modes(network.module) & set(evaluation.training_modules),
        }
        for obstacle, is_present in named.items():
            if is_present:
                self._session.obstacle(obstacle)

    def _may_follow_scores(self) -> bool:
        """The rates of one run then say little about those of another."""
        steps = self._observer.steps
        is_plateau = self._session.surveyed.get("follows_plateau", False)
        is_by_hand = len(set(map(tuple, self._settings))) > 1 and not self._is_scheduled
        return (self._first_evaluation or steps) < steps and is_by_hand and not is_plateau

    def _repeats_its_order(self) -> bool:
        first, *later = self._openings
        sampler = batching_of(self._observer.network.loader()).sampler
        is_repeated = bool(later) and all(opening == first for opening in later)
        return is_repeated and not isinstance(sampler, data.SequentialSampler)

    def _schedules(self, steps: Sequence[Sequence[int]]) -> tuple[float, Fields]:
        """Describes the schedules, and sets each learning rate and momentum to its largest."""
        count = min(map(len, self._settings)) - 1
        epochs = [[self._settings[step] for step in epoch] for epoch in steps]
        found = [
            describe_schedule([[step[column] for step in epoch] for epoch in epochs])
            for column in [*range(count), -1]
        ]
        *rates, (momentum, momentum_schedule) = found
        rate, schedule = max(rates, key=lambda pair: pair[0])
        table = np.array([step[:count] for step in self._settings])
        shapes = table[:, table.max(0) > 0] / table.max(0)[table.max(0) > 0]
        if shapes.size and np.ptp(shapes, axis=1).max() > 0.01:
            self._session.obstacle("parameter groups with different schedules")
        for group, (peak, _) in zip(self.groups, rates, strict=False):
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

    def _batching(self, train: Samples) -> Fields:
        network, task = self._observer.network, self._session.task.name
        if (loader := network.loader()) is None:
            return {"batch_size": self._sets.seen.batch_size, "shuffle": False}
        sampler, size, drop_last = batching_of(loader)
        training: Fields = {"batch_size": size or len(network.scores)}
        if isinstance(sampler, data.SequentialSampler):
            training["shuffle"] = False
        if drop_last:
            training["drop_last"] = True
        if isinstance(sampler, data.RandomSampler) and (
            sampler.replacement or len(sampler) != len(train)
        ):
            self._session.obstacle("a RandomSampler with replacement or num_samples")
        if isinstance(sampler, data.WeightedRandomSampler) and task == "classification":
            weights = to_array(sampler.weights)
            by_class = np.array(
                [
                    weights[train.y == label].mean() if label in train.y else 0
                    for label in range(max(2, self._session.surveyed["outputs"]))
                ]
            )
            training["sampler"] = {
                "class_weights": [float(f"{weight:.7g}") for weight in by_class],
                "share": len(sampler) / len(train),
            }
            if not sampler.replacement or not np.allclose(by_class[train.y], weights):
                self._session.obstacle(
                    "a weighted sampler without replacement, or not weighted by class"
                )
        elif isinstance(sampler, data.WeightedRandomSampler):
            self._session.obstacle("a weighted sampler, though the samples have no classes")
        return training
