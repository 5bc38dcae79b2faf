#include "stats/slices/search.hpp"

#include <algorithm>
#include <cmath>
#include <map>
#include <numeric>

#include "core/parallel.hpp"

namespace deepassay::stats {
namespace {

// The three families of tests share a risk of 5%.
constexpr double risk_of_ranges = 0.02;
constexpr double risk_of_pairs = 0.02;
constexpr double risk_of_confusions = 0.01;
constexpr double whole_risk = risk_of_ranges + risk_of_pairs + risk_of_confusions;

// Coarse groups keep the tests few. The edges of a slice that passes are then fitted to the bins.
constexpr std::size_t groups_alone = 32;
constexpr std::size_t groups_in_pair = 12;
/// Moving an edge gains less than this by chance, so a slice stays open at an end unless the rows
/// say otherwise.
constexpr double evidence_for_an_edge = 3;
constexpr std::size_t fitted_of_each_family = 3;

// The cost of pairs grows with the square of the features, and with the cells of each table.
constexpr std::size_t most_paired_features = 64;
constexpr std::size_t most_pair_cells = 20'000;

constexpr std::size_t most_slices = 10;
/// A slice must account for this fraction of all failures.
constexpr double least_excess = 0.01;

bool lies_in(const SliceProblem& problem, const BinRange& range, std::size_t row) {
  const std::size_t bin = problem.features[range.feature].bins[row];
  return bin >= range.first && bin <= range.last;
}

struct SliceCandidate {
  WeakSlice slice;
  /// The logarithm of the factor that corrects the p-value.
  double log_tests = 0;
  double evidence = 0;

  double score() const { return evidence - log_tests; }
};

/// Whether `later` only widens `earlier`: it has the same features, and its ranges touch.
bool is_fringe_of(const SliceProblem& problem, const WeakSlice& later, const WeakSlice& earlier) {
  return !later.ranges.empty() &&
         std::ranges::equal(later.ranges, earlier.ranges, [&](BinRange one, BinRange other) {
           const std::size_t reach = problem.features[one.feature].is_ordered ? 1 : 0;
           return one.feature == other.feature && one.first <= other.last + reach &&
                  other.first <= one.last + reach;
         });
}

class SliceSearch {
 public:
  explicit SliceSearch(const SliceProblem& problem)
      : problem_(problem), open_(problem.fails.size()) {
    std::iota(open_.begin(), open_.end(), 0);
    std::ranges::stable_partition(open_, [&](std::uint32_t row) { return problem.fails[row] > 0; });
    all_ = count(open_);
    for (std::size_t feature = 0; feature < problem.features.size(); ++feature) {
      if (problem.features[feature].count > 0)
        singles_.emplace_back(std::vector{axis_of(feature, groups_alone)});
    }
    update_tables(open_, 1, true);
    choose_pairs();
    update_tables(open_, 1, false);
  }

  std::vector<WeakSlice> run() {
    std::vector<WeakSlice> found;
    // Some rounds only set rows aside, so there are more of them than slices.
    for (std::size_t round = 0; round < 2 * most_slices && found.size() < most_slices; ++round) {
      std::optional<WeakSlice> slice = clearest();
      if (!slice) break;
      slice->excess = slice->contrast.excess();
      set_aside(*slice);
      slice->contrast = on_all_rows(*slice);
      if (slice->excess >= least_excess * all_.failures && slice->contrast.is_clearly_worse())
        merge(std::move(*slice), found);
    }
    std::ranges::stable_sort(found, std::greater<>(), &WeakSlice::excess);
    return found;
  }

 private:
  using Rows = std::span<const std::uint32_t>;

  FailureTable::Axis axis_of(std::size_t feature, std::size_t groups) const {
    const BinnedFeature& binned = problem_.features[feature];
    return {feature, binned.is_ordered, group_bins(binned, groups)};
  }

