# `make docs` writes this file, with scripts/generate.py.
"""One function for each command, whose parameters are the command's flags.

Each returns the command's Result. A parameter that is left out has the default that its
description gives in brackets. All functions also take these:

    project: The project file [deepassay.yaml]
    project_folder: Where its paths start [the folder of that file]
    out: Results and the report [deepassay-out, beside the project file]
    store: Trained instances [.deepassay, beside the project file]
    jobs: Instances trained at once [one for each core]
    seed: Overrides the project's seed
    device: cpu or cuda[:N] [cpu]
    compat: Give the numbers of deepcrime, dissertation, pmt or deepfault
    keep_weights: Store the weights of all, originals or none [all]
"""

from collections.abc import Sequence
from typing import Literal

from numpy.typing import ArrayLike

from deepassay.program import PathLike, call
from deepassay.result import Result


def demo(
    folder: PathLike | None = None,
    *,
    dry_run: bool = False,
    operator: str | Sequence[str] | None = None,
    instances: int | None = None,
    grid: Literal["default", "full"] | None = None,
    search: Literal["grid", "binary"] | None = None,
    test: str | None = None,
    allow_weak_original: bool = False,
    fail_under: float | str | None = None,
    budget: float | str | None = None,
    max_instances: int | None = None,
    false_alarms: float | str | None = None,
    quick: bool = False,
    early_stop: bool = False,
    posterior: bool = False,
    pool: int | None = None,
    bands: float | Sequence[float] | None = None,
    shard: str | None = None,
    metric_files: bool = False,
    all: bool = False,
    runner: Literal["local", "slurm"] | None = None,
    detach: bool = False,
    project: PathLike | None = None,
    project_folder: PathLike | None = None,
    out: PathLike | None = None,
    store: PathLike | None = None,
    jobs: int | None = None,
    seed: int | None = None,
    device: str | None = None,
    compat: str | None = None,
    keep_weights: Literal["all", "originals", "none"] | None = None,
) -> Result:
    """Try it on a digit classifier, with 5,000 MNIST digits that are included.

    Args:
        folder: Where its project goes [deepassay-demo]
        dry_run: List the mutants and estimate time and disk; train nothing
        operator: Only these operators, by name or code; repeat it or use commas
        instances: Trainings of each mutant [20]
        grid: A few values for each operator, or all published values on all layers
        search: For operators with a strength: every grid value, or the mildest kill
        test: The statistical test [glm]
        allow_weak_original: Go on if the original does no better than a guess, or worse than the
            model file
        fail_under: Exit with 1 if the test set's k-score is lower: 0.8 or 80%
        budget: Report what is decided after this time, such as 10m [no limit]
        max_instances: The same after so many instances, whether trained now or stored
        false_alarms: The fraction of healthy runs that acceptance.json may fail [5%]
        quick: Edit the trained model instead of retraining it: fast, but less realistic
        early_stop: Predict each verdict on the test set from as few instances as it needs
        posterior: Train larger pools, and give each kill a probability
        pool: For --posterior, instances of each mutant [100]
        bands: The ratios between which a posterior's verdict is inconclusive [0.87,1.15]
        shard: Train only part K of N, and write no report
        metric_files: Also write each instance's test metric into metrics/, for 'stats'
        all: Every method, as 'run' does
        runner: Where the work is done [local]
        detach: Let Slurm carry on, so that you can log out
    """
    return call("demo", locals(), positional=["folder"])


def init(
    model: PathLike | None = None,
    *,
    weights: PathLike | None = None,
    model_output: str | None = None,
    constant: str | Sequence[str] | None = None,
    train: PathLike | None = None,
    test: PathLike | None = None,
    split: float | str | None = None,
    train_labels: PathLike | None = None,
    test_labels: PathLike | None = None,
    label: int | str | None = None,
    inputs: str | Sequence[str] | None = None,
    encode_ids: Literal["sorted", "appearance"] | None = None,
    missing: Literal["drop", "mean"] | None = None,
    drop: str | Sequence[str] | None = None,
    categories: str | Sequence[str] | None = None,
    ids: str | Sequence[str] | None = None,
    data_key: str | Sequence[str] | None = None,
    classes: int | str | Sequence[int | str] | None = None,
    text: str | None = None,
    vocabulary: PathLike | None = None,
    files: str | None = None,
    size: int | Sequence[int] | None = None,
    task: Literal["classification", "regression", "multilabel", "segmentation", "forecast"]
    | None = None,
    fine_tune: bool = False,
    from_script: PathLike | None = None,
    from_module: str | None = None,
    python: PathLike | None = None,
    as_program: bool = False,
    force: bool = False,
    script_arguments: Sequence[str] | None = None,
    project: PathLike | None = None,
    project_folder: PathLike | None = None,
    out: PathLike | None = None,
    store: PathLike | None = None,
    jobs: int | None = None,
    seed: int | None = None,
    device: str | None = None,
    compat: str | None = None,
    keep_weights: Literal["all", "originals", "none"] | None = None,
) -> Result:
    """Write a project file for your model and data, or your training script.

    Args:
        model: .keras, .h5, Keras' .json, .onnx, or our own .json
        weights: For a .json model [the file beside it]
        model_output: Of several outputs, the one to use, or an ONNX file's inner value [the first]
        constant: For an ONNX input that is one number for the whole batch
        train: Training data: npz, HDF5, CSV, Parquet, JSON lines, a folder, or npy or idx inputs
        test: Test data; with a model, enough for 'mutate --quick'
        split: Without --test, the fraction to split off for it [0.2]
        train_labels: Training labels, if in a file of their own
        test_labels: Test labels, if in a file of their own
        label: The table's column (also by index from 0) or the archive's array to predict
        inputs: The columns or arrays that go into the model
        encode_ids: Numbers the values of the --inputs columns from 0, in this order
        missing: What becomes of a table's blanks
        drop: The table's columns to leave out
        categories: The table's columns of categories, beside those of words
        ids: The table's columns of ids that the model takes
        data_key: Any other key for the sets, as in take=5000 or 'ignore=[txt]'
        classes: The labels in the order of the model's outputs
        text: The table's column of texts
        vocabulary: The words and ids that the model was trained with
        files: The table's column that names or holds images or clips
        size: For images in files of their own [the model's]
        task: Overrides the guess from the labels: classification, regression, multilabel,
            segmentation or forecast
        fine_tune: Training starts from the model file's weights
        from_script: Run this training script or notebook and record it; its arguments follow --
        from_module: The same for a module that you run with 'python -m'
        python: The Python that runs it [the one on the PATH]
        as_program: Have the script itself run for each training
        force: Update an existing project file, and keep its other sections
        script_arguments: The script's arguments
    """
    return call("init", locals(), positional=["model"], repeated=["constant", "data_key"])


