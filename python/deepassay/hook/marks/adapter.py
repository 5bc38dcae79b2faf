"""A script of any framework, known only by the data, model and test set that it marks."""

import hashlib
import sys
from collections.abc import Mapping, Sequence
from dataclasses import asdict
from typing import Any, NoReturn

import numpy as np

import deepassay.marks
from deepassay.arrays import Array, to_array
from deepassay.hook.containers import array_like, count_rows, is_pandas, snapshot, take_rows
from deepassay.hook.marks.model import inputs_of, joined_like, last_function, outputs_of, type_of
from deepassay.hook.marks.randomness import fix_frameworks, vary_all
from deepassay.hook.marks.state import MarkedSet
from deepassay.hook.places import current_place
from deepassay.hook.samples import Samples
from deepassay.hook.session import Session
from deepassay.hook.tables import Coding, ExactRows
from deepassay.hook.targets import Task
from deepassay.model_file import UnsupportedError

NAME = "marks"
#: Without one of these, no adapter could offer more than the marks do.
_FOLLOWED = ("torch", "keras", "tf_keras")
_FRAMEWORKS = ("jax", "torch", "keras", "tensorflow", "numpy")
_BATCH_ROWS = 256


class MarksAdapter:
    def __init__(self, session: Session) -> None:
        self._session = session
        self._marks = session.marks
        self._codings = [Coding(columns) for columns in self._surveyed().get("columns", [])]
        #: The script's label for each class, if the model answers with labels and not with scores.
        self._classes: Array | None = None
        if (classes := self._surveyed().get("classes")) is not None:
            self._classes = np.array(classes)
        deepassay.marks.listener = self
        if self._marks.are_alone:
            fix_frameworks()

    def _surveyed(self) -> dict[str, Any]:
        return dict(self._session.surveyed.get("hook", {})) if self._marks.are_alone else {}

    def _marked_set(self, call: str, x: Any, y: Any) -> MarkedSet:
        counts = [count_rows(part) for part in [*inputs_of(x), y]]
        if None in counts or len(set(counts)) > 1 or counts[0] == 0:
            given = " and ".join(
                f"a {type(part).__name__}" + ("" if count is None else f" of {count} rows")
                for part, count in zip([*inputs_of(x), y], counts, strict=True)
            )
            self._session.refuse(
                f"{call}() takes inputs and labels with the same number of rows, as arrays, "
                f"tensors, tables or lists, and got {given}",
                current_place(),
            )
        inputs = [snapshot(part) for part in inputs_of(x)]
        return MarkedSet(joined_like(x, inputs), snapshot(y), current_place())

    def data(self, x: Any, y: Any) -> tuple[Any, Any]:
        session, marks = self._session, self._marks
        if session.mode == "job" and not marks.are_alone:
            return x, y
        marks.are_present = True
        if marks.train is not None:
            session.refuse(
                "mark_data() is called a second time; mark the whole training set once, before "
                "the loop",
                current_place(),
            )
        marks.train = self._marked_set("mark_data", x, y)
        if not marks.are_alone:
            if not any(name in sys.modules for name in _FOLLOWED):
                session.start_again_with_marks()
            return x, y
        if session.mode != "job":
            # A survey keeps the script's own seeds, which may still draw its test set.
            self._require_repeatable(marks.train)
            session.sources.look_around()
            return x, y
        vary_all(session.seed)
        return self._edited(marks.train) if session.selection else (x, y)

    def _require_repeatable(self, train: MarkedSet) -> None:
        """With another split in each run, a job would train on the recorded test rows."""
        session = self._session
        own = self._encode({"train": train})["train"]
        digest = hashlib.sha256(b"".join(part.tobytes() for part in [*own.x, own.y])).hexdigest()
        if session.mode == "probe":
            session.end_probe({"marks/train": digest})
        if session.probed("marks/")["train"] != digest:
            session.refuse(
                "the marked data differ between two runs; seed what splits or shuffles them",
                train.place,
            )

    def model(self, model: Any) -> None:
        if not callable(model) and not hasattr(model, "predict"):
            self._session.refuse(
                "mark_model() takes a module, or a function from inputs to outputs, and got a "
                + type(model).__name__,
                current_place(),
            )
        self._marks.model, self._marks.model_place = model, current_place()

    def evaluation(self, x: Any, y: Any) -> None:
        self._marks.test = self._marked_set("mark_evaluation", x, y)

    def _encode(self, marked: Mapping[str, MarkedSet]) -> dict[str, Samples]:
        """Also chooses the codings, so that they cover these sets."""
        inputs = {name: inputs_of(own.x) for name, own in marked.items()}
        try:
            if len({len(parts) for parts in inputs.values()}) > 1:
                raise UnsupportedError("its marked sets have different numbers of inputs")
            self._codings = [Coding.of(parts) for parts in zip(*inputs.values(), strict=True)]
        except UnsupportedError as error:
            self._session.refuse(str(error), marked["train"].place)
        return {
            name: Samples(list(map(Coding.encode, self._codings, inputs[name])), to_array(own.y))
            for name, own in marked.items()
        }

    def _decoded(self, x: Sequence[Array], like: MarkedSet) -> Any:
        return joined_like(like.x, list(map(Coding.decode, self._codings, x, inputs_of(like.x))))

    def _edited(self, train: MarkedSet) -> tuple[Any, Any]:
        session = self._session
        selection = session.selection
        assert selection is not None
        if not session.has_own_data and len(train) != session.surveyed["sets"]["train"]["rows"]:
            session.refuse("it marks other data than in its first run", train.place)
        if selection.changes_inputs:
            own = self._encode({"train": train})["train"] if session.has_own_data else None
            x = self._decoded(selection.of(own or session.recorded("train")).x, train)
        else:
            x = joined_like(
                train.x, [take_rows(part, selection.rows) for part in inputs_of(train.x)]
            )
        labels = to_array(train.y)
        if self._classes is None:
            edited = session.task.labels_of(selection.targets, labels.shape[1:], labels.dtype)
        else:
            edited = self._classes[selection.targets].reshape(-1, *labels.shape[1:])
        is_boolean = type_of(train.y) == "bool"
        y = array_like(train.y, edited.astype(bool) if is_boolean else edited)
        # Repeated rows would repeat their index, which pandas cannot align with the labels'.
        parts = [part.reset_index(drop=True) if is_pandas(part) else part for part in inputs_of(x)]
        return joined_like(x, parts), y

    def _outputs(self, x: Sequence[Array]) -> Array:
        like = self._marks.test or self._marks.train
        assert like is not None
        starts = range(0, len(x[0]), _BATCH_ROWS)
        batches = ([part[first : first + _BATCH_ROWS] for part in x] for first in starts)
        outputs = [outputs_of(self._marks.model, self._decoded(own, like)) for own in batches]
        if any(part.ndim == 0 for part in outputs) or sum(map(len, outputs)) != len(x[0]):
            self._session.refuse(
                f"the marked model must give one row for each input, and gives the shape "
                f"{list(outputs[0].shape)} for {min(len(x[0]), _BATCH_ROWS)} inputs",
                self._marks.model_place,
            )
        return np.concatenate(outputs)

    def _class_indices(self, labels: Array) -> Array:
        """Replaced files can give labels that the survey never saw. They count as class 0."""
        assert self._classes is not None
        labels = labels.ravel()
        return np.where(np.isin(labels, self._classes), np.searchsorted(self._classes, labels), 0)

    def _labelled(self, sets: Mapping[str, Samples]) -> dict[str, Samples]:
        if self._classes is None:
            return {name: self._session.task.labelled(own) for name, own in sets.items()}
        return {name: Samples(own.x, self._class_indices(own.y)) for name, own in sets.items()}

    def conclude(self) -> None:
        """Called when the script has ended. It returns if the marks are not what is followed."""
        session, marks = self._session, self._marks
        if not marks.are_alone:
            return
        if marks.train is None or marks.model is None:
            missing = "mark_data" if marks.train is None else "mark_model"
            session.refuse(f"it ended without calling deepassay.{missing}()")
        marked = {"train": marks.train, **({"test": marks.test} if marks.test else {})}
        if session.mode != "job":
            session.script_has_ended()
            self._describe(self._encode(marked))
        own_sets = self._labelled(self._encode(marked)) if session.has_own_data else {}
        names = session.surveyed["sets"] if self._codings[0].columns else []
        exact = ExactRows([session.recorded(name).x[0] for name in names])

        def predict(x: list[Array]) -> dict[str, Array]:
            outputs = self._outputs([exact.restore(x[0]) if names else x[0], *x[1:]])
            if self._classes is not None:
                return {"predictions": self._class_indices(outputs)}
            return {"scores": outputs.reshape(len(outputs), -1)}

        session.end_job(predict, {}, own_sets)

    def _find_classes(self, sets: Mapping[str, Samples], outputs: Array) -> Array | None:
        """Returns the classes if the model answers with labels, and not with scores."""
        labels = np.concatenate([own.y for own in sets.values()])
        has_words = labels.dtype.kind not in "iuf"
        if has_words != (outputs.dtype.kind not in "iuf"):
            self._session.refuse(
                "either both its labels and its model's answers must be words, or neither; mark "
                "the labels in the form that the model gives or is trained on",
                self._marks.model_place,
            )
        if labels[0].size > 1 or outputs[0].size > 1:
            return None
        classes = np.unique(labels)
        are_few = len(classes) <= max(2, len(labels) / 5)
        are_whole = has_words or np.array_equal(classes, classes.round())
        is_chosen = are_whole and are_few and np.isin(outputs, classes).all()
        return classes if has_words or is_chosen else None

    def _describe(self, sets: dict[str, Samples]) -> NoReturn:
        session, marks = self._session, self._marks
        train, test = sets["train"], sets.get("test")
        if test and [part.shape[1:] for part in test.x] != [part.shape[1:] for part in train.x]:
            session.refuse(
                "the marked test inputs have another shape than the training inputs; mark both in "
                "the form that the model takes",
                marks.test.place if marks.test else None,
            )
        outputs = self._outputs((test or train).examples(_BATCH_ROWS).x)
        training: dict[str, Any] = {}
        self._classes = self._find_classes(sets, outputs)
        if self._classes is not None:
            sets = self._labelled(sets)
            session.surveyed.update(
                task="classification",
                outputs=len(self._classes),
                classes=list(map(str, self._classes)),
                targets=asdict(Task("classification")),
            )
        else:
            function = last_function(outputs)
            sets = session.find_task(sets, outputs.shape[1:] or (1,), {}, function)
            if session.task.name != "regression":
                training["from_logits"] = session.task.reads_as_logits(
                    function, sets["train"], self._outputs
                )
        session.surveyed["obstacles"] = ["a loop that is followed only by its explicit calls"]
        session.note("it is followed by its explicit calls, so only its data can be mutated")
        if self._codings[0].columns:
            session.surveyed["columns"] = self._codings[0].columns
        is_whole = [part.dtype.kind == "i" and part.ndim <= 2 for part in train.x]
        session.surveyed.update(
            adapter=NAME,
            training=training,
            layers=[{"name": "model", "type": "program", "fields": {"parameters": 0}}],
            adjustable=["data"],
            id_inputs=[index for index, is_id in enumerate(is_whole) if is_id],
            hook={"classes": self._classes, "columns": [own.columns for own in self._codings]},
        )
        session.end_survey(sets, [next(name for name in _FRAMEWORKS if name in sys.modules)])
