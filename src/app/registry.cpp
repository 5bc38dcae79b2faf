#include "app/registry.hpp"

#include <algorithm>

#include "app/cluster_run.hpp"
#include "app/commands/commands.hpp"
#include "app/dissertation/command.hpp"
#include "app/failure.hpp"
#include "app/own_commands.hpp"
#include "app/run/command.hpp"
#include "core/registry.hpp"
#include "methods/acceptance/method.hpp"
#include "methods/diagnosis/method.hpp"
#include "methods/generation/method.hpp"
#include "methods/localization/method.hpp"
#include "methods/metamorphic/method.hpp"
#include "methods/mutation/method.hpp"
#include "methods/probabilistic/method.hpp"
#include "methods/repair/method.hpp"
#include "methods/strengthening/method.hpp"
#include "project/keys.hpp"
#include "training/runners/slurm/settings.hpp"

namespace deepassay::app {
namespace {

void add_paths(const std::string& start, const std::vector<Command>& all,
               Keyed<const Command*>& paths) {
  for (const Command& command : all) {
    if (command.help.empty()) continue;
    paths.emplace_back(start + " " + command.name, &command);
    add_paths(start + " " + command.name, command.subcommands, paths);
  }
}

void check_section_names(const Setting& file) {
  Names names;
  for (const Option& option : keys_of("")) names.push_back(option.key);
  for (const SectionKeys& section : all_project_keys()) {
    const bool is_at_the_top =
        !section.path.empty() && section.path.find_first_of(". ") == std::string::npos;
    if (is_at_the_top && std::ranges::count(names, section.path) == 0)
      names.push_back(section.path);
  }
  file.allow_only(names);
}

void check_sections(const Context& context) {
  for (const Method& method : methods()) {
    if (method.section.empty()) continue;
    const Setting section = context.section(method.section);
    check_keys(section, method.command.options);
    if (method.check_section != nullptr) method.check_section(section, context);
  }
  cluster::read_settings(context.section("slurm"));
  check_gate_sections(context);
}

}  // namespace

const std::vector<Method>& methods() {
  static const std::vector<Method> all{
      diagnosis::method(),
      mutation::method(),
      acceptance::method(),
      strengthening::strengthen_method(),
      strengthening::reduce_method(),
      metamorphic::method(),
      generation::map_method(),
      generation::generate_method(),
      localization::method(),
      repair::method(),
      probabilistic::method(),
  };
  return all;
}

const std::vector<CommandGroup>& command_groups() {
  static const std::vector<CommandGroup> all{
      {"Start here", {"diagnose", "init", "run", "demo"}},
      {"Is my training right?", {"check", "train", "metamorphic"}},
      {"Where does the model fail, and can it be mended?",
       {"map", "generate", "localize", "repair"}},
      {"Would my tests notice a faulty training?", {"mutate", "strengthen", "reduce"}},
      {"Is the new model as good as before?", {"accept", "compare"}},
      {"For researchers", {"study", "stats", "evaluate", "dissertation", "status", "cancel"}},
      {"Models, data and results", {"predict", "convert", "data", "report", "store"}},
      {"Help", {"reference", "manual", "completion"}}};
  return all;
}

const std::vector<Command>& commands() {
  static const std::vector<Command> all = [] {
    std::vector<Command> list{demo_command(), init_command(), check_command(), train_command(),
                              run_command()};
    for (const Method& method : methods()) list.push_back(method.command);
    list.insert(list.end(),
                {compare_command(), study_command(), evaluate_command(), dissertation::command(),
                 predict_command(), convert_command(), report_command(), status_command(),
                 cancel_command(), task_command(), store_command(), data_command(),
                 manual_command(), completion_command(), reference_command()});
    return list;
  }();
  return all;
}

const Command* find_command(std::span<const std::string> words) {
  const Command* command = nullptr;
  for (const std::string& word : words) {
    command = find_named(command != nullptr ? command->subcommands : commands(), word);
    if (command == nullptr) break;
  }
  return command;
}

Keyed<const Command*> command_paths() {
  Keyed<const Command*> paths;
  add_paths("deepassay", commands(), paths);
  return paths;
}

const std::vector<ResultKind>& result_kinds() {
  static const std::vector<ResultKind> all = [] {
    std::vector<ResultKind> kinds;
    for (const auto& [path, command] : command_paths()) {
      for (const ResultKind& kind : command->results) {
        if (find_named(kinds, kind.name) == nullptr) kinds.push_back(kind);
      }
    }
    kinds.insert(kinds.end(), {detached_kind(), error_kind()});
    return kinds;
  }();
  return all;
}

const ResultKind* find_kind(std::string_view name) { return find_named(result_kinds(), name); }

const ResultKind& get_kind(std::string_view name) {
  return get_named(result_kinds(), name, "kind of result");
}

std::vector<SectionKeys> all_project_keys() {
  std::vector<SectionKeys> sections = project_keys();
  for (const Method& method : methods()) {
    if (method.section.empty()) continue;
    auto section = std::ranges::find(sections, method.section, &SectionKeys::path);
    if (section == sections.end()) section = sections.insert(section, {method.section, {}});
    // Two commands may share a section, and some of its keys.
    for (const Option& option : method.command.options) {
      if (std::ranges::count(section->keys, option.key, &Option::key) == 0)
        section->keys.push_back(option);
    }
    sections.insert(sections.end(), method.nested_keys.begin(), method.nested_keys.end());
  }
  std::ranges::move(gate_keys(), std::back_inserter(sections));
  sections.push_back({"slurm", cluster::slurm_keys()});
  return sections;
}

Context make_context(Arguments arguments, std::function<Arguments(const Names&)> parse) {
  return {std::move(arguments), {check_section_names, check_sections, std::move(parse)}};
}

}  // namespace deepassay::app