def check(
    model: PathLike | None = None,
    *,
    weights: PathLike | None = None,
    model_output: str | None = None,
    constant: str | Sequence[str] | None = None,
    input_shape: int | Sequence[int] | None = None,
    project: PathLike | None = None,
    project_folder: PathLike | None = None,
    out: PathLike | None = None,
    store: PathLike | None = None,
    jobs: int | None = None,
    seed: int | None = None,
    device: str | None = None,
    compat: str | None = None,
    keep_weights: Literal["all", "originals", "none"] | None = None,
) -> Result:
    """Show a project's layers, data and score, or a model file's layers.

    Args:
        model: .keras, .h5, Keras' .json, .onnx, or our own .json
        weights: For a .json model [the file beside it]
        model_output: Of several outputs, the one to use, or an ONNX file's inner value [the first]
        constant: For an ONNX input that is one number for the whole batch
        input_shape: Of one sample, if the model file leaves it open
    """
    return call("check", locals(), positional=["model"], repeated=["constant"])


def train(
    *,
    instances: int | None = None,
    save: PathLike | None = None,
    runner: Literal["local", "slurm"] | None = None,
    detach: bool = False,
    project: PathLike | None = None,
    project_folder: PathLike | None = None,
    out: PathLike | None = None,
    store: PathLike | None = None,
    jobs: int | None = None,
    seed: int | None = None,
    device: str | None = None,
    compat: str | None = None,
    keep_weights: Literal["all", "originals", "none"] | None = None,
) -> Result:
    """Train the original model and score it.

    Args:
        instances: How many times [1]
        save: Write instance 0 as a model file
        runner: Where the work is done [local]
        detach: Let Slurm carry on, so that you can log out
    """
    return call("train", locals())


def run(
    *,
    budget: float | str | None = None,
    only: str | Sequence[str] | None = None,
    skip: str | Sequence[str] | None = None,
    pull_request: bool = False,
    no_baseline: bool = False,
    operator: str | Sequence[str] | None = None,
    instances: int | None = None,
    grid: Literal["default", "full"] | None = None,
    search: Literal["grid", "binary"] | None = None,
    test: str | None = None,
    allow_weak_original: bool = False,
    runner: Literal["local", "slurm"] | None = None,
    detach: bool = False,
    project: PathLike | None = None,
    project_folder: PathLike | None = None,
    out: PathLike | None = None,
    store: PathLike | None = None,
    jobs: int | None = None,
    seed: int | None = None,
    device: str | None = None,
    compat: str | None = None,
    keep_weights: Literal["all", "originals", "none"] | None = None,
) -> Result:
    """Do everything that applies, apply the gates and write one report.

    Args:
        budget: For all steps, such as 10m or 8h [1h]
        only: Of diagnose, localize, map, metamorphic, generate, repair, mutate, accept and
            strengthen
        skip: Not these
        pull_request: Only a cheap campaign: fixed mutants, on a sample of the data
        no_baseline: Leave out that gate, as to make a first or a new baseline
        operator: Only these operators, by name or code; repeat it or use commas
        instances: Trainings of each mutant [20]
        grid: A few values for each operator, or all published values on all layers
        search: For operators with a strength: every grid value, or the mildest kill
        test: The statistical test [glm]
        allow_weak_original: Go on if the original does no better than a guess, or worse than the
            model file
        runner: Where the work is done [local]
        detach: Let Slurm carry on, so that you can log out
    """
    return call("run", locals())


def diagnose(
    script: PathLike | None = None,
    *script_arguments: str,
    module: str | None = None,
    python: PathLike | None = None,
    budget: float | str | None = None,
    steps: int | None = None,
    ignore: str | Sequence[str] | None = None,
    project: PathLike | None = None,
    project_folder: PathLike | None = None,
    out: PathLike | None = None,
    store: PathLike | None = None,
    jobs: int | None = None,
    seed: int | None = None,
    device: str | None = None,
    compat: str | None = None,
    keep_weights: Literal["all", "originals", "none"] | None = None,
) -> Result:
    """Find the bugs in a training script, with their lines and fixes.

    Args:
        script: A training script or a notebook; its arguments follow '--' [the project's]
        script_arguments: The script's
        module: A module, as for python -m
        python: The Python that runs it [the one on the PATH]
        budget: For trying fixes, such as 10m; 0 tries none [90s]
        steps: Stop after so many steps, and try no fixes [all steps]
        ignore: Say nothing of what these checks find
    """
    return call("diagnose", locals(), positional=["script", "script_arguments"])


def mutate(
    *,
    dry_run: bool = False,
    operator: str | Sequence[str] | None = None,
    instances: int | None = None,
    grid: Literal["default", "full"] | None = None,
    search: Literal["grid", "binary"] | None = None,
    test: str | None = None,
    allow_weak_original: bool = False,
    fail_under: float | str | None = None,
    budget: float | str | None = None,
    max_instances: int | None = None,
    false_alarms: float | str | None = None,
    quick: bool = False,
    early_stop: bool = False,
    posterior: bool = False,
    pool: int | None = None,
    bands: float | Sequence[float] | None = None,
    shard: str | None = None,
    metric_files: bool = False,
    runner: Literal["local", "slurm"] | None = None,
    detach: bool = False,
    project: PathLike | None = None,
    project_folder: PathLike | None = None,
    out: PathLike | None = None,
    store: PathLike | None = None,
    jobs: int | None = None,
    seed: int | None = None,
    device: str | None = None,
    compat: str | None = None,
    keep_weights: Literal["all", "originals", "none"] | None = None,
) -> Result:
    """Find out which training faults the test set would notice.

    Args:
        dry_run: List the mutants and estimate time and disk; train nothing
        operator: Only these operators, by name or code; repeat it or use commas
        instances: Trainings of each mutant [20]
        grid: A few values for each operator, or all published values on all layers
        search: For operators with a strength: every grid value, or the mildest kill
        test: The statistical test [glm]
        allow_weak_original: Go on if the original does no better than a guess, or worse than the
            model file
        fail_under: Exit with 1 if the test set's k-score is lower: 0.8 or 80%
        budget: Report what is decided after this time, such as 10m [no limit]
        max_instances: The same after so many instances, whether trained now or stored
        false_alarms: The fraction of healthy runs that acceptance.json may fail [5%]
        quick: Edit the trained model instead of retraining it: fast, but less realistic
        early_stop: Predict each verdict on the test set from as few instances as it needs
        posterior: Train larger pools, and give each kill a probability
        pool: For --posterior, instances of each mutant [100]
        bands: The ratios between which a posterior's verdict is inconclusive [0.87,1.15]
        shard: Train only part K of N, and write no report
        metric_files: Also write each instance's test metric into metrics/, for 'stats'
        runner: Where the work is done [local]
        detach: Let Slurm carry on, so that you can log out
    """
    return call("mutate", locals())


