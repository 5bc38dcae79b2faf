"""A job's edits of the optimiser and of the loss, whichever loop uses them."""

from typing import Any

from deepassay.hook.keras.recipe import CLIPPINGS
from deepassay.hook.session import Fields, Session
from deepassay.hook.targets import Task

_LOSS_NAMES = {
    "logcosh": "LogCosh",
    "huber_loss": "Huber",
    "kullback_leibler_divergence": "KLDivergence",
    "kl_divergence": "KLDivergence",
}
_OPTIMIZER_NAMES = {"sgd": "SGD", "rmsprop": "RMSprop"}
_EXCLUSIONS = (
    "_exclude_from_weight_decay",
    "_exclude_from_weight_decay_names",
    "_exclude_from_weight_decay_pattern",
    "_exclude_from_weight_decay_cache",
)

#: The shape of one sample's labels, and their type.
LabelForm = tuple[list[int], str]


def unscaled(optimizer: Any) -> Any:
    """Mixed precision wraps an optimiser in one that scales the loss."""
    return getattr(optimizer, "inner_optimizer", optimizer)


def copy_optimizer(own: Any, **changes: Any) -> Any:
    """Returns an optimiser with the same settings and no history."""
    copy = type(own).from_config({**own.get_config(), **changes})
    for name in _EXCLUSIONS:
        if name in vars(own):
            object.__setattr__(copy, name, vars(own)[name])
    return copy


def edits_optimizer(recipe: Fields) -> bool:
    return any(key.startswith(("/optimizer", "/clipping")) for key in recipe)


def edited_optimizer(keras: Any, own: Any, recipe: Fields, rate: float) -> Any:
    kept = {
        kind: recipe.get("/clipping/limit", limit)
        for kind in CLIPPINGS
        if (limit := getattr(own, kind, None))
    }
    if not (other := recipe.get("/optimizer")):
        return copy_optimizer(own, **kept, learning_rate=rate)
    if steps := getattr(own, "gradient_accumulation_steps", None):
        kept["gradient_accumulation_steps"] = steps
    kind = getattr(keras.optimizers, _OPTIMIZER_NAMES.get(other["name"], other["name"].title()))
    return kind(learning_rate=rate, **kept)


def loss_class(keras: Any, name: str) -> Any:
    """Returns None if Keras has no such loss."""
    return getattr(keras.losses, _LOSS_NAMES.get(name, name.title().replace("_", "")), None)


def takes_other_losses(task: Task) -> bool:
    """Only the sparse cross-entropy can ignore pixels."""
    return not task.obstacle() and not (task.masks and task.masks.ignored is not None)


def own_label_form(session: Session) -> LabelForm:
    hook = session.surveyed["hook"]
    return hook["label_shape"], hook["label_type"]


def named_loss(keras: Any, session: Session, name: str) -> tuple[Any, LabelForm]:
    """Returns a loss for the script's outputs, and the form in which it takes the labels."""
    kind, task = loss_class(keras, name), session.task
    if kind is None:
        session.not_applicable(f"Keras has no loss {name}")
    options: Fields = {}
    if name.endswith("entropy"):
        options["from_logits"] = session.surveyed["training"]["from_logits"]
    is_sparse = name.startswith("sparse")
    if is_sparse and task.masks and task.masks.ignored is not None:
        options["ignore_class"] = task.masks.ignored
    if task.name == "regression":
        return kind(**options), own_label_form(session)
    shape = session.surveyed["hook"]["output_shape"]
    if is_sparse:
        shape = task.masks.shape if task.masks else [1]
    return kind(**options), (shape, "f4")


def usual_loss_name(session: Session) -> str:
    """Fine-tuning needs a loss, also where the script computes its own between two calls."""
    task = session.task
    if task.name == "regression":
        return "mean_squared_error"
    scores = task.masks.channels if task.masks else session.surveyed["outputs"]
    is_binary = task.name == "multilabel" or scores == 1
    return "binary_crossentropy" if is_binary else "sparse_categorical_crossentropy"


def logged_loss(logs: Fields) -> float:
    """A train_step() of the script's names its results as it likes."""
    losses = (value for name, value in logs.items() if "loss" in name)
    return float(logs.get("loss", next(losses, 0.0)))