  /// All lists of rows have the failing ones first.
  std::size_t failures_in(Rows rows) const {
    const auto fails = [&](std::uint32_t row) { return problem_.fails[row] > 0; };
    return std::ranges::partition_point(rows, fails) - rows.begin();
  }
  FailureCount count(Rows rows) const {
    return {static_cast<double>(rows.size()), static_cast<double>(failures_in(rows))};
  }

  void update_tables(Rows rows, int sign, bool of_singles) {
    const auto groups_on = [&](const FailureTable::Axis& axis) {
      return axis.groups_of(problem_.features[axis.feature], rows);
    };
    const std::size_t failures = failures_in(rows);
    if (of_singles) {
      for_each_index(singles_.size(), problem_.workers, [&](std::size_t i) {
        singles_[i].add(groups_on(singles_[i].axes[0]), {}, failures, sign);
      });
      return;
    }
    std::map<std::size_t, std::vector<std::uint16_t>> groups;
    for (const FailureTable::Axis& axis : paired_) groups[axis.feature] = groups_on(axis);
    for_each_index(pairs_.size(), problem_.workers, [&](std::size_t i) {
      FailureTable& table = pairs_[i];
      table.add(groups.at(table.axes[0].feature), groups.at(table.axes[1].feature), failures, sign);
    });
  }

  /// Among too many features, those that tell most alone are paired. The correction still counts
  /// all pairs, since the failures took part in that choice.
  void choose_pairs() {
    std::vector<std::pair<double, std::size_t>> order;
    order.reserve(singles_.size());
    for (const FailureTable& table : singles_) {
      const std::optional<FailureTable::Worst> worst = table.worst(all_, false);
      order.emplace_back(std::log(table.axes[0].ranges()) - (worst ? worst->evidence : 0),
                         table.axes[0].feature);
    }
    std::ranges::sort(order);
    order.resize(std::min(order.size(), most_paired_features));
    std::ranges::sort(order, {}, &std::pair<double, std::size_t>::second);
    for (const auto& [weakness, feature] : order) {
      const FailureTable::Axis axis = axis_of(feature, groups_in_pair);
      for (const FailureTable::Axis& other : paired_) {
        if (other.groups() * axis.groups() <= most_pair_cells)
          pairs_.emplace_back(std::vector{other, axis});
      }
      paired_.push_back(axis);
    }
  }

  /// Returns the worst slice of each table that passes its test, the clearest first.
  std::vector<SliceCandidate> passing(const std::vector<FailureTable>& tables) const {
    const auto features = static_cast<double>(singles_.size());
    const FailureCount open = count(open_);
    std::vector<SliceCandidate> candidates(tables.size());
    for_each_index(tables.size(), problem_.workers, [&](std::size_t i) {
      const std::vector<FailureTable::Axis>& axes = tables[i].axes;
      const auto worst = tables[i].worst(open, axes.size() == 1 && !axes[0].is_ordered);
      if (!worst) return;
      double tests = whole_risk * (axes.size() == 1 ? features / risk_of_ranges
                                                    : features * (features - 1) / 2 / risk_of_pairs);
      for (const FailureTable::Axis& axis : axes) tests *= axis.ranges();
      candidates[i] = tested({{.ranges = worst->ranges, .contrast = worst->contrast},
                              std::log(tests),
                              worst->evidence});
    });
    std::erase_if(candidates, [](const SliceCandidate& one) { return one.slice.p > whole_risk; });
    std::ranges::stable_sort(candidates, std::greater<>(), &SliceCandidate::score);
    return candidates;
  }

  SliceCandidate tested(SliceCandidate candidate) const {
    const auto corrected_p = [&](double effect) {
      return std::exp(std::min(0.0, candidate.slice.contrast.log_p(effect) + candidate.log_tests));
    };
    candidate.slice.p = corrected_p(1);
    if (!problem_.is_sequence || candidate.slice.p > whole_risk) return candidate;
    std::vector<std::uint8_t> is_inside(problem_.fails.size());
    for (std::size_t row = 0; row < is_inside.size(); ++row)
      is_inside[row] = candidate.slice.holds(problem_, row) ? 1 : 0;
    candidate.slice.p = corrected_p(design_effect(problem_.fails, is_inside));
    return candidate;
  }

