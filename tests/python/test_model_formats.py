"""Model files as Keras, PyTorch and skl2onnx save them give their own outputs."""

import json
from pathlib import Path

import h5py
import keras
import numpy as np
import onnx
import onnxruntime
import pytest
import skl2onnx
import tf_keras
import torch
from keras_files import assert_retrains_as, network, saved
from model_files import X, Y, outputs_of, retrain, run, write_project
from onnx import helper, numpy_helper
from sklearn import ensemble, neural_network, pipeline, preprocessing

RANDOM = np.random.default_rng(0)
IMAGES = RANDOM.uniform(0, 255, (12, 4, 4, 6)).astype("f")


@pytest.fixture(autouse=True)
def _in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    keras.utils.set_random_seed(0)
    tf_keras.utils.set_random_seed(0)


def image_network(k, *layers, channels=6):
    tail = [k.layers.Rescaling(1 / 255), k.layers.Flatten(), k.layers.Dense(2)]
    return k.Sequential([k.Input((4, 4, channels)), *layers, *tail])


@pytest.mark.parametrize("k", [keras, tf_keras])
@pytest.mark.parametrize(
    "options", [{"groups": 3}, {"groups": -1, "center": False}, {"groups": 2, "axis": 1}]
)
def test_group_normalization_trains_as_in_keras(k, options):
    model = image_network(k, k.layers.GroupNormalization(**options))
    assert_retrains_as(saved(model, k.optimizers.SGD(0.5)), IMAGES)


def test_the_random_image_layers_do_nothing_in_inference():
    layers = keras.layers
    repeated = [layers.RandomBrightness(0.2), layers.RandomContrast(0.2)]
    others = [layers.RandomHue(0.2), layers.RandomGrayscale(), layers.RandomShear(0.1, 0.1)]
    model = saved(image_network(keras, *repeated, *others, channels=3))
    x = IMAGES[..., :3]
    np.testing.assert_allclose(outputs_of("model.keras", x), model(x, training=False), atol=1e-5)
    write_project("model.keras", x, Y)
    assert "RandomHue" in run("train", status=2).stderr


@pytest.mark.parametrize("name", ["RandomBrightness", "RandomContrast"])
def test_brightness_and_contrast_vary_as_much_as_in_keras(name):
    """With a rate of almost 0, the training loss is the mean square of what the layer changes."""
    x = np.resize(IMAGES[0, ..., :3], (4000, 4, 4, 3))
    layer = getattr(keras.layers, name)(0.4)
    model = image_network(keras, layer, channels=3)
    model.layers[-1].set_weights([np.eye(48, 2), np.zeros(2)])
    saved(model, keras.optimizers.SGD(1e-12))
    y = np.asarray(model(x, training=False))
    write_project("model.keras", x, y, epochs=1, batch_size=100)
    theirs = np.mean((model(x, training=True) - y) ** 2)
    assert retrain()["instances"][0]["curve"]["loss"][0] == pytest.approx(theirs, rel=0.1)


@pytest.mark.parametrize(
    ("current", "older"),
    [("BatchNormalization", "BatchNormalizationV1"), ("Orthogonal", "OrthogonalInitializer")],
)
def test_an_older_class_name_is_read_without_a_warning(current, older):
    model = network(tf_keras, tf_keras.layers.BatchNormalization(), kernel_initializer="orthogonal")
    model.save("model.h5")
    with h5py.File("model.h5", "r+") as file:
        assert f'"{current}"' in file.attrs["model_config"]
        file.attrs["model_config"] = file.attrs["model_config"].replace(
            f'"{current}"', f'"{older}"'
        )
    assert json.loads(run("check", "model.h5", "--json").stdout)["warnings"] == []
    np.testing.assert_allclose(outputs_of("model.h5", X), model(X), atol=1e-6)


def test_an_unzipped_folder_is_read():
    model = network(keras)
    model.save("model", zipped=False)
    np.testing.assert_allclose(outputs_of("model", X), model(X), atol=1e-6)


def test_bfloat16_weights_are_read_exactly():
    model = keras.Sequential([keras.Input((4,)), keras.layers.Dense(2, dtype="bfloat16")])
    model.save("model.keras")
    kernel = model.get_weights()[0].astype("f")
    np.testing.assert_array_equal(outputs_of("model.keras", np.eye(4, dtype="f")), kernel)


