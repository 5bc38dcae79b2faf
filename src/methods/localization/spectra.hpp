#pragma once

#include <map>
#include <optional>
#include <vector>

#include "methods/common/examiner.hpp"
#include "methods/localization/settings.hpp"

namespace deepassay::localization {

/// The hidden dense layers and convolutions. Throws InputError if there is none.
std::vector<engine::ProbedLayer> counted_layers(const Graph& graph);

/// What the neurons did on a set, from one pass over it. Nothing is kept of an input but its row.
class Spectra {
 public:
  /// The inputs with one label and one prediction.
  struct Cell {
    std::vector<std::size_t> rows;
    double loss = 0;
    /// The rows are dealt round these, which resampling then draws from.
    std::vector<Tally> groups;
  };
  struct Key {
    bool fails = false;
    std::size_t label = 0;
    std::size_t predicted = 0;

    auto operator<=>(const Key&) const = default;
  };

  /// With a class in the settings' focus, only that class has tallies. Throws InputError if they
  /// would take too much memory.
  Spectra(const Examiner& examiner, const Settings& settings);

  const std::map<Key, Cell>& cells() const { return cells_; }
  /// The failing cells in a focus, or its passing ones.
  std::vector<const Cell*> cells_of(const Focus& focus, bool failing) const;
  std::vector<std::size_t> rows_of(const Focus& focus, bool failing) const;
  Spectrum spectrum(const Focus& focus) const;

  /// Passing inputs of a class, those that are most probably the `other` class first.
  std::vector<std::size_t> nearest_rows(std::size_t label, std::size_t other) const;
  /// Whether a neuron was above 0 at no position of any input.
  bool is_dead(std::size_t neuron) const { return ever_active_.active[neuron] == 0; }

 private:
  struct Reading;
  /// The negated log-probability of the other class, and the row.
  using Nearness = std::pair<double, std::size_t>;

  Reading read(const Examiner& examiner, std::span<const std::size_t> rows) const;
  void add(const Examiner& examiner, const Reading& reading);
  Tally& next_group(Cell& cell);
  void offer_as_seed(std::size_t row, std::size_t label, std::span<const double> log_probabilities);

  std::size_t neurons_;
  std::optional<std::size_t> only_label_;
  std::size_t seed_count_;
  bool needs_blame_;
  std::map<Key, Cell> cells_;
  std::size_t groups_ = 0;
  Tally ever_active_;
  /// By label, and then by the other class.
  std::map<std::size_t, std::vector<std::vector<Nearness>>> nearest_;
};

}  // namespace deepassay::localization