  /// Fits each range to the bins in turn, with the other one held.
  SliceCandidate fitted(SliceCandidate candidate) const {
    std::vector<BinRange>& ranges = candidate.slice.ranges;
    for (std::size_t turn = 0; turn < (ranges.size() == 1 ? 1 : 4); ++turn) {
      BinRange& range = ranges[turn % ranges.size()];
      const BinnedFeature& feature = problem_.features[range.feature];
      if (!feature.is_ordered) continue;
      std::vector<std::uint32_t> rows;
      std::ranges::copy_if(open_, std::back_inserter(rows), [&](std::uint32_t row) {
        return ranges.size() == 1 || lies_in(problem_, ranges[(turn + 1) % 2], row);
      });
      FailureTable table({axis_of(range.feature, feature.count)});
      table.add(table.axes[0].groups_of(feature, rows), {}, failures_in(rows), 1);
      if (const auto worst = table.worst(count(open_), false, evidence_for_an_edge)) {
        range = worst->ranges[0];
        candidate.slice.contrast = worst->contrast;
      }
    }
    // A range of all values says nothing, unless it is all that the slice has.
    for (std::size_t i = ranges.size(); i-- > 0 && ranges.size() > 1;) {
      const BinnedFeature& feature = problem_.features[ranges[i].feature];
      if (feature.is_ordered && ranges[i].last - ranges[i].first + 1 == feature.count)
        ranges.erase(ranges.begin() + static_cast<std::ptrdiff_t>(i));
    }
    candidate.evidence = candidate.slice.contrast.evidence();
    return candidate;
  }

  /// Compares each class's answers of one wrong class with those of the remaining classes.
  std::map<std::array<std::uint16_t, 2>, Contrast> confusions(Rows rows) const {
    std::map<std::array<std::uint16_t, 2>, Contrast> found;
    if (problem_.answers.empty()) return found;
    std::vector<double> of_class(1U << 16U);
    std::vector<double> taken_for(of_class.size());
    for (const std::uint32_t row : rows) {
      const std::array<std::uint16_t, 2> answer = problem_.answers[row];
      ++of_class[answer[0]];
      if (answer[0] == answer[1]) continue;
      ++taken_for[answer[1]];
      ++found[answer].inside.failures;
    }
    for (auto& [answer, contrast] : found) {
      contrast.inside.rows = of_class[answer[0]];
      const FailureCount others{static_cast<double>(rows.size()) - of_class[answer[1]],
                                taken_for[answer[1]]};
      contrast.outside = others - contrast.inside;
    }
    return found;
  }

  std::optional<WeakSlice> clearest() const {
    std::vector<SliceCandidate> candidates;
    const std::vector<SliceCandidate> singles = passing(singles_);
    std::vector<SliceCandidate> pairs = passing(pairs_);
    pairs.resize(std::min(pairs.size(), fitted_of_each_family));
    // A pair must beat its own features alone, which may only lose to it by their coarse edges.
    const auto is_in_a_pair = [&](const SliceCandidate& single) {
      return std::ranges::any_of(pairs, [&](const SliceCandidate& pair) {
        return std::ranges::count(pair.slice.ranges, single.slice.ranges[0].feature,
                                  &BinRange::feature) > 0;
      });
    };
    for (const SliceCandidate& single : singles) {
      if (candidates.size() < fitted_of_each_family || is_in_a_pair(single))
        candidates.push_back(single);
    }
    candidates.insert(candidates.end(), pairs.begin(), pairs.end());
    for_each_index(candidates.size(), problem_.workers,
                   [&](std::size_t i) { candidates[i] = fitted(std::move(candidates[i])); });
    double classes = 0;
    for (const auto& [label, predicted] : problem_.answers)
      classes = std::max<double>(classes, std::max(label, predicted) + 1);
    for (const auto& [answer, contrast] : confusions(open_)) {
      if (!can_be_slice(contrast, true)) continue;
      const double tests = whole_risk * classes * (classes - 1) / risk_of_confusions;
      SliceCandidate candidate = tested(
          {{.confusion = answer, .contrast = contrast}, std::log(tests), contrast.evidence()});
      if (candidate.slice.p <= whole_risk) candidates.push_back(std::move(candidate));
    }
    if (candidates.empty()) return std::nullopt;
    return std::ranges::max_element(candidates, {}, &SliceCandidate::score)->slice;
  }