def accept(
    model: PathLike | None = None,
    *,
    predictions: PathLike | None = None,
    labels: PathLike | None = None,
    criteria: PathLike | None = None,
    weights: PathLike | None = None,
    model_output: str | None = None,
    save_inputs: PathLike | None = None,
    project: PathLike | None = None,
    project_folder: PathLike | None = None,
    out: PathLike | None = None,
    store: PathLike | None = None,
    jobs: int | None = None,
    seed: int | None = None,
    device: str | None = None,
    compat: str | None = None,
    keep_weights: Literal["all", "originals", "none"] | None = None,
) -> Result:
    """Judge one new model by the assertions of a campaign.

    Args:
        model: .keras, .h5, .onnx or .json [the project's model file]
        predictions: In place of a model: its outputs on the test set, as .npy or .csv
        labels: Those of the predictions' rows [the test set's]
        criteria: The assertions [acceptance.json beside the project file, or else in the output
            folder]
        weights: For a .json model [the file beside it]
        model_output: Of several outputs, the one to use [the first]
        save_inputs: Only write the preprocessed test inputs, to run a model on them yourself
    """
    return call("accept", locals(), positional=["model"])


def strengthen(
    *,
    pool: PathLike | None = None,
    evaluations: int | None = None,
    seeds: str | None = None,
    guards: str | None = None,
    all_survivors: bool = False,
    set: str | None = None,
    max_inputs: int | None = None,
    operator: str | Sequence[str] | None = None,
    instances: int | None = None,
    grid: Literal["default", "full"] | None = None,
    search: Literal["grid", "binary"] | None = None,
    test: str | None = None,
    allow_weak_original: bool = False,
    runner: Literal["local", "slurm"] | None = None,
    detach: bool = False,
    project: PathLike | None = None,
    project_folder: PathLike | None = None,
    out: PathLike | None = None,
    store: PathLike | None = None,
    jobs: int | None = None,
    seed: int | None = None,
    device: str | None = None,
    compat: str | None = None,
    keep_weights: Literal["all", "originals", "none"] | None = None,
) -> Result:
    """Add the test inputs that would kill the surviving mutants.

    Args:
        pool: Labelled inputs to pick from [new ones are made]
        evaluations: New inputs to try for each survivor [8000]
        seeds: New inputs are made from up to 1,000 inputs of this set [the set itself]
        guards: How far they may move from their seeds [strict]
        all_survivors: Also aim at survivors that another measure of the set notices [on with
            --compat]
        set: One of the project's sets, or weak [test]
        max_inputs: The most inputs that are chosen [1000]
        operator: Only these operators, by name or code; repeat it or use commas
        instances: Trainings of each mutant [20]
        grid: A few values for each operator, or all published values on all layers
        search: For operators with a strength: every grid value, or the mildest kill
        test: The statistical test [glm]
        allow_weak_original: Go on if the original does no better than a guess, or worse than the
            model file
        runner: Where the work is done [local]
        detach: Let Slurm carry on, so that you can log out
    """
    return call("strengthen", locals())


def reduce(
    *,
    set: str | None = None,
    max_inputs: int | None = None,
    operator: str | Sequence[str] | None = None,
    instances: int | None = None,
    grid: Literal["default", "full"] | None = None,
    search: Literal["grid", "binary"] | None = None,
    test: str | None = None,
    allow_weak_original: bool = False,
    runner: Literal["local", "slurm"] | None = None,
    detach: bool = False,
    project: PathLike | None = None,
    project_folder: PathLike | None = None,
    out: PathLike | None = None,
    store: PathLike | None = None,
    jobs: int | None = None,
    seed: int | None = None,
    device: str | None = None,
    compat: str | None = None,
    keep_weights: Literal["all", "originals", "none"] | None = None,
) -> Result:
    """Find a small part of a test set that keeps its kills and its diversity.

    Args:
        set: One of the project's sets, or weak [test]
        max_inputs: The most inputs that are chosen [1000]
        operator: Only these operators, by name or code; repeat it or use commas
        instances: Trainings of each mutant [20]
        grid: A few values for each operator, or all published values on all layers
        search: For operators with a strength: every grid value, or the mildest kill
        test: The statistical test [glm]
        allow_weak_original: Go on if the original does no better than a guess, or worse than the
            model file
        runner: Where the work is done [local]
        detach: Let Slurm carry on, so that you can log out
    """
    return call("reduce", locals())


def metamorphic(
    *,
    full: bool = False,
    dry_run: bool = False,
    check: str | Sequence[str] | None = None,
    skip: str | Sequence[str] | None = None,
    curves: PathLike | None = None,
    trusted: PathLike | None = None,
    criterion: str | None = None,
    threshold: float | None = None,
    seeds: int | None = None,
    alpha: float | None = None,
    runner: Literal["local", "slurm"] | None = None,
    detach: bool = False,
    project: PathLike | None = None,
    project_folder: PathLike | None = None,
    out: PathLike | None = None,
    store: PathLike | None = None,
    jobs: int | None = None,
    seed: int | None = None,
    device: str | None = None,
    compat: str | None = None,
    keep_weights: Literal["all", "originals", "none"] | None = None,
) -> Result:
    """Find out whether the training program is implemented correctly.

    Args:
        full: Also the relations that retrain the model
        dry_run: List the checks that apply, and what they cost
        check: Only these checks or relations [all]
        skip: Not these
        curves: Only judge these loss curves, from any framework
        trusted: The curves of a version that is known to be right
        criterion: How curves are judged [seeds, if each variant has 3]
        threshold: Of sigma_max [9]
        seeds: Trainings of each variant [3]
        alpha: The most that the probability of any false alarm may be [0.05]
        runner: Where the work is done [local]
        detach: Let Slurm carry on, so that you can log out
    """
    return call("metamorphic", locals())


