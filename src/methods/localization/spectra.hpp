#pragma once

#include <map>
#include <optional>
#include <vector>

#include "methods/common/evaluator.hpp"
#include "methods/localization/settings.hpp"

namespace deepassay::localization {

/// Returns the hidden dense layers and convolutions. Throws NotApplicable if there is none.
std::vector<engine::ProbedLayer> counted_layers(const Graph& graph);

/// What the neurons did on a set, from one pass over it.
///
/// Nothing is kept of an input but its row, so memory does not grow with inputs times neurons. Each
/// row is in exactly one cell and is counted in one of that cell's groups, and the spectrum of any
/// focus is a sum of groups. Rows are added in their order in the set, so the floating-point sums
/// are the same for any number of workers.
class Spectra {
 public:
  /// The inputs with one label and one prediction.
  struct Cell {
    std::vector<std::size_t> rows;
    double loss = 0;
    /// Row i of the cell is counted in group i modulo their number. The bootstrap draws groups.
    std::vector<ActivationCounts> groups;
  };
  struct Key {
    bool fails = false;
    std::size_t label = 0;
    std::size_t predicted = 0;

    auto operator<=>(const Key&) const = default;
  };

  /// With a class in the settings' focus, only that class has counts. Throws InputError if they
  /// would take too much memory.
  Spectra(const Evaluator& evaluator, const LocalizationSettings& settings);

  const std::map<Key, Cell>& cells() const { return cells_; }
  /// Returns the failing cells of a focus, or its passing ones.
  std::vector<const Cell*> cells_of(const Focus& focus, bool failing) const;
  std::vector<std::size_t> rows_of(const Focus& focus, bool failing) const;
  std::size_t count(const Focus& focus, bool failing) const;
  Spectrum spectrum(const Focus& focus) const;

  /// Returns the passing inputs of a class that give the `other` class the highest probability.
  std::vector<std::size_t> nearest_rows(std::size_t label, std::size_t other) const;
  /// A neuron is dead if it was never above 0, at any position of any input.
  bool is_dead(std::size_t neuron) const { return ever_active_.active[neuron] == 0; }

 private:
  struct BatchReading;
  /// Pairs the negated log-probability of the other class with the row.
  using Nearness = std::pair<double, std::size_t>;

  BatchReading read(const Evaluator& evaluator, std::span<const std::size_t> rows) const;
  void add(const Evaluator& evaluator, const BatchReading& reading);
  ActivationCounts& next_group(Cell& cell);
  void offer_as_seed(std::size_t row, std::size_t label, std::span<const double> log_probabilities);

  std::size_t neurons_;
  std::optional<std::size_t> only_label_;
  std::size_t seed_count_;
  bool needs_blame_;
  std::map<Key, Cell> cells_;
  std::size_t groups_ = 0;
  ActivationCounts ever_active_;
  /// The lists are indexed by label, and then by the other class.
  std::map<std::size_t, std::vector<std::vector<Nearness>>> nearest_;
};

}  // namespace deepassay::localization
