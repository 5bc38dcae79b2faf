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

struct SliceCandidate {
  WeakSlice slice;
  /// The logarithm of the factor that corrects the p-value.
  double log_tests = 0;
  double evidence = 0;

  double score() const { return evidence - log_tests; }
};

class SliceSearch {
 public:
  explicit SliceSearch(const SliceProblem& problem)
      : problem_(problem), rows_(problem.fails.size()), weights_(rows_.size(), 1) {
    std::iota(rows_.begin(), rows_.end(), 0);
    std::ranges::stable_partition(rows_, [&](std::uint32_t row) { return problem.fails[row] > 0; });
    all_ = {static_cast<double>(rows_.size()), static_cast<double>(failures_in(rows_))};
    weighted_ = all_;
    for (std::size_t feature = 0; feature < problem.features.size(); ++feature) {
      if (problem.features[feature].count > 0)
        singles_.emplace_back(std::vector{axis_of(feature, groups_alone)});
    }
    add_to_singles(rows_, weights_, failures_in(rows_));
    choose_pairs();
    add_to_pairs(rows_, weights_, failures_in(rows_));
  }

  std::vector<WeakSlice> run() {
    std::vector<WeakSlice> found;
    // With two classes or a number, the label decides which way a failure goes. It would then seem
    // to explain most failures and tell nothing of their cause, so the inputs' features go first.
    bool inputs_first = problem_.answers.empty();
    // The slice of a round may be merged or too small, so there are more rounds than slices.
    for (std::size_t round = 0; round < 2 * most_slices && found.size() < most_slices; ++round) {
      std::optional<WeakSlice> slice;
      if (inputs_first && found.size() + 2 < most_slices) slice = clearest_by_inputs();
      inputs_first = slice.has_value();
      if (!slice) slice = clearest([](const WeakSlice& /*any*/) { return true; });
      if (!slice) break;
      tighten(*slice);
      slice->excess = slice->contrast.excess();
      explain(*slice);
      slice->contrast = slice->contrast_in(problem_);
      drop_needless_condition(problem_, *slice);
      const bool is_category =
          slice->ranges.size() <= 1 &&
          (slice->confusion || !problem_.features[slice->ranges[0].feature].is_ordered);
      if (slice->excess >= least_excess * all_.failures &&
          can_be_slice(slice->contrast, is_category))
        merge_slice(problem_, std::move(*slice), found);
    }
    drop_explained_slices(problem_, found);
    std::ranges::stable_sort(found, std::greater<>(), &WeakSlice::excess);
    return found;
  }

 private:
  using Rows = std::span<const std::uint32_t>;

  FailureTable::Axis axis_of(std::size_t feature, std::size_t groups) const {
    const BinnedFeature& binned = problem_.features[feature];
    return {feature, binned.is_ordered, group_bins(binned, groups), feature == 0};
  }

  /// All lists of rows have the failing ones first.
  std::size_t failures_in(Rows rows) const {
    const auto fails = [&](std::uint32_t row) { return problem_.fails[row] > 0; };
    return std::ranges::partition_point(rows, fails) - rows.begin();
  }

  std::vector<std::uint32_t> rows_in(const WeakSlice& slice) const {
    std::vector<std::uint32_t> rows;
    std::ranges::copy_if(rows_, std::back_inserter(rows),
                         [&](std::uint32_t row) { return slice.holds(problem_, row); });
    return rows;
  }

  FailureCount weighted_count(const WeakSlice& slice) const {
    FailureCount count;
    for (const std::uint32_t row : rows_in(slice))
      count += {weights_[row], static_cast<double>(problem_.fails[row])};
    return count;
  }

  void add_to_singles(Rows rows, std::span<const float> weights, std::size_t failures) {
    for_each_index(singles_.size(), problem_.workers, [&](std::size_t i) {
      const FailureTable::Axis& axis = singles_[i].axes[0];
      singles_[i].add(axis.groups_of(problem_.features[axis.feature], rows), {}, weights, failures);
    });
  }

