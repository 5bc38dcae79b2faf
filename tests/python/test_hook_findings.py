from pathlib import Path

import deepassay
import numpy as np
import pytest
import torch
from deepassay.hook.keras import findings as keras_findings
from deepassay.hook.places import role_in_name
from deepassay.hook.pytorch.checks.gradient_watch import GradientWatch
from deepassay.hook.pytorch.checks.loss_watch import LossWatch
from deepassay.hook.pytorch.losses import ComputedLoss
from deepassay.hook.samples import Samples
from deepassay.hook.session import STANDS_IN
from scripts.blobs import blobs
from surveys import Record, describe
from torch import nn
from torch.nn import functional

pytestmark = pytest.mark.usefixtures("preloaded")

LOOP = """
import torch
from blobs import blobs
from torch import nn
from torch.utils import data
train, test = (
    data.DataLoader(data.TensorDataset(*map(torch.tensor, blobs(120, seed))), 20) for seed in (0, 1)
)
model = nn.Sequential(nn.Linear(6, 8), nn.BatchNorm1d(8), nn.Linear(8, 8), nn.Linear(8, 3))
model[2].requires_grad_(False)
optimizer = torch.optim.SGD(model.parameters(), 0.1)
scaler = torch.amp.GradScaler("cpu")
for step, (x, y) in enumerate(train):
    {}
model.eval()
for x, y in test:
    model(x)
"""
FIRST_LINE_OF_STEP = 14


def describe_step(*lines):
    Path("train.py").write_text(LOOP.format("\n    ".join(lines)))
    return describe("train.py")


def assert_verdict(verdict, expected):
    """None stands for no verdict."""
    assert verdict is None if expected is None else expected in verdict


def test_correct_practice_is_judged_and_passes(folder):
    found = describe_step(
        "loss = nn.functional.cross_entropy(model(x).log_softmax(1), y)",
        "scaler.scale((loss + 0.01 * model[0].weight.abs().sum()) / 2).backward()",
        "if step % 2:",
        "    scaler.unscale_(optimizer)",
        "    nn.utils.clip_grad_norm_(model.parameters(), 0.1)",
        "    scaler.step(optimizer), scaler.update(), optimizer.zero_grad()",
    )
    assert found["findings"] == []
    assert found["watched"] == ["loss_function", "gradients", "test_data"]


def test_faults_are_found_with_their_lines(folder):
    found = describe_step(
        "loss = nn.functional.cross_entropy(model(x).softmax(1), y)",
        "loss.backward()",
        "optimizer.step()",
    )
    assert [(each["check"], each["file"], each["line"]) for each in found["findings"]] == [
        ("loss_function", "train.py", FIRST_LINE_OF_STEP),
        ("gradients", "train.py", FIRST_LINE_OF_STEP + 1),
    ]


def test_a_loop_without_its_step_is_told_so(folder):
    message = rf"computes gradients, with backward\(\) in line {FIRST_LINE_OF_STEP} .* never steps"
    with pytest.raises(deepassay.InputError, match=message):
        describe_step("nn.functional.cross_entropy(model(x), y).backward()")


def by_hand(logits):
    return logits.exp() / logits.exp().sum(1, keepdim=True)


