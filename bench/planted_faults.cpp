// Plants one faulty neuron at a time in a project's trained model, and prints how each score ranks
// it over all errors of the test set.
//
//   planted_faults PROJECT.yaml
//
// A plant spoils a hidden neuron's incoming weights, and counts if it costs at least a point of
// accuracy. These are its median ranks on examples/dense.yaml and examples/lenet5.yaml, with the
// upper quartile for the default score, on an EPYC with AVX-512.
//
//     Model    Fault      Plants  correction   gradient  Tarantula  Ochiai  DStar  Random
//     Dense    Bias + 5   109     1 (1)        1         85         9       4      82
//              Scale x 5  114     1 (1)        1         13         4       7      78.5
//              Sign flip  58      1 (3)        5.5       119        114.5   113    63
//              Shuffle    36      1.5 (4)      81.5      82         75.5    82     82.5
//              Zeroing    40      2 (4)        94.5      145        145     145    82.5
//     LeNet-5  Bias + 5   31      1 (1)        1         116        29.5    24     25
//              Scale x 5  23      1 (1)        1         125.5      169     179    29
//              Sign flip  15      1 (1)        1         121        41      21     20
//              Shuffle    5       5 (11)       63        209.5      209.5   209.5  25
//              Zeroing    7       186.5 (194)  128.5     210        210     210    25
//
// Apart from this program, `localize` on examples/cifar10.yaml peaks at 340 MB for 2,000 inputs and
// 357 MB for 10,000, with the same data loaded.
#include <algorithm>
#include <array>
#include <iostream>
#include <span>

#include "core/parallel.hpp"
#include "core/platform.hpp"
#include "methods/localization/analysis.hpp"
#include "project/project.hpp"
#include "stats/describe.hpp"
#include "training/edits/neurons.hpp"
#include "training/trainer.hpp"

namespace deepassay::localization {
namespace {

struct Neuron {
  std::vector<float> weights;
  float bias = 0;

  void scale(float factor) {
    for (float& weight : weights) weight *= factor;
    bias *= factor;
  }
};

struct Fault {
  std::string_view name;
  void (*plant)(Neuron&, Random&);
};

constexpr std::array faults{
    Fault{"bias + 5", [](Neuron& neuron, Random& /*random*/) { neuron.bias += 5; }},
    Fault{"scale x 5", [](Neuron& neuron, Random& /*random*/) { neuron.scale(5); }},
    Fault{"sign flip", [](Neuron& neuron, Random& /*random*/) { neuron.scale(-1); }},
    Fault{"shuffle", [](Neuron& neuron, Random& random) { random.shuffle(neuron.weights); }},
    Fault{"zeroing", [](Neuron& neuron, Random& /*random*/) { neuron.scale(0); }},
};

Weights with_fault(const NeuronAnalysis& sound, Weights weights, std::size_t number,
                   const Fault& fault) {
  const engine::ProbedLayer& probed = sound.layer_of(number);
  const NeuronLayer layer = neuron_layers(sound.evaluator.subject().graph, {probed.name})[0];
  if (!layer.bias) throw InputError("the layer {} has no bias to change", probed.name);
  const std::size_t index = number - probed.first_neuron;
  const WeightBlock block = layer.incoming(index);
  std::vector<float> kernel = weights.at(block.parameter).to_floats();
  std::vector<float> biases = weights.at(*layer.bias).to_floats();
  Neuron neuron{std::vector<float>(block.size()), biases[index]};
  for (std::size_t i = 0; i < block.size(); ++i) neuron.weights[i] = kernel[block.element(i)];
  Random random{Stream(number)};
  fault.plant(neuron, random);
  for (std::size_t i = 0; i < block.size(); ++i) kernel[block.element(i)] = neuron.weights[i];
  biases[index] = neuron.bias;
  weights[block.parameter] = Array(weights.at(block.parameter).shape(), kernel);
  weights[*layer.bias] = Array(weights.at(*layer.bias).shape(), biases);
  return weights;
}

/// From 1, under each formula. Tied neurons share the mean of their ranks.
std::vector<double> ranks_of(const NeuronAnalysis& analysis, std::size_t neuron) {
  const Spectrum spectrum = analysis.spectra.spectrum({});
  std::vector<double> ranks;
  for (const Formula& formula : formulas()) {
    const NeuronRanking ranking = analysis.rank({}, spectrum, formula, all_neurons);
    ranks.push_back(ranking.scores.empty()
                        ? static_cast<double>(std::ranges::find(ranking.suspects, neuron) -
                                              ranking.suspects.begin() + 1)
                        : static_cast<double>(ranking.scores.size() + 1) -
                              stats::average_ranks(ranking.scores)[neuron]);
  }
  return ranks;
}

void print_row(const Fault& fault, std::span<const std::vector<double>> plants) {
  std::cout << fmt::format("| {} | {} |", fault.name, plants.size());
  for (std::size_t formula = 0; formula < formulas().size(); ++formula) {
    std::vector<double> ranks;
    for (const std::vector<double>& plant : plants) ranks.push_back(plant[formula]);
    std::cout << (ranks.empty() ? " - |"
                                : fmt::format(" {:g} ({:.0f}) |", stats::quantile(ranks, 0.5),
                                              stats::quantile(ranks, 0.75)));
  }
  std::cout << '\n' << std::flush;
}

void measure(const Path& file) {
  const Subject subject =
      make_project(read_project_file(file), file.parent_path(), Purpose::evaluation).subject;
  Store store(file.parent_path() / ".deepassay");
  const Weights weights = make_trainer(subject, store, {})->weights(studied_job(subject));
  const NeuronAnalysis sound(subject, weights, {}, {}, usable_cores());
  const double accuracy = score_of(sound.spectra, {}).accuracy;
  const std::size_t neurons = sound.evaluator.model().neuron_count();
  std::cout << fmt::format(
      "{} neurons, accuracy {:.4f}. Median rank (upper quartile) of the plants that cost at least "
      "a point:\n\n| Fault | Plants |",
      neurons, accuracy);
  for (const Formula& formula : formulas()) std::cout << fmt::format(" {} |", formula.name);
  std::cout << '\n';
  for (const Fault& fault : faults) {
    std::vector<std::vector<double>> plants(neurons);
    for_each_index(neurons, usable_cores(), [&](std::size_t neuron) {
      Subject reseeded = subject;
      reseeded.seed = neuron;  // For the random control.
      const NeuronAnalysis faulty(reseeded, with_fault(sound, weights, neuron, fault), {}, {}, 1);
      if (accuracy - score_of(faulty.spectra, {}).accuracy >= 0.01)
        plants[neuron] = ranks_of(faulty, neuron);
    });
    std::erase(plants, std::vector<double>());
    print_row(fault, plants);
  }
}

}  // namespace
}  // namespace deepassay::localization

int main(int argc, char** argv) {
  try {
    if (argc != 2) throw deepassay::InputError("usage: planted_faults PROJECT.yaml");
    deepassay::localization::measure(std::span(argv, 2)[1]);
  } catch (const std::exception& error) {
    std::cerr << error.what() << '\n';
    return 2;
  }
}
