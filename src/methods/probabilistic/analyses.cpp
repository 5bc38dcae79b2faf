#include "methods/probabilistic/analyses.hpp"

#include <algorithm>
#include <cmath>

#include "stats/describe.hpp"
#include "stats/experiments.hpp"

namespace deepassay::probabilistic {
namespace {

std::size_t smaller_pool(const stats::Pools& pools) {
  return std::min(pools.originals.size(), pools.mutants.size());
}

std::vector<std::size_t> sizes_for(const stats::Pools& pools, const StatsSettings& settings) {
  if (!settings.sizes.empty()) return settings.sizes;
  std::vector<std::size_t> sizes{25, 50, 75, 100, 125, 150, 175, 190};
  std::erase_if(sizes, [&](std::size_t size) {
    return size < settings.design.instances || size > smaller_pool(pools);
  });
  if (sizes.empty()) throw InputError("no usual size, 25 to 190, fits these pools; give --sizes");
  return sizes;
}

AverageSummary summarise_average(const stats::Average& average) {
  return {average.value,
          average.standard_error,
          {average.interval().low, average.interval().high},
          average.repeats};
}

void append_counts(const stats::MonteCarloError& error, std::vector<int>& all) {
  for (const std::vector<int>& counts : error.counts)
    all.insert(all.end(), counts.begin(), counts.end());
}

SampledMoment sampled_moment(const std::vector<stats::Average>& averages) {
  const auto spreads = stats::spreads_of(averages);
  const auto range = [&](std::size_t i) {
    return SubpoolRange{spreads[i][0], {spreads[i][1], spreads[i][2]}};
  };
  return {range(0), range(1), range(2)};
}

/// Analyses one pair after another, and exports their arrays.
class Analyser {
 public:
  Analyser(const StatsSettings& settings, const AnalysisOutput& output)
      : settings_(settings), design_(settings.design), output_(output) {}

  AnalysedPair analyse(const PoolPair& pair) {
    AnalysedPair result{.id = pair.id(),
                        .label = pair.label(),
                        .subject = pair.subject,
                        .file = pair.mutant_file,
                        .same = pair.pools.same,
                        .pools = {pair.pools.originals.size(), pair.pools.mutants.size()}};
    if (!pair.operator_name.empty()) result.operator_name = pair.operator_name;
    if (!pair.parameter.empty()) result.parameter = pair.parameter;
    if (settings_.analysis == Analysis::kill) result.kill = kill(pair.pools);
    if (settings_.analysis == Analysis::flakiness) result.flakiness = flakiness(pair.pools);
    if (settings_.analysis == Analysis::posterior) result.posterior = posterior(pair);
    if (settings_.analysis == Analysis::error) result.error = error(pair);
    if (settings_.analysis == Analysis::sampling) result.sampling = sampling(pair);
    return result;
  }

 private:
  /// The draws depend on no file's name, so renaming a file changes nothing.
  stats::Repeats repeats(std::size_t count) const {
    return {count, Stream(settings_.seed).child(enum_name(settings_.analysis)), settings_.workers};
  }

  void export_counts(const std::string& path, const Shape& shape,
                     std::span<const int> counts) const {
    std::vector<double> fractions(counts.begin(), counts.end());
    for (double& fraction : fractions) fraction /= static_cast<double>(design_.tests);
    output_.save(path, Array(shape, std::move(fractions)));
  }

  KillAnalysis kill(const stats::Pools& pools) const {
    return {stats::judge(pools.originals, pools.mutants, design_.rule),
            stats::MetricSample::of(pools.originals), stats::MetricSample::of(pools.mutants)};
  }

  FlakinessAnalysis flakiness(const stats::Pools& pools) const {
    const auto fractions = stats::flakiness(pools, design_, repeats(settings_.repeats()));
    return {stats::mean(fractions), stats::population_deviation(fractions), fractions};
  }