@pytest.mark.filterwarnings("ignore:Using a target size")
@pytest.mark.parametrize(
    ("name", "scores", "target", "expected"),
    [
        ("cross_entropy", lambda z: z, lambda y: y, "pass"),
        ("cross_entropy", lambda z: z.log_softmax(1), lambda y: y, "pass"),
        ("cross_entropy", lambda z: 0 * z + 1 / 3, lambda y: y, "pass"),
        ("cross_entropy", lambda z: z.softmax(1).view(-1, 3), lambda y: y, "softmax to them again"),
        ("cross_entropy", by_hand, lambda y: y, "softmax to them again"),
        ("cross_entropy", lambda z: z.sigmoid(), lambda y: y, "remove the sigmoid"),
        ("nll_loss", lambda z: z.log_softmax(1), lambda y: y, "pass"),
        ("nll_loss", lambda z: z.softmax(1), lambda y: y, "expects logarithms"),
        ("nll_loss", lambda z: z, lambda y: y, "expects logarithms"),
        ("nll_loss", lambda z: (1 - z.softmax(1)) ** 2 * z.log_softmax(1), lambda y: y, None),
        ("binary_cross_entropy_with_logits", lambda z: z[:, 0], lambda y: y % 2.0, "pass"),
        ("binary_cross_entropy_with_logits", lambda z: z[:, 0], lambda y: y + 1.0, "outside 0"),
        (
            "binary_cross_entropy_with_logits",
            lambda z: z.sigmoid()[:, 0],
            lambda y: y % 2.0,
            "again",
        ),
        ("mse_loss", lambda z: z[:, 0], lambda y: y * 1.0, "pass"),
        ("mse_loss", lambda z: z[None, :, 0], lambda y: y * 1.0, "pass"),
        ("l1_loss", lambda z: z[:, :1], lambda y: y * 1.0, "[16, 1] against targets of shape [16]"),
        ("mse_loss", lambda z: z, lambda y: y[:, None] * 1.0, None),
    ],
)
def test_what_a_pytorch_loss_is_given(name, scores, target, expected):
    torch.manual_seed(0)
    given = {"input": scores(torch.randn(16, 3, requires_grad=True))}
    given["target"] = target(torch.arange(16) % 3)
    watch, record = LossWatch(), Record()
    result = getattr(functional, name)(**given)
    watch.computed(name, given, result, given["input"])
    watch.propagated(ComputedLoss(result).factor_in(result / 4))
    result.backward()
    watch.report(record)
    assert_verdict(record.verdicts.get("loss_function"), expected)


def test_a_loss_that_is_only_logged_is_not_judged():
    given = {
        "input": torch.randn(8, 3, requires_grad=True).softmax(1),
        "target": torch.ones(8).long(),
    }
    watch, record = LossWatch(), Record()
    watch.computed("cross_entropy", given, functional.cross_entropy(**given), None)
    given["input"].log().sum().backward()
    watch.report(record)
    assert record.verdicts == {}


@pytest.mark.parametrize(
    ("round_", "expected"),
    [
        ("zero backward step", "pass"),
        ("backward step zero_in_place", "pass"),
        ("zero backward backward halve step", "pass"),
        ("zero backward clip step", "pass"),
        ("zero backward mask step", None),
        ("backward zero backward step", None),
        ("backward step halve", None),
        ("backward step", "nothing cleared them"),
        ("backward clip step", "nothing cleared them"),
        ("backward zero step", "cleared between backward() and step()"),
        ("zero backward step_other", "None of the optimiser's parameters"),
    ],
)
def test_what_a_pytorch_optimizer_steps_on(round_, expected):
    torch.manual_seed(0)
    model = nn.Sequential(nn.Linear(6, 8), nn.BatchNorm1d(8), nn.Linear(8, 3))
    optimizer = torch.optim.SGD(model.parameters(), 0.1, 0.9, nesterov=True, foreach=True)
    x, y = map(torch.tensor, blobs(32, 0))
    watch, record = GradientWatch(), Record()

    def backward():
        watch.before_backward(model)
        functional.cross_entropy(model(x), y).backward()
        watch.after_backward(1)

    def clip():
        watch.before_clipping()
        nn.utils.clip_grad_value_(model.parameters(), 0.01)
        watch.after_clipping()

    def step(chosen):
        watch.before_step(chosen)
        chosen.step()
        watch.after_step(chosen)

    actions = {
        "zero": optimizer.zero_grad,
        "zero_in_place": lambda: optimizer.zero_grad(set_to_none=False),
        "backward": backward,
        "halve": lambda: [parameter.grad.div_(2) for parameter in model.parameters()],
        "mask": lambda: model[0].weight.grad[:4].zero_(),
        "clip": clip,
        "step": lambda: step(optimizer),
        "step_other": lambda: step(torch.optim.SGD(nn.Linear(2, 2).parameters(), 0.1)),
    }
    for action in round_.split() * 4:
        actions[action]()
    watch.report(record)
    assert_verdict(record.verdicts.get("gradients"), expected)


