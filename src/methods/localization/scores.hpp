#pragma once

#include <cstddef>
#include <span>
#include <string_view>
#include <vector>

#include "core/random.hpp"
#include "engine/inference/probe.hpp"

// These functions turn activation counts into suspiciousness scores.
namespace deepassay::localization {

struct ActivationCounts {
  std::size_t inputs = 0;
  /// This counts, for each neuron, the inputs on which it was active.
  std::vector<std::uint32_t> active;
  /// This holds two sums of Model::blame for each neuron, and is empty for passing inputs.
  std::vector<double> blame;

  void add(const ActivationCounts& other, std::uint32_t times = 1);
};

struct Spectrum {
  ActivationCounts failing;
  ActivationCounts passing;
};

/// One neuron's part of a spectrum: active ("covered") or not, on failing and on passing inputs.
struct NeuronCounts {
  double cf = 0;
  double uf = 0;
  double cs = 0;
  double us = 0;
  double silencing_gain = 0;
  double levelling_gain = 0;

  static NeuronCounts of(const Spectrum& spectrum, std::size_t neuron);
};

struct Formula {
  std::string_view name;
  std::string_view meaning;
  /// The random control has no score function.
  double (*score)(const NeuronCounts&, double star) = nullptr;
  bool needs_passing = true;
  bool needs_gradients = false;
};

/// The first formula is the default.
const std::vector<Formula>& formulas();

struct NeuronRanking {
  /// There is one score for each neuron, or none for the random control.
  std::vector<double> scores;
  /// The most suspicious neuron comes first, and a tie goes to the later neuron.
  std::vector<std::size_t> suspects;
  /// Whether the best neuron that was left out has the same score as the last suspect.
  bool tie_at_cut = false;
};

NeuronRanking rank_neurons(const Spectrum& spectrum, const Formula& formula, double star,
                           std::size_t top);

/// DeepFault's control: each draw takes a layer, and then one of its neurons, uniformly.
NeuronRanking draw_neurons(std::span<const engine::ProbedLayer> layers, std::size_t top,
                           Stream stream);

/// Counts the neurons that are in both lists.
std::size_t overlap(std::vector<std::size_t> left, std::span<const std::size_t> right);

}  // namespace deepassay::localization
