#pragma once

#include <optional>
#include <span>
#include <vector>

#include "core/conventions.hpp"
#include "methods/mutation/binary_search.hpp"

// The k-score, and the score of DeepCrime (Humbatova, Jahangirova and Tonella, ISSTA 2021), which
// counts only what the training set shows to be killable. An empty value means "not judged".
namespace deepassay::mutation {

struct KillCount {
  std::size_t killed = 0;
  std::size_t judged = 0;

  void add(bool is_killed);
  std::optional<double> k_score() const;
};

/// One set's verdict on one mutant. It is stable if the test had enough power.
struct Kill {
  bool killed = false;
  bool stable = true;
};

struct DeepCrimeScore {
  /// The score is empty if the training set kills none of the operator's mutants.
  std::optional<double> score;
  /// An operator counts in the overall score only if this is 0.
  double instability = 0;

  bool counts() const { return score && instability == 0; }
};

DeepCrimeScore exhaustive_score(std::span<const Kill> on_train, std::span<const Kill> on_set,
                                const Conventions& conventions);

struct SearchProbe {
  double value = 0;
  bool stable = true;
};

/// The mildest kills that binary search found on the training set and on the scored set.
struct Boundaries {
  SearchRange range;
  std::optional<double> train;
  std::optional<double> set;
};

std::optional<double> binary_score(const Boundaries& boundaries, const Conventions& conventions);

/// The probes are those of the scored set.
double binary_instability(const Boundaries& boundaries, std::span<const SearchProbe> probes);

/// How much of the range the training set kills.
double binary_killability(const SearchRange& range, std::optional<double> train_boundary);

/// The mean over the operators that count.
std::optional<double> overall_score(std::span<const DeepCrimeScore> operators,
                                    const Conventions& conventions);

/// How much lower the weak set scores, in percent of the strong set's score.
std::optional<double> sensitivity(std::optional<double> strong, std::optional<double> weak);

}  // namespace deepassay::mutation
