#include "methods/probabilistic/analyses.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <map>

#include "core/registry.hpp"
#include "stats/describe.hpp"
#include "stats/experiments.hpp"

namespace deepassay::probabilistic {
namespace {

/// One comparison in one analysis.
struct Work {
  const Comparison& comparison;
  const Settings& settings;
  const ArraySink& save;
  /// The counts of the mutants so far, by the file that those of one operator share.
  std::map<std::string, std::vector<int>>& shared_counts;

  const stats::Pools& pools() const { return comparison.pools; }
  const stats::Resampling& design() const { return settings.design; }

  /// The draws depend on no name, so renaming a file changes nothing.
  stats::Repeats repeats(std::string_view meaning, std::size_t count) const {
    return {count, Stream(settings.seed).child(meaning), settings.workers};
  }

  void export_counts(const std::string& path, const Shape& shape,
                     std::span<const int> counts) const {
    std::vector<double> shares;
    shares.reserve(counts.size());
    for (const int kills : counts) shares.push_back(kills / static_cast<double>(design().tests));
    save(path, Array(shape, std::move(shares)));
  }
};

std::size_t smaller_pool(const stats::Pools& pools) {
  return std::min(pools.originals.size(), pools.mutants.size());
}

Json run_kill(const Work& work) {
  const stats::KillOutcome verdict =
      stats::judge(work.pools().originals, work.pools().mutants, work.design().rule);
  return {{"p", json_number(verdict.p)},
          {"effect_size", json_number(verdict.effect_size)},
          {"killed", verdict.killed},
          {"better", verdict.better},
          {"diverged", verdict.diverged},
          {"original", stats::describe_sample(work.pools().originals)},
          {"mutant", stats::describe_sample(work.pools().mutants)}};
}

Json run_flakiness(const Work& work) {
  const std::vector<double> shares = stats::flakiness(
      work.pools(), work.design(), work.repeats("flakiness", work.settings.repeats.value_or(50)));
  return {{"mean", stats::mean(shares)},
          {"deviation", stats::population_deviation(shares)},
          {"shares", shares}};
}

Json run_posterior(const Work& work) {
  const stats::PoolDraws draws(work.repeats("posterior", 1).stream);
  const stats::Posterior posterior = stats::Posterior::of(
      stats::count_bagged_kills(work.pools(), work.design(), draws), work.design());
  const Comparison& named = work.comparison;
  const std::int64_t bags = std::ssize(posterior.counts);
  if (named.is_original()) {
    work.export_counts(
        fmt::format("{}_orig{}.npy", named.subject, work.pools().same ? "_same" : ""), {bags},
        posterior.counts);
  } else {
    const std::string path = fmt::format("plot_results/{0}/{0}_{1}_param/list_mut.npy",
                                         named.subject, named.operator_name);
    std::vector<int>& counts = work.shared_counts[path];
    counts.insert(counts.end(), posterior.counts.begin(), posterior.counts.end());
    work.export_counts(path, {std::ssize(counts) / bags, bags}, counts);
  }
  Json json = stats::describe_posterior(posterior, work.settings.bands);
  json["counts"] = posterior.counts;
  return json;
}

Json describe_average(const stats::Average& average) {
  return {{"average", average.value},
          {"standard_error", average.standard_error},
          {"interval", {average.interval().low, average.interval().high}},
          {"values", average.repeats}};
}

void append_counts(const stats::MonteCarloError& error, std::vector<int>& all) {
  for (const std::vector<int>& counts : error.counts)
    all.insert(all.end(), counts.begin(), counts.end());
}

Json run_error(const Work& work) {
  const stats::MonteCarloError error = stats::monte_carlo_error(
      work.pools(), work.design(), work.repeats("error", work.settings.repeats.value_or(100)));
  const std::string path = fmt::format("rep_mce/{}/{}_{}_pop_size.npy", work.comparison.subject,
                                       work.comparison.id(), smaller_pool(work.pools()));
  std::vector<int> counts;
  append_counts(error, counts);
  work.export_counts(path, {std::ssize(error.counts), std::ssize(error.counts[0])}, counts);
  return {{"mean", describe_average(error.mean)}, {"variance", describe_average(error.variance)}};
}

std::vector<std::size_t> sizes_for(const stats::Pools& pools, const Settings& settings) {
  if (!settings.sizes.empty()) return settings.sizes;
  std::vector<std::size_t> sizes{25, 50, 75, 100, 125, 150, 175, 190};
  std::erase_if(sizes, [&](std::size_t size) {
    return size < settings.design.instances || size > smaller_pool(pools);
  });
  if (sizes.empty()) throw InputError("no usual size, 25 to 190, fits these pools; give --sizes");
  return sizes;
}

/// Appends its 3 x 2 x 3 numbers to `values`.
Json sample_one_size(const Work& work, std::size_t size, std::vector<double>& values) {
  const Comparison& named = work.comparison;
  const std::vector<stats::MonteCarloError> errors =
      stats::sampling_effect(work.pools(), work.design(), size, work.settings.repeats.value_or(100),
                             work.repeats("sampling", work.settings.subpools));
  std::vector<stats::Average> means;
  std::vector<stats::Average> variances;
  std::vector<int> counts;
  for (const stats::MonteCarloError& error : errors) {
    append_counts(error, counts);
    means.push_back(error.mean);
    variances.push_back(error.variance);
  }
  work.export_counts(
      fmt::format("rep_practicality/{}/{}_{}_rep_{}_size_pop.npy", named.subject, named.id(),
                  errors.size(), size),
      {std::ssize(errors), std::ssize(errors[0].counts), std::ssize(errors[0].counts[0])}, counts);
  Json json{{"size", size}};
  constexpr std::array parts{"estimate", "lower", "upper"};
  for (std::size_t part = 0; part < parts.size(); ++part) {
    for (const bool is_mean : {true, false}) {
      const stats::MedianInterval spread = stats::spreads_of(is_mean ? means : variances).at(part);
      values.insert(values.end(), spread.begin(), spread.end());
      json[is_mean ? "mean" : "variance"][parts.at(part)] = {{"median", spread[0]},
                                                             {"interval", {spread[1], spread[2]}}};
    }
  }
  return json;
}

Json run_sampling(const Work& work) {
  Json sizes = Json::array();
  std::vector<double> values;
  for (const std::size_t size : sizes_for(work.pools(), work.settings)) {
    work.settings.on_progress(fmt::format("{}, pools of {}", work.comparison.label(), size));
    sizes.push_back(sample_one_size(work, size, values));
  }
  work.save(fmt::format("rep_practicality/{}/data_plot/l_std_{}.npy", work.comparison.subject,
                        work.comparison.id()),
            Array({std::ssize(sizes), 3, 2, 3}, values));
  return {{"sizes", sizes}};
}

struct Method {
  enum class Originals : std::uint8_t { never, for_a_folder, always };
  std::string_view name;
  Json (*run)(const Work&);
  /// When the original is also tested against itself.
  Originals originals;
  /// How many instances each pool needs.
  std::size_t (*least)(const stats::Pools&, const Settings&);
  /// Its result is only as good as the pools are large.
  bool trusts_pools = false;
};

const std::vector<Method>& methods() {
  using enum Method::Originals;
  const auto one_test = [](const stats::Pools&, const Settings& in) { return in.design.instances; };
  static const std::vector<Method> all{
      {"kill", run_kill, never,
       [](const stats::Pools&, const Settings&) { return std::size_t{2}; }},
      {"flakiness", run_flakiness, always,
       [](const stats::Pools&, const Settings& in) { return 2 * in.design.instances; }, true},
      {"posterior", run_posterior, always, one_test, true},
      {"error", run_error, for_a_folder, one_test, true},
      {"sampling", run_sampling, for_a_folder,
       [](const stats::Pools& pools, const Settings& in) {
         return std::ranges::max(sizes_for(pools, in));
       }},
  };
  return all;
}

void check(const Method& method, const Comparison& comparison, const Settings& settings,
           Names& warnings) {
  const stats::Pools& pools = comparison.pools;
  const std::string files = fmt::format("{} against {}", comparison.mutant_file.string(),
                                        comparison.original_file.string());
  naming_errors(files, [&] {
    stats::check_pools(pools, settings.design.rule);
    if (const std::size_t least = method.least(pools, settings); smaller_pool(pools) < least) {
      throw InputError(
          "this needs at least {} instances of each, but there are {} and {}; add more{}", least,
          pools.mutants.size(), pools.originals.size(),
          method.trusts_pools ? ", or lower --instances" : "");
    }
    if (method.name == "kill") stats::judge(pools.originals, pools.mutants, settings.design.rule);
  });
  if (!stats::all_finite(pools.mutants)) {
    warnings.push_back(fmt::format(
        "{} has values that are not finite; a test that meets one kills it", comparison.label()));
  }
  const double factor = stats::mean(pools.mutants) / stats::mean(pools.originals);
  const stats::KillRule& rule = settings.design.rule;
  const auto is_share = [](double value) { return value >= 0 && value <= 1; };
  // Such a mutant would survive as the better one.
  if (!rule.lower_is_better && !rule.conventions.two_sided_kill && std::isfinite(factor) &&
      factor > 50 && std::ranges::all_of(pools.originals, is_share) &&
      !is_share(stats::mean(pools.mutants))) {
    throw InputError(
        "{}: the mutant's values are {:.3g} times the original's. If they are in percent, give "
        "both "
        "files one unit; if they are losses, add --lower-is-better; otherwise add --two-sided",
        files, factor);
  }
  if (!rule.lower_is_better && std::isfinite(factor) && factor != 0 &&
      (factor > 50 || factor < 0.02)) {
    warnings.push_back(
        fmt::format("the values of {} are {:.3g} times the original's; is one in percent?",
                    comparison.label(), factor));
  }
  const auto small = stats::small_pool_warning(smaller_pool(pools), settings.design.instances);
  if (method.trusts_pools && small && std::ranges::count(warnings, *small) == 0)
    warnings.push_back(*small);
}

Json describe_names(const Comparison& comparison) {
  const auto or_null = [](const std::string& text) { return text.empty() ? Json() : Json(text); };
  return {{"id", comparison.id()},
          {"label", comparison.label()},
          {"subject", comparison.subject},
          {"operator", or_null(comparison.operator_name)},
          {"parameter", or_null(comparison.parameter)},
          {"file", comparison.mutant_file.string()},
          {"same", comparison.pools.same},
          {"pools", {comparison.pools.originals.size(), comparison.pools.mutants.size()}}};
}

Json describe_settings(const Settings& settings) {
  const stats::KillRule& rule = settings.design.rule;
  return {{"test", name_of(rule.test)},
          {"two_sided", rule.conventions.two_sided_kill},
          {"lower_is_better", rule.lower_is_better},
          {"compat", rule.conventions.name.empty() ? Json() : Json(rule.conventions.name)},
          {"instances", settings.design.instances},
          {"tests", settings.design.tests},
          {"bags", settings.design.bags},
          {"bands", {settings.bands.low, settings.bands.high}},
          {"seed", settings.seed}};
}

}  // namespace

Json analyse(std::string_view name, const Comparisons& comparisons, const Settings& settings,
             const ArraySink& save) {
  const Method& method = get_named(methods(), name, "analysis");
  Names warnings = comparisons.warnings;
  if (!comparisons.named_error.empty() && !settings.design.rule.lower_is_better) {
    throw InputError(
        "{}: if 'error' is the name of its values, add --lower-is-better; if it is an instance "
        "that failed, leave it out",
        comparisons.named_error.string());
  }
  for (const std::string& reason : comparisons.unread)
    warnings.push_back("no verdict on " + reason);
  for (const Comparison& mutant : comparisons.mutants) check(method, mutant, settings, warnings);

  std::vector<Comparison> originals;
  if (method.originals != Method::Originals::never &&
      (comparisons.from_folder || method.originals == Method::Originals::always)) {
    originals = comparisons.originals();
  }
  // Against itself with --same, an original is never killed, and would take the other's file.
  if (method.originals == Method::Originals::for_a_folder)
    std::erase_if(originals, [](const Comparison& original) { return original.pools.same; });

  std::map<std::string, std::vector<int>> shared_counts;
  const auto run_all = [&](const std::vector<Comparison>& list) {
    Json rows = Json::array();
    for (const Comparison& comparison : list) {
      rows.push_back(describe_names(comparison));
      rows.back().update(method.run({comparison, settings, save, shared_counts}));
    }
    return rows;
  };
  Json result{{"settings", describe_settings(settings)},
              {"warnings", warnings},
              {"unread", comparisons.unread}};
  result["originals"] = run_all(originals);
  const Json mutants = run_all(comparisons.mutants);
  if (!comparisons.from_folder && mutants.size() == 1) result.update(mutants[0]);
  result["mutants"] = mutants;
  return result;
}

}  // namespace deepassay::probabilistic
