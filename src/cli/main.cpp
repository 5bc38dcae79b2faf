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

void add_init_flags(CLI::App& app, InitFlags& flags) {
  const auto add_file = [&](const char* name, auto& path, const char* help) {
    return app.add_option(name, path, help)->option_text("FILE");
  };
  CLI::Option* train =
      add_file("--train", flags.data.train.inputs, "Training data: npz, CSV, or npy or idx inputs");
  CLI::Option* test = add_file("--test", flags.data.test.inputs, "Test data");
  train->needs(test);
  test->needs(train);
  add_file("--train-labels", flags.data.train.labels, "Training labels, if in a file of their own")
      ->needs(train);
  add_file("--test-labels", flags.data.test.labels, "Test labels, if in a file of their own")
      ->needs(test);
  app.add_option("--label", flags.data.label,
                 "The table's column to predict: a name, or an index from 0")
      ->option_text("COLUMN")
      ->needs(train);
  app.add_option("--task", flags.data.task, "Overrides the guess from the labels")
      ->option_text("classification|regression")
      ->check(CLI::IsMember({"classification", "regression"}))
      ->needs(train);
  app.add_flag("--force", flags.force, "Replace an existing project file");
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
      {"init", "Write a project file, fitted to your data if you name it",
       [](CLI::App& app, Arguments& in) { add_init_flags(app, in.init); },
       [](const Arguments& in) { return run_init(in.common, in.init); }},
      {"train", "Train the original model and score it",
       [](CLI::App& app, Arguments& in) {
         app.add_option("--instances", in.train_instances, "How many times [1]")
             ->option_text("N")
             ->check(CLI::Range(1, 100'000));
       },
       [](const Arguments& in) {
         return run_train(in.common, static_cast<std::size_t>(in.train_instances));
       }},
      {"mutate", "Find out which training faults the test set would notice",
       [](CLI::App& app, Arguments& in) { add_mutate_flags(app, in.mutate); },
       [](const Arguments& in) { return run_mutate(in.common, in.mutate); }},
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
