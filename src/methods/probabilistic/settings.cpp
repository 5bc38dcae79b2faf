#include "methods/probabilistic/settings.hpp"

#include <algorithm>

namespace deepassay::probabilistic {
namespace {

/// All counts of kills are kept in memory, and exported at 8 bytes each.
constexpr double most_counts = 2e8;

void check_size(const StatsSettings& settings) {
  if (!settings.sizes.empty() && settings.sizes[0] < settings.design.instances) {
    throw InputError("--sizes has {}, which is fewer than the {} instances of one test",
                     settings.sizes[0], settings.design.instances);
  }
  const std::size_t subpools = settings.analysis == Analysis::sampling ? settings.subpools : 1;
  if (static_cast<double>(settings.design.bags * settings.repeats() * subpools) > most_counts) {
    throw InputError("--bags, --repeats and --subpools multiply to more than the limit of {:.0f}",
                     most_counts);
  }
}

}  // namespace

Options stats_options(Analysis analysis) {
  using enum Option::Count;
  Options options{
      flag_option(
          "files", "PATH ...",
          "The original's metric file and then mutants' files or folders, or one folder of all")
          .takes(many)
          .required(),
      flag_option("--same", "", "Mutant instance i is an edit of original i"),
      flag_option("--lower-is-better", "", "The metric is a loss or an error"),
      flag_option("--two-sided", "", "A better mutant is killed too"),
      flag_option("--test", "glm|student|wilcoxon|paired", "The statistical test [glm]"),
      flag_option("--column", "NAME", "Of a table, by name or index from 0"),
      flag_option("--operator", "NAME", "Only the files of these operators").takes(commas)};
  const auto add_count = [&](const char* flag, const char* help, int least, int most) {
    options.push_back(flag_option(flag, "N", help).between(least, most));
  };
  if (analysis == Analysis::kill) return options;
  add_count("--instances", "On each side of one test [20]", 2, 50'000);
  add_count("--tests", "On each resample or split of the pools [100]", 1, 1'000'000);
  if (analysis == Analysis::flakiness) {
    add_count("--repeats", "Splits of the pools [50]", 2, 100'000);
    return options;
  }
  add_count("--bags", "Resamples of the pools [100]", 1, 100'000);
  if (analysis == Analysis::posterior) {
    options.push_back(
        flag_option("--bands", "LOW,HIGH",
                    "The ratios between which a posterior's verdict is inconclusive [0.87,1.15]")
            .takes(commas));
    return options;
  }
  add_count("--repeats", "Of the whole posterior [100]", 2, 100'000);
  if (analysis == Analysis::error) return options;
  add_count("--subpools", "For each size [30]", 1, 100'000);
  options.push_back(
      flag_option("--sizes,--size", "N,N,...", "Of the sub-pools [25, 50, ..., 175, 190]")
          .takes(commas)
          .between(2, 50'000));
  return options;
}

StatsSettings read_settings(Analysis analysis, const Arguments& arguments) {
  const CommonOptions common(arguments);
  StatsSettings settings{.analysis = analysis,
                         .given_repeats = arguments.count("--repeats"),
                         .seed = static_cast<std::uint64_t>(common.seed().value_or(0)),
                         .workers = common.workers()};
  stats::Resampling& design = settings.design;
  design.rule = {stats::parse_test(arguments.value("--test").value_or("glm")),
                 arguments.has("--lower-is-better"), common.conventions()};
  if (arguments.has("--two-sided")) design.rule.conventions.two_sided_kill = true;
  design.instances = arguments.count("--instances").value_or(design.instances);
  design.tests = arguments.count("--tests").value_or(design.tests);
  design.bags = arguments.count("--bags").value_or(design.bags);
  settings.subpools = arguments.count("--subpools").value_or(settings.subpools);
  const Setting bands = arguments.setting("--bands");
  std::vector<double> limits;
  for (const Setting& limit : bands.items()) limits.push_back(limit.number());
  if (!limits.empty())
    settings.bands = bands.placing_errors([&] { return stats::RatioBands::of(limits); });
  const Setting sizes = arguments.setting("--sizes");
  for (const Setting& size : sizes.items())
    settings.sizes.push_back(static_cast<std::size_t>(size.integer(2)));
  std::ranges::sort(settings.sizes);
  settings.sizes.erase(std::ranges::unique(settings.sizes).begin(), settings.sizes.end());
  check_size(settings);
  return settings;
}

FileRequest read_file_request(const Arguments& arguments) {
  return {arguments.paths("files"), arguments.value("--column"), arguments.has("--same"),
          arguments.values("--operator")};
}

}  // namespace deepassay::probabilistic
