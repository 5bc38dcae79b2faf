#include "methods/probabilistic/method.hpp"

#include <algorithm>

#include "core/outputs.hpp"
#include "formats/npy.hpp"
#include "methods/probabilistic/analyses.hpp"
#include "training/runners/slurm/ledger.hpp"

namespace deepassay::probabilistic {
namespace {

Outcome run_analysis(Analysis analysis, const Context& context) {
  const Stopwatch watch;
  StatsSettings settings = read_settings(analysis, context.arguments());
  const Path& folder = context.options().out_folder;
  require_folder(folder, "--out");
  const MetricFiles files = MetricFiles::read(read_file_request(context.arguments()));
  if (files.lower_is_better) settings.design.rule.lower_is_better = true;
  Names written;
  const auto save = [&](const std::string& path, std::string_view content) {
    write_output(folder / path, content);
    if (std::ranges::count(written, path) == 0) written.push_back(path);
  };
  const auto result = std::make_shared<StatsResult>(
      analyse(files, settings,
              {[&](const std::string& path, const Array& array) { save(path, to_npy(array)); },
               Context::announce}));
  print_warnings(result->warnings);
  for (const auto& [path, figure] : figures_of(*result)) save(path, figure);
  result->written = std::move(written);
  result->timing = {watch.seconds()};
  result->folder = folder;
  // No script may take the result for complete if a file could not be read.
  return {result, files.unread.empty() ? Exit::done : Exit::bad_input};
}

Command analysis_command(Analysis analysis, std::string help) {
  return {.name = enum_name(analysis),
          .help = std::move(help),
          .options = stats_options(analysis),
          .run = [=](const Context& context) { return run_analysis(analysis, context); },
          .results = {result_kind<StatsResult>(ResultKind::Kept::saved)},
          .plan_outputs =
              [=](const Arguments&, OutputPlan& plan) {
                plan.add_result("stats-" + enum_name(analysis));
                plan.gathered = files_of_stats(plan.written.front());
              }};
}

}  // namespace

Method method() {
  using enum Analysis;
  return {
      {.name = "stats",
       .help = "Find out how sure a kill is, from metric files of any framework",
       .subcommands = {
           analysis_command(kill, "One kill test on all the values"),
           analysis_command(flakiness, "How often repeats of that test kill"),
           analysis_command(posterior, "The probability of a kill, with its interval and verdict"),
           analysis_command(error, "The Monte-Carlo error of that posterior"),
           analysis_command(sampling, "How the posterior depends on the size of the pools")}}};
}

std::vector<Path> files_of_stats(const Path& result) {
  const Json saved = cluster::read_record(result);
  std::vector<Path> files;
  for (const Json& name : saved.contains("files") ? saved.at("files") : Json::array()) {
    const Path below = name.is_string() ? Path(name.get<std::string>()).lexically_normal() : "..";
    if (!below.empty() && below.is_relative() && *below.begin() != "..")
      files.push_back(result.parent_path() / below);
  }
  return files;
}

}  // namespace deepassay::probabilistic
