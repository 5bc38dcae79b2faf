// The result of the `stats` commands.
#pragma once

#include "methods/result.hpp"
#include "stats/summaries.hpp"

namespace deepassay::probabilistic {

enum class Analysis : std::uint8_t { kill, flakiness, posterior, error, sampling };

inline Names enum_names(Analysis) {
  return {"kill", "flakiness", "posterior", "error", "sampling"};
}

struct KillAnalysis {
  stats::KillOutcome outcome;
  stats::MetricSample original;
  stats::MetricSample mutant;

  void declare(Fields& fields);
};

struct FlakinessAnalysis {
  double mean = 0;
  double deviation = 0;
  std::vector<double> kill_fractions;

  void declare(Fields& fields);
};

struct PosteriorAnalysis {
  stats::PosteriorSummary fit;
  std::vector<int> counts;

  void declare(Fields& fields);
};

struct AverageSummary {
  double average = 0;
  double standard_error = 0;
  std::array<double, 2> interval{};
  std::vector<double> values;

  void declare(Fields& fields);
};

struct ErrorAnalysis {
  AverageSummary mean;
  AverageSummary variance;

  void declare(Fields& fields);
};

/// How one number varies over the sub-pools.
struct SubpoolRange {
  double median = 0;
  std::array<double, 2> interval{};

  void declare(Fields& fields);
};

struct SampledMoment {
  SubpoolRange estimate;
  SubpoolRange lower;
  SubpoolRange upper;

  void declare(Fields& fields);
};

struct SampledSize {
  std::size_t size = 0;
  SampledMoment mean;
  SampledMoment variance;

  void declare(Fields& fields);
};

/// One mutant against its original, or an original against itself.
struct AnalysedPair {
  std::string id;
  std::string label;
  std::string subject;
  std::optional<std::string> operator_name;
  std::optional<std::string> parameter;
  Path file;
  bool same = false;
  std::array<std::size_t, 2> pools{};
  // Exactly one of the analyses below is set.
  std::optional<KillAnalysis> kill;
  std::optional<FlakinessAnalysis> flakiness;
  std::optional<PosteriorAnalysis> posterior;
  std::optional<ErrorAnalysis> error;
  std::optional<std::vector<SampledSize>> sampling;

  void declare(Fields& fields);
};

struct StatsSettingsSummary {
  stats::Test test = stats::Test::glm;
  bool two_sided = false;
  bool lower_is_better = false;
  std::optional<std::string> compat;
  std::size_t instances = 0;
  std::size_t tests = 0;
  std::size_t bags = 0;
  std::array<double, 2> bands{};
  std::uint64_t seed = 0;

  void declare(Fields& fields);
};

struct StatsResult : Result {
  Analysis analysis = Analysis::kill;
  StatsSettingsSummary settings;
  Names warnings;
  Names unread;
  std::vector<AnalysedPair> originals;
  /// Whether just two files were given. The JSON then repeats the mutant's fields at its top.
  bool is_one_pair = false;
  std::vector<AnalysedPair> mutants;
  Names written;
  Timing timing;
  /// The output folder, which the terminal names. It is not saved.
  Path folder;

  std::string kind() const override { return "stats"; }
  std::string file_stem() const override { return "stats-" + enum_name(analysis); }
  void declare_fields(Fields& fields) override;
  report::Document document() const override;
  std::vector<const AnalysedPair*> originals_and_mutants() const;
};

/// Draws the SVG figures of a result, and returns them by their paths from the output folder.
std::map<std::string, std::string> figures_of(const StatsResult& result);

}  // namespace deepassay::probabilistic
