"""Writes keras_cases.json: what Keras does in five training steps, for the engine's tests.

Keras 3 is the oracle, and Keras 2 with its original optimisers where Keras 3 changed a meaning.
"""

import json
from pathlib import Path

import keras
import numpy as np
import tf_keras

RANDOM = np.random.default_rng(7)
BATCH, ROWS = 6, 30
ACTIVATIONS = ["elu", "softmax", "selu", "softplus", "softsign", "relu", "tanh", "sigmoid"]
ACTIVATIONS += ["hard_sigmoid", "exponential", "linear"]
LOSSES = ["mean_squared_error", "mean_absolute_error", "mean_absolute_percentage_error"]
LOSSES += ["mean_squared_logarithmic_error", "squared_hinge", "hinge", "categorical_hinge"]
LOSSES += ["logcosh", "huber_loss", "categorical_crossentropy", "binary_crossentropy"]
LOSSES += ["kullback_leibler_divergence", "poisson"]
KERAS_LOSSES = {
    "logcosh": "log_cosh",
    "huber_loss": "huber",
    "kullback_leibler_divergence": "kl_divergence",
}
OPTIMIZERS = ["SGD", "RMSprop", "Adagrad", "Adadelta", "Adam", "Adamax", "Nadam"]
INITIALIZERS = ["zeros", "ones", "constant", "random_normal", "random_uniform"]
INITIALIZERS += ["truncated_normal", "orthogonal"]
INITIALIZERS += [f"{a}_{b}" for a in ("lecun", "glorot", "he") for b in ("uniform", "normal")]
LAYERS = {
    "dense": "Dense",
    "conv2d": "Conv2D",
    "max_pool2d": "MaxPooling2D",
    "average_pool2d": "AveragePooling2D",
    "global_max_pool2d": "GlobalMaxPooling2D",
    "global_average_pool2d": "GlobalAveragePooling2D",
    "batch_norm": "BatchNormalization",
    "flatten": "Flatten",
    "activation": "Activation",
    "add": "Add",
    "concatenate": "Concatenate",
}


def draw(*shape):
    # Not rounded: round data and weights can meet exactly on the kink of a ReLU.
    return RANDOM.normal(size=(ROWS, *shape)).astype("float32")


DATA = {
    "table": draw(4),
    "image": draw(7, 6, 2),
    "pose": draw(2),
    "classes": RANDOM.integers(0, 3, (ROWS, 1)).astype("float32"),
    "flags": RANDOM.integers(0, 2, (ROWS, 1)).astype("float32"),
    "numbers": draw(2) + np.float32(1.5),
}


def listed(array):
    return {"shape": array.shape, "values": [float(f"{v:.9g}") for v in array.ravel()]}


def build(framework, layers, inputs):
    tensors = {name: framework.Input(DATA[name].shape[1:]) for name in inputs}
    last = tensors[inputs[0]]
    for index, layer in enumerate(layers):
        layer.setdefault("name", f"layer{index}")
        options = {key: value for key, value in layer.items() if key not in ("type", "inputs")}
        sources = [tensors[name] for name in layer.get("inputs", [])] or [last]
        made = getattr(framework.layers, LAYERS[layer["type"]])(**options)
        last = tensors[layer["name"]] = made(sources if len(sources) > 1 else sources[0])
    return framework.Model([tensors[name] for name in inputs], last)


def named_weights(model):
    return {
        f"{layer.name}/{weight.name.split('/')[-1].split(':')[0]}": listed(weight.numpy())
        for layer in model.layers
        for weight in layer.weights
    }


def make_loss(framework, training, last_activation):
    name = training["loss"]
    function = framework.losses.get(KERAS_LOSSES.get(name, name))
    if training.get("from_logits"):
        return lambda y, p: function(y, p, from_logits=True)
    usual = "sigmoid" if name == "binary_crossentropy" else "softmax"
    if name.endswith("crossentropy") and last_activation != usual:
        # On TensorFlow, Keras would take a softmax's logits for a sigmoid's, and the reverse. The
        # product hides them, so that the loss sees the outputs.
        return lambda y, p: function(y, p * 1.0)
    return function


