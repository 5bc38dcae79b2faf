// Finds the faults of a campaign whose symptoms are most like those of one run.
#pragma once

#include <optional>

#include "methods/assertions/symptoms.hpp"

namespace deepassay::assertions {

/// A mutant of the campaign.
struct KnownFault {
  std::string id;
  std::string operator_name;
  std::optional<std::variant<double, std::string>> value;
  std::string description;
  std::size_t runs = 0;
  double caught = 0;
  double caught_by_metric = 0;
  /// These are in deviations of the healthy runs, and are empty if no run had finite outputs.
  Symptoms symptoms;
  Symptoms spread;

  void declare(Fields& fields);
};

/// How the symptoms of healthy runs vary.
struct SymptomScale {
  HealthyPattern pattern;
  Symptoms means;
  /// A symptom that some run lacks has 0 here, and is not used.
  Symptoms deviations;
  /// This holds the rows of the matrix below its diagonal, one after another.
  std::vector<double> correlations;

  void declare(Fields& fields);
  /// Fills in all but the pattern, and the symptoms of each fault from those of its `runs`.
  void fit(const std::vector<Symptoms>& healthy, const std::vector<std::vector<Symptoms>>& runs,
           std::vector<KnownFault>& faults);
  /// Whether all lists have the length for this many symptoms.
  bool fits(std::size_t count, std::span<const KnownFault> faults) const;
};

struct Resemblance {
  std::string operator_name;
  std::optional<std::variant<double, std::string>> value;
  std::string id;
  std::string description;
  double probability = 0;

  void declare(Fields& fields);
};

/// Returns up to three operators, the likeliest first, each with its nearest mutant. Symptoms that
/// are unlike those of every fault give none.
std::vector<Resemblance> resemblances(const SymptomScale& scale, std::span<const KnownFault> faults,
                                      const Symptoms& run);

/// Returns up to three operators whose outputs were never finite.
std::vector<Resemblance> diverging_faults(std::span<const KnownFault> faults);

}  // namespace deepassay::assertions
