#include "stats/slices/slice.hpp"

#include <algorithm>
#include <map>

namespace deepassay::stats {
namespace {

/// Whether `later` only widens `earlier`: it has the same features, and its ranges touch.
bool is_fringe_of(const SliceProblem& problem, const WeakSlice& later, const WeakSlice& earlier) {
  return !later.ranges.empty() &&
         std::ranges::equal(later.ranges, earlier.ranges, [&](BinRange one, BinRange other) {
           const std::size_t reach = problem.features[one.feature].is_ordered ? 1 : 0;
           return one.feature == other.feature && one.first <= other.last + reach &&
                  other.first <= one.last + reach;
         });
}

/// Whether two slices share over half of the failures that either has.
bool are_alike(const SliceProblem& problem, const WeakSlice& one, const WeakSlice& other) {
  const auto has = [&](const WeakSlice& slice, std::size_t row) {
    return slice.confusion ? problem.answers[row] == *slice.confusion : slice.holds(problem, row);
  };
  double shared = 0;
  for (std::size_t row = 0; row < problem.fails.size(); ++row) {
    if (problem.fails[row] > 0 && has(one, row) && has(other, row)) ++shared;
  }
  return 3 * shared > one.contrast.inside.failures + other.contrast.inside.failures;
}

}  // namespace

bool WeakSlice::holds(const SliceProblem& problem, std::size_t row) const {
  if (confusion) return problem.answers[row][0] == (*confusion)[0];
  return std::ranges::all_of(ranges, [&](const BinRange& range) {
    const std::size_t bin = problem.features[range.feature].bins[row];
    return bin >= range.first && bin <= range.last;
  });
}

Contrast WeakSlice::contrast_in(const SliceProblem& problem) const {
  Contrast counts;
  for (std::size_t row = 0; row < problem.fails.size(); ++row) {
    if (confusion && problem.answers[row][0] == (*confusion)[1]) continue;
    const bool fails =
        confusion ? problem.answers[row][1] == (*confusion)[1] : problem.fails[row] > 0;
    (holds(problem, row) ? counts.inside : counts.outside) += {1, fails ? 1.0 : 0.0};
  }
  return counts;
}

std::pair<std::vector<WeakSlice>, double> possible_confusions(const SliceProblem& problem,
                                                              std::span<const float> weights) {
  std::size_t classes = 0;
  for (const auto& [label, predicted] : problem.answers)
    classes = std::max<std::size_t>(classes, std::max(label, predicted) + 1);
  std::map<std::array<std::uint16_t, 2>, double> counts;
  std::vector<double> of_class(classes);
  std::vector<double> taken_for(classes);
  double rows = 0;
  for (std::size_t row = 0; row < problem.answers.size(); ++row) {
    const std::array<std::uint16_t, 2>& answer = problem.answers[row];
    of_class[answer[0]] += weights[row];
    rows += weights[row];
    if (answer[0] == answer[1]) continue;
    ++taken_for[answer[1]];
    ++counts[answer];
  }
  std::vector<WeakSlice> slices;
  for (const auto& [answer, count] : counts) {
    const FailureCount inside{of_class[answer[0]], count};
    const FailureCount possible{rows - of_class[answer[1]], taken_for[answer[1]]};
    const Contrast contrast{inside, possible - inside};
    if (can_be_slice(contrast, true)) slices.push_back({.confusion = answer, .contrast = contrast});
  }
  return {slices, static_cast<double>(classes * (classes - 1))};
}

void drop_needless_condition(const SliceProblem& problem, WeakSlice& slice) {
  for (std::size_t i = 0; i < slice.ranges.size() && slice.ranges.size() == 2; ++i) {
    const BinRange range = slice.ranges[i];
    const Contrast alone = WeakSlice{{range}}.contrast_in(problem);
    if (Contrast{slice.contrast.inside, alone.inside - slice.contrast.inside}.is_clearly_worse() ||
        !can_be_slice(alone, !problem.features[range.feature].is_ordered))
      continue;
    slice.ranges = {range};
    slice.contrast = alone;
  }
}

void merge_slice(const SliceProblem& problem, WeakSlice slice, std::vector<WeakSlice>& found) {
  const auto earlier = std::ranges::find_if(
      found, [&](const WeakSlice& other) { return is_fringe_of(problem, slice, other); });
  if (earlier == found.end()) {
    const auto same = std::ranges::find_if(
        found, [&](const WeakSlice& other) { return are_alike(problem, slice, other); });
    if (same == found.end()) {
      found.push_back(std::move(slice));
    } else if (!slice.confusion) {
      same->merged.push_back(slice.ranges);
    }
    return;
  }
  if (slice.excess <= earlier->excess) return;
  for (std::size_t i = 0; i < slice.ranges.size(); ++i) {
    slice.ranges[i].first = std::min(slice.ranges[i].first, earlier->ranges[i].first);
    slice.ranges[i].last = std::max(slice.ranges[i].last, earlier->ranges[i].last);
  }
  slice.contrast = slice.contrast_in(problem);
  slice.excess += earlier->excess;
  slice.merged = earlier->merged;
  if (can_be_slice(slice.contrast, false)) *earlier = std::move(slice);
}

void drop_explained_slices(const SliceProblem& problem, std::vector<WeakSlice>& found) {
  std::ranges::stable_sort(found, std::greater<>(),
                           [](const WeakSlice& slice) { return slice.contrast.inside.rate(); });
  // Each row counts for the weakest slice that holds it, or else for the rest, which comes last.
  std::vector<FailureCount> own(found.size() + 1);
  for (std::size_t row = 0; row < problem.fails.size(); ++row) {
    const auto weakest = std::ranges::find_if(found, [&](const WeakSlice& slice) {
      return !slice.confusion && slice.holds(problem, row);
    });
    own[weakest - found.begin()] += {1, static_cast<double>(problem.fails[row])};
  }
  std::vector<WeakSlice> kept;
  for (std::size_t i = 0; i < found.size(); ++i) {
    if (found[i].confusion || own.back().rows == 0 ||
        Contrast{own[i], own.back()}.is_clearly_worse())
      kept.push_back(std::move(found[i]));
  }
  found = std::move(kept);
}

}  // namespace deepassay::stats