def map(
    *,
    class_: int | str | None = None,
    features: str | Sequence[str] | None = None,
    set: str | None = None,
    threshold: float | None = None,
    domain: str | None = None,
    cells: int | None = None,
    edges: str | None = None,
    budget: float | str | None = None,
    evaluations: int | None = None,
    search: str | Sequence[str] | None = None,
    guards: str | None = None,
    strength: float | None = None,
    wordnet: PathLike | None = None,
    lexicon: PathLike | None = None,
    explore: bool = False,
    instances: int | None = None,
    runner: Literal["local", "slurm"] | None = None,
    detach: bool = False,
    project: PathLike | None = None,
    project_folder: PathLike | None = None,
    out: PathLike | None = None,
    store: PathLike | None = None,
    jobs: int | None = None,
    seed: int | None = None,
    device: str | None = None,
    compat: str | None = None,
    keep_weights: Literal["all", "originals", "none"] | None = None,
) -> Result:
    """Find where the model is clearly worse, and which test labels are doubtful.

    Args:
        class_: Only the inputs of this class, by name or index [all]
        features: The domain's features, columns of the table, x[I] or label
        set: The project's set to study [test]
        threshold: A regression fails above it [the worst tenth fail]
        domain: outlines, photos, text or none [the one that suits the data]
        cells: Cells for each feature, or fewer if it has fewer whole values [25; 10 without a
            domain]
        edges: With deepatash, the last cell holds only the bound [even]
        budget: For searching, such as 90s or 5m [60s]
        evaluations: A budget in new inputs that the model sees, which repeats exactly
        search: steered, nsga2, ga, map-elites or map-elites-cs; more are rivals
        guards: How far an input may move from its seed [strict]
        strength: Scales the bounds on changes to photographs, up to 2 [1]
        wordnet: For texts: WordNet's folder or zip file [where packages put it]
        lexicon: For texts: the lists of opinion words [where packages put them]
        explore: Also fill the map with new inputs, by MAP-Elites
        instances: Ask this many trainings, and train those that the store lacks [the stored ones]
        runner: Where the work is done [local]
        detach: Let Slurm carry on, so that you can log out
    """
    return call("map", locals())


def generate(
    *,
    aim: str | None = None,
    slice: int | None = None,
    target: int | Sequence[int] | None = None,
    class_: int | str | None = None,
    features: str | Sequence[str] | None = None,
    set: str | None = None,
    threshold: float | None = None,
    domain: str | None = None,
    cells: int | None = None,
    edges: str | None = None,
    budget: float | str | None = None,
    evaluations: int | None = None,
    search: str | Sequence[str] | None = None,
    guards: str | None = None,
    strength: float | None = None,
    wordnet: PathLike | None = None,
    lexicon: PathLike | None = None,
    space: str | None = None,
    archive: int | None = None,
    until_full: bool = False,
    runner: Literal["local", "slurm"] | None = None,
    detach: bool = False,
    project: PathLike | None = None,
    project_folder: PathLike | None = None,
    out: PathLike | None = None,
    store: PathLike | None = None,
    jobs: int | None = None,
    seed: int | None = None,
    device: str | None = None,
    compat: str | None = None,
    keep_weights: Literal["all", "originals", "none"] | None = None,
) -> Result:
    """Make new inputs on which the model fails, where it is weak.

    Args:
        aim: Up to three weak slices, or a dark, a grey and a white cell [slices; cells if the map
            is set up]
        slice: Only this one of the slices that 'map' lists
        target: Only this cell of the map
        class_: Only the inputs of this class, by name or index [all]
        features: The domain's features, columns of the table, x[I] or label
        set: The project's set to study [test]
        threshold: A regression fails above it [the worst tenth fail]
        domain: outlines, photos, text or none [the one that suits the data]
        cells: Cells for each feature, or fewer if it has fewer whole values [25; 10 without a
            domain]
        edges: With deepatash, the last cell holds only the bound [even]
        budget: For searching, such as 90s or 5m [60s]
        evaluations: A budget in new inputs that the model sees, which repeats exactly
        search: steered, nsga2, ga, map-elites or map-elites-cs; more are rivals
        guards: How far an input may move from its seed [strict]
        strength: Scales the bounds on changes to photographs, up to 2 [1]
        wordnet: For texts: WordNet's folder or zip file [where packages put it]
        lexicon: For texts: the lists of opinion words [where packages put them]
        space: Where failures are kept apart: input, latent or explanation
        archive: Most failures for each target [81; 42 for texts]
        until_full: End a search once that many lie on its target
        runner: Where the work is done [local]
        detach: Let Slurm carry on, so that you can log out
    """
    return call("generate", locals())


