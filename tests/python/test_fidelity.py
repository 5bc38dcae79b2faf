"""A run under the hook trains as the script does, and the engine copies it only where it can."""

import collections
import dataclasses
import json
import re
import types
from pathlib import Path

import deepassay
import numpy as np
import pytest
import torch
from deepassay.hook import seeds
from deepassay.hook.draws import Draws
from deepassay.hook.keras import recipe as keras_recipe
from deepassay.hook.keras.data import joined, read_second_epoch, read_training, rewindable
from deepassay.hook.keras.layers import redrawn_weights, weights_of
from deepassay.hook.keras.order import edited_orders, epochs_of, is_well_mixed
from deepassay.hook.pytorch.batches import tensors_in, with_tensors
from deepassay.hook.samples import Samples, batched_like, padded_alike
from deepassay.hook.targets import find_task
from scripts.blobs import blobs
from surveys import Record, describe, run_job

pytestmark = pytest.mark.usefixtures("preloaded")


def init(script, *arguments):
    return deepassay.run("init", from_script=script, script_arguments=arguments, force=True)


def as_program(script, *arguments):
    project = {"program": {"script": script, "args": arguments}}
    Path("deepassay.yaml").write_text(json.dumps(project))
    return deepassay.Project.open()


def logged(word):
    """The numbers that the jobs printed after this word."""
    logs = [log for log in Path(".deepassay").rglob("*.log") if log.stem not in ("probe", "survey")]
    return [float(text) for log in logs for text in re.findall(rf"{word} (\S+)", log.read_text())]


def test_data_edits_reach_workers_that_are_not_forked_and_keep_the_batchs_class(
    folder, real_python
):
    describe("torch_ways.py", "compiled")
    for method in ("spawn", "forkserver"):
        loss, accuracy = run_job("torch_ways.py", "compiled", method, relabel=lambda y: (y + 1) % 3)
        assert loss[0] < 0.8
        assert accuracy < 0.2


def test_weights_drawn_by_hand_keep_their_distributions_on_the_engine(folder):
    assert init("torch_ways.py", "by_hand", "scaled", "compiled")["route"] == "engine"
    graph = json.loads(next(folder.rglob("model.json")).read_text())["graph"]
    first, last = (layer["fields"] for layer in graph["layers"] if layer["type"] == "dense")
    assert first["kernel_initializer"]["stddev"] == pytest.approx(0.25)
    assert first["bias_initializer"]["maxval"] == pytest.approx(0.5)
    assert last["kernel_initializer"]["minval"] == pytest.approx(-0.5)


def test_instances_differ_and_a_grad_scaler_changes_no_loss_or_penalty(folder):
    describe("torch_ways.py", "by_hand")
    penalty = {"field": "kernel_regularizer", "value": {"l1": 0, "l2": 0.1}}
    edits = [{"edit": "set_layer_field", "layer": "0", **penalty}]
    plain, scaled, other = (
        run_job("torch_ways.py", "by_hand", way, seed=seed, edits=edits)[0]
        for way, seed in (("plain", 1), ("scaled", 1), ("plain", 2))
    )
    assert scaled == pytest.approx(plain, rel=1e-4)
    assert other != pytest.approx(plain, rel=1e-3)


def test_only_the_draws_behind_the_weights_follow_the_seed():
    def script(seed, of_weights):
        draws = Draws(seed, of_weights, remembers=True)
        try:
            generator = np.random.default_rng(0)
            made = [generator.normal(size=(4, 5)) for _ in range(3)]
        finally:
            draws.stop()
        return draws, made[0], (0.1 * made[1] + 1).T.astype("f4"), made[2]

    draws, before, weights, after = script(1, [])
    calls = draws.calls_behind([weights])
    assert len(calls) == 1
    assert draws.initializer_of(weights) == pytest.approx(
        {"name": "random_normal", "mean": 1, "stddev": 0.1}, rel=1e-4
    )
    assert draws.initializer_of(weights.clip(0.95, 1.05)) is None
    one, other = script(1, calls), script(2, calls)
    assert not np.allclose(one[2], other[2])
    assert np.array_equal([one[1], one[3], other[1], other[3]], [before, after] * 2)


