#pragma once

#include <cstddef>
#include <span>
#include <string_view>
#include <vector>

#include "core/random.hpp"
#include "engine/inference/probe.hpp"

// From what neurons did to how suspicious they are.
namespace deepassay::localization {

/// What each neuron did on some inputs.
struct Tally {
  std::size_t inputs = 0;
  /// On how many it was active.
  std::vector<std::uint32_t> active;
  /// The sums of Probe::blame, two for each neuron. Empty for passing inputs.
  std::vector<double> blame;

  void add(const Tally& other, std::uint32_t times = 1);
};

struct Spectrum {
  Tally failing;
  Tally passing;
};

/// One neuron's part of a spectrum: active ("covered") or not, on failing and on passing inputs.
struct Counts {
  double cf = 0;
  double uf = 0;
  double cs = 0;
  double us = 0;
  double silencing_gain = 0;
  double levelling_gain = 0;

  static Counts of(const Spectrum& spectrum, std::size_t neuron);
};

struct Formula {
  std::string_view name;
  std::string_view meaning;
  /// Null for the random control.
  double (*score)(const Counts&, double star) = nullptr;
  bool needs_passing = true;
  bool needs_gradients = false;
};

/// The first is the default.
const std::vector<Formula>& formulas();

struct Ranking {
  /// For each neuron. Empty for the random control.
  std::vector<double> scores;
  /// Best first; on a tie the later neuron.
  std::vector<std::size_t> suspects;
  /// The best neuron that was left out scores as the last suspect does.
  bool tie_at_cut = false;
};

Ranking rank_neurons(const Spectrum& spectrum, const Formula& formula, double star,
                     std::size_t top);

/// DeepFault's control: each draw takes a layer, and then one of its neurons, uniformly.
Ranking draw_neurons(std::span<const engine::ProbedLayer> layers, std::size_t top, Stream stream);

/// How many neurons are in both.
std::size_t overlap(std::vector<std::size_t> left, std::span<const std::size_t> right);

}  // namespace deepassay::localization