def run(name, layers, y="classes", inputs=("table",), framework=keras, ours=None, **training):
    """`ours` holds the optimiser settings that give deepassay a meaning of Keras 3."""
    training = {
        "optimizer": {"name": "SGD", "learning_rate": 0.1},
        "loss": "categorical_crossentropy",
        "epochs": 1,
        "batch_size": BATCH,
        "shuffle": False,
    } | training
    model = build(framework, layers, inputs)
    model.set_weights(
        [
            (weight + RANDOM.normal(0, 0.3, weight.shape)).round(2)
            if weight.ndim == 1 and weight.max() == 0
            else np.ones_like(weight)
            if weight.ndim == 1
            else RANDOM.normal(0, 0.4, weight.shape).round(2)
            for weight in model.get_weights()
        ]
    )
    start = named_weights(model)
    options = {key: value for key, value in training["optimizer"].items() if key != "name"}
    options |= {key: value for key, value in training.items() if "clip" in key}
    family = keras.optimizers if framework is keras else tf_keras.optimizers.legacy
    model.compile(
        getattr(family, training["optimizer"]["name"])(**options),
        make_loss(framework, training, layers[-1].get("activation")),
    )
    x = [DATA[name] for name in inputs]
    targets = DATA[y]
    if y == "classes" and not training["loss"].startswith("sparse"):
        targets = keras.utils.to_categorical(targets).astype("float32")
    stopping = training.get("early_stopping")
    history = model.fit(
        x,
        targets,
        batch_size=BATCH,
        epochs=training["epochs"],
        shuffle=False,
        validation_split=training.get("validation_split", 0),
        callbacks=[framework.callbacks.EarlyStopping(**stopping)] if stopping else [],
        verbose=0,
    ).history
    training["optimizer"] = training["optimizer"] | (ours or {})
    return {
        "name": name + ("" if framework is keras else "_keras2"),
        "project": {
            "model": {"inputs": {name: DATA[name].shape[1:] for name in inputs}, "layers": layers},
            "data": {s: {"path": "data.npz", "x": inputs, "y": y} for s in ("train", "test")},
            "task": "regression" if y == "numbers" else "classification",
            "training": training,
        },
        "start": start,
        "end": named_weights(model),
        "loss": history["loss"],
        "validation_loss": history.get("val_loss", []),
        "outputs": listed(model.predict([part[:4] for part in x], verbose=0)),
    }


def small(last="softmax", units=3, hidden="tanh", **first):
    return [
        {"type": "dense", "units": 3, "activation": hidden, **first},
        {"type": "dense", "units": units, "activation": last},
    ]


def optimizer_cases():
    in_keras_3 = {
        "RMSprop": {"epsilon_in_root": True},
        "Adagrad": {"epsilon_in_root": True},
        "Nadam": {"schedule_decay": 1},
    }
    for name in OPTIMIZERS:
        # Rates large enough that five steps stand clear of rounding.
        plain = {"name": name, "learning_rate": 5.0 if name == "Adadelta" else 0.05}
        settings = {"plain": plain}
        if name != "SGD":
            settings["epsilon"] = plain | {"epsilon": 0.01, "learning_rate": 0.05}
        if name in ("SGD", "RMSprop"):
            settings["momentum"] = plain | {"momentum": 0.8}
        if name == "SGD":
            settings["nesterov"] = plain | {"momentum": 0.8, "nesterov": True}
        for label, optimizer in settings.items():
            title = f"optimizer_{name.lower()}_{label}"
            yield run(title, small(), optimizer=optimizer, ours=in_keras_3.get(name))
            yield run(title, small(), optimizer=optimizer, framework=tf_keras)
    for kind in ("clipnorm", "global_clipnorm", "clipvalue"):
        yield run(kind, small(), **{kind: 0.1})


def loss_cases():
    for loss in LOSSES:
        rate = {"mean_absolute_percentage_error": 1e-3}.get(loss, 0.1)
        adam = {"name": "Adam", "learning_rate": 0.02}
        yield run(f"loss_{loss}_on_classes", small(), loss=loss, optimizer=adam)
        sgd = {"name": "SGD", "learning_rate": rate}
        layers = small("softplus", 2)
        yield run(f"loss_{loss}_on_numbers", layers, "numbers", loss=loss, optimizer=sgd)
    for loss in ("categorical_crossentropy", "sparse_categorical_crossentropy"):
        yield run(f"loss_{loss}_from_logits", small("linear"), loss=loss, from_logits=True)
        yield run(f"loss_{loss}_on_sigmoids", small("sigmoid"), loss=loss)
    yield run("loss_sparse_on_softmax", small(), loss="sparse_categorical_crossentropy")
    binary = {"y": "flags", "loss": "binary_crossentropy"}
    yield run("loss_binary_on_one_sigmoid", small("sigmoid", 1), **binary)
    yield run("loss_binary_on_one_logit", small("linear", 1), from_logits=True, **binary)
    yield run("loss_hinge_on_one_output", small("linear", 1), "flags", loss="hinge")