def test_a_loaders_own_generators_follow_the_seed():
    def drawn(seed):
        sampler = types.SimpleNamespace(
            torch=torch.Generator().manual_seed(0),
            new=np.random.default_rng(0),
            old=np.random.RandomState(0),
        )
        seeds.vary_generators(seed, [sampler])
        first = torch.rand(1, generator=sampler.torch).item()
        return np.array([first, sampler.new.random(), sampler.old.rand()])

    assert (drawn(1) == drawn(1)).all()
    assert (drawn(1) != drawn(2)).all()


@dataclasses.dataclass(frozen=True, slots=True)
class Frozen:
    x: object
    y: object


@pytest.mark.parametrize(
    "kind",
    [
        collections.UserDict,
        collections.OrderedDict,
        collections.namedtuple("Pair", "x y"),
        types.SimpleNamespace,
        Frozen,
        lambda x, y: [collections.UserDict(x=x, name="a"), y],
        lambda **parts: types.MappingProxyType(parts),
    ],
)
def test_a_batch_keeps_its_class_when_it_is_edited(kind):
    batch = kind(x=torch.tensor(1), y=torch.tensor(2))
    edited = with_tensors(batch, [torch.tensor(3), torch.tensor(4)])
    assert type(edited) is type(batch)
    assert [int(tensor) for tensor in tensors_in([batch, edited])] == [1, 2, 3, 4]


def test_inputs_of_different_lengths_are_evaluated_as_the_script_batches_them(folder):
    Path("train.py").write_text("""
import torch
from blobs import blobs
from torch import nn
from torch.utils import data

def loader(rows, seed, longest):
    x, y = map(torch.tensor, blobs(rows, seed))
    samples = [(x[i].repeat(2 + longest * (i == 0) + i // 50, 1), y[i]) for i in range(rows)]
    pad = lambda parts: nn.utils.rnn.pad_sequence(parts, batch_first=True)
    collate = lambda batch: (pad([a for a, _ in batch]), torch.stack([b for _, b in batch]))
    return data.DataLoader(samples, 10, collate_fn=collate)

class Net(nn.Linear):
    def forward(self, x):
        return super().forward(x[:, -1])

model, test = Net(6, 3), loader(200, 1, 9)
optimizer = torch.optim.SGD(model.parameters(), 0.3)
for x, y in loader(300, 0, 3):
    optimizer.zero_grad()
    nn.functional.cross_entropy(model(x), y).backward()
    optimizer.step()
print("accuracy", sum((model(x).argmax(1) == y).sum().item() for x, y in test) / 200)
""")
    metric = as_program("train.py").train()["mean"]["metric"]
    assert [metric] == pytest.approx(logged("accuracy"))
    assert metric > 0.75


def test_other_sets_get_the_lengths_of_the_scripts_batches():
    batches = [
        Samples([np.arange(1.0, 2 * n + 1).reshape(2, n) * n], np.zeros(2)) for n in (2, 4, 7)
    ]
    batches[1].x[0][0, 1:] = 0
    known = padded_alike({"test": Samples.joined(batches)})["test"]
    new = np.array([[5.0, 5, 5, 0, 0, 0, 0]])
    given = batched_like([np.vstack([known.x[0][[2, 3, 0]], new])], [known])
    assert [batch.x[0].shape for batch in given.batches()] == [(2, 4), (1, 2), (1, 4)]


def test_labels_one_and_two_are_two_classes(folder):
    project = as_program("torch_ways.py", "one_or_two")
    assert project.check()["classes"] == ["1", "2"]
    assert project.train()["mean"]["metric"] > 0.75


@pytest.mark.parametrize(
    ("labels", "outputs", "loss", "task"),
    [
        ([-1, 1, 1], 1, "hinge", "classification"),
        ([2, 1, 1], 1, "mean_squared_error", "classification"),
        ([0, 1, 1], 1, "mean_squared_error", "classification"),
        ([1, 3, 2], 3, "", "classification"),
        ([[-1, 1], [1, -1]], 2, "squared_hinge", "classification"),
        ([1, 3, 2], 1, "mean_squared_error", "regression"),
        ([[0.5, 1], [1, 0]], 2, "mean_squared_error", "regression"),
    ],
)
def test_labels_become_classes_or_targets_and_back(labels, outputs, loss, task):
    y = np.array(labels, "f4")
    described = {"loss": loss, "from_logits": False} if loss else {}
    found = find_task({"train": Samples([y], y)}, outputs, described, None)
    targets = found.targets_of(y)
    assert found.name == task
    assert task == "regression" or sorted(set(targets)) == list(range(max(2, outputs)))
    assert np.array_equal(found.labels_of(targets, y.shape[1:], y.dtype), y)


