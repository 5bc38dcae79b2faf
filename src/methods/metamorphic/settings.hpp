#pragma once

#include <map>
#include <optional>

#include "project/options.hpp"

namespace deepassay::metamorphic {

struct LearningRateIntent {
  enum class Kind : std::uint8_t { constant, decaying, steps };
  Kind kind = Kind::decaying;
  /// Maps an epoch to the learning rate that applies from then on.
  std::map<double, double> steps;
  /// This many epochs at the start are not judged.
  double warm_up = 0;
};

struct ArchitectureIntent {
  std::optional<std::size_t> parameters;
  std::optional<std::size_t> shortcuts;
  /// The number of layers of each type.
  std::map<std::string, std::size_t> layers;
};

/// The user declares what the program does. Inferring it would hide a bug that removes a step.
struct Intent {
  bool standardizes_each_input = false;
  bool has_l2_penalty = false;
  std::optional<double> l2_factor;
  std::optional<LearningRateIntent> learning_rate;
  std::optional<ArchitectureIntent> architecture;
  /// Parameters whose names start with one of these prefixes need no gradient.
  Names unused;
  /// Whether the preprocessing treats all channels, directions and features alike.
  bool is_symmetric = false;
  std::optional<bool> mirrors;
  std::optional<std::string> kernel;
};

/// How the loss curves of a relation's variants are judged.
struct CurveCriteria {
  enum class Rule : std::uint8_t { as_seeds_allow, seeds, sigma_max };
  /// With fewer seeds, a variant's own spread is too uncertain to compare variants against.
  static constexpr std::size_t least_seeds = 3;
  Rule rule = Rule::as_seeds_allow;
  double sigma_threshold = 9;
  /// The probability of any false alarm, over all statistical tests of a run, is at most `alpha`.
  double alpha = 0.05;
  std::size_t seeds = least_seeds;
  std::optional<Path> trusted;

  /// Returns the significance level for each of this many tests.
  double level(std::size_t tests) const;
};

struct MetamorphicSettings {
  Intent intent;
  CurveCriteria criteria;
  bool full = false;
  /// If this list is not empty, only these checks run.
  Names only;
  Names skipped;
  /// At least this many parts of the training data are tried. Each costs a short run, so the
  /// default is small.
  std::size_t parts = 4;
  /// The user's relations change this many test inputs, which bounds their cost on a large set.
  std::size_t sample = 1000;
  /// These two settings can only be read once the project is open.
  Setting files;
  Setting relations;

  bool is_chosen(const std::string& check) const;
};

/// The command's flags and the keys of the section `metamorphic:`.
Options metamorphic_options();
/// The keys of one of the user's relations.
Options relation_keys();
/// The keys below those of the section, for the reference.
std::vector<SectionKeys> nested_keys();

/// Reads the section, whose paths are relative to `folder`. `checks` are the names of the built-in
/// checks. Throws InputError for an invalid value.
MetamorphicSettings read_settings(const Setting& section, const Path& folder, const Names& checks);

}  // namespace deepassay::metamorphic
