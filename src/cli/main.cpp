// The list of commands, and the exit status.
#include <algorithm>
#include <iostream>
#include <span>

#include "cli/deepfault_flags.hpp"
#include "cli/earlier_results.hpp"
#include "cli/failure.hpp"
#include "cli/flags.hpp"
#include "cli/placement.hpp"
#include "core/error.hpp"
#include "core/input_files.hpp"
#include "core/interrupt.hpp"
#include "core/registry.hpp"
#include "app/study/read_inputs.hpp"

namespace deepassay::cli {
namespace {

struct Arguments {
  CommonFlags common;
  MutateFlags mutate;
  LocalizeFlags localize;
  MetamorphicFlags metamorphic;
  FlagValues generation;
  FlagValues improvement;
  RunFlags run;
  bool explore = false;
  bool runs_all = false;
  bool wants_tables = false;
  Path baseline;
  std::string shell;
  std::vector<CommandWords> vocabulary;
  InitFlags init;
  ModelFlags model;
  PredictFlags predict;
  StatsFlags stats;
  EvaluationRequest evaluation;
  DissertationFlags dissertation;
  Path converted;
  std::optional<Path> saved;
  Path demo_folder = "deepassay-demo";
  std::int64_t train_instances = 1;
  std::optional<Path> result_file;
  PruneFlags pruning;
  std::vector<Path> stores;
  Names runs;
  Path task_folder;
  fetching::Request fetching;
  StudyFlags study;
  std::optional<Path> input_list;
};

struct Command {
  std::string name;
  /// Empty for one that is not for people.
  std::string help;
  void (*add_flags)(CLI::App&, Arguments&) = [](CLI::App& /*app*/, Arguments& /*in*/) {};
  std::function<Exit(const Arguments&)> run;
  /// If it has any, one of them is run in its place.
  std::vector<Command> subcommands;
};

/// The commands that take --runner. Those that are not spread over many tasks are one.
bool is_spread(const std::string& name) {
  const Names spread{"demo", "train", "run", "mutate", "strengthen", "reduce", "export", "study"};
  return std::ranges::count(spread, name) > 0;
}

bool is_one_task(const std::string& name) {
  const Names whole{"metamorphic", "localize", "map", "generate", "repair"};
  return std::ranges::count(whole, name) > 0;
}

void no_flags(CLI::App& /*app*/, Arguments& /*in*/) {}

std::vector<Command> store_commands() {
  return {{"list", "Show what it holds, by subject", no_flags,
           [](const Arguments& in) { return run_store_list(in.common); }},
          {"verify", "Check every entry, and exit with 1 if one is damaged", no_flags,
           [](const Arguments& in) { return run_store_verify(in.common); }},
          {"prune", "Remove damaged entries and leftovers, and what the flags choose",
           [](CLI::App& app, Arguments& in) { add_prune_flags(app, in.pruning); },
           [](const Arguments& in) { return run_store_prune(in.common, in.pruning); }},
          {"merge", "Copy into it what other stores hold",
           [](CLI::App& app, Arguments& in) {
             app.add_option("stores", in.stores, "They are left as they are")
                 ->option_text("DIR...")
                 ->required();
           },
           [](const Arguments& in) { return run_store_merge(in.common, in.stores); }}};
}

std::vector<Command> data_commands() {
  return {{"fetch", "Download MNIST, CIFAR-10 or IMDB, with checksums; it resumes",
           [](CLI::App& app, Arguments& in) { add_fetch_flags(app, in.fetching); },
           [](const Arguments& in) { return run_fetch(in.common, in.fetching); }}};
}

Command stats_command(const std::string& name, const std::string& help) {
  return {name, help, [](CLI::App& app, Arguments& in) { add_stats_flags(app, in.stats); },
          [name](const Arguments& in) { return run_stats(in.common, name, in.stats); }};
}

std::vector<Command> stats_commands() {
  return {stats_command("kill", "One kill test on all the values"),
          stats_command("flakiness", "How often repeats of that test kill"),
          stats_command("posterior", "The probability of a kill, with its interval and verdict"),
          stats_command("error", "The Monte-Carlo error of that posterior"),
          stats_command("sampling", "How the posterior depends on the size of the pools")};
}

std::vector<Command> dissertation_commands() {
  return {
      {"run", "Run one of its YAML configs on our example of that subject",
       [](CLI::App& app, Arguments& in) {
         app.add_option("config", in.dissertation.config)->option_text("FILE")->required();
         app.add_option("--data", in.dissertation.data, "The folder with the subject's data [.]")
             ->option_text("DIR");
         add_selection_flags(app, in.dissertation);
         add_mutate_flags(app, in.mutate);
       },
       [](const Arguments& in) {
         return run_dissertation_config(in.common, in.mutate, in.dissertation);
       }},
      {"export", "Run your project's campaign, and write it in the layout of its results/",
       [](CLI::App& app, Arguments& in) {
         add_selection_flags(app, in.dissertation);
         add_mutate_flags(app, in.mutate);
       },
       [](const Arguments& in) {
         return run_dissertation_export(in.common, in.mutate, in.dissertation);
       }},
      {"score", "Give the k-scores and d-scores of a folder in that layout",
       [](CLI::App& app, Arguments& in) { add_score_flags(app, in.dissertation); },
       [](const Arguments& in) { return run_dissertation_score(in.common, in.dissertation); }},
  };
}

ParsedCommand parse_command(const Names& words);

std::vector<Command> commands() {
  return {
      {"demo", "Mutation-test a digit classifier on 5,000 MNIST digits",
       [](CLI::App& app, Arguments& in) {
         app.add_option("folder", in.demo_folder, "Where its project goes [deepassay-demo]")
             ->option_text("DIR");
         add_mutate_flags(app, in.mutate);
         app.add_flag("--all", in.runs_all, "Every method, as 'run' does")
             ->excludes("--dry-run", "--quick", "--fail-under", "--shard");
       },
       [](const Arguments& in) {
         return run_demo(in.common, in.mutate, in.demo_folder, in.runs_all);
       }},
      {"init", "Write a project file for your model and data, or your training script",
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
      {"run", "Do everything that applies, apply the gates and write one report",
       [](CLI::App& app, Arguments& in) {
         add_run_flags(app, in.common, in.run);
         add_campaign_flags(app, in.mutate);
       },
       [](const Arguments& in) { return run_all(in.common, in.mutate, in.run); }},
      {"mutate", "Find out which training faults the test set would notice",
       [](CLI::App& app, Arguments& in) { add_mutate_flags(app, in.mutate); },
       [](const Arguments& in) { return run_mutate(in.common, in.mutate); }},
      {"metamorphic", "Find out whether the training program is implemented correctly",
       [](CLI::App& app, Arguments& in) { add_metamorphic_flags(app, in.metamorphic); },
       [](const Arguments& in) { return run_metamorphic(in.common, in.metamorphic); }},
      {"localize", "Find out which neurons are to blame for the model's errors",
       [](CLI::App& app, Arguments& in) { add_localize_flags(app, in.localize); },
       [](const Arguments& in) { return run_localize(in.common, in.localize); }},
      {"map", "Show where the test set is thin, and where the model fails",
       [](CLI::App& app, Arguments& in) {
         add_map_flags(app, in.generation);
         app.add_flag("--explore", in.explore, "Also fill the map with new inputs, by MAP-Elites");
       },
       [](const Arguments& in) { return run_map(in.common, in.generation, in.explore); }},
      {"generate", "Fill a cell of that map with new inputs on which the model fails",
       [](CLI::App& app, Arguments& in) { add_generate_flags(app, in.generation); },
       [](const Arguments& in) { return run_generate(in.common, in.generation); }},
      {"strengthen", "Add the test inputs that would kill the surviving mutants",
       [](CLI::App& app, Arguments& in) { add_strengthen_flags(app, in.mutate, in.improvement); },
       [](const Arguments& in) { return run_strengthen(in.common, in.mutate, in.improvement); }},
      {"reduce", "Find a small part of a test set that keeps its kills and its diversity",
       [](CLI::App& app, Arguments& in) { add_reduce_flags(app, in.mutate, in.improvement); },
       [](const Arguments& in) { return run_reduce(in.common, in.mutate, in.improvement); }},
      {"repair", "Fine-tune the model on its failures, and save it in your format",
       [](CLI::App& app, Arguments& in) { add_repair_flags(app, in.improvement); },
       [](const Arguments& in) { return run_repair(in.common, in.improvement); }},
      {"compare", "Find out whether a campaign is worse than a baseline, beyond the noise of seeds",
       [](CLI::App& app, Arguments& in) {
         app.add_option("baseline", in.baseline, "A baseline.json, mutation.json or run.json")
             ->option_text("FILE")
             ->required();
         app.add_option("result", in.result_file, "[mutation.json in the output folder]")
             ->option_text("FILE");
       },
       [](const Arguments& in) { return run_compare(in.common, in.baseline, in.result_file); }},
      {"study", "Sweep subjects, settings and repeats of any command, and compare the results",
       [](CLI::App& app, Arguments& in) { add_study_flags(app, in.study); },
       [](const Arguments& in) { return run_study(in.common, in.study, parse_command); }},
      {.name = "stats",
       .help = "Find out how sure a kill is, from metric files of any framework",
       .subcommands = stats_commands()},
      {"evaluate", "Write a metric file for models that were trained elsewhere",
       [](CLI::App& app, Arguments& in) { add_evaluate_flags(app, in.evaluation, in.saved); },
       [](const Arguments& in) { return run_evaluate(in.common, in.evaluation, in.saved); }},
      {.name = "dissertation",
       .help = "Work with the files of the tool from \"Diversity-Aware Mutation Testing\"",
       .subcommands = dissertation_commands()},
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
         app.add_option("result", in.result_file, "[the first result in the output folder]")
             ->option_text("FILE");
         app.add_flag("--csv", in.wants_tables, "Also write each of its tables into tables/");
       },
       [](const Arguments& in) { return run_report(in.common, in.result_file, in.wants_tables); }},
      {"status", "Show how far the commands are that use Slurm with this store", no_flags,
       [](const Arguments& in) { return run_status(in.common); }},
      {"cancel", "Stop them, and take their jobs out of the queue",
       [](CLI::App& app, Arguments& in) {
         app.add_option("runs", in.runs, "As 'status' names them [all]")->option_text("ID...");
       },
       [](const Arguments& in) { return run_cancel(in.common, in.runs); }},
      {"task", "", [](CLI::App& app, Arguments& in) { app.add_option("folder", in.task_folder); },
       [](const Arguments& in) { return run_task(in.task_folder); }},
      {.name = "store",
       .help = "Look after the trained instances",
       .subcommands = store_commands()},
      {.name = "data", .help = "Get public data sets", .subcommands = data_commands()},
      {"manual", "Print the man page", no_flags,
       [](const Arguments& in) { return run_manual(in.vocabulary); }},
      {"completion", "Print a script that completes commands and flags in your shell",
       [](CLI::App& app, Arguments& in) {
         app.add_option("shell", in.shell)
             ->option_text("bash|zsh|fish")
             ->required()
             ->check(CLI::IsMember({"bash", "zsh", "fish"}));
       },
       [](const Arguments& in) { return run_completion(in.shell, in.vocabulary); }},
      {"reference", "List the operators, layers, metrics, optimisers and losses", no_flags,
       [](const Arguments& in) { return run_reference(in.common); }},
  };
}

void add_commands(CLI::App& app, const std::vector<Command>& all, Arguments& arguments) {
  app.require_subcommand(0, all.empty() ? 0 : 1);
  add_common_flags(app, arguments.common);
  app.add_option(study::list_inputs_flag, arguments.input_list)->group("");
  for (const Command& command : all) {
    CLI::App& parser = *app.add_subcommand(command.name, command.help);
    if (command.help.empty()) parser.group("");
    command.add_flags(parser, arguments);
    if (is_spread(command.name) || is_one_task(command.name))
      add_runner_flags(parser, arguments.common);
    add_commands(parser, command.subcommands, arguments);
  }
}

void list_words(const CLI::App& app, const std::string& path, std::vector<CommandWords>& all) {
  CommandWords words{.path = path, .help = app.get_description()};
  for (const CLI::Option* option : app.get_options()) {
    if (option->check_name(study::list_inputs_flag)) continue;
    for (const std::string& name : option->get_lnames()) words.flags.push_back("--" + name);
    if (option->get_group().empty() || option == app.get_help_ptr()) continue;
    const std::string names = option->get_positional() ? "" : option->get_name(false, true);
    words.options.push_back({std::string(trim(names + " " + option->get_option_text())),
                             option->get_description(), option->get_group() == "COMMON OPTIONS"});
  }
  for (const CLI::App* command : app.get_subcommands({})) {
    if (command->get_group().empty()) continue;
    words.subcommands.push_back(command->get_name());
    list_words(*command, path + " " + command->get_name(), all);
  }
  all.push_back(std::move(words));
}

/// So that a mistyped command gets a suggestion.
void check_command_names(const std::vector<Command>& all, std::span<const std::string> words) {
  if (all.empty() || words.empty() || words[0].starts_with('-')) return;
  check_command_names(get_named(all, words[0], "command").subcommands, words.subspan(1));
}

std::string first_command(const std::vector<Command>& all, const Names& words) {
  const auto found = std::ranges::find_first_of(words, all, {}, {}, &Command::name);
  return found == words.end() ? "" : *found;
}

Exit run_chosen(const CLI::App& app, const std::vector<Command>& all, const Arguments& arguments) {
  if (app.get_subcommands().empty()) {
    Names names = names_of(all);
    std::erase(names, "task");
    throw InputError("name a command: {}; see --help", join_words(names, " or "));
  }
  const CLI::App& parser = *app.get_subcommands()[0];
  const Command& command = get_named(all, parser.get_name(), "command");
  if (!command.run) return run_chosen(parser, command.subcommands, arguments);
  const CommonFlags& common = arguments.common;
  if (common.detach && common.runner != "slurm") throw InputError("--detach needs --runner slurm");
  return common.placement->see_through(common, [&] {
    return common.uses_slurm() && is_one_task(command.name) ? run_as_task(common)
                                                            : command.run(arguments);
  });
}

/// Throws InputError, or CLI::Success for --help and --version.
void parse(CLI::App& app, const std::vector<Command>& all, Names given, Arguments& arguments) {
  check_command_names(all, given);
  arguments.common.words = given;
  if (first_command(all, given) == "localize") given = translate_deepfault_flags(given);
  const auto dashes = std::ranges::find(given, "--");
  const auto names_script = [](const std::string& word) {
    return word.starts_with("--from-script");
  };
  if (dashes != given.end() && std::any_of(given.begin(), dashes, names_script)) {
    arguments.init.script.arguments = {dashes + 1, given.end()};
    given.erase(dashes, given.end());
  }
  std::ranges::reverse(given);  // As CLI11 wants them.
  try {
    app.parse(given);
  } catch (const CLI::Success&) {
    throw;
  } catch (const CLI::ParseError& error) {
    throw InputError("{}; see --help", error.what());
  }
}

ParsedCommand parse_command(const Names& words) {
  CLI::App app;
  Arguments arguments;
  const std::vector<Command> all = commands();
  add_commands(app, all, arguments);
  try {
    parse(app, all, words, arguments);
  } catch (const CLI::Success&) {
    throw InputError("it only prints help");
  }
  return {first_command(all, words), arguments.common, arguments.mutate};
}

/// CLI11 sorts the words by flag before it checks any, so this also works after its errors.
void add_given(const CLI::App& app, Invocation& invocation) {
  for (const CLI::Option* option : app.get_options()) {
    std::ranges::copy(option->results(), std::back_inserter(invocation.given[option->get_name()]));
  }
  for (const CLI::App* command : app.get_subcommands()) {
    invocation.command.push_back(command->get_name());
    add_given(*command, invocation);
  }
}

Invocation invocation_of(const CLI::App& app, const Names& words) {
  Invocation invocation{.words = words};
  add_given(app, invocation);
  return invocation;
}

/// The mistake in the command line is what the user must hear of, so this raises no other error.
void set_aside_after_mistake(CLI::App& app, const Names& words) {
  try {
    // A mistake in DeepFault's flags comes before CLI11 has seen any word.
    if (app.get_subcommands().empty()) app.parse(Names(words.rbegin(), words.rend()));
  } catch (const CLI::Error&) {
    if (app.get_subcommands().empty()) return;
  }
  try {
    set_aside_earlier_results(invocation_of(app, words));
  } catch (const RunError& error) {
    std::cerr << "warning: " << printable(error.what()) << '\n';
  }
}

Exit run(const Names& words) {
  CLI::App app("deepassay tests deep-learning systems.", "deepassay");
  app.set_version_flag("--version", "deepassay " DEEPASSAY_VERSION);
  Arguments arguments;
  const std::vector<Command> all = commands();
  add_commands(app, all, arguments);
  list_words(app, "deepassay", arguments.vocabulary);
  arguments.common.placement = std::make_shared<Placement>();
  try {
    parse(app, all, words, arguments);
  } catch (const CLI::Success& shown) {
    app.exit(shown);
    return Exit::done;
  } catch (const InputError&) {
    set_aside_after_mistake(app, words);
    throw;
  }
  const Invocation invocation = invocation_of(app, words);
  if (invocation.command.empty()) return run_chosen(app, all, arguments);
  return with_fresh_results(invocation, [&] {
    const CommonFlags places = invocation.common_flags();
    // It computes no result, and writes files that it then reads again.
    if (invocation.command[0] != "init") watch_input_files();
    ignore_reads_in(places.store_folder() / "programs");
    allow_edits(places.project_file());
    const Exit exit = run_chosen(app, all, arguments);
    if (arguments.input_list) study::write_input_list(*arguments.input_list);
    return exit;
  });
}

}  // namespace
}  // namespace deepassay::cli

int main(int argc, char** argv) {
  try {
    deepassay::catch_interrupts();
    return static_cast<int>(deepassay::cli::run({argv + 1, argv + argc}));
  } catch (const std::exception& error) {
    const auto is_json_flag = [](std::string_view word) { return word == "--json"; };
    const bool json =
        std::ranges::any_of(std::span(argv, static_cast<std::size_t>(argc)), is_json_flag);
    return static_cast<int>(deepassay::cli::report_failure(error, json));
  }
}