@pytest.mark.parametrize(
    ("action", "decision", "line"),
    [
        ("stops", "when training stops", "break"),
        ("picks", "which checkpoint is kept", "state_dict())"),
        ("slows", "the learning rate", "model(x)"),
    ],
)
def test_a_loop_that_decides_by_its_test_set_is_found(folder, action, decision, line):
    found = describe("torch_decides.py", action, "last")
    (finding,) = found["findings"]
    assert finding["check"] == "test_data"
    assert decision in finding["reason"]
    assert found["obstacles"][0].startswith("its loop can stop early")
    assert line in Path(finding["file"]).read_text().splitlines()[finding["line"] - 1]


def test_printing_the_test_score_and_picking_by_a_validation_set_passes(folder):
    found = describe("torch_decides.py", "picks", "val")
    assert (found["findings"], "test_data" in found["watched"]) == ([], True)


def test_a_script_with_only_a_validation_set_gets_no_verdict(folder):
    found = describe("torch_decides.py", "picks", "only_val")
    assert (found["findings"], "test_data" in found["watched"]) == ([], False)
    assert found["notes"] == [STANDS_IN]


def test_names_of_sets():
    names = ["x_test", "testLoader", "Xtest", "val_ds", "valid_dl", "latest", "values", "eval_set"]
    assert [role_in_name(name)[:3] for name in names] == [*["tes"] * 3, "val", "val", "", "", ""]


@pytest.mark.parametrize(
    ("kind", "options", "validation_seed", "role", "expected"),
    [
        ("EarlyStopping", {"patience": 2}, 1, "", "when training stops"),
        ("EarlyStopping", {"patience": 9, "restore_best_weights": True}, 1, "", "checkpoint"),
        ("ModelCheckpoint", {"filepath": "a.keras", "save_best_only": True}, 1, "", "checkpoint"),
        ("ReduceLROnPlateau", {"patience": 2}, 1, "test", "the learning rate"),
        ("EarlyStopping", {"patience": 2}, 2, "", "pass"),
        ("EarlyStopping", {"monitor": "loss"}, 1, "", "pass"),
        ("ModelCheckpoint", {"filepath": "a.keras"}, 1, "", "pass"),
        ("EarlyStopping", {"patience": 2}, 1, "validation", None),
    ],
)
def test_keras_callbacks_on_the_test_set(kind, options, validation_seed, role, expected):
    import keras

    train, test, held_out = (
        Samples([x], y) for x, y in (blobs(50, seed) for seed in (0, 1, validation_seed))
    )
    fit = {
        "epochs": 8,
        "initial_epoch": 0,
        "callbacks": [getattr(keras.callbacks, kind)(**options)],
    }
    decision = keras_findings.decision_of(fit, ["loss", "val_loss"])
    validation, record = keras_findings.Validation(held_out, role, None, decision), Record()
    keras_findings.judge_test_use(record, [validation], train, test, role, is_opaque=False)
    assert_verdict(record.verdicts.get("test_data"), expected)


@pytest.mark.parametrize(
    ("activation", "from_logits", "expected"),
    [
        (None, True, ""),
        ("softmax", False, ""),
        # TensorFlow's Keras takes the logits from behind the activation.
        ("softmax", True, ""),
        ("hidden softmax", True, "applies softmax to them again"),
        (None, False, "expects probabilities"),
    ],
)
def test_what_a_keras_loss_is_given(activation, from_logits, expected):
    import keras

    keras.utils.set_random_seed(0)
    x, y = blobs(32, 0)
    layers = [keras.Input((6,)), keras.layers.Dense(3, activation and "softmax")]
    model = keras.Sequential(
        layers + [keras.layers.Rescaling(1.0)] * (activation == "hidden softmax")
    )
    loss = keras.losses.SparseCategoricalCrossentropy(from_logits=from_logits)
    model.compile(loss=loss)
    described = {"loss": loss.name, "from_logits": from_logits, "function": activation}
    head = keras_findings.head_of(keras, model, loss, described, x, y, np.asarray(model(x)))
    record = Record()
    keras_findings.judge_loss(record, head, None)
    assert_verdict(record.verdicts["loss_function"], expected or "pass")