def localize(
    *,
    class_: int | str | None = None,
    as_: int | str | None = None,
    formula: str | Sequence[str] | None = None,
    top: int | str | Sequence[int | str] | None = None,
    set: str | None = None,
    threshold: float | None = None,
    examine: int | None = None,
    sample: int | None = None,
    star: float | None = None,
    step: float | None = None,
    distance: float | str | None = None,
    seed_inputs: int | None = None,
    comparison: bool = False,
    experiment: bool = False,
    model: PathLike | Sequence[PathLike] | None = None,
    data: PathLike | None = None,
    csv: bool = False,
    dataset: Literal["mnist", "cifar10"] | None = None,
    save_synthesized: bool = False,
    logfile: PathLike | None = None,
    activation: str | None = None,
    runner: Literal["local", "slurm"] | None = None,
    detach: bool = False,
    project: PathLike | None = None,
    project_folder: PathLike | None = None,
    out: PathLike | None = None,
    store: PathLike | None = None,
    jobs: int | None = None,
    seed: int | None = None,
    device: str | None = None,
    compat: str | None = None,
    keep_weights: Literal["all", "originals", "none"] | None = None,
) -> Result:
    """Find out which neurons are to blame for the model's errors.

    Args:
        class_: The true class, by name or index [all]
        as_: Only its inputs that are taken for this class [any other]
        formula: correction, gradient, tarantula, ochiai, dstar or random [correction]
        top: How many suspects, or all [10]
        set: The project's set to analyse [test]
        threshold: A regression fails above it [the worst tenth fail]
        examine: Confusions, and classes, whose suspects are put to the test [5]
        sample: Most failing, and most passing, inputs to try silencing on [1000]
        star: DStar's exponent [3]
        step: Of synthesis, times the gradient [1; 10 for colour images]
        distance: Most change of a value's range [0.1; 0.033 for colour images]
        seed_inputs: Passing inputs that each synthesis starts from [10]
        comparison: A class's seeds are those of all its pairs, not random ones
        experiment: Every formula and k on every class and pair of classes
        model: In place of the project's; repeat it for --experiment
        data: In place of a project: MNIST's or CIFAR-10's folder
        csv: Also write DeepFaultGr's experiment_results/
        dataset: The same, naming its folder there
        save_synthesized: The same, with the synthesised inputs
        logfile: Append the settings and the results to it
        activation: Ignored, as by that tool
        runner: Where the work is done [local]
        detach: Let Slurm carry on, so that you can log out
    """
    return call("localize", locals(), repeated=["model"])


def repair(
    *,
    failures: PathLike | Sequence[PathLike] | None = None,
    layers: str | Sequence[str] | None = None,
    epochs: int | None = None,
    rounds: int | None = None,
    budget: float | str | None = None,
    learning_rate: float | None = None,
    held_out: float | str | None = None,
    share: float | str | None = None,
    vary: bool | None = None,
    threshold: float | None = None,
    runner: Literal["local", "slurm"] | None = None,
    detach: bool = False,
    project: PathLike | None = None,
    project_folder: PathLike | None = None,
    out: PathLike | None = None,
    store: PathLike | None = None,
    jobs: int | None = None,
    seed: int | None = None,
    device: str | None = None,
    compat: str | None = None,
    keep_weights: Literal["all", "originals", "none"] | None = None,
) -> Result:
    """Fine-tune the model on its failures, and save it in your format.

    Args:
        failures: An archive of failures to learn from; repeat it for more [those of generate, map
            and localize]
        layers: Only these layers may change; blamed takes those of localize's suspects [all that
            the project trains]
        epochs: Epochs of fine-tuning in each round [half the project's]
        rounds: The most rounds of searching and fine-tuning; 0 only fine-tunes, once [8]
        budget: No round starts that would end later [3m]
        learning_rate: The first learning rate, which falls linearly to 0 [the project's]
        held_out: The fraction of the failures that only judge the repair [0.5]
        share: The failures are repeated to fill this fraction of an epoch [0.05; up to 0.5 in
            rounds]
        vary: Rotate an image's repeats by up to 10 degrees, zoom them by 1.1 and shift them by 6%
            [for classes]
        threshold: A regression fails above it [the worst tenth fail]
        runner: Where the work is done [local]
        detach: Let Slurm carry on, so that you can log out
    """
    return call("repair", locals(), repeated=["failures"])


def stats_kill(
    *files: PathLike | ArrayLike,
    same: bool = False,
    lower_is_better: bool = False,
    two_sided: bool = False,
    test: str | None = None,
    column: int | str | None = None,
    operator: str | Sequence[str] | None = None,
    project: PathLike | None = None,
    project_folder: PathLike | None = None,
    out: PathLike | None = None,
    store: PathLike | None = None,
    jobs: int | None = None,
    seed: int | None = None,
    device: str | None = None,
    compat: str | None = None,
    keep_weights: Literal["all", "originals", "none"] | None = None,
) -> Result:
    """One kill test on all the values.

    Args:
        files: The original's metric file and then mutants' files or folders, or one folder of all
        same: Mutant instance i is an edit of original i
        lower_is_better: The metric is a loss or an error
        two_sided: A better mutant is killed too
        test: The statistical test [glm]
        column: Of a table, by name or index from 0
        operator: Only the files of these operators
    """
    return call("stats kill", locals(), positional=["files"])


def stats_flakiness(
    *files: PathLike | ArrayLike,
    same: bool = False,
    lower_is_better: bool = False,
    two_sided: bool = False,
    test: str | None = None,
    column: int | str | None = None,
    operator: str | Sequence[str] | None = None,
    instances: int | None = None,
    tests: int | None = None,
    repeats: int | None = None,
    project: PathLike | None = None,
    project_folder: PathLike | None = None,
    out: PathLike | None = None,
    store: PathLike | None = None,
    jobs: int | None = None,
    seed: int | None = None,
    device: str | None = None,
    compat: str | None = None,
    keep_weights: Literal["all", "originals", "none"] | None = None,
) -> Result:
    """How often repeats of that test kill.

    Args:
        files: The original's metric file and then mutants' files or folders, or one folder of all
        same: Mutant instance i is an edit of original i
        lower_is_better: The metric is a loss or an error
        two_sided: A better mutant is killed too
        test: The statistical test [glm]
        column: Of a table, by name or index from 0
        operator: Only the files of these operators
        instances: On each side of one test [20]
        tests: On each resample or split of the pools [100]
        repeats: Splits of the pools [50]
    """
    return call("stats flakiness", locals(), positional=["files"])


def stats_posterior(
    *files: PathLike | ArrayLike,
    same: bool = False,
    lower_is_better: bool = False,
    two_sided: bool = False,
    test: str | None = None,
    column: int | str | None = None,
    operator: str | Sequence[str] | None = None,
    instances: int | None = None,
    tests: int | None = None,
    bags: int | None = None,
    bands: float | Sequence[float] | None = None,
    project: PathLike | None = None,
    project_folder: PathLike | None = None,
    out: PathLike | None = None,
    store: PathLike | None = None,
    jobs: int | None = None,
    seed: int | None = None,
    device: str | None = None,
    compat: str | None = None,
    keep_weights: Literal["all", "originals", "none"] | None = None,
) -> Result:
    """The probability of a kill, with its interval and verdict.

    Args:
        files: The original's metric file and then mutants' files or folders, or one folder of all
        same: Mutant instance i is an edit of original i
        lower_is_better: The metric is a loss or an error
        two_sided: A better mutant is killed too
        test: The statistical test [glm]
        column: Of a table, by name or index from 0
        operator: Only the files of these operators
        instances: On each side of one test [20]
        tests: On each resample or split of the pools [100]
        bags: Resamples of the pools [100]
        bands: The ratios between which a posterior's verdict is inconclusive [0.87,1.15]
    """
    return call("stats posterior", locals(), positional=["files"])


