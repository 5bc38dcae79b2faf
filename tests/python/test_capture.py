import json
from pathlib import Path

import deepassay
import numpy as np
import pytest

pytestmark = pytest.mark.usefixtures("preloaded")


def survey():
    """The folder of the newest one."""
    records = Path(".deepassay/programs/surveys").glob("*/*/engine-*.json")
    return max(records, key=lambda record: record.stat().st_mtime).parent


def capture(script, *arguments):
    """The result, and the training settings of the engine's copy."""
    result = deepassay.run("init", from_script=script, script_arguments=arguments, force=True)
    assert f"script: {script}" in Path("deepassay.yaml").read_text()
    return result, json.loads(next(survey().glob("engine-*.json")).read_text())["training"]


def assert_checked(result):
    assert (result["route"], result["not_carried_over"]) == ("engine", [])
    assert result["check"]["steps"] == 3
    assert max(result["check"]["outputs"], result["check"]["loss"]) < 1e-4
    assert result["check"]["weights"] < 0.01
    metric, loss = result["check"]["final"]
    assert metric["lowest"] <= metric["script"] <= metric["highest"]
    assert loss["lowest"] <= loss["script"] <= loss["highest"]


def assert_captured(result, accuracy):
    assert_checked(result)
    assert deepassay.run("train")["mean"]["metric"] > accuracy


def mutant_ids(*operators):
    plan = deepassay.run("mutate", dry_run=True, operator=operators)
    return [mutant["id"] for mutant in plan["mutants"]]


def test_the_pytorch_example_keeps_its_names_and_schedule(folder, real_python):
    result, training = capture("pytorch_mnist.py", "--epochs", "4", "--batch-size=32")
    assert_captured(result, 0.85)
    assert training["schedule"] == pytest.approx([1, 0.7, 0.49, 0.343])
    assert training["batch_size"] == 32
    assert mutant_ids("remove_bias")[0] == "remove_bias@conv1"
    assert "change_dropout_rate:0.75@drop" in mutant_ids("RCD")
    assert not Path("mnist.pt").exists()


def test_the_keras_example_is_captured(folder, real_python):
    result, training = capture("keras_mnist.py")
    assert_captured(result, 0.3)
    assert training["validation_split"] == 0.1


def test_a_bidirectional_lstm_is_captured(folder):
    import pandas

    random = np.random.default_rng(0)
    for name, rows in (("train", 1500), ("test", 100)):
        labels = random.integers(0, 2, rows)
        texts = [
            " ".join(random.choice([["dull", "film"], ["fine", "film"]][label], 6))
            for label in labels
        ]
        pandas.DataFrame({"text": texts, "label": labels}).to_csv(f"{name}.csv.gz")
    result, training = capture("keras_imdb.py")
    assert_captured(result, 0.8)
    assert training["validation_data"] == "test"
    assert "stand in" in result["guesses"][0]


def test_fine_tuning_with_groups_warm_up_and_weights(folder):
    import torch

    torch.manual_seed(0)
    body = torch.nn.Sequential(torch.nn.Linear(6, 16), torch.nn.BatchNorm1d(16))
    torch.nn.init.uniform_(body[1].weight, 0.5, 1.5)
    torch.save(body.state_dict(), "body.pt")
    result, training = capture("torch_loop.py", "tune", "adamw", "balanced", "smooth")
    assert_checked(result)
    # In PyTorch, 20 seeds of this script have a mean accuracy of 0.467 and a deviation of 0.1.
    assert deepassay.run("train", instances=20)["mean"]["metric"] == pytest.approx(0.467, abs=0.1)
    assert (training["reinitialize"], training["class_weights"]) == (["head"], [1, 2, 4])
    for part in ('"rate_factor": 0.1', "[[0, 0.1"):
        assert part in json.dumps(training).replace("0.0,", "0,")
    assert len(mutant_ids("LCW", "TWS", "FRP")) == 3
    head = next(
        layer
        for layer in json.loads((survey() / "model.json").read_text())["graph"]["layers"]
        if layer["name"] == "head"
    )
    assert head["fields"]["kernel_initializer"]["stddev"] == pytest.approx((2 / 19) ** 0.5)


def test_one_cycle_moves_the_momentum_too(folder):
    result, training = capture("torch_loop.py")
    assert_captured(result, 0.75)
    assert "momentum_schedule" in json.dumps(training)
    assert '"l2_decay": 0.01' in json.dumps(training)


@pytest.mark.parametrize(
    ("habits", "causes"),
    [
        (["cumsum"], ["the operation cumsum"]),
        (["penalty"], ["may add to its loss"]),
        (["doubled"], ["'head/bias' differs"]),
        (
            ["augment", "no_eval", "first_epoch"],
            ["augmentation in Rows", "its best", "model.eval()"],
        ),
    ],
)
def test_what_is_not_carried_over_is_named(folder, habits, causes):
    result, training = capture("torch_loop.py", *habits)
    assert result["route"] == "program"
    assert training is None
    for cause in causes:
        assert cause in " ".join(result["not_carried_over"])


def test_keras_2_with_a_checkpoint_and_class_weights(folder):
    result, training = capture("keras_fit.py", "keras2", "tune")
    assert_captured(result, 0.6)
    assert result["framework"].startswith("tf_keras 2")
    assert training["early_stopping"]["restore_best_weights"]
    assert training["schedule"][:2] == pytest.approx([1, 0.8])
    assert (training["class_weights"], training["start"]) == ([1, 2, 4], "file")


def test_keras_3_with_a_lazy_set_and_warm_up(folder):
    result, training = capture("keras_fit.py", "lazy", "warm_up")
    assert_captured(result, 0.75)
    assert training["batch_size"] == 25
    assert training["optimizer"]["weight_decay"] == pytest.approx(0.1)


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("print('hello')", "ended without training"),
        ("import absent_module", "No module named 'absent_module'"),
        ("import os; os._exit(0)", "without a normal exit"),
    ],
)
def test_a_script_that_trains_nothing_gets_the_cause(folder, capsys, source, message):
    Path("train.py").write_text(source)
    with pytest.raises(deepassay.InputError) as error:
        capture("train.py")
    assert message in str(error.value) + capsys.readouterr().err
    assert not Path("deepassay.yaml").exists()


def test_ordinary_habits_do_not_mislead_the_hook(folder):
    result, training = capture("torch_habits.py")
    assert_captured(result, 0.7)
    assert len(np.load(survey() / "test.y.npy")) == 100
    assert "start" not in training
    assert capture("torch_habits.py", "unfreeze", "flip")[0]["not_carried_over"] == [
        "the loop changes its batches before the model gets them",
        "it changes which parameters it trains",
    ]
    assert deepassay.run("train")["mean"]["metric"] > 0.7
