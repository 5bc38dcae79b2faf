"""scikit-learn under the hook: the data and the class weights of one estimator."""

import itertools
import sys
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NoReturn

import numpy as np

from deepassay.arrays import Array, to_array
from deepassay.hook import seeds
from deepassay.hook.patching import Function, Patches
from deepassay.hook.samples import Samples, find_labels, in_form_of
from deepassay.hook.session import USE_A_COMMAND, Session
from deepassay.hook.targets import Task, refuse_several_labels
from deepassay.model_file import UnsupportedError

_EVALUATIONS = ("predict", "predict_proba", "decision_function", "score")


@dataclass
class _Fit:
    number: int
    estimator: Any
    train: Samples
    #: The names of a DataFrame's columns, which the estimator then expects.
    columns: Any
    test: Samples | None = None
    label_variable: str = ""

    def estimators(self) -> list[Any]:
        """A search predicts as its best estimator does."""
        return [self.estimator, getattr(self.estimator, "best_estimator_", self.estimator)]


class _Watched:
    """Replaces a method, which may be a descriptor that says whether it is available."""

    def __init__(self, method: Any, tell: Callable[..., None]) -> None:
        self._method = method
        self._tell = tell

    def __get__(self, estimator: Any, owner: type) -> Any:
        bound = self._method.__get__(estimator, owner)
        if estimator is None or _is_called_by_sklearn():
            return bound

        def call(*args: Any, **kwargs: Any) -> Any:
            self._tell(estimator, *args, **kwargs)
            return bound(*args, **kwargs)

        return call


def _is_called_by_sklearn() -> bool:
    frame: Any = sys._getframe()
    while frame.f_globals["__name__"].startswith("deepassay."):
        frame = frame.f_back
    return bool(frame.f_globals["__name__"].startswith(("sklearn.", "joblib.")))


def _kernel_of(estimator: Any) -> str | None:
    """Returns the kernel of a support vector classifier, which may stand behind scalers."""
    *before, last = [step for _, step in getattr(estimator, "steps", [("", estimator)])]
    if any(type(step).__name__ not in ("StandardScaler", "MinMaxScaler") for step in before):
        return None
    if type(last).__name__ == "LinearSVC":
        return "linear"
    is_known = type(last).__name__ in ("SVC", "NuSVC") and last.kernel in ("linear", "rbf", "poly")
    return str(last.kernel) if is_known else None