  void add_to_pairs(Rows rows, std::span<const float> weights, std::size_t failures) {
    std::map<std::size_t, std::vector<std::uint16_t>> groups;
    for (const FailureTable::Axis& axis : paired_)
      groups[axis.feature] = axis.groups_of(problem_.features[axis.feature], rows);
    for_each_index(pairs_.size(), problem_.workers, [&](std::size_t i) {
      FailureTable& table = pairs_[i];
      table.add(groups.at(table.axes[0].feature), groups.at(table.axes[1].feature), weights,
                failures);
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
    std::vector<SliceCandidate> candidates(tables.size());
    for_each_index(tables.size(), problem_.workers, [&](std::size_t i) {
      const std::vector<FailureTable::Axis>& axes = tables[i].axes;
      const auto worst = tables[i].worst(weighted_, axes.size() == 1 && !axes[0].is_ordered);
      if (!worst) return;
      double tests =
          whole_risk * (axes.size() == 1 ? features / risk_of_ranges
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
  SliceCandidate fitted(const SliceCandidate& coarse) const {
    SliceCandidate candidate = coarse;
    std::vector<BinRange>& ranges = candidate.slice.ranges;
    const std::size_t turns = ranges.size() == 1 ? 1 : 4;
    for (std::size_t turn = 0; turn < turns; ++turn) {
      BinRange& range = ranges[turn % ranges.size()];
      const BinnedFeature& feature = problem_.features[range.feature];
      if (!feature.is_ordered) continue;
      WeakSlice held;
      if (ranges.size() == 2) held.ranges = {ranges[(turn + 1) % 2]};
      const std::vector<std::uint32_t> rows = rows_in(held);
      std::vector<float> weights(rows.size());
      std::ranges::transform(rows, weights.begin(),
                             [&](std::uint32_t row) { return weights_[row]; });
      FailureTable table({axis_of(range.feature, feature.count)});
      table.add(table.axes[0].groups_of(feature, rows), {}, weights, failures_in(rows));
      if (const auto worst = table.worst(weighted_, false, evidence_for_an_edge)) {
        range = worst->ranges[0];
        candidate.slice.contrast = worst->contrast;
      }
    }
    if (ranges.size() == 2 && ranges[0].feature == 0 &&
        !needs_label(candidate.slice.contrast.inside, weighted_count({{ranges[0]}}),
                     weighted_count({{ranges[1]}}), weighted_))
      return simplified(coarse);
    return simplified(std::move(candidate));
  }

  /// Drops a condition that only trims the other, since it would cost a reader more than it tells.
  SliceCandidate simplified(SliceCandidate candidate) const {
    constexpr double most_kept = 0.85;
    WeakSlice& slice = candidate.slice;
    for (std::size_t i = 0; i < slice.ranges.size() && slice.ranges.size() == 2; ++i) {
      const BinRange range = slice.ranges[i];
      const FailureCount alone = weighted_count({{range}});
      const Contrast contrast{alone, weighted_ - alone};
      if (slice.contrast.inside.rows <= most_kept * alone.rows ||
          !can_be_slice(contrast, !problem_.features[range.feature].is_ordered))
        continue;
      slice.ranges = {range};
      slice.contrast = contrast;
    }
    candidate.evidence = slice.contrast.evidence();
    return candidate;
  }

  /// The label joins only the clearest slice of the inputs, if that is weak for one label alone.
  std::optional<WeakSlice> clearest_by_inputs() const {
    const auto lacks_label = [](const WeakSlice& slice) { return slice.ranges[0].feature != 0; };
    std::optional<WeakSlice> plain = clearest(lacks_label);
    if (!plain || plain->ranges.size() == 2) return plain;
    const BinRange own = plain->ranges[0];
    const std::optional<WeakSlice> narrowed = clearest([&](const WeakSlice& slice) {
      const BinRange& last = slice.ranges.back();
      return last.feature == own.feature && last.first <= own.last && own.first <= last.last &&
             (slice.ranges.size() == 1 || !lacks_label(slice));
    });
    return narrowed ? narrowed : plain;
  }

  std::optional<WeakSlice> clearest(const std::function<bool(const WeakSlice&)>& is_allowed) const {
    std::vector<SliceCandidate> candidates;
    std::vector<SliceCandidate> singles = passing(singles_);
    std::vector<SliceCandidate> pairs = passing(pairs_);
    for (std::vector<SliceCandidate>* family : {&singles, &pairs})
      std::erase_if(*family, [&](const SliceCandidate& one) { return !is_allowed(one.slice); });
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
                   [&](std::size_t i) { candidates[i] = fitted(candidates[i]); });
    const auto [confusions, tests] = possible_confusions(problem_, weights_);
    for (const WeakSlice& slice : confusions) {
      if (std::ranges::count(taken_confusions_, slice.confusion) > 0) continue;
      const SliceCandidate candidate = tested(
          {slice, std::log(tests * whole_risk / risk_of_confusions), slice.contrast.evidence()});
      if (candidate.slice.p <= whole_risk) candidates.push_back(candidate);
    }
    if (candidates.empty()) return std::nullopt;
    return std::ranges::max_element(candidates, {}, &SliceCandidate::score)->slice;
  }

  /// Draws each edge in to the last failure, since a range should not reach where nothing fails.
  void tighten(WeakSlice& slice) const {
    if (slice.confusion) return;
    const std::vector<std::uint32_t> rows = rows_in(slice);
    for (BinRange& range : slice.ranges) {
      const BinnedFeature& feature = problem_.features[range.feature];
      const auto bin_of = [&](std::uint32_t row) { return feature.bins[row]; };
      const auto [least, most] =
          std::ranges::minmax(std::span(rows).first(failures_in(rows)), {}, bin_of);
      if (range.first > 0) range.first = bin_of(least);
      if (range.last + 1 < feature.count) range.last = bin_of(most);
    }
    const FailureCount inside = weighted_count(slice);
    slice.contrast = {inside, weighted_ - inside};
  }

  /// Weights the slice's rows up until their failures are as expected, though no row is expected to
  /// fail more than always. A confusion explains only its own part of its class's failures.
  void explain(const WeakSlice& slice) {
    const std::vector<std::uint32_t> rows = rows_in(slice);
    const FailureCount inside = weighted_count(slice);
    const double usual_rate = std::max((weighted_ - inside).rate(), 1 / all_.rows);
    double factor = inside.rate() / usual_rate;
    if (slice.confusion) {
      factor = std::clamp(factor, 1.0, 1 + (slice.excess / (inside.rows * usual_rate)));
      taken_confusions_.push_back(*slice.confusion);
    }
    std::vector<float> added(rows.size());
    for (std::size_t i = 0; i < rows.size(); ++i) {
      float& weight = weights_[rows[i]];
      added[i] =
          std::max(0.0F, static_cast<float>(std::min(weight * factor, 1 / usual_rate)) - weight);
      weight += added[i];
      weighted_.rows += added[i];
    }
    add_to_singles(rows, added, 0);
    add_to_pairs(rows, added, 0);
  }

  const SliceProblem& problem_;
  FailureCount all_;
  std::vector<std::uint32_t> rows_;
  /// Each row has the factor by which the slices so far expect it to fail more often than others.
  std::vector<float> weights_;
  FailureCount weighted_;
  std::vector<std::array<std::uint16_t, 2>> taken_confusions_;
  std::vector<FailureTable> singles_;
  std::vector<FailureTable::Axis> paired_;
  std::vector<FailureTable> pairs_;
};

}  // namespace

std::vector<WeakSlice> find_weak_slices(const SliceProblem& problem) {
  return SliceSearch(problem).run();
}

}  // namespace deepassay::stats
