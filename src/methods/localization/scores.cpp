#include "methods/localization/scores.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

#include "data/view.hpp"

namespace deepassay::localization {
namespace {

/// A count of 0 is no evidence against a neuron, so 0 / 0 is taken as 0.
double ratio(double above, double below) {
  if (above == 0) return 0;
  return below == 0 ? std::numeric_limits<double>::infinity() : above / below;
}

double tarantula(const NeuronCounts& n, double /*star*/) {
  const double failing = ratio(n.cf, n.cf + n.uf);
  return ratio(failing, failing + ratio(n.cs, n.cs + n.us));
}

double ochiai(const NeuronCounts& n, double /*star*/) {
  return ratio(n.cf, std::sqrt((n.cf + n.uf) * (n.cf + n.cs)));
}

double dstar(const NeuronCounts& n, double star) {
  return ratio(std::pow(n.cf, star), n.cs + n.uf);
}

double mean_gain(const NeuronCounts& n, double sum) {
  return std::isfinite(sum) ? ratio(sum, n.cf + n.uf) : 0;
}

double gradient(const NeuronCounts& n, double /*star*/) { return mean_gain(n, n.silencing_gain); }

double correction(const NeuronCounts& n, double /*star*/) {
  return std::max(mean_gain(n, n.silencing_gain), mean_gain(n, n.levelling_gain));
}

/// Counts in the same proportion can give scores that differ by a rounding.
bool are_tied(double left, double right) {
  return left == right || std::abs(left - right) < 1e-12 * std::abs(left);
}

template <class T>
void add_times(std::vector<T>& sums, const std::vector<T>& terms, std::uint32_t times) {
  sums.resize(std::max(sums.size(), terms.size()));
  for (std::size_t i = 0; i < terms.size(); ++i) sums[i] += times * terms[i];
}

}  // namespace

void ActivationCounts::add(const ActivationCounts& other, std::uint32_t times) {
  inputs += times * other.inputs;
  add_times(active, other.active, times);
  add_times(blame, other.blame, times);
}

NeuronCounts NeuronCounts::of(const Spectrum& spectrum, std::size_t neuron) {
  const double cf = spectrum.failing.active[neuron];
  const double cs = spectrum.passing.active[neuron];
  const auto gain = [&](std::size_t kind) {
    return spectrum.failing.blame.empty() ? 0 : spectrum.failing.blame[(2 * neuron) + kind];
  };
  return {cf,      static_cast<double>(spectrum.failing.inputs) - cf,
          cs,      static_cast<double>(spectrum.passing.inputs) - cs,
          gain(0), gain(1)};
}

const std::vector<Formula>& formulas() {
  static const std::vector<Formula> all{
      {"correction",
       "By the gradient, how much the loss on the failing inputs would fall if the neuron's output "
       "were 0, or the usual size in its layer, whichever is more",
       correction, false, true},
      {"gradient",
       "The mean, over the failing inputs, of the neuron's output times the gradient of the loss",
       gradient, false, true},
      {"tarantula", "(cf / F) / (cf / F + cs / P)", tarantula},
      {"ochiai", "cf / sqrt(F (cf + cs))", ochiai},
      {"dstar", "cf^star / (cs + uf)", dstar},
      {"random", "A control: a layer at random, and then a neuron in it", nullptr, false},
  };
  return all;
}

NeuronRanking rank_neurons(const Spectrum& spectrum, const Formula& formula, double star,
                           std::size_t top) {
  const std::size_t neurons = spectrum.failing.active.size();
  NeuronRanking ranking{std::vector<double>(neurons), index_range(0, neurons)};
  for (std::size_t neuron = 0; neuron < neurons; ++neuron)
    ranking.scores[neuron] = formula.score(NeuronCounts::of(spectrum, neuron), star);
  top = std::min(top, neurons);
  std::vector<std::size_t>& order = ranking.suspects;
  std::ranges::partial_sort(
      order, order.begin() + static_cast<std::ptrdiff_t>(std::min(top + 1, neurons)),
      std::greater<>(),
      [&](std::size_t neuron) { return std::pair(ranking.scores[neuron], neuron); });
  ranking.tie_at_cut =
      top < neurons && are_tied(ranking.scores[order[top]], ranking.scores[order[top - 1]]);
  order.resize(top);
  order.shrink_to_fit();
  return ranking;
}

NeuronRanking draw_neurons(std::span<const engine::ProbedLayer> layers, std::size_t top,
                           Stream stream) {
  Random random(stream);
  const std::size_t neurons = layers.back().first_neuron + layers.back().neurons;
  std::vector<bool> is_drawn(neurons);
  NeuronRanking ranking;
  while (ranking.suspects.size() < std::min(top, neurons)) {
    const engine::ProbedLayer& layer = layers[random.below(layers.size())];
    const std::size_t neuron = layer.first_neuron + random.below(layer.neurons);
    if (!is_drawn[neuron]) ranking.suspects.push_back(neuron);
    is_drawn[neuron] = true;
  }
  return ranking;
}

std::size_t overlap(std::vector<std::size_t> left, std::span<const std::size_t> right) {
  std::ranges::sort(left);
  return std::ranges::count_if(
      right, [&](std::size_t neuron) { return std::ranges::binary_search(left, neuron); });
}

}  // namespace deepassay::localization
