"""Retraining a Keras file ends with the weights that Keras' own fit() gives, or is refused."""

import json
from pathlib import Path

import keras
import numpy as np
import pytest
import tf_keras
from keras_files import assert_retrains_as, edit_archive, network, saved
from model_files import BATCH, EPOCHS, ROWS, X, Y, outputs_of, retrain, run, write_project

STEPS = np.random.default_rng(1).normal(size=(ROWS, 3, 2)).astype("float32")


@pytest.fixture(autouse=True)
def _in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    keras.utils.set_random_seed(0)
    tf_keras.utils.set_random_seed(0)


schedules = keras.optimizers.schedules
OPTIMIZERS = {
    "exponential": lambda: keras.optimizers.SGD(schedules.ExponentialDecay(0.1, 4, 0.5, True)),
    "inverse_time": lambda: keras.optimizers.SGD(schedules.InverseTimeDecay(0.1, 2, 0.5), 0.9),
    "piecewise": lambda: keras.optimizers.SGD(
        schedules.PiecewiseConstantDecay([2, 5], [0.01, 0.1, 0.03])
    ),
    "polynomial": lambda: keras.optimizers.SGD(schedules.PolynomialDecay(0.1, 4, 0.02, 2, True)),
    "warmup": lambda: keras.optimizers.AdamW(
        schedules.CosineDecay(0.0, 4, 0.1, warmup_target=0.05, warmup_steps=3), weight_decay=0.5
    ),
    "restarts": lambda: keras.optimizers.SGD(schedules.CosineDecayRestarts(0.1, 2, 2.0, 0.7, 0.1)),
    "amsgrad": lambda: keras.optimizers.Adam(0.05, beta_2=0.5, amsgrad=True),
    "centered": lambda: keras.optimizers.RMSprop(0.01, momentum=0.5, centered=True),
    "ema": lambda: keras.optimizers.SGD(0.1, use_ema=True, ema_momentum=0.7),
    "everything": lambda: keras.optimizers.AdamW(
        schedules.ExponentialDecay(0.05, 3, 0.5),
        weight_decay=0.3,
        clipnorm=0.3,
        gradient_accumulation_steps=2,
        use_ema=True,
        ema_momentum=0.6,
        ema_overwrite_frequency=3,
    ),
}


@pytest.mark.parametrize("name", OPTIMIZERS)
def test_an_optimizer_keeps_its_options(name):
    assert_retrains_as(saved(network(keras), OPTIMIZERS[name]()))


def test_the_average_of_keras_2_starts_at_the_initial_weights():
    optimizer = tf_keras.optimizers.Adam(0.05, amsgrad=True, use_ema=True, ema_momentum=0.8)
    assert_retrains_as(saved(network(tf_keras), optimizer))


def test_the_decay_of_addons_is_not_multiplied_by_the_rate():
    model = saved(network(keras), keras.optimizers.AdamW(0.01, weight_decay=0.05))
    edit_archive(
        "config.json",
        '"module": "keras.optimizers", "class_name": "AdamW"',
        '"class_name": "Addons>AdamW"',
    )
    model.optimizer.weight_decay = 0.05 / 0.01
    assert_retrains_as(model)


@pytest.mark.parametrize("k", [keras, tf_keras])
def test_constraints_and_activity_penalties_are_applied(k):
    layers, limits, penalties = k.layers, k.constraints, k.regularizers
    model = network(
        k,
        layers.Activation("relu"),
        layers.ActivityRegularization(l1=0.02, l2=0.05),
        layers.Dense(4, kernel_constraint=limits.UnitNorm(axis=1)),
        layers.LayerNormalization(gamma_constraint=limits.MinMaxNorm(0.5, 1.0, rate=0.5)),
        last=layers.Dense(2, activation="sigmoid", activity_regularizer=penalties.L2(0.1)),
        kernel_constraint=limits.MaxNorm(0.7),
        bias_constraint=limits.NonNeg(),
        activity_regularizer=penalties.L1(0.03),
    )
    assert_retrains_as(saved(model, k.optimizers.SGD(0.1)))


def test_penalties_on_wrappers_and_before_pooling_are_applied():
    layers, penalty = keras.layers, keras.regularizers.L2
    backward = layers.GRU(2, go_backwards=True, return_sequences=True, kernel_regularizer="l1")
    model = network(
        keras,
        layers.Bidirectional(
            layers.GRU(2, return_sequences=True),
            backward_layer=backward,
            activity_regularizer=penalty(0.05),
        ),
        layers.Bidirectional(layers.GRU(2, return_sequences=True, activity_regularizer="l1")),
        layers.TimeDistributed(layers.Dense(4, activity_regularizer=penalty(0.5))),
        layers.Reshape((3, 4, 1)),
        layers.Activation("relu", activity_regularizer=penalty(0.1)),
        layers.MaxPooling2D(),
        layers.Flatten(),
        shape=(3, 2),
    )
    assert_retrains_as(saved(model, keras.optimizers.SGD(0.1)), STEPS)


def test_earlier_keras_3_sums_an_activity_penalty_over_the_batch():
    model = saved(network(keras, activity_regularizer=keras.regularizers.L2(0.02)))
    edit_archive("metadata.json", keras.__version__, "3.13.0")
    model.layers[0].activity_regularizer = keras.regularizers.L2(0.02 * BATCH)
    assert_retrains_as(model)