def test_the_text_of_a_scripts_exception_reaches_no_reason(folder):
    source = Path("torch_habits.py").read_text().replace("torch.jit.script(model)", "#")
    raises = (
        "if torch.compiler.is_exporting():\n            raise OSError('hunter2')\n        return"
    )
    Path("train.py").write_text(source.replace("return", raises))
    assert init("train.py")["not_carried_over"] == ["torch.export cannot trace the model (OSError)"]


@pytest.mark.parametrize(
    ("line", "obstacle"),
    [
        ("loss = loss + epoch * model.head.weight.sum() if epoch else loss", "changes its loss"),
        ("epoch and model.head.weight.data.clamp_(-0.1, 0.1)", "changes its weights"),
    ],
)
def test_what_starts_after_the_first_steps_falls_back(folder, line, obstacle):
    source = Path("torch_habits.py").read_text()
    loss = "functional.binary_cross_entropy(outputs, labels.unsqueeze(1))"
    lines = [f"loss = {loss}", line, "loss"]
    Path("train.py").write_text(source.replace(loss, "\n        ".join(lines)))
    (found,) = describe("train.py")["obstacles"]
    assert obstacle in found


def test_keras_weights_that_were_scaled_by_hand_are_noticed():
    import keras

    def start(seed):
        keras.utils.set_random_seed(seed)
        layers = [keras.layers.LSTM(8, name="body"), keras.layers.Dense(30, name="head")]
        model = keras.Sequential([keras.Input((4, 6)), *layers], name="model")
        layers[1].set_weights([0.3 * weights for weights in layers[1].get_weights()])
        return model, weights_of(model)

    assert redrawn_weights(*start(0), start(1)[1]) == ["model/head/kernel"]


def test_a_loop_of_fits_that_stops_by_itself_is_not_cut_short(folder):
    Path("train.py").write_text("""
import sys, keras
from blobs import blobs
model = keras.Sequential([keras.Input((6,)), keras.layers.Dense(3, "softmax")])
model.compile("sgd", "sparse_categorical_crossentropy")
for epoch in range(9):
    model.fit(*blobs(60, 0), verbose=0)
    if epoch == int(sys.argv[1]):
        break
model.evaluate(*blobs(60, 1), verbose=0)
""")
    assert describe("train.py", "0")["obstacles"] == ["its loop can stop early, in train.py:9"]
    assert len(run_job("train.py", "2")[0]) == 3


def sorted_blobs():
    x, y = blobs(480, 0)
    return x[np.argsort(y)], np.sort(y)


def sequence(x, y):
    import keras

    class Batches(keras.utils.PyDataset):
        def __len__(self):
            return len(y) // 16

        def __getitem__(self, index):
            return x[16 * index : 16 * index + 16], y[16 * index : 16 * index + 16]

    return Batches()


def rows(x, y):
    import tensorflow

    tensorflow.random.set_seed(0)
    return tensorflow.data.Dataset.from_tensor_slices((x, y))


@pytest.mark.parametrize(
    ("make", "is_shuffled", "own_order"),
    [
        (lambda: rows(*sorted_blobs()).batch(16), False, ""),
        (lambda: rows(*sorted_blobs()).shuffle(480).batch(16), True, ""),
        (lambda: rows(*blobs(480, 0)).shuffle(32).batch(16), True, ""),
        (lambda: rows(*sorted_blobs()).shuffle(32).batch(16), True, "not mixed"),
        (lambda: rows(*sorted_blobs()).batch(16).shuffle(30), True, "not mixed"),
        (lambda: rows(*sorted_blobs()).batch(96).rebatch([8, 24]), False, "sizes"),
        (lambda: sequence(*blobs(480, 0)), True, ""),
        (lambda: sequence(*sorted_blobs()), True, "not mixed"),
    ],
)
def test_only_a_fixed_or_a_random_order_goes_to_the_engine(make, is_shuffled, own_order):
    fit = {"self": None, "x": make(), "y": None, "steps_per_epoch": None, "shuffle": True}
    given = read_training(fit)
    read_second_epoch(fit, given)
    assert (given.irregularity, given.is_shuffled) == ("", is_shuffled)
    assert own_order in given.own_order
    assert bool(own_order) == bool(given.own_order)


