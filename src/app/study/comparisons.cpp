#include <algorithm>

#include "app/study/analysis.hpp"
#include "stats/describe.hpp"
#include "stats/kill.hpp"
#include "stats/rank_tests.hpp"

namespace deepassay::study {
namespace {

using Numbers = std::vector<double>;

constexpr std::size_t max_tests = 10'000;

/// For each pair that both groups have: its value, or the mean of several.
std::pair<Numbers, Numbers> paired_numbers(const Selection& selection, const Group& first,
                                           const Group& second, const Names& by) {
  std::map<Names, Numbers> partners;
  for (const Group& pair : selection.group(second.members, by))
    partners[pair.levels] = numbers_of(pair.members);
  std::pair<Numbers, Numbers> both;
  for (const Group& pair : selection.group(first.members, by)) {
    const Numbers own = numbers_of(pair.members);
    if (own.empty() || partners[pair.levels].empty()) continue;
    both.first.push_back(stats::mean(own));
    both.second.push_back(stats::mean(partners[pair.levels]));
  }
  return both;
}

Json describe_side(const Group& group, const Numbers& numbers) {
  return {{"level", group.levels[0]},
          {"count", numbers.size()},
          {"mean", json_number(stats::mean(numbers))},
          {"median", json_number(stats::quantile(numbers, 0.5))}};
}

/// Null if a side has no numbers.
Json test_groups(const Selection& selection, const Group& first, const Group& second,
                 const Names& paired_by) {
  const auto [one, other] = paired_by.empty()
                                ? std::pair(numbers_of(first.members), numbers_of(second.members))
                                : paired_numbers(selection, first, second, paired_by);
  if (one.empty() || other.empty()) return nullptr;
  const stats::RankTest unpaired = stats::mann_whitney(one, other);
  const stats::RankTest test = paired_by.empty() ? unpaired : stats::wilcoxon(one, other);
  const bool has_spread =
      std::min(one.size(), other.size()) > 1 && stats::all_finite(one) && stats::all_finite(other);
  return {
      {"first", describe_side(first, one)},
      {"second", describe_side(second, other)},
      {"statistic", test.statistic},
      {"p", test.p},
      {"a12", (unpaired.rank_biserial + 1) / 2},
      {"rank_biserial", test.rank_biserial},
      {"cohens_d", has_spread ? json_number(stats::judge(one, other, {}).effect_size) : Json()}};
}

std::vector<std::pair<const Group*, const Group*>> pairs_of(const std::vector<Group>& groups,
                                                            const Setting& entry) {
  const Setting* against = entry.find("against");
  std::vector<std::pair<const Group*, const Group*>> pairs;
  for (const Group& first : groups) {
    for (const Group& second : groups) {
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

Json compare_groups(const Setting& entry, const Names& factors,
                    std::span<const Json> observations) {
  entry.allow_only({"title", "where", "between", "against", "for_each", "paired_by"});
  const Selection selection(entry, factors, observations);
  const std::string& between = entry.at("between").text();
  selection.factors_under(entry, "between");
  const Names paired_by = selection.factors_under(entry, "paired_by");
  Names for_each = selection.factors_under(entry, "for_each");
  if (std::ranges::count(for_each, between) + std::ranges::count(paired_by, between) > 0)
    entry.at("between").fail("the groups differ in it, so it cannot also pair or split them");
  if (between != "measure" && std::ranges::count(for_each, "measure") == 0)
    for_each.emplace_back("measure");
  Json tests = Json::array();
  Numbers p;
  for (const Group& within : selection.group(selection.observations(), for_each)) {
    const std::vector<Group> groups = selection.group(within.members, {between});
    for (const auto& [first, second] : pairs_of(groups, entry)) {
      const Json test = test_groups(selection, *first, *second, paired_by);
      if (test.is_null()) continue;
      tests.push_back({{"levels", within.levels}});
      tests.back().update(test);
      p.push_back(test.at("p"));
    }
  }
  const Numbers adjusted = stats::holm(p);
  for (std::size_t i = 0; i < adjusted.size(); ++i) tests[i]["p_holm"] = adjusted[i];
  return {{"name", entry.name},
          {"title", entry.find("title") != nullptr ? entry.at("title").text() : entry.name},
          {"test", paired_by.empty() ? "mann_whitney" : "wilcoxon"},
          {"between", between},
          {"for_each", for_each},
          {"paired_by", paired_by},
          {"unmatched", selection.unmatched()},
          {"tests", tests}};
}

}  // namespace deepassay::study