def stats_error(
    *files: PathLike | ArrayLike,
    same: bool = False,
    lower_is_better: bool = False,
    two_sided: bool = False,
    test: str | None = None,
    column: int | str | None = None,
    operator: str | Sequence[str] | None = None,
    instances: int | None = None,
    tests: int | None = None,
    bags: int | None = None,
    repeats: int | None = None,
    project: PathLike | None = None,
    project_folder: PathLike | None = None,
    out: PathLike | None = None,
    store: PathLike | None = None,
    jobs: int | None = None,
    seed: int | None = None,
    device: str | None = None,
    compat: str | None = None,
    keep_weights: Literal["all", "originals", "none"] | None = None,
) -> Result:
    """The Monte-Carlo error of that posterior.

    Args:
        files: The original's metric file and then mutants' files or folders, or one folder of all
        same: Mutant instance i is an edit of original i
        lower_is_better: The metric is a loss or an error
        two_sided: A better mutant is killed too
        test: The statistical test [glm]
        column: Of a table, by name or index from 0
        operator: Only the files of these operators
        instances: On each side of one test [20]
        tests: On each resample or split of the pools [100]
        bags: Resamples of the pools [100]
        repeats: Of the whole posterior [100]
    """
    return call("stats error", locals(), positional=["files"])


def stats_sampling(
    *files: PathLike | ArrayLike,
    same: bool = False,
    lower_is_better: bool = False,
    two_sided: bool = False,
    test: str | None = None,
    column: int | str | None = None,
    operator: str | Sequence[str] | None = None,
    instances: int | None = None,
    tests: int | None = None,
    bags: int | None = None,
    repeats: int | None = None,
    subpools: int | None = None,
    sizes: int | Sequence[int] | None = None,
    project: PathLike | None = None,
    project_folder: PathLike | None = None,
    out: PathLike | None = None,
    store: PathLike | None = None,
    jobs: int | None = None,
    seed: int | None = None,
    device: str | None = None,
    compat: str | None = None,
    keep_weights: Literal["all", "originals", "none"] | None = None,
) -> Result:
    """How the posterior depends on the size of the pools.

    Args:
        files: The original's metric file and then mutants' files or folders, or one folder of all
        same: Mutant instance i is an edit of original i
        lower_is_better: The metric is a loss or an error
        two_sided: A better mutant is killed too
        test: The statistical test [glm]
        column: Of a table, by name or index from 0
        operator: Only the files of these operators
        instances: On each side of one test [20]
        tests: On each resample or split of the pools [100]
        bags: Resamples of the pools [100]
        repeats: Of the whole posterior [100]
        subpools: For each size [30]
        sizes: Of the sub-pools [25, 50, ..., 175, 190]
    """
    return call("stats sampling", locals(), positional=["files"])


def compare(
    baseline: PathLike,
    result: PathLike | None = None,
    *,
    project: PathLike | None = None,
    project_folder: PathLike | None = None,
    out: PathLike | None = None,
    store: PathLike | None = None,
    jobs: int | None = None,
    seed: int | None = None,
    device: str | None = None,
    compat: str | None = None,
    keep_weights: Literal["all", "originals", "none"] | None = None,
) -> Result:
    """Find out whether a campaign is worse than a baseline, beyond the noise of seeds.

    Args:
        baseline: A baseline.json, mutation.json or run.json
        result: [mutation.json in the output folder]
    """
    return call("compare", locals(), positional=["baseline", "result"])


def study(
    file: PathLike,
    *,
    size: str | None = None,
    data: PathLike | None = None,
    let: str | Sequence[str] | None = None,
    dry_run: bool = False,
    runner: Literal["local", "slurm"] | None = None,
    detach: bool = False,
    project: PathLike | None = None,
    project_folder: PathLike | None = None,
    out: PathLike | None = None,
    store: PathLike | None = None,
    jobs: int | None = None,
    seed: int | None = None,
    device: str | None = None,
    compat: str | None = None,
    keep_weights: Literal["all", "originals", "none"] | None = None,
) -> Result:
    """Sweep subjects, settings and repeats of any command, and compare the results.

    Args:
        file: The study
        size: One of its sizes [the first]
        data: What $data stands for [.]
        let: Overrides one of its variables; repeat it
        dry_run: Check it and list its runs
        runner: Where the work is done [local]
        detach: Let Slurm carry on, so that you can log out
    """
    return call("study", locals(), positional=["file"], repeated=["let"])


def evaluate(
    *models: PathLike,
    output: PathLike | None = None,
    set: str | None = None,
    architecture: PathLike | None = None,
    model_output: str | None = None,
    project: PathLike | None = None,
    project_folder: PathLike | None = None,
    out: PathLike | None = None,
    store: PathLike | None = None,
    jobs: int | None = None,
    seed: int | None = None,
    device: str | None = None,
    compat: str | None = None,
    keep_weights: Literal["all", "originals", "none"] | None = None,
) -> Result:
    """Write a metric file for models that were trained elsewhere.

    Args:
        models: A folder of model files, or the files
        output: The metric file [metrics.csv in the output folder]
        set: The project's set to score them on [test]
        architecture: For files that hold only weights
        model_output: Of several outputs, the one to use [the first]
    """
    return call("evaluate", locals(), positional=["models"])


