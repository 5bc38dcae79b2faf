#pragma once

#include <optional>
#include <string>
#include <vector>

#include "mutation/operator.hpp"
#include "stats/kill.hpp"

namespace deepassay::mutation {

/// One entry of `operators:`. What it leaves out comes from the campaign's settings.
struct OperatorRequest {
  const Operator* kind = nullptr;
  std::optional<bool> full_grid;
  std::optional<bool> binary_search;
  std::vector<Json> values;
  /// As users name them.
  Names layers;
  std::optional<double> mild;
  std::optional<double> extreme;
  std::optional<double> precision;
  std::optional<int> decimals;
};

struct WeakSetRequest {
  bool wanted = true;
  /// One of the project's own sets; if empty, the weak set is drawn from the test set.
  std::string set;
  double share = 0.5;
  /// If given, in place of `share`: the least confidence of the inputs that are kept.
  std::optional<double> confidence;
};

struct Settings {
  std::size_t instances = 20;
  stats::Test test = stats::Test::glm;
  bool full_grid = false;
  bool binary_search = false;
  bool allow_weak_original = false;
  /// In the registry's order.
  std::vector<OperatorRequest> operators;
  WeakSetRequest weak;
  Conventions conventions;

  /// Keeps only these operators, as the project configures them or else at their defaults.
  void pick_operators(const Names& names);
};

inline constexpr std::int64_t max_instances = 100'000;

/// Reads the `mutation:` section. Throws InputError.
Settings read_settings(const Setting& section, const Subject& subject,
                       const Conventions& conventions);

/// "glm", or "wilcoxon" or DeepCrime's "wlx", in any letter case. Throws InputError.
stats::Test parse_test(std::string_view name);

}  // namespace deepassay::mutation
