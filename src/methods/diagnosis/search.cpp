#include "methods/diagnosis/search.hpp"

#include <algorithm>
#include <cmath>

#include "methods/diagnosis/proof.hpp"

namespace deepassay::diagnosis {
namespace {

/// One seed cannot tell smaller differences of the error from chance.
constexpr double least_gain = 0.08;
/// Remedies are tried in groups of one size, so that the choice does not depend on --jobs.
constexpr std::size_t tried_together = 2;
constexpr std::size_t most_pairs = 8;

struct Candidate {
  /// These are added to the required remedies.
  Remedies added;
  double error = 0;
};

/// Above a guess's error of 1, only its order of magnitude tells whether a change has helped.
double compressed_error(const Scores& scores) {
  const double error = scores.for_choosing().error;
  return error <= 1 ? error : 1 + (std::log10(error) / 2);
}

bool set_same_thing(const Remedy& one, const Remedy& other) {
  const auto sets_rate = [](const Remedy& own) { return own.name == "rate" || own.name == "adam"; };
  return one.name == other.name || (sets_rate(one) && sets_rate(other));
}

class FixSearch {
 public:
  FixSearch(TrialBudget& budget, const FixChoices& choices, double target, std::uint64_t seed)
      : budget_(budget), choices_(choices), target_(target), seed_(seed) {}

  Remedies run(double start) && {
    best_.error = base_ = start;
    if (!choices_.required.empty()) {
      const std::vector<Candidate> alone = attempt({{}});
      if (!alone.empty()) best_.error = base_ = alone[0].error;
      has_choice_ = true;
    }
    std::vector<Candidate> singles = try_singles();
    std::ranges::stable_sort(singles, {}, &Candidate::error);
    for (const Remedies& pair : likeliest_pairs(singles)) {
      const double before = best_.error;
      attempt({pair});
      if (best_.error < before) strengthen();
    }
    return has_choice_ ? with_required(best_.added) : Remedies();
  }

 private:
  bool is_done() const { return has_choice_ && best_.error <= target_; }

  Remedies with_required(const Remedies& added) const {
    Remedies all = choices_.required;
    all.insert(all.end(), added.begin(), added.end());
    return all;
  }

  /// They get half of the time at most, since some models need two changes before they learn.
  std::vector<Candidate> try_singles() {
    std::vector<Candidate> singles;
    std::vector<Remedies> choices;
    for (const Remedy& remedy : choices_.optional) {
      const auto clashes = [&](const Remedy& own) { return set_same_thing(own, remedy); };
      const auto is_known = [&](const Remedies& own) { return own[0].is_same_edit(remedy); };
      if (remedy.is_stronger || std::ranges::any_of(choices_.required, clashes) ||
          std::ranges::any_of(choices, is_known))
        continue;
      choices.push_back({remedy});
      // A remedy that the budget leaves untried is taken to change nothing by itself.
      singles.push_back({{remedy}, base_});
    }
    const double kept = (budget_.seconds_left() - reserve_for({})) / 2;
    for (const Candidate& tried : attempt(choices, kept)) {
      for (Candidate& single : singles) {
        if (single.added[0].is_same_edit(tried.added[0])) single.error = tried.error;
      }
    }
    strengthen();
    return singles;
  }

  /// Two remedies are expected to gain the sum of what each gains alone.
  static std::vector<Remedies> likeliest_pairs(const std::vector<Candidate>& singles) {
    std::vector<Candidate> pairs;
    for (std::size_t second = 1; second < singles.size(); ++second) {
      for (std::size_t first = 0; first < second; ++first) {
        const Remedies both{singles[first].added[0], singles[second].added[0]};
        if (!set_same_thing(both[0], both[1]))
          pairs.push_back({both, singles[first].error + singles[second].error});
      }
    }
    std::ranges::stable_sort(pairs, {}, &Candidate::error);
    pairs.resize(std::min(pairs.size(), most_pairs));
    std::vector<Remedies> choices;
    choices.reserve(pairs.size());
    for (const Candidate& pair : pairs) choices.push_back(pair.added);
    return choices;
  }

  /// Goes further in each direction that has helped, for as long as that helps more.
  void strengthen() {
    for (std::size_t i = 0; i < best_.added.size();) {
      const Remedies& all = choices_.optional;
      const auto known =
          std::ranges::adjacent_find(all, [&](const Remedy& own, const Remedy& next) {
            return own.is_same_edit(best_.added[i]) && next.is_stronger;
          });
      const double before = best_.error;
      if (known != all.end()) {
        Remedies stronger = best_.added;
        stronger[i] = *std::next(known);
        attempt({stronger});
      }
      if (best_.error >= before) ++i;
    }
  }

  /// Stops at the first group in which one reaches the target. Returns all that were trained.
  std::vector<Candidate> attempt(const std::vector<Remedies>& choices, double kept_seconds = 0) {
    std::vector<Candidate> tried;
    for (std::size_t next = 0; next < choices.size() && !is_done();) {
      std::vector<Remedies> group;
      FixTrials trials;
      for (; next < choices.size() && group.size() < tried_together; ++next) {
        trials.push_back({with_required(choices[next]), seed_});
        const double needed = budget_.seconds_for(trials) + reserve_for(choices[next]);
        if (needed + std::max(0.0, kept_seconds) > budget_.seconds_left()) {
          trials.pop_back();
        } else {
          group.push_back(choices[next]);
        }
      }
      const TrialScores scores = budget_.train(trials);
      for (std::size_t i = 0; i < group.size(); ++i) {
        if (const std::optional<Scores>& own = scores[i])
          consider(tried.emplace_back(group[i], compressed_error(*own)));
      }
    }
    return tried;
  }

  double reserve_for(const Remedies& added) const {
    // A search whose choice cannot be confirmed was in vain, so this allows for a poor estimate.
    constexpr double margin = 1.3;
    return margin * std::max(seconds_to_confirm(budget_, with_required(added), seed_),
                             seconds_to_confirm(budget_, with_required(best_.added), seed_));
  }

  /// An earlier or smaller change stays unless a later one is clearly better.
  void consider(const Candidate& candidate) {
    if (is_done() || candidate.error >= best_.error - least_gain) return;
    best_ = candidate;
    has_choice_ = true;
  }

  TrialBudget& budget_;
  const FixChoices& choices_;
  double target_;
  std::uint64_t seed_;
  /// This is the error with only the required remedies.
  double base_ = 0;
  Candidate best_;
  bool has_choice_ = false;
};

}  // namespace

Remedies search_fixes(TrialBudget& budget, const FixChoices& choices, const Scores& start,
                      double target, std::uint64_t seed) {
  return FixSearch(budget, choices, target, seed).run(compressed_error(start));
}

}  // namespace deepassay::diagnosis
