// The results of `mutate`: a campaign, a dry run and a shard. What was not measured is empty.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "methods/assertions/criteria.hpp"
#include "methods/availability.hpp"
#include "methods/mutation/file_score.hpp"
#include "methods/mutation/operator.hpp"
#include "methods/result.hpp"
#include "project/sets/overlap.hpp"
#include "stats/summaries.hpp"

// A struct that extends another declares the fields of its base, and then its own.
// NOLINTBEGIN(bugprone-derived-method-shadowing-base-method)
namespace deepassay::mutation {

enum class SearchKind : std::uint8_t { grid, binary };

inline Names enum_names(SearchKind) { return {"grid", "binary"}; }

enum class MutantStatus : std::uint8_t {
  judged,
  diverged,
  crashed,
  no_op,
  duplicate,
  timed_out,
  not_applicable,
  inconclusive,
  open
};

inline Names enum_names(MutantStatus) {
  return {"judged",    "diverged",       "crashed",      "no_op", "duplicate",
          "timed_out", "not_applicable", "inconclusive", "open"};
}

/// Whether the mutant's instances failed in a way that another attempt may mend.
inline bool is_failure(MutantStatus status) {
  return status == MutantStatus::crashed || status == MutantStatus::timed_out;
}

struct CampaignSettings {
  std::size_t instances = 0;
  stats::Test test = stats::Test::glm;
  bool two_sided = false;
  std::optional<std::string> compat;
  bool quick = false;
  bool early_stop = false;
  std::optional<std::size_t> pool;
  std::optional<std::array<double, 2>> bands;

  void declare(Fields& fields);
};

struct MutantIdentity {
  std::string id;
  std::optional<std::string> operator_name;
  OperatorValue value;
  std::optional<std::string> layer;
  std::string description;
  bool post_training = false;
  SearchKind search = SearchKind::grid;
  std::optional<std::string> same_as;

  void declare(Fields& fields);
};

/// DeepMutation's scores of post-training mutants.
struct DamageScores {
  std::optional<double> inputs;
  std::optional<double> classes;

  void declare(Fields& fields);
};

struct MutantPosterior : stats::PosteriorSummary {
  std::vector<double> pool;

  void declare(Fields& fields);
};

/// One set's verdict on one mutant.
struct MutantOnSet {
  bool killed = false;
  std::optional<double> p;
  std::optional<double> effect_size;
  std::optional<bool> better;
  bool diverged = false;
  std::optional<double> power;
  std::optional<double> deepcrime_power;
  bool predicted = false;
  std::optional<double> chance_of_kill;
  std::size_t instances = 0;
  stats::MetricSample sample;
  DamageScores damage;
  std::optional<std::size_t> d_bits;
  std::optional<std::string> d_vector;
  std::optional<std::size_t> d_bits_corrected;
  std::optional<std::string> d_vector_corrected;
  std::optional<MutantPosterior> posterior;

  void declare(Fields& fields);
};

}  // namespace deepassay::mutation

/// A missing verdict is written with all its fields, each of them null.
template <>
struct deepassay::Codec<std::optional<deepassay::mutation::MutantOnSet>>
    : Codec<mutation::MutantOnSet> {
  static Json write(const std::optional<mutation::MutantOnSet>& verdict);
  static std::optional<mutation::MutantOnSet> read(const Json& json);
};

namespace deepassay::mutation {

struct MutantResult : MutantIdentity {
  MutantStatus status = MutantStatus::judged;
  std::optional<std::string> reason;
  std::optional<double> triviality;
  std::optional<bool> trivial;
  std::optional<std::string> redundant_to;
  Keyed<std::optional<MutantOnSet>> sets;
  std::vector<assertions::Notice> noticed_by;

  void declare(Fields& fields);

  /// Returns null if the named set gave no verdict.
  const MutantOnSet* verdict(std::string_view set = "test") const;
  bool is_killed(std::string_view set = "test") const;
  /// Returns "killed", "survived", "better" or "diverged", or else why that set gave no verdict.
  std::string verdict_word(std::string_view set = "test") const;
};

/// One set's scores over the grid mutants of one operator, or of all.
struct MutationScores {
  std::optional<double> k_score;
  std::size_t killed = 0;
  std::size_t judged = 0;
  std::optional<double> d_score;
  std::optional<std::size_t> d_distinct;
  std::optional<double> d_score_corrected;
  std::optional<std::size_t> d_distinct_corrected;
  DamageScores damage;
  std::optional<double> deepcrime_score;

  void declare(Fields& fields);
};

/// A value that survives although a milder one is killed.
struct Reversal {
  OperatorValue killed;
  OperatorValue survived;

  void declare(Fields& fields);
};

struct OperatorOnSet : MutationScores {
  std::optional<double> instability;
  OperatorValue boundary;
  std::optional<bool> monotone;
  std::vector<Reversal> reversals;

  void declare(Fields& fields);
};

struct OperatorResult {
  std::string name;
  std::string code;
  std::string meaning;
  std::string unit;
  bool ordered = false;
  bool post_training = false;
  SearchKind search = SearchKind::grid;
  std::optional<double> killability;
  Keyed<OperatorOnSet> sets;

