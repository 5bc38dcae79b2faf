#pragma once

#include <optional>
#include <string>
#include <vector>

#include "methods/mutation/operator.hpp"
#include "project/options.hpp"
#include "stats/posterior.hpp"

namespace deepassay::mutation {

/// One entry of `operators:`. What it leaves out comes from the campaign's settings.
struct OperatorRequest {
  const Operator* kind = nullptr;
  std::optional<bool> full_grid;
  std::optional<bool> binary_search;
  std::vector<OperatorValue> values;
  /// The layers are named as users name them.
  Names layers;
  std::optional<double> mild;
  std::optional<double> extreme;
  std::optional<double> precision;
  std::optional<int> decimals;
};

struct WeakSetRequest {
  bool wanted = true;
  /// This names one of the project's sets; if it is empty, the weak set is drawn from the test set.
  std::string set;
  double fraction = 0.5;
  /// If set, this replaces `fraction`: only inputs with at least this confidence are kept.
  std::optional<double> confidence;
};

struct Settings {
  std::size_t instances = 20;
  stats::Test test = stats::Test::glm;
  bool full_grid = false;
  bool binary_search = false;
  bool allow_weak_original = false;
  /// The project declares that its training draws no random numbers.
  bool deterministic = false;
  /// The set on which the originals must score about as well as the model file, if any.
  std::optional<std::size_t> file_comparison_set;
  /// All operators that the subject may use. Requests and mutants point into this list.
  std::shared_ptr<const std::vector<Operator>> registry;
  /// The requests are in the registry's order.
  std::vector<OperatorRequest> operators;
  WeakSetRequest weak;
  Conventions conventions;

  /// A quick campaign makes only post-training mutants, of the one model that is studied.
  bool quick = false;
  bool early_stop = false;
  /// With posteriors, the original and each mutant get this many instances.
  std::optional<std::size_t> pool;
  stats::RatioBands bands;
  /// In a regression, this is the largest error that counts as correct.
  std::optional<double> tolerance;
  /// Post-training instances with less than this fraction of their original's accuracy are left out
  /// of DeepMutation's scores.
  double discard_below = 0;

  /// At most this fraction of healthy runs should fail the assertions of acceptance.json.
  double false_alarms = 0.05;
  /// These limit the campaign's seconds, and the instances that it uses.
  std::optional<double> budget;
  std::optional<std::size_t> max_instances;

  std::size_t pool_size() const { return pool.value_or(instances); }
  /// Throws InputError for settings that do not go together.
  void check() const;
  /// Keeps the post-training operators, or takes all of them if there is none.
  void make_quick();
  /// Keeps only these operators, as the project configures them or else at their defaults.
  void pick_operators(const Names& names);
};

/// The limit is far above what a kill test needs, and refuses a typo that would train for ever.
inline constexpr std::int64_t max_instances = 50'000;
/// This is five times the default number of instances, as stats::small_pool_warning() asks.
inline constexpr std::size_t usual_pool = 100;

/// The flags that choose the mutants and their test. They name no keys, so that a command with a
/// section of its own can take them.
Options campaign_options();
/// Returns all flags of `mutate`, campaign_options() included, with their keys in `mutation:`.
Options mutate_options();

/// These let the given flags override the project's keys, and throw InputError for an invalid one.
void apply_campaign_flags(const Arguments& arguments, Settings& settings);
void apply_mutate_flags(const Arguments& arguments, Settings& settings);

/// Reads the `mutation:` section. Throws InputError for an unknown key or an invalid value.
Settings read_settings(const Setting& section, const Subject& subject,
                       const Conventions& conventions);

}  // namespace deepassay::mutation
