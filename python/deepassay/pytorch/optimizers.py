"""PyTorch's optimisers in the words of a project file."""

from collections.abc import Mapping, Sequence
from typing import Any

from deepassay.model_file import UnsupportedError
from deepassay.pytorch.builder import Fields, Source

#: Maps our name to PyTorch's class and its settings to ours. `betas` is two of ours.
OPTIMIZERS: dict[str, tuple[str, dict[str, str]]] = {
    "sgd": ("SGD", {"momentum": "momentum", "nesterov": "nesterov"}),
    "rmsprop": ("RMSprop", {"alpha": "rho", "momentum": "momentum", "eps": "epsilon"}),
    "adagrad": (
        "Adagrad",
        {
            "initial_accumulator_value": "initial_accumulator_value",
            "eps": "epsilon",
            "lr_decay": "rate_decay",
        },
    ),
    "adadelta": ("Adadelta", {"rho": "rho", "eps": "epsilon"}),
    "adam": ("Adam", {"eps": "epsilon"}),
    "adamax": ("Adamax", {"eps": "epsilon"}),
    "nadam": ("NAdam", {"eps": "epsilon", "momentum_decay": "schedule_decay"}),
}


def name_of(optimizer: Any) -> str:
    name = type(optimizer).__name__.lower()
    return "adam" if name == "adamw" else name


def momentum_of(group: Mapping[str, Any]) -> float:
    return float(group["betas"][0] if "betas" in group else group.get("momentum", 0))


def _rule(name: str, group: Mapping[str, Any]) -> Fields:
    for option in ("amsgrad", "centered", "dampening", "maximize"):
        if group.get(option):
            raise UnsupportedError(f"the optimiser's {option}")
    rule = {ours: group[theirs] for theirs, ours in OPTIMIZERS[name][1].items()}
    if "betas" in group:
        rule.update(beta_1=float(group["betas"][0]), beta_2=float(group["betas"][1]))
    return rule


def describe_optimizer(
    optimizer: Any, groups: Sequence[Mapping[str, Any]], model: Any, sources: Mapping[str, Source]
) -> Fields:
    """`groups` are its param_groups, with the rates that schedules are relative to."""
    name = name_of(optimizer)
    if name not in OPTIMIZERS or not type(optimizer).__module__.startswith("torch."):
        raise UnsupportedError(f"the optimiser {type(optimizer).__name__}")
    main = max(groups, key=lambda group: float(group["lr"]))
    if any(_rule(name, group) != _rule(name, main) for group in groups):
        raise UnsupportedError("parameter groups that differ in more than rate and weight decay")
    is_decoupled = type(optimizer).__name__ == "AdamW" or main.get("decoupled_weight_decay")
    decay = "weight_decay" if is_decoupled else "l2_decay"
    rate = float(main["lr"])
    usual = (1.0, float(main["weight_decay"]))
    by_id = {
        id(parameter): (float(group["lr"]) / rate if rate else 1.0, float(group["weight_decay"]))
        for group in groups
        for parameter in group["params"]
    }
    by_name = {
        key: by_id.get(id(parameter), (0.0, 0.0)) if parameter.requires_grad else (0.0, 0.0)
        for key, parameter in model.named_parameters(remove_duplicate=False)
    }
    own = {
        key: source
        for key, source in sources.items()
        if source.names and source.names[0] in by_name
    }
    learning = {source.layer for source in own.values() if by_name[source.names[0]][0] > 0}
    unusual: dict[tuple[float, float], list[str]] = {}
    for key, source in own.items():
        factor, amount = by_name[source.names[0]]
        # Both of PyTorch's biases take each step, so their sum takes two.
        pace = (2 * factor, amount / 2) if source.is_sum else (factor, amount)
        if pace != usual and source.layer in learning:
            unusual.setdefault(pace, []).append(key)
    settings = {"name": name, "like_pytorch": True, "learning_rate": rate, **_rule(name, main)}
    if usual[1]:
        settings[decay] = usual[1]
    if unusual:
        settings["groups"] = [
            {"parameters": keys, "rate_factor": float(f"{factor:.10g}"), decay: amount}
            for (factor, amount), keys in unusual.items()
        ]
    return settings
