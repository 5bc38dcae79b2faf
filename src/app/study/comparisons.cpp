#include <algorithm>

#include "app/study/analysis.hpp"
#include "app/study/selection.hpp"
#include "stats/describe.hpp"
#include "stats/kill.hpp"
#include "stats/rank_tests.hpp"

namespace deepassay::study {
namespace {

using Numbers = std::vector<double>;

/// The pairs grow with the square of the levels, and a factor may have thousands by mistake.
constexpr std::size_t max_tests = 10'000;

/// Returns each group's value for every pair that both have. Several values are averaged.
std::pair<Numbers, Numbers> paired_numbers(const ObservationSelection& selection,
                                           const ObservationGroup& first,
                                           const ObservationGroup& second, const Names& by) {
  std::map<Names, Numbers> partners;
  for (const ObservationGroup& pair : selection.group(second.members, by))
    partners[pair.levels] = numbers_of(pair.members);
  std::pair<Numbers, Numbers> both;
  for (const ObservationGroup& pair : selection.group(first.members, by)) {
    const Numbers own = numbers_of(pair.members);
    if (own.empty() || partners[pair.levels].empty()) continue;
    both.first.push_back(stats::mean(own));
    both.second.push_back(stats::mean(partners[pair.levels]));
  }
  return both;
}

ComparedGroup describe_side(const ObservationGroup& group, const Numbers& numbers) {
  return {group.levels[0], numbers.size(), stats::mean(numbers), stats::quantile(numbers, 0.5)};
}

/// Returns nothing if a side has no numbers.
std::optional<GroupTest> test_groups(const ObservationSelection& selection,
                                     const ObservationGroup& first, const ObservationGroup& second,
                                     const Names& paired_by) {
  const auto [one, other] = paired_by.empty()
                                ? std::pair(numbers_of(first.members), numbers_of(second.members))
                                : paired_numbers(selection, first, second, paired_by);
  if (one.empty() || other.empty()) return std::nullopt;
  const stats::RankTest unpaired = stats::mann_whitney(one, other);
  const stats::RankTest ranks = paired_by.empty() ? unpaired : stats::wilcoxon(one, other);
  GroupTest test{.first = describe_side(first, one),
                 .second = describe_side(second, other),
                 .statistic = ranks.statistic,
                 .p = ranks.p,
                 .a12 = (unpaired.rank_biserial + 1) / 2,
                 .rank_biserial = ranks.rank_biserial};
  if (std::min(one.size(), other.size()) > 1 && stats::all_finite(one) && stats::all_finite(other))
    test.cohens_d = stats::judge(one, other, {}).effect_size;
  return test;
}

std::vector<std::pair<const ObservationGroup*, const ObservationGroup*>> pairs_of(
    const std::vector<ObservationGroup>& groups, const Setting& entry) {
  const Setting* against = entry.find("against");
  std::vector<std::pair<const ObservationGroup*, const ObservationGroup*>> pairs;
  for (const ObservationGroup& first : groups) {
    for (const ObservationGroup& second : groups) {
      if (against != nullptr
              ? &first != &second && plain_level(second.levels[0]) == plain_level(against->text())
              : &first < &second)
        pairs.emplace_back(&first, &second);
      if (pairs.size() > max_tests)
        entry.fail("it has more than the limit of {} tests; give 'against'", max_tests);
    }
  }
  return pairs;
}

}  // namespace

GroupComparison compare_groups(const Setting& entry, const Names& factors,
                               std::span<const StudyObservation> observations) {
  entry.allow_only({"title", "where", "between", "against", "for_each", "paired_by"});
  const ObservationSelection selection(entry, factors, observations);
  const std::string& between = entry.at("between").text();
  selection.factors_under(entry, "between");
  const Names paired_by = selection.factors_under(entry, "paired_by");
  Names for_each = selection.factors_under(entry, "for_each");
  if (std::ranges::count(for_each, between) + std::ranges::count(paired_by, between) > 0)
    entry.at("between").fail("the groups differ in it, so it cannot also pair or split them");
  if (between != "measure" && std::ranges::count(for_each, "measure") == 0)
    for_each.emplace_back("measure");
  std::vector<GroupTest> tests;
  Numbers p;
  for (const ObservationGroup& within : selection.group(selection.observations(), for_each)) {
    const std::vector<ObservationGroup> groups = selection.group(within.members, {between});
    for (const auto& [first, second] : pairs_of(groups, entry)) {
      const std::optional<GroupTest> test = test_groups(selection, *first, *second, paired_by);
      if (!test) continue;
      tests.emplace_back(*test).levels = within.levels;
      p.push_back(test->p);
    }
  }
  const Numbers adjusted = stats::holm(p);
  for (std::size_t i = 0; i < adjusted.size(); ++i) tests[i].p_holm = adjusted[i];
  return {.name = entry.name,
          .title = entry.find("title") != nullptr ? entry.at("title").text() : entry.name,
          .test = paired_by.empty() ? GroupTestKind::mann_whitney : GroupTestKind::wilcoxon,
          .between = between,
          .for_each = for_each,
          .paired_by = paired_by,
          .unmatched = selection.unmatched(),
          .tests = tests};
}

}  // namespace deepassay::study
