#include <algorithm>
#include <cmath>

#include "methods/probabilistic/result.hpp"
#include "report/numbers.hpp"

namespace deepassay::probabilistic {
namespace {

std::string with_interval(double centre, const std::array<double, 2>& interval, int decimals) {
  return fmt::format("{0:.{3}f} ({1:.{3}f} to {2:.{3}f})", centre, interval[0], interval[1],
                     decimals);
}

std::string with_spaces(std::string name) {
  std::ranges::replace(name, '_', ' ');
  return name;
}

std::string outcome_word(const stats::KillOutcome& outcome) {
  if (outcome.diverged) return "diverged";
  if (outcome.killed) return "killed";
  return outcome.better ? "better" : "survived";
}

std::vector<Names> rows_of(const AnalysedPair& pair) {
  if (const auto& kill = pair.kill) {
    return {{fmt::format("{}, {}", pair.pools[0], pair.pools[1]),
             report::format_metric(kill->original.mean),
             std::isnan(kill->mutant.mean) ? "nan" : report::format_metric(kill->mutant.mean),
             report::format_p(kill->outcome.p), report::format_score(kill->outcome.effect_size),
             outcome_word(kill->outcome)}};
  }
  if (const auto& flaky = pair.flakiness)
    return {Names{report::format_score(flaky->mean), fmt::format("{:.3f}", flaky->deviation)}};
  if (pair.posterior) {
    const stats::PosteriorSummary& fit = pair.posterior->fit;
    return {{with_interval(fit.mean, fit.interval, 2), fmt::format("{:.3f}", fit.h0),
             fmt::format("{:.3f}", fit.h1), report::format_ratio(fit.ratio),
             with_spaces(fit.evidence.value_or("")), with_spaces(enum_name(fit.verdict))}};
  }
  if (const auto& error = pair.error) {
    return {Names{with_interval(error->mean.average, error->mean.interval, 4),
                  with_interval(error->variance.average, error->variance.interval, 5)}};
  }
  std::vector<Names> rows;
  for (const auto& [size, mean, variance] : pair.sampling.value_or(std::vector<SampledSize>())) {
    rows.push_back({std::to_string(size),
                    with_interval(mean.estimate.median, mean.estimate.interval, 2),
                    with_interval(variance.estimate.median, variance.estimate.interval, 4)});
  }
  return rows;
}

/// Returns the empty table of an analysis, and the lines that explain it.
std::pair<report::Table, Names> table_for(const StatsResult& result) {
  using report::Table;
  if (result.analysis == Analysis::kill) {
    return {
        Table({"", "instances", "original", "mutant", "p", "effect size", "verdict"}, "<>>>>><"),
        {"The effect size is positive when the mutant's values are lower."}};
  }
  if (result.analysis == Analysis::flakiness) {
    return {
        Table({"", "fraction of tests that kill", "deviation"}),
        {"A fraction that is far from 0 and 1 means that one test's verdict is a matter of luck."}};
  }
  if (result.analysis == Analysis::posterior) {
    return {Table({"", "kill probability (95%)", "H0", "H1", "ratio", "evidence", "verdict"},
                  "<>>>><<"),
            {"H0 and H1 are the distances to a mutant that is never, and always, killed.",
             fmt::format(
                 "By deepassay's convention (--bands), their ratio is inconclusive from {} to {}.",
                 result.settings.bands[0], result.settings.bands[1])}};
  }
  if (result.analysis == Analysis::error) {
    return {Table({"", "mean of the posterior", "its variance"}),
            {"Averages over repeats on the same pools, with the 95% intervals of those averages."}};
  }
  return {
      Table({"", "pool", "mean of the posterior", "its variance"}),
      {"Medians over sub-pools, with the range of 95% of them. A wide range needs larger pools."}};
}

std::string rule_words(const StatsSettingsSummary& settings) {
  std::string side =
      fmt::format("a significantly {} value kills", settings.lower_is_better ? "higher" : "lower");
  if (settings.two_sided) side = "any significant difference kills";
  return fmt::format(
      "Test: {}; {}{}.", enum_name(settings.test), side,
      settings.test == stats::Test::paired ? "" : ", if the effect size is 0.5 or more");
}

}  // namespace

report::Document StatsResult::document() const {
  auto [table, explanation] = table_for(*this);
  const bool has_subjects = !mutants.empty() && mutants.front().subject != mutants.back().subject;
  for (const AnalysedPair* pair : originals_and_mutants()) {
    std::string label = (has_subjects ? pair->subject + ": " : "") + pair->label;
    for (Names& cells : rows_of(*pair)) {
      cells.insert(cells.begin(), std::exchange(label, ""));
      table.add_plain(cells);
    }
  }
  report::Document document{"statistics on metric files"};
  document.add(std::move(table)).say(rule_words(settings));
  for (const std::string& line : explanation) document.say(line);
  if (!written.empty())
    document.say(fmt::format("Wrote {}.json and {} in {}, such as {}", file_stem(),
                             count_of(written.size(), "other file"), folder.string(),
                             written.back()));
  return document;
}

}  // namespace deepassay::probabilistic