  void declare(Fields& fields);
};

struct OriginalSample : stats::MetricSample {
  std::optional<std::vector<double>> pool;

  void declare(Fields& fields);
};

/// The k-score over resampled campaigns.
struct ScorePosterior {
  double mean = 0;
  std::array<double, 2> interval{};
  std::size_t likely_killed = 0;
  std::size_t inconclusive = 0;
  std::size_t likely_not_killed = 0;

  void declare(Fields& fields);
};

struct TellingRow {
  std::size_t input = 0;
  std::variant<std::string, std::vector<double>> target;
  std::size_t mutants = 0;
  std::size_t distinct = 0;

  void declare(Fields& fields);
};

struct SetResult : MutationScores {
  std::size_t deepcrime_operators = 0;
  bool scored = true;
  std::optional<double> least_difference;
  std::size_t inputs = 0;
  std::optional<std::string> derived;
  OriginalSample original;
  std::optional<ScorePosterior> posterior;
  std::optional<std::vector<TellingRow>> telling_inputs;

  void declare(Fields& fields);
};

struct Sensitivity {
  std::optional<std::string> weak_set;
  std::optional<double> k_score;
  std::optional<double> deepcrime_score;

  void declare(Fields& fields);
};

struct Redundancy {
  std::string set;
  std::optional<double> tolerance;
  std::size_t killed = 0;
  std::size_t trivial = 0;
  std::size_t redundant = 0;

  void declare(Fields& fields);
};

/// How far a campaign had come when its budget ended.
struct PartialCampaign {
  std::size_t instances = 0;
  std::size_t instances_in_full = 0;
  std::size_t decided = 0;
  std::size_t open = 0;
  std::optional<std::array<double, 2>> k_score_interval;
  bool is_ended_by_gate = false;

  void declare(Fields& fields);
};

/// This names the finding on survivors that the training set kills and no measure notices.
/// `strengthen` changes its advice.
inline constexpr std::string_view missed_faults_check = "missed_faults";

/// Limits from fewer runs are so wide that a pass would mean nothing.
inline constexpr std::size_t fewest_healthy_runs = 6;

struct MutationResult : ProjectResult {
  CampaignSettings settings;
  std::optional<FileScore> model_file;
  std::optional<Overlap> overlap;
  bool identical_originals = false;
  Keyed<double> partial_scores;
  Names cpus;
  Keyed<SetResult> sets;
  Sensitivity sensitivity;
  std::optional<Redundancy> redundancy;
  MutantResult control;
  std::vector<OperatorResult> operators;
  std::vector<MutantResult> mutants;
  std::vector<Availability::LeftOut> not_applicable;
  std::optional<Names> profile;
  std::optional<PartialCampaign> partial;
  std::optional<assertions::Criteria> acceptance;
  /// Whether --metric-files was given. It is not saved.
  bool has_metric_files = false;

  std::string kind() const override { return "mutation"; }
  void declare_body(Fields& fields) override;
  report::Document document() const override;
  void add_findings(report::Findings& findings, const GateNames& gates) const override;
  OutputFiles files() const override;

  const SetResult& test() const { return at_key(sets, "test"); }
  /// Returns the least and the largest k-score that the test set may have in the full campaign.
  std::optional<std::array<double, 2>> k_score_range() const;
  /// The names of the sets that are scored, with "test" first and "train" last.
  Names scored_sets() const;
  bool scores_training_set() const;
  /// A quick campaign has no control.
  std::vector<const MutantResult*> control_and_mutants() const;
};

struct PlannedMutant : MutantIdentity {
  enum class Status : std::uint8_t { planned, no_op, duplicate };

  Status status = Status::planned;
  std::optional<std::string> reason;

  void declare(Fields& fields);
};

inline Names enum_names(PlannedMutant::Status) { return {"planned", "no_op", "duplicate"}; }

struct PlannedSearch {
  std::string operator_name;
  OperatorValue mild;
  OperatorValue extreme;
  OperatorValue precision;

  void declare(Fields& fields);
};

struct CampaignEstimate {
  std::size_t instances_to_train = 0;
  std::size_t instances_stored = 0;
  std::size_t jobs = 0;
  double seconds = 0;
  std::int64_t disk_bytes = 0;

  void declare(Fields& fields);
};

struct DryRunResult : ProjectResult {
  CampaignSettings settings;
  std::vector<PlannedMutant> mutants;
  std::vector<PlannedSearch> searches;
  std::vector<Availability::LeftOut> not_applicable;
  CampaignEstimate estimate;

  std::string kind() const override { return "mutation_plan"; }
  void declare_body(Fields& fields) override;
  report::Document document() const override;
};

/// A shard's result has no scores, because scores over only some of the mutants would mislead.
struct ShardResult : ProjectResult {
  std::string shard;
  Names mutants;

  std::string kind() const override { return "shard"; }
  void declare_body(Fields& fields) override;
  report::Document document() const override;
};

}  // namespace deepassay::mutation
// NOLINTEND(bugprone-derived-method-shadowing-base-method)