def test_a_random_order_is_rarely_doubted():
    doubted = [
        not is_well_mixed(Samples([x], y), 16) for x, y in map(blobs, [480] * 200, range(200))
    ]
    assert sum(doubted) <= 2


def test_edited_rows_keep_the_order_of_the_scripts_batches():
    x, y = sorted_blobs()
    epochs = (joined(batches, None) for batches in epochs_of(sequence(x, y), None, shuffles=True))
    kept = np.flatnonzero(np.arange(480) % 16 < 8)
    orders = edited_orders(epochs, Samples([x], y), kept, 8)
    first, second = next(orders), next(orders)
    assert sorted(np.concatenate(first)) == list(range(240))
    assert all(len(set(kept[batch] // 16)) == 1 for batch in first + second)
    assert not np.array_equal(first, second)


def test_reading_a_generator_takes_nothing_from_the_script():
    x, y = blobs(40, 0)
    generator = rewindable((x[i : i + 10], y[i : i + 10]) for i in range(0, 40, 10))
    fit = {"self": None, "x": generator, "y": None, "steps_per_epoch": 2, "shuffle": True}
    read_second_epoch(fit, read_training(fit))
    assert np.array_equal(np.concatenate([batch[0] for batch in generator]), x)


def test_a_small_shuffle_buffer_holds_for_the_script_and_its_mutants(folder):
    Path("train.py").write_text("""
import keras, numpy as np, tensorflow as tf
from blobs import blobs
x, y = blobs(900, 0)
order = np.argsort(y)
data = tf.data.Dataset.from_tensor_slices((x[order], y[order])).shuffle(16).batch(10)
model = keras.Sequential([keras.Input((6,)), keras.layers.Dense(3, "softmax")])
model.compile(keras.optimizers.SGD(1.0), "sparse_categorical_crossentropy")
stop = keras.callbacks.EarlyStopping(mode="max")
x_test, y_test = blobs(200, 1)
model.fit(data, validation_data=(x_test, y_test), epochs=3, callbacks=[stop], verbose=0)
print('first', model.history.history['loss'][0])
model.evaluate(x_test, y_test, verbose=0)
""")
    found = describe("train.py")
    assert [text[:25] for text in found["obstacles"]] == [
        "its batches are not mixed",
        "EarlyStopping wants val_l",
    ]
    assert [(each["check"], each["line"]) for each in found["findings"]] == [("test_data", 11)]
    # Sorted rows are easy to follow: in a random order, the first epoch's loss is about 0.35.
    own = float(re.findall(r"first (\S+)", next(folder.rglob("survey.log")).read_text())[0])
    assert own < 0.2
    for relabel in (None, lambda y: y):
        assert run_job("train.py", relabel=relabel)[0][0] == pytest.approx(own, abs=0.05)


@pytest.mark.parametrize(
    ("callbacks", "obstacle"),
    [
        ([("EarlyStopping", {"monitor": "val_accuracy"})], None),
        ([("EarlyStopping", {"mode": "max"})], "wants val_loss to rise"),
        ([("ReduceLROnPlateau", {"monitor": "val_accuracy", "mode": "min"})], "to fall"),
        ([("EarlyStopping", {"start_from_epoch": 1})], "start_from_epoch"),
        ([("EarlyStopping", {}), ("EarlyStopping", {"monitor": "loss"})], "several"),
        (
            [
                ("ReduceLROnPlateau", {}),
                ("LearningRateScheduler", {"schedule": lambda _, rate: rate}),
            ],
            "another callback",
        ),
    ],
)
def test_callback_options_that_the_engine_lacks_fall_back(callbacks, obstacle):
    import keras

    model = keras.Sequential([keras.Input((6,)), keras.layers.Dense(3, "softmax")])
    model.compile("sgd", "sparse_categorical_crossentropy", metrics=["accuracy"], run_eagerly=True)
    fit = {"callbacks": [getattr(keras.callbacks, kind)(**options) for kind, options in callbacks]}
    record = Record()
    keras_recipe.name_unusual_callbacks(fit, record)
    history = model.fit(*blobs(20, 0), validation_split=0.5, verbose=0, **fit).history
    keras_recipe.describe_callbacks(fit, history, None, record)
    assert [obstacle in text for text in record.obstacles] == [True] * bool(obstacle)