class SklearnAdapter:
    is_classical = True

    def __init__(self, session: Session, base: Any) -> None:
        self._session = session
        self._base = base
        self._fits: list[_Fit] = []
        self._chosen: _Fit | None = None
        self._patched: set[tuple[type, str]] = set()
        base.BaseEstimator.__new__ = staticmethod(self._create)

    def _create(self, kind: type, *_: Any, **__: Any) -> Any:
        if hasattr(kind, "predict") and hasattr(kind, "fit") and (kind, "fit") not in self._patched:
            self._patched.add((kind, "fit"))
            Patches().wrap(kind, "fit", self._fit)
        return object.__new__(kind)

    def has_trained(self) -> bool:
        return bool(self._fits)

    def _fit(self, original: Function, estimator: Any, *args: Any, **kwargs: Any) -> Any:
        named = {**dict(zip(("X", "y", "sample_weight"), args, strict=False)), **kwargs}
        if (
            _is_called_by_sklearn()
            or named.get("y") is None
            or any(fit.estimator is estimator and fit is self._chosen for fit in self._fits)
        ):
            return original(estimator, *args, **kwargs)
        fit = _Fit(
            len(self._fits),
            estimator,
            Samples([to_array(named["X"])], to_array(named["y"])),
            getattr(named["X"], "columns", None),
        )
        self._fits.append(fit)
        session = self._session
        if session.mode == "job" and fit.number == session.surveyed["hook"]["fit"]:
            self._chosen = fit
            self._edit(fit, named)
            self._thin_out(named)
        original(estimator, **named)
        if fit is self._chosen and not session.has_own_data:
            self.conclude()
        for kind, name in itertools.product(map(type, fit.estimators()), _EVALUATIONS):
            method = next((vars(base)[name] for base in kind.__mro__ if name in vars(base)), None)
            if method is not None and not isinstance(method, _Watched):
                setattr(kind, name, _Watched(method, self._evaluating))
        return estimator

    def _edit(self, fit: _Fit, named: dict[str, Any]) -> None:
        session = self._session
        if session.step_limit is not None or session.job["weights"] or session.job["trace"]:
            session.not_applicable("scikit-learn has no steps or weights to set")
        seeds.vary_python_and_numpy(session.seed)
        settings = fit.estimator.get_params()
        changes: dict[str, Any] = {
            key: session.seed for key in settings if key.endswith("random_state")
        }
        if "/weighting/class_weights" in session.edits.recipe:
            changes.update({key: None for key in settings if key.endswith("class_weight")})
        fit.estimator.set_params(**changes)
        if session.selection is None:
            return
        edited = session.selection.of(
            fit.train if session.has_own_data else session.recorded("train")
        )
        labels = fit.train.y
        named["X"] = self._as_given(fit, edited.x[0])
        named["y"] = (
            self._classes(fit).astype(labels.dtype)[edited.y]
            if edited.y.ndim == 1
            else in_form_of(edited.y, labels.shape[1:], np.float64)
        )
        if named.get("sample_weight") is not None:
            named["sample_weight"] = to_array(named["sample_weight"])[session.selection.rows]

    def _thin_out(self, named: dict[str, Any]) -> None:
        """An estimator has no steps to stop after, so a brief run gets few rows."""
        wanted, rows = self._session.job.get("sample_rows"), len(named["y"])
        if wanted is None or rows <= wanted:
            return
        chosen = np.sort(np.random.default_rng(0).choice(rows, wanted, replace=False))
        for key in ("X", "y", "sample_weight"):
            if (values := named.get(key)) is not None:
                values = np.asarray(values) if isinstance(values, list) else values
                named[key] = getattr(values, "iloc", values)[chosen]

    def _evaluating(self, estimator: Any, *args: Any, **kwargs: Any) -> None:
        named = {**dict(zip(("X", "y"), args, strict=False)), **kwargs}
        fit = next(
            (
                fit
                for fit in reversed(self._fits)
                if any(estimator is own for own in fit.estimators())
            ),
            None,
        )
        if fit is None:
            return
        x = to_array(named["X"])
        found = (
            ("", to_array(named["y"]))
            if "y" in named
            else find_labels(named["X"], len(x), fit.train.y)
        )
        if found is not None and Samples([x], found[1]).can_test(fit.train, fit.test is not None):
            self._session.note_evaluation(x)
            fit.label_variable, fit.test = found[0], Samples([x], found[1])

    @staticmethod
    def _as_given(fit: _Fit, x: Array) -> Any:
        return (
            np.array(x)
            if fit.columns is None
            else sys.modules["pandas"].DataFrame(np.array(x), columns=fit.columns)
        )

    def _classes(self, fit: _Fit) -> Array:
        if self._session.mode == "job":
            return np.array(self._session.surveyed["hook"]["classes"])
        return np.union1d(fit.train.y, fit.test.y if fit.test else fit.train.y)

    def _class_indices(self, fit: _Fit, labels: Array) -> Array:
        """Replaced files can give labels that the survey never saw. They count as class 0."""
        classes, labels = self._classes(fit), to_array(labels).ravel()
        return np.where(np.isin(labels, classes), np.searchsorted(classes, labels), 0)

    def _decisions(self, fit: _Fit, x: Array) -> Array:
        """Returns a decision value for each pair of classes, where the usual ones hold votes."""
        estimator = fit.estimators()[-1]
        shapes = {
            key: shape
            for key, shape in estimator.get_params().items()
            if key.endswith("decision_function_shape")
        }
        estimator.set_params(**dict.fromkeys(shapes, "ovo"))
        values = estimator.decision_function(self._as_given(fit, x.astype(np.float64)))
        estimator.set_params(**shapes)
        return np.asarray(values, np.float64).reshape(len(x), -1)

    def _predict(self, fit: _Fit, x: list[Array]) -> dict[str, Array]:
        given = self._as_given(fit, x[0])
        predictions = fit.estimator.predict(given)
        if not self._base.is_classifier(fit.estimator):
            return {"predictions": predictions}
        classes = self._classes(fit)
        found = {"predictions": self._class_indices(fit, predictions)}
        if self._session.job.get("decisions") and hasattr(fit.estimator, "decision_function"):
            found["decisions"] = self._decisions(fit, x[0])
        method = getattr(fit.estimator, "decision_function", None) or getattr(
            fit.estimator, "predict_proba", None
        )
        scores = method(given) if method else None
        # An edit may have removed a class, and one-against-one votes have a column for each pair.
        if (
            scores is not None
            and len(fit.estimator.classes_) == len(classes)
            and scores.shape[1:] in ((), classes.shape)
        ):
            found["scores"] = scores
        return found

    def _sets(self, fit: _Fit) -> dict[str, Samples]:
        sets = {"train": fit.train, **({"test": fit.test} if fit.test else {})}
        if fit.train.x[0].dtype.kind not in "iuf":
            self._session.refuse(
                f"it fits on columns of text; encode them as numbers before fit(). {USE_A_COMMAND}"
            )
        try:
            refuse_several_labels(fit.train.y)
        except UnsupportedError as error:
            self._session.refuse(str(error))
        if not self._base.is_classifier(fit.estimator):
            return {name: Task("regression").labelled(samples) for name, samples in sets.items()}
        if fit.train.y.size != len(fit.train):
            self._session.refuse("each sample needs one label")
        return {
            name: Samples(samples.x, self._class_indices(fit, samples.y))
            for name, samples in sets.items()
        }

    def conclude(self) -> NoReturn:
        session = self._session
        if session.mode == "probe":
            session.end_probe({})
        if session.mode == "job":
            chosen = self._chosen or session.refuse(
                "the script did not fit what it fitted in its first run"
            )
            session.end_job(
                lambda x: self._predict(chosen, x),
                {},
                self._sets(chosen) if session.has_own_data else {},
            )
        session.script_has_ended()
        self._describe(next((fit for fit in reversed(self._fits) if fit.test), self._fits[-1]))

    def _describe(self, fit: _Fit) -> NoReturn:
        session = self._session
        sets = self._sets(fit)
        name = type(fit.estimator).__name__
        session.obstacle(f"{name} is an estimator of scikit-learn")
        if len(self._fits) > 1:
            session.note(
                f"it fits {len(self._fits)} times; the last that it evaluates, {name}, is tested"
            )
        if fit.label_variable:
            session.note(f"the test labels are its variable '{fit.label_variable}'")
        training: dict[str, Any] = {}
        outputs = sets["train"].y[0].size
        is_classifier = self._base.is_classifier(fit.estimator)
        hook: dict[str, Any] = {"fit": fit.number}
        if is_classifier:
            classes = hook["classes"] = self._classes(fit)
            outputs = len(classes)
            if unseen := np.setdiff1d(classes, fit.train.y).tolist():
                session.note(f"its test set has labels that its training set lacks: {unseen[:5]}")
            training["from_logits"] = hasattr(fit.estimator, "decision_function")
            weights = next(
                (
                    value
                    for key, value in fit.estimator.get_params().items()
                    if key.endswith("class_weight") and value
                ),
                None,
            )
            if weights:
                counts = np.bincount(sets["train"].y, minlength=outputs)
                balanced = len(fit.train) / np.maximum(counts, 1) / np.count_nonzero(counts)
                training["class_weights"] = (
                    [weights.get(label, 1) for label in classes]
                    if isinstance(weights, dict)
                    else balanced
                )
            if not np.array_equal(classes, np.arange(outputs)) and classes.dtype.kind == "U":
                session.surveyed["classes"] = classes
        session.surveyed.update(
            adapter="sklearn",
            task="classification" if is_classifier else "regression",
            outputs=outputs,
            training=training,
            layers=[{"name": name, "type": name, "fields": {"parameters": 0}}],
            adjustable=["data", "weighting"],
            kernel=_kernel_of(fit.estimator),
            hook=hook,
        )
        session.end_survey(sets, ["sklearn"])


attach = SklearnAdapter