  /// A confusion explains only its own failures, so its class's other rows stay.
  void set_aside(const WeakSlice& slice) {
    const auto explained = std::ranges::stable_partition(open_, [&](std::uint32_t row) {
      return slice.confusion ? problem_.answers[row] != *slice.confusion
                             : !slice.holds(problem_, row);
    });
    update_tables(explained, -1, true);
    update_tables(explained, -1, false);
    open_.erase(explained.begin(), explained.end());
  }

  Contrast on_all_rows(const WeakSlice& slice) const {
    std::vector<std::uint32_t> rows(problem_.fails.size());
    std::iota(rows.begin(), rows.end(), 0);
    if (slice.confusion) return confusions(rows).at(*slice.confusion);
    FailureCount inside;
    for (const std::uint32_t row : rows) {
      if (slice.holds(problem_, row)) inside += {1, static_cast<double>(problem_.fails[row])};
    }
    return {inside, all_ - inside};
  }

  bool has_most_failures_of(const WeakSlice& earlier, const WeakSlice& later) const {
    if (earlier.confusion || later.confusion) return false;
    double shared = 0;
    for (std::size_t row = 0; row < problem_.fails.size(); ++row) {
      if (problem_.fails[row] > 0 && later.holds(problem_, row) && earlier.holds(problem_, row))
        ++shared;
    }
    return 2 * shared > later.contrast.inside.failures;
  }

  /// A slice that widens an earlier one joins it if it accounts for more, and is else left out.
  void merge(WeakSlice slice, std::vector<WeakSlice>& found) const {
    const auto earlier = std::ranges::find_if(
        found, [&](const WeakSlice& other) { return is_fringe_of(problem_, slice, other); });
    if (earlier == found.end()) {
      const auto same = std::ranges::find_if(
          found, [&](const WeakSlice& other) { return has_most_failures_of(other, slice); });
      if (same != found.end()) {
        same->merged.push_back(slice.ranges);
      } else {
        found.push_back(std::move(slice));
      }
      return;
    }
    if (slice.excess <= earlier->excess) return;
    for (std::size_t i = 0; i < slice.ranges.size(); ++i) {
      slice.ranges[i].first = std::min(slice.ranges[i].first, earlier->ranges[i].first);
      slice.ranges[i].last = std::max(slice.ranges[i].last, earlier->ranges[i].last);
    }
    slice.contrast = on_all_rows(slice);
    slice.excess += earlier->excess;
    slice.merged = earlier->merged;
    if (can_be_slice(slice.contrast, false)) *earlier = std::move(slice);
  }

  const SliceProblem& problem_;
  FailureCount all_;
  /// No slice explains these rows yet, and the tables count only them.
  std::vector<std::uint32_t> open_;
  std::vector<FailureTable> singles_;
  std::vector<FailureTable::Axis> paired_;
  std::vector<FailureTable> pairs_;
};

}  // namespace

bool WeakSlice::holds(const SliceProblem& problem, std::size_t row) const {
  if (confusion) return problem.answers[row][0] == (*confusion)[0];
  return std::ranges::all_of(ranges,
                             [&](const BinRange& range) { return lies_in(problem, range, row); });
}

std::vector<WeakSlice> find_weak_slices(const SliceProblem& problem) {
  return SliceSearch(problem).run();
}

}  // namespace deepassay::stats