def test_a_backward_layer_starts_from_its_own_initializer():
    backward = keras.layers.SimpleRNN(2, go_backwards=True, kernel_initializer="ones")
    both = keras.layers.Bidirectional(keras.layers.SimpleRNN(2), backward_layer=backward, name="b")
    saved(network(keras, both, shape=(3, 2)))
    write_project("model.keras", STEPS, Y, start="fresh", learning_rate=0)
    retrain()
    content = Path("trained.safetensors").read_bytes()
    end = 8 + int.from_bytes(content[:8], "little")
    header = json.loads(content[8:end])

    def kernel(name):
        return np.frombuffer(content[end:][slice(*header[name]["data_offsets"])], "float32")

    assert (kernel("b/backward_kernel") == 1).all()
    assert not (kernel("b/kernel") == 1).any()


def test_a_loss_keeps_its_weight_and_its_sum():
    loss = keras.losses.MeanSquaredError(reduction="sum")
    assert_retrains_as(saved(network(keras, kernel_regularizer="l2"), loss=loss, loss_weights=0.3))


def test_a_loss_that_is_not_reduced_trains_as_its_sum():
    model = saved(network(keras), loss=keras.losses.MeanSquaredError(reduction=None))
    model.fit(X, Y, batch_size=BATCH, epochs=EPOCHS, shuffle=False, verbose=0)
    write_project("model.keras", X, Y)
    retrain()
    np.testing.assert_allclose(outputs_of("trained.json", X), model(X), atol=2e-5)


@pytest.mark.parametrize(
    ("activation", "loss"),
    [
        ("softmax", keras.losses.CategoricalCrossentropy(label_smoothing=0.2)),
        ("softmax", "binary_crossentropy"),
        ("sigmoid", "categorical_crossentropy"),
    ],
)
def test_a_crossentropy_reads_what_it_does_in_keras(activation, loss):
    labels = Y.argmax(1)
    model = saved(network(keras, last=keras.layers.Dense(2, activation=activation)), loss=loss)
    assert_retrains_as(
        model,
        y=np.eye(2, dtype="float32")[labels],
        labels=labels,
        smooths=not isinstance(loss, str),
    )


def test_an_input_of_integers_drops_fractions():
    model = keras.Sequential([keras.Input((4,), dtype="int32"), keras.layers.Dense(2)])
    model.save("model.keras")
    np.testing.assert_allclose(outputs_of("model.keras", 3 * X), model.predict(3 * X), atol=1e-5)


def swish(x):
    return 2 * x


def binary_crossentropy(target, output):
    return (target - output) ** 4


class Dense(keras.layers.Dense):
    pass


class Huber(keras.losses.MeanAbsoluteError):
    pass


class Adam(keras.optimizers.SGD):
    pass


class Ones(keras.initializers.Zeros):
    pass


class MaxNorm(keras.constraints.NonNeg):
    pass


@pytest.mark.parametrize(
    "make",
    [
        lambda: keras.layers.Activation(swish),
        lambda: Dense(2),
        lambda: keras.layers.TimeDistributed(Dense(2)),
    ],
)
def test_code_that_bears_a_name_of_keras_is_refused(make):
    network(keras, make(), shape=(3, 2)).save("model.keras")
    assert "export the model to ONNX" in run("check", "model.keras", status=2).stderr


def test_dropout_that_acts_in_inference_is_refused():
    x = tf_keras.Input((4,))
    tf_keras.Model(x, tf_keras.layers.Dropout(0.5)(x, training=True)).save("model.h5")
    assert "training=True" in run("check", "model.h5", status=2).stderr


def with_added_loss():
    x = tf_keras.Input((4,))
    output = tf_keras.layers.Dense(2)(x)
    model = tf_keras.Model(x, output)
    model.add_loss(tf_keras.backend.mean(output))
    return saved(model)


def with_two_losses():
    x = keras.Input((4,))
    return saved(keras.Model(x, [keras.layers.Dense(2)(x), keras.layers.Dense(1)(x)]), loss="mse")


REFUSALS = {
    "function": (lambda: saved(network(keras), loss=binary_crossentropy), {"loss": "mse"}),
    "loss": (lambda: saved(network(keras), loss=Huber()), {"loss": "mse"}),
    "optimizer": (lambda: saved(network(keras), Adam()), {"optimizer": "sgd"}),
    "initializer": (lambda: saved(network(keras, bias_initializer=Ones())), {"freeze": ["first"]}),
    "constraint": (
        lambda: saved(network(keras, bias_constraint=MaxNorm())),
        {"leave_out": ["first/bias_constraint"]},
    ),
    "regularizer": (
        lambda: saved(network(keras, kernel_regularizer="orthogonal_regularizer")),
        {"leave_out": ["first/kernel_regularizer"]},
    ),
    "add_loss": (with_added_loss, {"leave_out": ["add_loss"]}),
    "outputs": (with_two_losses, {"leave_out": ["other_outputs"]}),
}


@pytest.mark.parametrize("name", REFUSALS)
def test_what_cannot_be_repeated_stops_retraining_until_its_key_is_set(name):
    make, settings = REFUSALS[name]
    make()
    run("convert", "model.keras", "--output", "converted.json")
    write_project("converted.json", X, Y, start="fresh")
    assert f"'{next(iter(settings))}" in run("train", status=2).stderr
    assert "cannot be retrained" in run("check").stderr
    write_project("converted.json", X, Y, start="fresh", **settings)
    retrain()
    said = json.loads(Path("trained.json").read_text()).get("retrained_as", [])
    assert any(sentence.startswith("Retraining") for sentence in said) == (name != "initializer")
