// The probe on every saved model of tests/oracles, against plain predictions of changed models.
#include <cmath>

#include "core/registry.hpp"
#include "engine/engine.hpp"
#include "importers/model_file.hpp"
#include "methods/localization/spectra.hpp"
#include "support/models.hpp"
#include "support/subjects.hpp"
#include "training/edits/neurons.hpp"

namespace deepassay::localization {
namespace {

struct Case {
  Graph graph;
  Weights weights;
  engine::Batch inputs;
  Task task;

  std::vector<float> predict(const std::string& node, const Weights& changed) const {
    Graph cut = graph;
    cut.outputs = {node};
    return engine::predict(cut, changed, inputs, {}).to_floats();
  }

  /// With one neuron's weights and bias multiplied by `factor`.
  std::vector<float> predict_scaled(const std::string& name, std::size_t neuron,
                                    float factor) const {
    const NeuronLayer layer = neuron_layers(graph, {name})[0];
    const WeightBlock block = layer.incoming(neuron);
    Weights changed = weights;
    std::vector<float> kernel = weights.at(block.parameter).to_floats();
    for (std::size_t i = 0; i < block.size(); ++i) kernel[block.element(i)] *= factor;
    changed[block.parameter] = Array(weights.at(block.parameter).shape(), kernel);
    if (layer.bias) {
      std::vector<float> bias = weights.at(*layer.bias).to_floats();
      bias[neuron] *= factor;
      changed[*layer.bias] = Array(weights.at(*layer.bias).shape(), bias);
    }
    return predict(graph.outputs[0], changed);
  }
};

/// The saved model under a new output layer, so that all its own layers are hidden.
Case open_case(const Path& folder, const std::string& file) {
  const std::map<std::string, Array> arrays = read_arrays(folder / "arrays.npz");
  const ImportedModel model =
      load_model({.path = folder / file, .samples = [&](const DeclaredInput& input) {
                    return std::optional(arrays.at(fmt::format("x{}", input.index)).row_shape());
                  }});
  Case made{.graph = model.graph};
  for (std::size_t i = 0; i < model.graph.inputs.size(); ++i)
    made.inputs.push_back(arrays.at(fmt::format("x{}", i)));
  made.graph.layers.push_back({"flat!", "flatten", model.graph.outputs,
                               layer_type("flatten").complete(Json::object()), "flat!"});
  made.graph.layers.push_back(
      {"out!", "dense", {"flat!"}, layer_type("dense").complete({{"units", 1}}), "out!"});
  made.graph.outputs = {"out!"};
  made.weights = engine::initial_weights(made.graph, Stream(1), model.weights);
  return made;
}

void expect_values_are_channel_means(const Case& model, const engine::Probe& probe) {
  const std::vector<float> values = probe.answer_with_neurons(model.inputs).neurons;
  for (const engine::ProbedLayer& layer : probe.layers()) {
    std::vector<double> means(layer.neurons);
    for (const std::string& use : layer.uses) {
      const std::vector<float> all = model.predict(use, model.weights);
      const std::size_t positions = all.size() / model.inputs[0].rows() / layer.neurons;
      for (std::size_t i = 0; i < positions * layer.neurons; ++i)
        means[layer.channels_first ? i / positions : i % layer.neurons] +=
            all[i] / static_cast<double>(positions * layer.uses.size());
    }
    for (std::size_t i = 0; i < layer.neurons; ++i)
      EXPECT_NEAR(values[layer.first_neuron + i], means[i], 1e-4 * (1 + std::abs(means[i])));
  }
}

/// Scaling a neuron's weights scales its output only under these functions.
bool scales_with_weights(const Case& model, const engine::ProbedLayer& layer) {
  const Json& fields = model.graph.layer(layer.name + "/activation").fields;
  return fields["function"] == "linear" || (fields["function"] == "relu" && fields.size() == 1);
}

void expect_silencing_and_blame_match_scaling(const Case& model, const engine::Probe& probe,
                                              const engine::ProbedLayer& layer) {
  const std::size_t index = layer.neurons - 1;
  const std::size_t neuron = layer.first_neuron + index;
  const auto as_array = [](const std::vector<float>& values) {
    return Array({std::ssize(values)}, values);
  };
  EXPECT_LT(error_between(as_array(probe.answer(model.inputs, {&neuron, 1}).outputs),
                          as_array(model.predict_scaled(layer.name, index, 0))),
            1e-4);
  const double above = model.predict_scaled(layer.name, index, 1.002F)[0];
  const double below = model.predict_scaled(layer.name, index, 0.998F)[0];
  const double slope = ((above * above) - (below * below)) / 0.004;
  const std::vector<float> targets(model.inputs[0].rows());
  EXPECT_NEAR(probe.blame(model.inputs, targets)[2 * neuron], slope,
              (0.02 * std::abs(slope)) + (0.002 * (1 + (above * above))));
}

}  // namespace

TEST(Probe, AChannelThatFiresAtOnePositionHasAPeakAboveItsMean) {
  const Scratch folder;
  const Subject subject =
      load_blobs(folder, Json::parse(R"({"model": {"input": [2, 2, 1], "layers": [
    {"conv2d": {"name": "conv", "filters": 1, "kernel_size": 1}}, "flatten", {"dense": {"units": 3, "activation": "softmax"}}]}})"))
          .subject;
  const Weights weights = engine::initial_weights(
      subject.graph, Stream(0), {{"conv/kernel", Array({1, 1, 1, 1}, std::vector{1.0F})}});
  const engine::Probe probe({subject.graph, weights, subject.task, "softmax"},
                            counted_layers(subject.graph), {});
  const engine::ProbeOutputs answers =
      probe.answer_with_neurons({Array({1, 4}, std::vector<float>{-3, 1, -3, -3})});
  EXPECT_THAT(answers.neurons, ElementsAre(-2));
  EXPECT_THAT(answers.peaks, ElementsAre(1));
}

TEST(Probe, ReadsSilencesAndBlamesTheNeuronsOfEveryImportedLayer) {
  std::size_t checked = 0;
  for (const auto& [archive, file] :
       {std::pair{"keras-3.15", "whole.keras"}, std::pair{"onnx", "whole.onnx"}}) {
    const SavedModels saved(archive);
    const Scratch folder;
    for (const std::string& name : saved.cases()) {
      SCOPED_TRACE(name);
      if (!exists(saved.unpack(name, folder) / file)) continue;
      const Case model = open_case(folder / name, file);
      if (std::ranges::count_if(model.graph.layers, has_neurons) < 2) continue;
      const engine::Probe probe({model.graph, model.weights, model.task, "linear"},
                                counted_layers(model.graph), {});
      expect_values_are_channel_means(model, probe);
      for (const engine::ProbedLayer& layer : probe.layers()) {
        if (!scales_with_weights(model, layer)) continue;
        expect_silencing_and_blame_match_scaling(model, probe, layer);
        ++checked;
      }
    }
  }
  EXPECT_GT(checked, 60U);
}

}  // namespace deepassay::localization