def dissertation_run(
    config: PathLike,
    *,
    data: PathLike | None = None,
    subject: str | None = None,
    criterion: Literal["k_score", "d_score"] | None = None,
    mode: Literal["test", "train", "test_weak", "weak_test"] | None = None,
    dry_run: bool = False,
    operator: str | Sequence[str] | None = None,
    instances: int | None = None,
    grid: Literal["default", "full"] | None = None,
    search: Literal["grid", "binary"] | None = None,
    test: str | None = None,
    allow_weak_original: bool = False,
    fail_under: float | str | None = None,
    false_alarms: float | str | None = None,
    posterior: bool = False,
    pool: int | None = None,
    bands: float | Sequence[float] | None = None,
    shard: str | None = None,
    metric_files: bool = False,
    runner: Literal["local", "slurm"] | None = None,
    detach: bool = False,
    project: PathLike | None = None,
    project_folder: PathLike | None = None,
    out: PathLike | None = None,
    store: PathLike | None = None,
    jobs: int | None = None,
    seed: int | None = None,
    device: str | None = None,
    compat: str | None = None,
    keep_weights: Literal["all", "originals", "none"] | None = None,
) -> Result:
    """Run one of its YAML configs on our example of that subject.

    Args:
        config: One of the tool's configs
        data: The folder with the subject's data [.]
        subject: Its folder under results/
        criterion: Only this one
        mode: Only this set
        dry_run: List the mutants and estimate time and disk; train nothing
        operator: Only these operators, by name or code; repeat it or use commas
        instances: Trainings of each mutant [20]
        grid: A few values for each operator, or all published values on all layers
        search: For operators with a strength: every grid value, or the mildest kill
        test: The statistical test [glm]
        allow_weak_original: Go on if the original does no better than a guess, or worse than the
            model file
        fail_under: Exit with 1 if the test set's k-score is lower: 0.8 or 80%
        false_alarms: The fraction of healthy runs that acceptance.json may fail [5%]
        posterior: Train larger pools, and give each kill a probability
        pool: For --posterior, instances of each mutant [100]
        bands: The ratios between which a posterior's verdict is inconclusive [0.87,1.15]
        shard: Train only part K of N, and write no report
        metric_files: Also write each instance's test metric into metrics/, for 'stats'
        runner: Where the work is done [local]
        detach: Let Slurm carry on, so that you can log out
    """
    return call("dissertation run", locals(), positional=["config"])


def dissertation_export(
    *,
    subject: str | None = None,
    criterion: Literal["k_score", "d_score"] | None = None,
    mode: Literal["test", "train", "test_weak", "weak_test"] | None = None,
    dry_run: bool = False,
    operator: str | Sequence[str] | None = None,
    instances: int | None = None,
    grid: Literal["default", "full"] | None = None,
    search: Literal["grid", "binary"] | None = None,
    test: str | None = None,
    allow_weak_original: bool = False,
    fail_under: float | str | None = None,
    false_alarms: float | str | None = None,
    posterior: bool = False,
    pool: int | None = None,
    bands: float | Sequence[float] | None = None,
    shard: str | None = None,
    metric_files: bool = False,
    runner: Literal["local", "slurm"] | None = None,
    detach: bool = False,
    project: PathLike | None = None,
    project_folder: PathLike | None = None,
    out: PathLike | None = None,
    store: PathLike | None = None,
    jobs: int | None = None,
    seed: int | None = None,
    device: str | None = None,
    compat: str | None = None,
    keep_weights: Literal["all", "originals", "none"] | None = None,
) -> Result:
    """Run your project's campaign, and write it in the layout of its results/.

    Args:
        subject: Its folder under results/
        criterion: Only this one
        mode: Only this set
        dry_run: List the mutants and estimate time and disk; train nothing
        operator: Only these operators, by name or code; repeat it or use commas
        instances: Trainings of each mutant [20]
        grid: A few values for each operator, or all published values on all layers
        search: For operators with a strength: every grid value, or the mildest kill
        test: The statistical test [glm]
        allow_weak_original: Go on if the original does no better than a guess, or worse than the
            model file
        fail_under: Exit with 1 if the test set's k-score is lower: 0.8 or 80%
        false_alarms: The fraction of healthy runs that acceptance.json may fail [5%]
        posterior: Train larger pools, and give each kill a probability
        pool: For --posterior, instances of each mutant [100]
        bands: The ratios between which a posterior's verdict is inconclusive [0.87,1.15]
        shard: Train only part K of N, and write no report
        metric_files: Also write each instance's test metric into metrics/, for 'stats'
        runner: Where the work is done [local]
        detach: Let Slurm carry on, so that you can log out
    """
    return call("dissertation export", locals())


def dissertation_score(
    folder: PathLike | None = None,
    *,
    config: PathLike | None = None,
    test: str | None = None,
    model_type: str | None = None,
    subject: str | None = None,
    criterion: Literal["k_score", "d_score"] | None = None,
    mode: Literal["test", "train", "test_weak", "weak_test"] | None = None,
    project: PathLike | None = None,
    project_folder: PathLike | None = None,
    out: PathLike | None = None,
    store: PathLike | None = None,
    jobs: int | None = None,
    seed: int | None = None,
    device: str | None = None,
    compat: str | None = None,
    keep_weights: Literal["all", "originals", "none"] | None = None,
) -> Result:
    """Give the k-scores and d-scores of a folder in that layout.

    Args:
        folder: The tool's results/ folder [results]
        config: Only what this config names
        test: The statistical test [GLM]
        model_type: Ignored, as by the tool
        subject: Its folder under results/
        criterion: Only this one
        mode: Only this set
    """
    return call("dissertation score", locals(), positional=["folder"])


def predict(
    model: PathLike,
    *,
    weights: PathLike | None = None,
    model_output: str | None = None,
    constant: str | Sequence[str] | None = None,
    input: PathLike | Sequence[PathLike] | None = None,
    output: PathLike,
    gradient: PathLike | Sequence[PathLike] | None = None,
    gradient_of: int | None = None,
    project: PathLike | None = None,
    project_folder: PathLike | None = None,
    out: PathLike | None = None,
    store: PathLike | None = None,
    jobs: int | None = None,
    seed: int | None = None,
    device: str | None = None,
    compat: str | None = None,
    keep_weights: Literal["all", "originals", "none"] | None = None,
) -> Result:
    """Run a model file on arrays.

    Args:
        model: .keras, .h5, Keras' .json, .onnx, or our own .json
        weights: For a .json model [the file beside it]
        model_output: Of several outputs, the one to use, or an ONNX file's inner value [the first]
        constant: For an ONNX input that is one number for the whole batch
        input: Samples in the model's own layout; once for each input
        output: Where the model's output goes
        gradient: Also the gradient of each sample's largest output, for each input in turn
        gradient_of: This element of the output instead, from 0
    """
    return call(
        "predict", locals(), positional=["model"], repeated=["constant", "input", "gradient"]
    )


