#pragma once

#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/conventions.hpp"
#include "formats/setting.hpp"
#include "methods/mutation/binary_search.hpp"
#include "project/subject.hpp"
#include "training/capabilities.hpp"
#include "training/edits/edit.hpp"
#include "training/edits/model_edit.hpp"

namespace deepassay::mutation {

/// A number or a word, as the operator defines it. It is null if the operator takes no value.
/// It is JSON because it goes into edits, and so into the keys of the store.
using OperatorValue = Json;

/// What operators know of the subject.
struct OperatorContext {
  const Subject& subject;
  Conventions conventions;
  /// The rows that the original trains on, and their classes or buckets.
  DataView rows;
  Grouping grouping;
  std::vector<std::size_t> group_sizes;
  /// If the first input is a table, this holds each column's deviation (0 for ids and categories).
  std::vector<float> column_deviations;

  static OperatorContext of(const Subject& subject, const Conventions& conventions);
};

/// An operator's value and layer; each is null if it takes none.
struct OperatorChoice {
  const OperatorContext& context;
  OperatorValue value;
  const Layer* layer = nullptr;

  double number() const { return value.get<double>(); }
  std::string word() const { return value.get<std::string>(); }
};

struct MutantChange {
  std::vector<Edit> edits;
  /// Completes "The test set does not notice when ...".
  std::string description;
  /// A post-training operator sets this instead of `edits`, unless the edit would change nothing.
  std::optional<ModelEdit> after_training;
};

struct ValueGrid {
  /// The full grid holds the published values.
  std::vector<OperatorValue> full{nullptr};
  /// The default campaign takes the first `modest_count` of these that make a new mutant.
  std::vector<OperatorValue> modest{nullptr};
  std::size_t modest_count = 3;
};

/// A kind of fault. Only `name`, `code`, `meaning` and `change` are required.
struct Operator {
  std::string_view name;
  /// The code has two or three letters, and is the published one where there is one.
  std::string_view code;
  std::string_view meaning;
  std::function<MutantChange(const OperatorChoice&)> change;

  /// Checks a value from the project file. Null for an operator without values.
  OperatorValue (*read_value)(const Setting&) = nullptr;
  std::function<ValueGrid(const OperatorContext&)> grid = [](const OperatorContext&) {
    return ValueGrid{};
  };
  /// This is set for an operator whose values run from mild to extreme.
  SearchRange (*range)(const OperatorContext&) = nullptr;

  /// This is set for an operator that mutates one layer.
  bool (*hits)(const Layer&) = nullptr;
  /// The kind of layer that the operator mutates, such as "a layer with a bias".
  std::string_view layer_kind;
  /// Unless layers are named, only the first convolution is mutated, or else the first eligible
  /// layer.
  bool first_convolution_by_default = false;
  /// Returns why the operator does not apply to a subject, or an empty string if it does.
  std::string (*obstacle)(const OperatorContext&) = [](const OperatorContext&) {
    return std::string();
  };

  /// The operator needs these features of the trainer, beyond the edits that it makes.
  Needs needs;

  /// The unit of the operator's values, such as "%".
  std::string_view unit;
  /// If a mutant of this operator equals another operator's, only the other one is trained.
  bool gives_way = false;
  /// All values share a random stream, so that their instances are stages of the same runs.
  bool one_stream = false;
  /// The operator edits trained originals, and is used only if named or in a quick campaign.
  bool post_training = false;
  /// The operator corrupts or drops training rows, which it draws anew for each instance.
  bool damages_data = false;

  /// Returns whether `spelling` is the operator's name or its code.
  bool is(std::string_view spelling) const;
};

/// Returns DeepCrime's 24 operators in its order, then ours for fine-tuning, then post-training
/// ones.
const std::vector<Operator>& operators();

/// Returns operators() and then the subject's extensions. Throws InputError for an invalid one.
std::vector<Operator> operators_of(const Subject& subject);

/// Throws InputError if no known operator has this name or code.
const Operator& find_operator(std::string_view name,
                              const std::vector<Operator>& known = operators());

/// Stores a whole number as an integer, so that 25 and 25.0 name one mutant.
OperatorValue number_value(double number);

/// A value as it stands in a mutant's id.
std::string value_text(const OperatorValue& value);

}  // namespace deepassay::mutation