  PosteriorAnalysis posterior(const PoolPair& pair) {
    const stats::Posterior found = stats::Posterior::of(
        stats::count_bagged_kills(pair.pools, design_, stats::PoolDraws(repeats(1).stream)),
        design_);
    const std::int64_t bags = std::ssize(found.counts);
    if (pair.is_original()) {
      export_counts(fmt::format("{}_orig{}.npy", pair.subject, pair.pools.same ? "_same" : ""),
                    {bags}, found.counts);
    } else {
      const std::string path = fmt::format("plot_results/{0}/{0}_{1}_param/list_mut.npy",
                                           pair.subject, pair.operator_name);
      std::vector<int>& counts = counts_by_file_[path];
      counts.insert(counts.end(), found.counts.begin(), found.counts.end());
      export_counts(path, {std::ssize(counts) / bags, bags}, counts);
    }
    return {stats::PosteriorSummary::of(found, settings_.bands), found.counts};
  }

  ErrorAnalysis error(const PoolPair& pair) const {
    const stats::MonteCarloError found =
        stats::monte_carlo_error(pair.pools, design_, repeats(settings_.repeats()));
    std::vector<int> counts;
    append_counts(found, counts);
    export_counts(fmt::format("rep_mce/{}/{}_{}_pop_size.npy", pair.subject, pair.id(),
                              smaller_pool(pair.pools)),
                  {std::ssize(found.counts), std::ssize(found.counts[0])}, counts);
    return {summarise_average(found.mean), summarise_average(found.variance)};
  }

  SampledSize sample_size(const PoolPair& pair, std::size_t size) const {
    output_.announce(printable(fmt::format("{}, pools of {}", pair.label(), size)));
    const std::vector<stats::MonteCarloError> errors = stats::sampling_effect(
        pair.pools, design_, size, settings_.repeats(), repeats(settings_.subpools));
    std::vector<stats::Average> means;
    std::vector<stats::Average> variances;
    std::vector<int> counts;
    for (const stats::MonteCarloError& found : errors) {
      append_counts(found, counts);
      means.push_back(found.mean);
      variances.push_back(found.variance);
    }
    export_counts(
        fmt::format("rep_practicality/{}/{}_{}_rep_{}_size_pop.npy", pair.subject, pair.id(),
                    errors.size(), size),
        {std::ssize(errors), std::ssize(errors[0].counts), std::ssize(errors[0].counts[0])},
        counts);
    return {size, sampled_moment(means), sampled_moment(variances)};
  }

  std::vector<SampledSize> sampling(const PoolPair& pair) const {
    std::vector<SampledSize> sizes;
    std::vector<double> values;
    for (const std::size_t size : sizes_for(pair.pools, settings_)) {
      const auto& [unused, mean, variance] = sizes.emplace_back(sample_size(pair, size));
      for (const SubpoolRange& range : {mean.estimate, variance.estimate, mean.lower,
                                        variance.lower, mean.upper, variance.upper})
        values.insert(values.end(), {range.median, range.interval[0], range.interval[1]});
    }
    output_.save(fmt::format("rep_practicality/{}/data_plot/l_std_{}.npy", pair.subject, pair.id()),
                 Array({std::ssize(sizes), 3, 2, 3}, values));
    return sizes;
  }

