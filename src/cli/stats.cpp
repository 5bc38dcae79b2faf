#include "cli/pages.hpp"
#include "cli/session.hpp"
#include "core/outputs.hpp"
#include "formats/npy.hpp"
#include "methods/probabilistic/analyses.hpp"
#include "report/stats_plots.hpp"
#include "report/stats_text.hpp"

namespace deepassay::cli {
namespace {

/// The counts of kills are kept, and exported at 8 bytes each.
constexpr double max_counts = 2e8;

probabilistic::Settings settings_for(const CommonFlags& common, const StatsFlags& flags) {
  stats::KillRule rule{stats::parse_test(flags.test), flags.lower_is_better, common.conventions()};
  rule.conventions.two_sided_kill = rule.conventions.two_sided_kill || flags.two_sided;
  probabilistic::Settings settings{
      .design = {rule, flags.instances, flags.tests, flags.bags},
      .repeats = flags.repeats,
      .subpools = flags.subpools,
      .sizes = flags.sizes,
      .seed = static_cast<std::uint64_t>(common.seed.value_or(0)),
      .workers = common.workers(),
      .on_progress = [](const std::string& step) { std::cerr << printable(step) << '\n'; }};
  if (!flags.bands.empty())
    settings.bands = naming_errors("--bands", [&] { return stats::RatioBands::of(flags.bands); });
  std::ranges::sort(settings.sizes);
  settings.sizes.erase(std::ranges::unique(settings.sizes).begin(), settings.sizes.end());
  if (!settings.sizes.empty() && settings.sizes[0] < flags.instances) {
    throw InputError("--sizes has {}, which is fewer than the {} instances of one test",
                     settings.sizes[0], flags.instances);
  }
  return settings;
}

}  // namespace

Exit run_stats(const CommonFlags& common, const std::string& name, const StatsFlags& flags) {
  const Stopwatch watch;
  probabilistic::Settings settings = settings_for(common, flags);
  if (static_cast<double>(flags.bags * flags.repeats.value_or(100)) *
          static_cast<double>(name == "sampling" ? flags.subpools : 1) >
      max_counts) {
    throw InputError("--bags, --repeats and --subpools multiply to more than the limit of {:.0f}",
                     max_counts);
  }
  const Path out = common.out_folder();
  require_folder(out, "--out");
  const auto comparisons = probabilistic::Comparisons::read(flags.files);
  settings.design.rule.lower_is_better = flags.lower_is_better || comparisons.lower_is_better;
  Json result{{"format_version", result_format_version}, {"kind", "stats"}, {"analysis", name}};
  Names files;
  const auto save = [&](const std::string& path, std::string_view content) {
    write_output(out / path, content);
    if (std::ranges::count(files, path) == 0) files.push_back(path);
  };
  result.update(probabilistic::analyse(
      name, comparisons, settings,
      [&](const std::string& path, const Array& array) { save(path, to_npy(array)); }));
  print_warnings(result.at("warnings"));
  for (const auto& [path, plot] : report::stats_plots(result)) save(path, plot);
  result["files"] = files;
  result["timing"] = {{"seconds", watch.seconds()}};
  const std::string result_file = fmt::format("stats-{}.json", name);
  save_result(out / result_file, result);
  print_result(
      common, result,
      fmt::format("{}Wrote {} and {} in {}, such as {}\n", report::stats_text(result), result_file,
                  count_of(files.size(), "other file"), out.string(), printable(files.back())));
  // No script may take the result for complete if a file could not be read.
  return comparisons.unread.empty() ? Exit::done : Exit::bad_input;
}

}  // namespace deepassay::cli