def conv(filters, size, **options):
    return {"type": "conv2d", "filters": filters, "kernel_size": size, **options}


def layer_cases():
    for activation in ACTIVATIONS:
        framework = tf_keras if activation == "hard_sigmoid" else keras
        yield run(f"activation_{activation}", small(hidden=activation), framework=framework)
    for penalty in ("l1", "l2"):
        yield run(f"regularizer_{penalty}", small(kernel_regularizer=penalty))
    both = small(kernel_regularizer="l1_l2", bias_regularizer="l2")
    yield run("regularizer_l1_l2", both, framework=tf_keras)
    yield run("dense_without_bias", small(use_bias=False))
    uneven = {"pool_size": [2, 3], "strides": 2, "padding": "same"}
    bodies = {
        "conv_and_max_pool": [conv(3, 2, activation="relu"), {"type": "max_pool2d"}],
        "conv_same_uneven": [conv(2, [4, 3], strides=2, padding="same", activation="tanh")],
        "conv_strided_1x1": [conv(2, 1, strides=[3, 2], padding="same")],
        "max_pool_same": [conv(2, 1, use_bias=False), {"type": "max_pool2d", **uneven}],
        "average_pool_same": [conv(2, 1), {"type": "average_pool2d", **uneven}],
        "global_max_pool": [conv(3, 3), {"type": "global_max_pool2d"}],
        "batch_norm": [conv(2, 5), {"type": "batch_norm", "momentum": 0.8}],
    }
    for name, body in bodies.items():
        for layer in body:
            if layer["type"] == "max_pool2d":
                layer.setdefault("pool_size", 2)
        yield run(name, [*body, {"type": "flatten"}, *small()], inputs=("image",))
    residual = [
        conv(3, 3, padding="same", activation="relu", name="stem"),
        conv(3, 3, padding="same", use_bias=False),
        {"type": "batch_norm", "name": "branch"},
        {"type": "add", "inputs": ["stem", "branch"]},
        {"type": "activation", "activation": "relu"},
        {"type": "max_pool2d", "pool_size": 2},
        {"type": "global_average_pool2d", "name": "features"},
        {"type": "concatenate", "inputs": ["pose", "features"]},
        {"type": "batch_norm"},
        *small("linear", 2),
    ]
    yield run("two_input_residual", residual, "numbers", ("image", "pose"), loss="mse")


def stopping_cases():
    for restore in (False, True):
        case = run(
            f"early_stopping_{'restoring' if restore else 'keeping_last'}",
            small(),
            epochs=30,
            validation_split=0.2,
            early_stopping={"patience": 2, "min_delta": 0.01, "restore_best_weights": restore},
        )
        assert len(case["loss"]) < 30
        yield case


def initializer_summary(name, shape):
    made = keras.initializers.Constant() if name == "constant" else keras.initializers.get(name)
    if hasattr(made, "seed"):
        made = type(made)(seed=1)
    values = made(shape).numpy().astype("float64")
    summary = {"mean": values.mean(), "deviation": values.std()}
    return {"name": name, "shape": shape, "q99": np.quantile(values, 0.99)} | summary


def main():
    document = {
        "versions": {"keras": keras.__version__, "tf_keras": tf_keras.__version__},
        "data": {name: listed(array) for name, array in DATA.items()},
        "defaults": {
            name.lower(): getattr(tf_keras.optimizers.legacy, name)().get_config()
            for name in OPTIMIZERS
        },
        "initializers": [initializer_summary(name, (3, 3, 40, 150)) for name in INITIALIZERS],
    }
    cases = [*optimizer_cases(), *loss_cases(), *layer_cases(), *stopping_cases()]
    lines = ",\n".join(json.dumps(case, separators=(",", ":")) for case in cases)
    text = json.dumps(document, separators=(",", ":"))[:-1] + f',"cases":[\n{lines}\n]}}\n'
    Path(__file__).with_suffix(".json").write_text(text)


if __name__ == "__main__":
    main()