  const StatsSettings& settings_;
  const stats::Resampling& design_;
  const AnalysisOutput& output_;
  /// The mutants of one operator share a file, which is written again as each is added.
  std::map<std::string, std::vector<int>> counts_by_file_;
};

/// Returns how many instances each pool needs.
std::size_t least_instances(const stats::Pools& pools, const StatsSettings& settings) {
  if (settings.analysis == Analysis::kill) return 2;
  if (settings.analysis == Analysis::sampling) return std::ranges::max(sizes_for(pools, settings));
  return settings.design.instances * (settings.analysis == Analysis::flakiness ? 2 : 1);
}

/// Looks for one file in percent and the other in fractions, which differ by a factor of 100.
void check_units(const PoolPair& pair, const stats::KillRule& rule, Names& warnings) {
  // The threshold is half of 100, since a mutant's scores also differ from the original's.
  constexpr double suspicious_factor = 50;
  const double factor = stats::mean(pair.pools.mutants) / stats::mean(pair.pools.originals);
  if (rule.lower_is_better || !std::isfinite(factor) || factor == 0) return;
  const auto is_fraction = [](double value) { return value >= 0 && value <= 1; };
  // A warning is not enough here, since the mutant would survive as the better one.
  if (!rule.conventions.two_sided_kill && factor > suspicious_factor &&
      std::ranges::all_of(pair.pools.originals, is_fraction) &&
      !is_fraction(stats::mean(pair.pools.mutants))) {
    throw InputError(
        "the mutant's values are {:.3g} times the original's. If they are in percent, give both "
        "files one unit; if they are losses, add --lower-is-better; otherwise add --two-sided",
        factor);
  }
  if (factor > suspicious_factor || factor < 1 / suspicious_factor) {
    warnings.push_back(
        fmt::format("the values of {} are {:.3g} times the original's; is one in percent?",
                    pair.label(), factor));
  }
}

void check_pair(const PoolPair& pair, const StatsSettings& settings, Names& warnings) {
  const stats::Pools& pools = pair.pools;
  const stats::KillRule& rule = settings.design.rule;
  const bool resamples_whole_pools =
      settings.analysis != Analysis::kill && settings.analysis != Analysis::sampling;
  stats::check_pools(pools, rule);
  if (const std::size_t least = least_instances(pools, settings); smaller_pool(pools) < least) {
    throw InputError(
        "this needs at least {} instances of each, but there are {} and {}; add more{}", least,
        pools.mutants.size(), pools.originals.size(),
        resamples_whole_pools ? ", or lower --instances" : "");
  }
  // The test has checks of its own, and they must refuse before any file is written.
  if (settings.analysis == Analysis::kill) stats::judge(pools.originals, pools.mutants, rule);
  if (!stats::all_finite(pools.mutants))
    warnings.push_back(pair.label() +
                       " has values that are not finite; a test that meets one kills it");
  check_units(pair, rule, warnings);
  const auto small = stats::small_pool_warning(smaller_pool(pools), settings.design.instances);
  if (resamples_whole_pools && small && std::ranges::count(warnings, *small) == 0)
    warnings.push_back(*small);
}

/// Returns the originals that are also tested against themselves.
std::vector<PoolPair> controls_for(Analysis analysis, const MetricFiles& files) {
  if (analysis == Analysis::flakiness || analysis == Analysis::posterior) return files.originals();
  if (analysis == Analysis::kill || !files.from_folder) return {};
  // With --same, an original is never killed against itself, and would overwrite the other's file.
  std::vector<PoolPair> originals = files.originals();
  std::erase_if(originals, [](const PoolPair& original) { return original.pools.same; });
  return originals;
}

}  // namespace

StatsResult analyse(const MetricFiles& files, const StatsSettings& settings,
                    const AnalysisOutput& output) {
  const auto& [rule, instances, tests, bags] = settings.design;
  if (!files.named_error.empty() && !rule.lower_is_better) {
    throw InputError(
        "{}: if 'error' is the name of its values, add --lower-is-better; if it is an instance "
        "that failed, leave it out",
        files.named_error.string());
  }
  StatsResult result;
  result.analysis = settings.analysis;
  result.settings = {rule.test,
                     rule.conventions.two_sided_kill,
                     rule.lower_is_better,
                     std::nullopt,
                     instances,
                     tests,
                     bags,
                     {settings.bands.low, settings.bands.high},
                     settings.seed};
  if (!rule.conventions.name.empty()) result.settings.compat = rule.conventions.name;
  result.warnings = files.warnings;
  result.unread = files.unread;
  for (const std::string& reason : files.unread)
    result.warnings.push_back("no verdict on " + reason);
  for (const PoolPair& pair : files.mutants) {
    naming_errors(pair.mutant_file.string() + " against " + pair.original_file.string(),
                  [&] { check_pair(pair, settings, result.warnings); });
  }
  Analyser analyser(settings, output);
  for (const PoolPair& pair : controls_for(settings.analysis, files))
    result.originals.push_back(analyser.analyse(pair));
  for (const PoolPair& pair : files.mutants) result.mutants.push_back(analyser.analyse(pair));
  result.is_one_pair = !files.from_folder && result.mutants.size() == 1;
  return result;
}

}  // namespace deepassay::probabilistic