def save_graph(nodes, inputs, outputs, **constants):
    def described(values):
        return [helper.make_tensor_value_info(*value) for value in values]

    arrays = [numpy_helper.from_array(values, name) for name, values in constants.items()]
    graph = helper.make_graph(nodes, "graph", described(inputs), described(outputs), arrays)
    opsets = [helper.make_opsetid("", 23)]
    onnx.save(helper.make_model(graph, opset_imports=opsets, ir_version=10), "model.onnx")


def test_attention_and_rms_normalization_agree_with_pytorch():
    x, scale = RANDOM.normal(size=(3, 5, 8)).astype("f"), RANDOM.normal(size=8).astype("f")
    heads = {"q_num_heads": 2, "kv_num_heads": 2, "is_causal": 1}
    nodes = [
        helper.make_node("RMSNormalization", ["x", "weight"], ["normal"]),
        helper.make_node("Attention", ["normal", "x", "normal"], ["y"], **heads),
    ]
    save_graph(nodes, [("x", 1, ["n", 5, 8])], [("y", 1, ["n", 5, 8])], weight=scale)
    functions = torch.nn.functional
    normal = functions.rms_norm(torch.tensor(x), [8], torch.tensor(scale), 1e-5)
    split = [one.reshape(3, 5, 2, 4).transpose(1, 2) for one in (normal, torch.tensor(x), normal)]
    theirs = functions.scaled_dot_product_attention(*split, is_causal=True).transpose(1, 2)
    np.testing.assert_allclose(outputs_of("model.onnx", x), theirs.flatten(2), atol=1e-5)


def predicted(*flags, status=0):
    np.save("x.npy", X)
    done = run(
        "predict", "model.onnx", "--input", "x.npy", "--output", "y.npy", *flags, status=status
    )
    return done.stderr if status else np.load("y.npy")


def test_a_scalar_input_is_given_as_a_constant_and_an_inner_value_can_be_the_output():
    nodes = [
        helper.make_node("Tanh", ["x"], ["hidden"]),
        helper.make_node("Div", ["hidden", "temperature"], ["y"]),
    ]
    save_graph(nodes, [("x", 1, ["n", 4]), ("temperature", 1, [])], [("y", 1, ["n", 4])])
    assert "--constant" in predicted(status=2)
    session = onnxruntime.InferenceSession("model.onnx")
    theirs = session.run(None, {"x": X, "temperature": np.array(2.5, "f")})[0]
    np.testing.assert_allclose(predicted("--constant", "temperature=2.5"), theirs, atol=1e-6)
    np.testing.assert_allclose(predicted("--model-output", "hidden"), np.tanh(X), atol=1e-6)


def export(estimator, y, **options):
    Path("model.onnx").write_bytes(
        skl2onnx.to_onnx(estimator.fit(X, y), X[:1], **options).SerializeToString()
    )
    return estimator


@pytest.mark.filterwarnings("ignore:Stochastic Optimizer")
@pytest.mark.parametrize("classes", [2, 3])
@pytest.mark.parametrize("scaler", [preprocessing.StandardScaler, preprocessing.MinMaxScaler])
def test_a_scikit_learn_classifier_gives_its_probabilities_and_retrains(scaler, classes):
    y = X[:, :classes].argmax(1)
    layers = neural_network.MLPClassifier((5,), max_iter=20, random_state=0)
    estimator = export(pipeline.make_pipeline(scaler(), layers), y)
    np.testing.assert_array_equal(predicted(), estimator.predict(X))
    probabilities = predicted("--model-output", "output_probability")
    np.testing.assert_allclose(probabilities, estimator.predict_proba(X), atol=1e-6)
    write_project("model.onnx", X, y, optimizer="adam", learning_rate=0.05, epochs=30)
    losses = retrain()["instances"][0]["curve"]["loss"]
    assert losses[-1] < losses[0] / 2


@pytest.mark.filterwarnings("ignore:Stochastic Optimizer")
def test_a_scikit_learn_regressor_is_read_and_a_forest_gets_advice_that_fits():
    estimator = export(neural_network.MLPRegressor(max_iter=20, random_state=0), Y[:, 0])
    np.testing.assert_allclose(predicted().ravel(), estimator.predict(X), atol=1e-6)
    export(ensemble.RandomForestRegressor(2), Y[:, 0])
    message = predicted(status=2)
    assert "--from-script" in message
    assert "Keras" not in message
