#include <iostream>

#include "app/earlier_results.hpp"
#include "app/own_commands.hpp"
#include "app/publish.hpp"
#include "app/registry.hpp"

namespace deepassay::app {
namespace {

Names kinds_with_pages() {
  Names names;
  for (const ResultKind& kind : result_kinds()) {
    if (!kind.page.empty()) names.push_back(kind.name);
  }
  return names;
}

/// `run` and `mutate` share a page, so the later of them is shown. A command that has not finished
/// counts too, or an older result would be shown in its place.
Path first_result(const Path& folder) {
  Path campaign = folder / "mutation.json";
  for (const std::string& kind : kinds_with_pages()) {
    Path path = folder / (kind + ".json");
    if (const auto time = last_attempt_at(path); time && time >= last_attempt_at(campaign))
      return path;
  }
  return campaign;
}

Outcome show_saved_result(const Context& context) {
  const Arguments& arguments = context.arguments();
  const Path& folder = context.options().out_folder;
  const Path source = arguments.path("result").value_or(first_result(folder));
  require_finished(source);
  if (!exists(source)) {
    throw InputError(
        "{}: there is no such result; run 'deepassay mutate' first, or name its JSON file",
        source.string());
  }
  const Json json = read_result_file(source);
  const ResultKind* kind = nullptr;
  reading_result(source, [&] { kind = find_kind(json.at("kind").get<std::string>()); });
  if (kind == nullptr || kind->page.empty()) {
    Names kinds = kinds_with_pages();
    std::erase(kinds, "run");
    throw InputError("{}: is not the result of a {} run, which have pages", source.string(),
                     join_words(kinds, " or "));
  }
  std::shared_ptr<const Result> result;
  reading_result(source, [&] {
    result = kind->read(json);
    result->document();
  });
  const OutputFiles tables = arguments.has("--csv") ? table_files(kind->name, json) : OutputFiles();
  const std::optional<Path> page = write_report(*result, folder, tables);
  if (arguments.has("--json")) {
    // The file is printed as saved, since rewriting an earlier release's result would add fields.
    std::cout << to_text(json, 2) << '\n';
    if (!std::cout.flush()) throw RunError("standard output cannot be written");
  } else {
    print_result(arguments, *result, page);
  }
  return {};
}

}  // namespace

Command report_command() {
  return {.name = "report",
          .help = "Print a saved result and write its HTML page again",
          .options = {flag_option("result", "FILE", "[the first result in the output folder]"),
                      flag_option("--csv", "", "Also write each of its tables into tables/")},
          .run = show_saved_result,
          .plan_outputs = [](const Arguments&, OutputPlan& plan) { plan.uses_folder = true; },
          .complete_arguments =
              [](Arguments& arguments) {
                const std::optional<Path> result = arguments.path("result");
                if (result && !arguments.value("--out"))
                  arguments.set("--out", result->parent_path());
              }};
}

}  // namespace deepassay::app