def convert(
    model: PathLike,
    *,
    weights: PathLike | None = None,
    model_output: str | None = None,
    constant: str | Sequence[str] | None = None,
    input_shape: int | Sequence[int] | None = None,
    output: PathLike,
    project: PathLike | None = None,
    project_folder: PathLike | None = None,
    out: PathLike | None = None,
    store: PathLike | None = None,
    jobs: int | None = None,
    seed: int | None = None,
    device: str | None = None,
    compat: str | None = None,
    keep_weights: Literal["all", "originals", "none"] | None = None,
) -> Result:
    """Save a model file in our own format.

    Args:
        model: .keras, .h5, Keras' .json, .onnx, or our own .json
        weights: For a .json model [the file beside it]
        model_output: Of several outputs, the one to use, or an ONNX file's inner value [the first]
        constant: For an ONNX input that is one number for the whole batch
        input_shape: Of one sample, if the model file leaves it open
        output: Its weights go beside it
    """
    return call("convert", locals(), positional=["model"], repeated=["constant"])


def report(
    result: PathLike | None = None,
    *,
    csv: bool = False,
    project: PathLike | None = None,
    project_folder: PathLike | None = None,
    out: PathLike | None = None,
    store: PathLike | None = None,
    jobs: int | None = None,
    seed: int | None = None,
    device: str | None = None,
    compat: str | None = None,
    keep_weights: Literal["all", "originals", "none"] | None = None,
) -> Result:
    """Print a saved result and write its HTML page again.

    Args:
        result: [the first result in the output folder]
        csv: Also write each of its tables into tables/
    """
    return call("report", locals(), positional=["result"])


def status(
    *,
    project: PathLike | None = None,
    project_folder: PathLike | None = None,
    out: PathLike | None = None,
    store: PathLike | None = None,
    jobs: int | None = None,
    seed: int | None = None,
    device: str | None = None,
    compat: str | None = None,
    keep_weights: Literal["all", "originals", "none"] | None = None,
) -> Result:
    """Show how far the commands are that use Slurm with this store."""
    return call("status", locals())


def cancel(
    *runs: str,
    project: PathLike | None = None,
    project_folder: PathLike | None = None,
    out: PathLike | None = None,
    store: PathLike | None = None,
    jobs: int | None = None,
    seed: int | None = None,
    device: str | None = None,
    compat: str | None = None,
    keep_weights: Literal["all", "originals", "none"] | None = None,
) -> Result:
    """Stop commands that use Slurm, and take their jobs out of the queue.

    Args:
        runs: As 'status' names them [all]
    """
    return call("cancel", locals(), positional=["runs"])


def store_list(
    *,
    project: PathLike | None = None,
    project_folder: PathLike | None = None,
    out: PathLike | None = None,
    store: PathLike | None = None,
    jobs: int | None = None,
    seed: int | None = None,
    device: str | None = None,
    compat: str | None = None,
    keep_weights: Literal["all", "originals", "none"] | None = None,
) -> Result:
    """Show what it holds, by subject."""
    return call("store list", locals())


def store_verify(
    *,
    project: PathLike | None = None,
    project_folder: PathLike | None = None,
    out: PathLike | None = None,
    store: PathLike | None = None,
    jobs: int | None = None,
    seed: int | None = None,
    device: str | None = None,
    compat: str | None = None,
    keep_weights: Literal["all", "originals", "none"] | None = None,
) -> Result:
    """Check every entry, and exit with 1 if one is damaged."""
    return call("store verify", locals())


def store_prune(
    *,
    unused: bool = False,
    older_than: str | None = None,
    weights: bool = False,
    decoded: bool = False,
    dry_run: bool = False,
    project: PathLike | None = None,
    project_folder: PathLike | None = None,
    out: PathLike | None = None,
    store: PathLike | None = None,
    jobs: int | None = None,
    seed: int | None = None,
    device: str | None = None,
    compat: str | None = None,
    keep_weights: Literal["all", "originals", "none"] | None = None,
) -> Result:
    """Remove damaged entries and leftovers, and what the flags choose.

    Args:
        unused: Instances of other data, models or training than the project's
        older_than: What was last written before then, as in 30d
        weights: Only the weights of those instances, or of all
        decoded: The cache of decoded images and clips
        dry_run: Count, and remove nothing
    """
    return call("store prune", locals())


def store_merge(
    *stores: PathLike,
    project: PathLike | None = None,
    project_folder: PathLike | None = None,
    out: PathLike | None = None,
    store: PathLike | None = None,
    jobs: int | None = None,
    seed: int | None = None,
    device: str | None = None,
    compat: str | None = None,
    keep_weights: Literal["all", "originals", "none"] | None = None,
) -> Result:
    """Copy into it what other stores hold.

    Args:
        stores: They are left as they are
    """
    return call("store merge", locals(), positional=["stores"])


def data_fetch(
    name: str,
    folder: PathLike | None = None,
    *,
    mirror: str | None = None,
    catalog: PathLike | None = None,
    project: PathLike | None = None,
    project_folder: PathLike | None = None,
    out: PathLike | None = None,
    store: PathLike | None = None,
    jobs: int | None = None,
    seed: int | None = None,
    device: str | None = None,
    compat: str | None = None,
    keep_weights: Literal["all", "originals", "none"] | None = None,
) -> Result:
    """Download MNIST, CIFAR-10 or IMDB, with checksums; it resumes.

    Args:
        name: The data set
        folder: Where it goes [a folder of that name]
        mirror: Another folder with the same files
        catalog: Your own list of data sets and their checksums
    """
    return call("data fetch", locals(), positional=["name", "folder"])


def reference(
    page: str | None = None,
    *,
    project: PathLike | None = None,
    project_folder: PathLike | None = None,
    out: PathLike | None = None,
    store: PathLike | None = None,
    jobs: int | None = None,
    seed: int | None = None,
    device: str | None = None,
    compat: str | None = None,
    keep_weights: Literal["all", "originals", "none"] | None = None,
) -> Result:
    """Print the reference: flags, project keys, formats, rules and result fields.

    Args:
        page: Only this one; 'index' lists them [all]
    """
    return call("reference", locals(), positional=["page"])
