// The flags of every command, and the exit status. CLI11 is slow to compile, so only this file
// includes it.
#include <CLI/CLI.hpp>
#include <algorithm>
#include <iostream>
#include <span>

#include "cli/commands.hpp"
#include "cli/failure.hpp"
#include "core/error.hpp"
#include "core/interrupt.hpp"
#include "core/registry.hpp"

namespace deepassay::cli {
namespace {

struct Arguments {
  CommonFlags common;
  MutateFlags mutate;
  InitFlags init;
  ModelFlags model;
  PredictFlags predict;
  Path converted;
  std::optional<Path> saved;
  Path demo_folder = "deepassay-demo";
  std::int64_t train_instances = 1;
  std::optional<Path> result_file;
};

void add_common_flags(CLI::App& app, CommonFlags& flags) {
  const auto add = [&](const char* name, auto& value, const char* type, const char* help) {
    return app.add_option(name, value, help)->option_text(type)->group("COMMON OPTIONS");
  };
  add("-p,--project", flags.project, "FILE", "The project file [deepassay.yaml]");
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

void add_mutate_flags(CLI::App& app, MutateFlags& flags) {
  app.add_flag("--dry-run", flags.dry_run,
               "List the mutants and estimate time and disk; train nothing");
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
  app.add_option("--test", flags.test, "The statistical test [glm]")->option_text("glm|wilcoxon");
  app.add_option("--fail-under", flags.fail_under,
                 "Exit with 1 if the test set's k-score is lower: 0.8 or 80%")
      ->option_text("SCORE");
  app.add_flag("--allow-weak-original", flags.allow_weak_original,
               "Go on if the original does no better than a constant guess");
}

CLI::Option* add_model_flags(CLI::App& app, ModelFlags& flags) {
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

void add_input_shape(CLI::App& app, ModelFlags& flags) {
  app.add_option("--input-shape", flags.input_shape,
                 "Of one sample, if the model file leaves it open")
      ->option_text("N,N,...")
      ->delimiter(',')
      ->allow_extra_args(false)
      ->check(CLI::Range(1, 1'000'000));
}

void add_init_flags(CLI::App& app, ModelFlags& model_flags, InitFlags& flags) {
  StarterRequest& data = flags.data;
  CLI::Option* model = add_model_flags(app, model_flags);
  CLI::Option* train =
      app.add_option("--train", data.train.inputs,
                     "Training data: npz, HDF5, CSV, a folder, or npy or idx inputs")
          ->option_text("PATH");
  model->needs(train);
  const auto add = [&](const char* name, auto& value, const char* type, const char* help) {
    return app.add_option(name, value, help)->option_text(type)->needs(train);
  };
  CLI::Option* test = add("--test", data.test.inputs, "PATH", "Test data");
  add("--split", data.split, "SHARE", "Without --test, the share to split off for it [0.2]")
      ->check(CLI::Range(0.0, 1.0))
      ->excludes(test);
  add("--train-labels", data.train.labels, "FILE", "Training labels, if in a file of their own");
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
      ->needs(model);
  app.add_flag("--force", flags.force, "Replace an existing project file");
}

void add_predict_flags(CLI::App& app, PredictFlags& flags) {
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

struct Command {
  std::string name;
  std::string help;
  void (*add_flags)(CLI::App&, Arguments&);
  Exit (*run)(const Arguments&);
};

std::vector<Command> commands() {
  return {
      {"demo", "Mutation-test a digit classifier on 5,000 MNIST digits",
       [](CLI::App& app, Arguments& in) {
         app.add_option("folder", in.demo_folder, "Where its project goes [deepassay-demo]")
             ->option_text("DIR");
         add_mutate_flags(app, in.mutate);
       },
       [](const Arguments& in) { return run_demo(in.common, in.mutate, in.demo_folder); }},
      {"init", "Write a project file for your model and data",
       [](CLI::App& app, Arguments& in) { add_init_flags(app, in.model, in.init); },
       [](const Arguments& in) { return run_init(in.common, in.model, in.init); }},
      {"check", "Show a project's layers, data and score, or a model file's layers",
       [](CLI::App& app, Arguments& in) {
         add_model_flags(app, in.model);
         add_input_shape(app, in.model);
       },
       [](const Arguments& in) { return run_check(in.common, in.model); }},
      {"train", "Train the original model and score it",
       [](CLI::App& app, Arguments& in) {
         app.add_option("--instances", in.train_instances, "How many times [1]")
             ->option_text("N")
             ->check(CLI::Range(1, 100'000));
         app.add_option("--save", in.saved, "Write instance 0 as a model file")
             ->option_text("FILE.json");
       },
       [](const Arguments& in) {
         return run_train(in.common, static_cast<std::size_t>(in.train_instances), in.saved);
       }},
      {"mutate", "Find out which training faults the test set would notice",
       [](CLI::App& app, Arguments& in) { add_mutate_flags(app, in.mutate); },
       [](const Arguments& in) { return run_mutate(in.common, in.mutate); }},
      {"predict", "Run a model file on arrays",
       [](CLI::App& app, Arguments& in) {
         add_model_flags(app, in.model)->required();
         add_predict_flags(app, in.predict);
       },
       [](const Arguments& in) { return run_predict(in.common, in.model, in.predict); }},
      {"convert", "Save a model file in our own format",
       [](CLI::App& app, Arguments& in) {
         add_model_flags(app, in.model)->required();
         add_input_shape(app, in.model);
         app.add_option("--output", in.converted, "Its weights go beside it")
             ->option_text("FILE.json")
             ->required();
       },
       [](const Arguments& in) { return run_convert(in.common, in.model, in.converted); }},
      {"report", "Print a saved result and write its HTML page again",
       [](CLI::App& app, Arguments& in) {
         app.add_option("result", in.result_file, "[mutation.json in the output folder]")
             ->option_text("FILE");
       },
       [](const Arguments& in) { return run_report(in.common, in.result_file); }},
      {"reference", "List the operators, layers, metrics, optimisers and losses",
       [](CLI::App& /*app*/, Arguments& /*in*/) {},
       [](const Arguments& in) { return run_reference(in.common); }},
  };
}

Exit run(int count, char** words) {
  CLI::App app("deepassay tests deep-learning systems.", "deepassay");
  app.set_version_flag("--version", "deepassay " DEEPASSAY_VERSION);
  app.require_subcommand(0, 1);
  Arguments arguments;
  add_common_flags(app, arguments.common);
  const std::vector<Command> all = commands();
  for (const Command& command : all) {
    CLI::App& parser = *app.add_subcommand(command.name, command.help);
    command.add_flags(parser, arguments);
    add_common_flags(parser, arguments.common);
  }
  if (count > 1 && words[1][0] != '-') get_named(all, words[1], "command");
  try {
    app.parse(count, words);
  } catch (const CLI::Success& shown) {
    app.exit(shown);
    return Exit::done;
  } catch (const CLI::ParseError& error) {
    throw InputError("{}; see --help", error.what());
  }
  if (app.get_subcommands().empty()) {
    throw InputError("name a command: {}; see --help", join_words(names_of(all), " or "));
  }
  return get_named(all, app.get_subcommands()[0]->get_name(), "command").run(arguments);
}

}  // namespace
}  // namespace deepassay::cli

int main(int argc, char** argv) {
  try {
    deepassay::catch_interrupts();
    return static_cast<int>(deepassay::cli::run(argc, argv));
  } catch (const std::exception& error) {
    const auto is_json_flag = [](std::string_view word) { return word == "--json"; };
    const bool json =
        std::ranges::any_of(std::span(argv, static_cast<std::size_t>(argc)), is_json_flag);
    return static_cast<int>(deepassay::cli::report_failure(error, json));
  }
}
