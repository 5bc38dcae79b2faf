#pragma once

#include <CLI/CLI.hpp>

#include "cli/commands.hpp"

// The flags of every command. CLI11 is slow to compile, so only main.cpp includes this file.
namespace deepassay::cli {

inline void add_common_flags(CLI::App& app, CommonFlags& flags) {
  const auto add = [&](const char* name, auto& value, const char* type, const char* help) {
    return app.add_option(name, value, help)->option_text(type)->group("COMMON OPTIONS");
  };
  add("-p,--project", flags.project, "FILE", "The project file [deepassay.yaml]");
  add("--project-folder", flags.base, "DIR", "Where its paths start [the folder of that file]");
  add("--out", flags.out, "DIR", "Results and the report [deepassay-out, beside the project file]");
  add("--store", flags.store, "DIR", "Trained instances [.deepassay, beside the project file]");
  add("-j,--jobs", flags.jobs, "N", "Instances trained at once [one for each core]")
      ->check(CLI::Range(1, 4096));
  add("--seed", flags.seed, "N", "Overrides the project's seed")
      ->check(CLI::Range(std::int64_t{0}, std::int64_t{1} << 53U));
  add("--device", flags.device, "DEVICE", "cpu or cuda[:N] [cpu]");
  add("--compat", flags.compat, "TOOL",
      "Give the numbers of deepcrime, dissertation, pmt or deepfault");
  add("--keep-weights", flags.keep_weights, "WHOSE",
      "Store the weights of all, originals or none [all]")
      ->check(CLI::IsMember({"all", "originals", "none"}));
  app.add_flag("--json", flags.json, "Print the result as one JSON document")
      ->group("COMMON OPTIONS");
}

inline void add_runner_flags(CLI::App& app, CommonFlags& flags) {
  app.add_option("--runner", flags.runner, "Where the work is done [local]")
      ->option_text("local|slurm")
      ->check(CLI::IsMember({"local", "slurm"}));
  app.add_flag("--detach", flags.detach, "Let Slurm carry on, so that you can log out");
}

inline void add_prune_flags(CLI::App& app, PruneFlags& flags) {
  app.add_flag("--unused", flags.unused,
               "Instances of other data, models or training than the project's");
  app.add_option("--older-than", flags.older_than, "What was last written before then, as in 30d")
      ->option_text("AGE");
  app.add_flag("--weights", flags.weights, "Only the weights of those instances, or of all");
  app.add_flag("--dry-run", flags.dry_run, "Count, and remove nothing");
}

inline void add_fetch_flags(CLI::App& app, fetching::Request& request) {
  app.add_option("name", request.name, "The data set")
      ->option_text("mnist|cifar10|imdb")
      ->required();
  app.add_option("folder", request.folder, "Where it goes [a folder of that name]")
      ->option_text("DIR");
  app.add_option("--mirror", request.mirror, "Another folder with the same files")
      ->option_text("URL");
  app.add_option("--catalog", request.catalog, "Your own list of data sets and their checksums")
      ->option_text("FILE");
}

inline void add_count(CLI::App& app, const char* name, auto& value, const char* help,
                      std::int64_t least, std::int64_t most) {
  app.add_option(name, value, help)->option_text("N")->check(CLI::Range(least, most));
}

inline CLI::Option* add_list(CLI::App& app, const char* name, auto& values, const char* type,
                             const char* help) {
  return app.add_option(name, values, help)
      ->option_text(type)
      ->delimiter(',')
      ->allow_extra_args(false);
}

inline void add_bands(CLI::App& app, std::vector<double>& bands) {
  add_list(app, "--bands", bands, "LOW,HIGH",
           "The ratios between which a posterior's verdict is inconclusive [0.87,1.15]");
}

/// Those that choose the mutants and their test.
inline void add_campaign_flags(CLI::App& app, MutateFlags& flags) {
  app.add_option("--operator", flags.operators,
                 "Only these operators, by name or code; repeat it or use commas")
      ->option_text("NAME")
      ->delimiter(',');
  app.add_option("--instances", flags.instances, "Trainings of each mutant [20]")->option_text("N");
  app.add_option("--grid", flags.grid,
                 "A few values for each operator, or all published values on all layers")
      ->option_text("default|full")
      ->check(CLI::IsMember({"default", "full"}));
  app.add_option("--search", flags.search,
                 "For operators with a strength: every grid value, or the mildest kill")
      ->option_text("grid|binary")
      ->check(CLI::IsMember({"grid", "binary"}));
  app.add_option("--test", flags.test, "The statistical test [glm]")
      ->option_text("glm|student|wilcoxon|paired");
  app.add_flag("--allow-weak-original", flags.allow_weak_original,
               "Go on if the original does no better than a guess, or worse than the model file");
}

inline void add_mutate_flags(CLI::App& app, MutateFlags& flags) {
  app.add_flag("--dry-run", flags.dry_run,
               "List the mutants and estimate time and disk; train nothing");
  add_campaign_flags(app, flags);
  app.add_option("--fail-under", flags.fail_under,
                 "Exit with 1 if the test set's k-score is lower: 0.8 or 80%")
      ->option_text("SCORE");
  app.add_flag("--quick", flags.quick,
               "Edit the trained model instead of retraining it: fast, but less realistic");
  app.add_flag("--early-stop", flags.early_stop,
               "Predict each verdict on the test set from as few instances as it needs");
  app.add_flag("--posterior", flags.posterior,
               "Train larger pools, and give each kill a probability");
  add_count(app, "--pool", flags.pool, "For --posterior, instances of each mutant [100]", 2,
            50'000);
  add_bands(app, flags.bands);
  app.add_option("--shard", flags.shard, "Train only part K of N, and write no report")
      ->option_text("K/N")
      ->excludes("--fail-under");
  app.add_flag("--metric-files", flags.metric_files,
               "Also write each instance's test metric into metrics/, for 'stats'");
}

inline void add_study_flags(CLI::App& app, StudyFlags& flags) {
  app.add_option("file", flags.file, "The study")->option_text("FILE")->required();
  app.add_option("--size", flags.size, "One of its sizes [the first]")->option_text("NAME");
  app.add_option("--data", flags.data, "What $data stands for [.]")->option_text("DIR");
  app.add_option("--let", flags.variables, "Overrides one of its variables; repeat it")
      ->option_text("NAME=VALUE")
      ->allow_extra_args(false);
  app.add_flag("--dry-run", flags.dry_run, "Check it and list its runs");
}

/// A flag that overrides the key of its name, and is checked as that key is.
inline CLI::Option* add_setting(CLI::App& app, FlagValues& settings, const std::string& flag,
                                const char* type, const char* help) {
  std::string key = flag.substr(2);
  std::ranges::replace(key, '-', '_');
  return app.add_option(flag, settings[key], help)->option_text(type)->allow_extra_args(false);
}

inline void add_localize_flags(CLI::App& app, LocalizeFlags& flags) {
  const auto add = [&](const char* flag, const char* type, const char* help) {
    return add_setting(app, flags.settings, flag, type, help);
  };
  add("--class", "CLASS", "The true class, by name or index [all]");
  add("--as", "CLASS", "Only its inputs that are taken for this class [any other]");
  add("--formula", "NAME", "correction, gradient, tarantula, ochiai, dstar or random [correction]")
      ->delimiter(',');
  add("--top", "K", "How many suspects, or all [10]")->delimiter(',');
  add("--set", "NAME", "The project's set to analyse [test]");
  add("--threshold", "ERROR", "A regression fails above it [the worst tenth fail]");
  add("--examine", "N", "Confusions, and classes, whose suspects are put to the test [5]");
  add("--sample", "N", "Most failing, and most passing, inputs to try silencing on [1000]");
  add("--star", "X", "DStar's exponent [3]");
  add("--step", "X", "Of synthesis, times the gradient [1; 10 for colour images]");
  add("--distance", "SHARE", "Most change of a value's range [0.1; 0.033 for colour images]");
  add("--seed-inputs", "N", "Passing inputs that each synthesis starts from [10]");
  app.add_flag_callback(
      "--comparison", [&flags] { flags.settings["comparison"] = {"true"}; },
      "A class's seeds are those of all its pairs, not random ones");
  CLI::Option* experiment = app.add_flag("--experiment", flags.experiment,
                                         "Every formula and k on every class and pair of classes");
  app.add_option("--model", flags.models, "In place of the project's; repeat it for --experiment")
      ->option_text("FILE")
      ->allow_extra_args(false);
  app.add_option("--data", flags.data, "In place of a project: MNIST's or CIFAR-10's folder")
      ->option_text("DIR");
  app.add_flag("--csv", flags.csv, "Also write DeepFaultGr's experiment_results/")
      ->excludes(experiment);
  app.add_option("--dataset", flags.dataset, "The same, naming its folder there")
      ->option_text("mnist|cifar10")
      ->check(CLI::IsMember({"mnist", "cifar10"}));
  app.add_flag("--save-synthesized", flags.save_synthesized,
               "The same, with the synthesised inputs")
      ->excludes(experiment);
  app.add_option("--logfile", flags.logfile, "Append the settings and the results to it")
      ->option_text("FILE");
  app.add_option("--activation")->description("Ignored, as by that tool")->option_text("TEXT");
  app.set_version_flag("--version", "deepassay " DEEPASSAY_VERSION);
  app.footer("DeepFaultGr's spellings, such as -C, -MC, -A and -SN, work too.");
}

inline void add_metamorphic_flags(CLI::App& app, MetamorphicFlags& flags) {
  const auto add = [&](const char* flag, const char* type, const char* help) {
    return add_setting(app, flags.settings, flag, type, help);
  };
  CLI::Option* full =
      app.add_flag("--full", flags.full, "Also the relations that retrain the model");
  CLI::Option* dry_run =
      app.add_flag("--dry-run", flags.dry_run, "List the checks that apply, and what they cost");
  CLI::Option* only =
      add("--check", "NAME,...", "Only these checks or relations [all]")->delimiter(',');
  CLI::Option* skip = add("--skip", "NAME,...", "Not these")->delimiter(',');
  app.add_option("--curves", flags.curves, "Only judge these loss curves, from any framework")
      ->option_text("FILE.csv")
      ->excludes(full, dry_run, only, skip);
  add("--trusted", "FILE.csv", "The curves of a version that is known to be right");
  add("--criterion", "seeds|sigma_max", "How curves are judged [seeds, if each variant has 3]");
  add("--threshold", "X", "Of sigma_max [9]");
  add("--seeds", "N", "Trainings of each variant [3]");
  add("--alpha", "X", "The most that the chance of any false alarm may be [0.05]");
}

inline void add_map_flags(CLI::App& app, FlagValues& settings) {
  const auto add = [&](const char* flag, const char* type, const char* help) {
    return add_setting(app, settings, flag, type, help);
  };
  add("--class", "CLASS", "Only the inputs of this class, by name or index [all]");
  add("--features", "A,B", "The domain's features, columns of the table, x[I] or label")
      ->delimiter(',');
  add("--set", "NAME", "The project's set to study [test]");
  add("--threshold", "ERROR", "A regression fails above it [the worst tenth fail]");
  add("--domain", "NAME", "outlines, photos, text or none [the one that suits the data]");
  add("--cells", "N", "For each feature [25; 10 without a domain]");
  add("--edges", "even|deepatash", "With deepatash, the last cell holds only the bound [even]");
  add("--budget", "TIME", "For searching, such as 90s or 5m [60s]");
  add("--evaluations", "N", "A budget in new inputs that the model sees, which repeats exactly");
  add("--search", "NAME,...", "steered, nsga2, ga, map-elites or map-elites-cs; more are rivals")
      ->delimiter(',');
  add("--guards", "strict|paper", "How far an input may move from its seed [strict]");
  add("--strength", "X", "Scales the bounds on changes to photographs, up to 2 [1]");
  add("--wordnet", "PATH", "For texts: WordNet's folder or zip file [where packages put it]");
  add("--lexicon", "PATH", "For texts: the lists of opinion words [where packages put them]");
}

inline void add_generate_flags(CLI::App& app, FlagValues& settings) {
  add_setting(app, settings, "--target", "I,J", "The cell [a dark, a grey and a white one]")
      ->delimiter(',');
  add_map_flags(app, settings);
  add_setting(app, settings, "--space", "NAME",
              "Where failures are kept apart: input, latent or explanation");
  add_setting(app, settings, "--archive", "N", "Most failures for each target [81; 42 for texts]");
  app.add_flag_callback(
      "--until-full", [&settings] { settings["until_full"] = {"true"}; },
      "End a search once that many lie on its target");
}

inline void add_reduce_flags(CLI::App& app, MutateFlags& campaign, FlagValues& settings) {
  add_setting(app, settings, "--set", "NAME", "One of the project's sets, or weak [test]");
  add_setting(app, settings, "--max-inputs", "N", "The most that are chosen [1000]");
  add_campaign_flags(app, campaign);
}

inline void add_strengthen_flags(CLI::App& app, MutateFlags& campaign, FlagValues& settings) {
  CLI::Option* pool = add_setting(app, settings, "--pool", "SET|PATH",
                                  "Labelled inputs to pick from [new ones are made]");
  add_setting(app, settings, "--evaluations", "N", "New inputs to try for each survivor [8000]")
      ->excludes(pool);
  add_setting(app, settings, "--seeds", "SET", "What they are made from [the set itself]")
      ->excludes(pool);
  add_setting(app, settings, "--guards", "strict|paper",
              "How far they may move from their seeds [strict]")
      ->excludes(pool);
  add_reduce_flags(app, campaign, settings);
}

inline void add_repair_flags(CLI::App& app, FlagValues& settings) {
  const auto add = [&](const char* flag, const char* type, const char* help) {
    return add_setting(app, settings, flag, type, help);
  };
  add("--failures", "FILE.npz", "To learn from; repeat it [those of generate, map and localize]");
  add("--layers", "blamed|NAME,...", "Only these may change [all that the project trains]")
      ->delimiter(',');
  add("--epochs", "N", "Of fine-tuning [half the project's]");
  add("--learning-rate", "X", "At the start; it falls to 0 [the project's]");
  add("--held-out", "SHARE", "Of the failures, to judge the repair on [0.5]");
  add("--share", "SHARE", "Of an epoch's rows, which the failures are repeated to fill [0.05]");
  add("--vary", "true|false", "Turn, zoom and shift the repeats of an image [for classes]");
  add("--threshold", "ERROR", "A regression fails above it [the worst tenth fail]");
}

inline void add_run_flags(CLI::App& app, CommonFlags& common, RunFlags& flags) {
  app.add_option("--budget", flags.budget, "For all steps, such as 10m or 8h [1h]")
      ->option_text("TIME");
  add_list(app, "--only", flags.only, "STEP,...",
           "Of localize, map, metamorphic, generate, repair, mutate and strengthen");
  add_list(app, "--skip", flags.skipped, "STEP,...", "Not these");
  app.add_flag("--pull-request", common.pull_request,
               "Only a cheap campaign: fixed mutants, on a sample of the data");
  app.add_flag("--no-baseline", flags.ignores_baseline,
               "Leave out that gate, as to make a first or a new baseline");
}

inline CLI::Option* add_model_flags(CLI::App& app, ModelFlags& flags) {
  CLI::Option* model =
      app.add_option("model", flags.path, ".keras, .h5, Keras' .json, .onnx, or our own .json")
          ->option_text("FILE");
  app.add_option("--weights", flags.weights, "For a .json model [the file beside it]")
      ->option_text("FILE")
      ->needs(model);
  app.add_option("--model-output", flags.output, "Of several outputs, the one to use [the first]")
      ->option_text("NAME")
      ->needs(model);
  return model;
}

inline void add_input_shape(CLI::App& app, ModelFlags& flags) {
  app.add_option("--input-shape", flags.input_shape,
                 "Of one sample, if the model file leaves it open")
      ->option_text("N,N,...")
      ->delimiter(',')
      ->allow_extra_args(false)
      ->check(CLI::Range(1, 1'000'000));
}

inline void add_init_flags(CLI::App& app, ModelFlags& model_flags, InitFlags& flags) {
  StarterRequest& data = flags.data;
  CLI::Option* model = add_model_flags(app, model_flags);
  CLI::Option* train =
      app.add_option("--train", data.train.inputs,
                     "Training data: npz, HDF5, CSV, a folder, or npy or idx inputs")
          ->option_text("PATH");
  const auto add = [&](const char* name, auto& value, const char* type, const char* help) {
    return app.add_option(name, value, help)->option_text(type);
  };
  CLI::Option* test = add("--test", data.test.inputs, "PATH",
                          "Test data; with a model, enough for 'mutate --quick'");
  add("--split", data.split, "SHARE", "Without --test, the share to split off for it [0.2]")
      ->check(CLI::Range(0.0, 1.0))
      ->excludes(test)
      ->needs(train);
  add("--train-labels", data.train.labels, "FILE", "Training labels, if in a file of their own")
      ->needs(train);
  add("--test-labels", data.test.labels, "FILE", "Test labels, if in a file of their own")
      ->needs(test);
  add("--label", data.label, "NAME",
      "The table's column (also by index from 0) or the archive's array to predict");
  CLI::Option* inputs =
      add("--inputs", data.inputs, "NAME,...", "The columns or arrays that go into the model")
          ->delimiter(',')
          ->allow_extra_args(false);
  add("--encode-ids", data.id_order, "sorted|appearance",
      "Numbers the values of the --inputs columns from 0, in this order")
      ->check(CLI::IsMember({"sorted", "appearance"}))
      ->needs(inputs);
  add("--missing", data.missing, "drop|mean", "What becomes of a table's blanks")
      ->check(CLI::IsMember({"drop", "mean"}));
  CLI::Option* text = add("--text", data.text, "COLUMN", "The table's column of texts");
  add("--vocabulary", data.vocabulary, "FILE", "The words and ids that the model was trained with")
      ->needs(text);
  add("--files", data.files, "COLUMN", "The table's column that names images or clips");
  add("--size", data.size, "ROWS,COLUMNS", "For images in files of their own [the model's]")
      ->delimiter(',')
      ->expected(2);
  add("--task", data.task, "classification|regression", "Overrides the guess from the labels")
      ->check(CLI::IsMember({"classification", "regression"}));
  app.add_flag("--fine-tune", data.fine_tune, "Training starts from the model file's weights")
      ->needs(model)
      ->needs(train);
  CLI::Option* script = add("--from-script", flags.script.script, "FILE",
                            "Run this training script and record it; its arguments follow --")
                            ->excludes(model, train, test);
  add("--python", flags.script.python, "PATH", "The Python that runs it [the one on the PATH]")
      ->needs(script);
  app.add_flag("--as-program", flags.script.as_program,
               "Have the script itself run for each training")
      ->needs(script);
  app.add_flag("--force", flags.force,
               "Update an existing project file, and keep its other sections");
  app.callback([&app, &data, model, train, test] {
    const bool wants_data = model->count() > 0 || test->count() > 0 || data.label || data.text ||
                            data.files || data.task || data.missing || !data.inputs.empty() ||
                            !data.size.empty();
    if (wants_data && train->count() == 0 && (model->count() == 0 || test->count() == 0))
      throw CLI::RequiredError("For " + app.get_name() +
                               " with data, --train, or a model and --test,");
  });
}

inline void add_predict_flags(CLI::App& app, PredictFlags& flags) {
  app.add_option("--input", flags.inputs, "Samples in the model's own layout; once for each input")
      ->option_text("X.npy")
      ->allow_extra_args(false);
  app.add_option("--output", flags.output, "Where the model's output goes")
      ->option_text("Y.npy")
      ->required();
  CLI::Option* gradient =
      app.add_option("--gradient", flags.gradients,
                     "Also the gradient of each sample's largest output, for each input in turn")
          ->option_text("G.npy")
          ->allow_extra_args(false);
  app.add_option("--gradient-of", flags.element, "This element of the output instead, from 0")
      ->option_text("N")
      ->needs(gradient);
}

inline void add_stats_flags(CLI::App& app, StatsFlags& flags) {
  const std::string name = app.get_name();
  app.add_option(
         "files", flags.files.paths,
         "The original's metric file and then mutants' files or folders, or one folder of all")
      ->option_text("PATH ...")
      ->required();
  app.add_flag("--same", flags.files.same, "Mutant instance i is an edit of original i");
  app.add_flag("--lower-is-better", flags.lower_is_better, "The metric is a loss or an error");
  app.add_flag("--two-sided", flags.two_sided, "A better mutant is killed too");
  app.add_option("--test", flags.test, "The statistical test [glm]")
      ->option_text("glm|student|wilcoxon|paired");
  app.add_option("--column", flags.files.column, "Of a table, by name or index from 0")
      ->option_text("NAME");
  add_list(app, "--operator", flags.files.operators, "NAME", "Only the files of these operators");
  if (name == "kill") return;
  add_count(app, "--instances", flags.instances, "On each side of one test [20]", 2, 50'000);
  add_count(app, "--tests", flags.tests, "On each resample or split of the pools [100]", 1,
            1'000'000);
  if (name != "flakiness")
    add_count(app, "--bags", flags.bags, "Resamples of the pools [100]", 1, 100'000);
  if (name == "posterior") {
    add_bands(app, flags.bands);
    return;
  }
  add_count(app, "--repeats", flags.repeats,
            name == "flakiness" ? "Splits of the pools [50]" : "Of the whole posterior [100]", 2,
            100'000);
  if (name != "sampling") return;
  add_count(app, "--subpools", flags.subpools, "For each size [30]", 1, 100'000);
  add_list(app, "--sizes,--size", flags.sizes, "N,N,...",
           "Of the sub-pools [25, 50, ..., 175, 190]")
      ->check(CLI::Range(2, 50'000));
}

inline void add_evaluate_flags(CLI::App& app, EvaluationRequest& request,
                               std::optional<Path>& output) {
  app.add_option("models", request.paths, "A folder of model files, or the files")
      ->option_text("PATH ...")
      ->required();
  app.add_option("--output", output, "The metric file [metrics.csv in the output folder]")
      ->option_text("FILE.csv");
  app.add_option("--set", request.set, "The project's set to score them on [test]")
      ->option_text("NAME");
  app.add_option("--architecture", request.architecture, "For files that hold only weights")
      ->option_text("FILE.json");
  app.add_option("--model-output", request.output, "Of several outputs, the one to use [the first]")
      ->option_text("NAME");
}

inline void add_selection_flags(CLI::App& app, DissertationFlags& flags) {
  app.add_option("--subject", flags.subject, "Its folder under results/")->option_text("NAME");
  app.add_option("--criterion", flags.criterion, "Only this one")
      ->option_text("k_score|d_score")
      ->check(CLI::IsMember({"k_score", "d_score"}));
  app.add_option("--mode", flags.mode, "Only this set")
      ->option_text("test|train|test_weak")
      ->check(CLI::IsMember({"test", "train", "test_weak", "weak_test"}));
}

inline void add_score_flags(CLI::App& app, DissertationFlags& flags) {
  app.add_option("folder", flags.results, "The tool's results/ folder [results]")
      ->option_text("DIR");
  app.add_option("--config", flags.config, "Only what this config names")->option_text("FILE");
  app.add_option("--test,--statistical_test", flags.test, "The statistical test [GLM]")
      ->option_text("GLM|WLX");
  app.add_option("--model_type")->description("Ignored, as by the tool")->option_text("TEXT");
  add_selection_flags(app, flags);
}

}  // namespace deepassay::cli
