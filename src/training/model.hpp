#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "engine/inference/probe.hpp"
#include "training/edits/model_edit.hpp"
#include "training/store/store.hpp"

namespace deepassay {

/// One trained model, in inference mode. Threads may share one. Every model has answer() and
/// evaluate(); all else needs `Capabilities::shows_network`. A model that lives in the user's
/// script throws RunError if that script fails.
class Model {
 public:
  Model() = default;
  virtual ~Model() = default;
  Model(const Model&) = delete;
  Model& operator=(const Model&) = delete;

  /// The layers whose neurons can be read and silenced. Neurons are numbered through all of them.
  virtual const std::vector<engine::ProbedLayer>& layers() const = 0;
  virtual std::size_t neuron_count() const = 0;
  virtual const Weights& weights() const = 0;

  engine::ProbeOutputs answer(const engine::Batch& batch) const {
    return answer_silenced(batch, {});
  }
  /// Runs the model with the outputs of these neurons set to 0.
  virtual engine::ProbeOutputs answer_silenced(const engine::Batch& batch,
                                               std::span<const std::size_t> neurons) const = 0;
  virtual engine::ProbeOutputs answer_with_neurons(const engine::Batch& batch) const = 0;
  /// Scores every row under the subject's loss.
  virtual Outcomes evaluate(const DataView& data) const = 0;

  // engine::Probe defines the results of these three.
  virtual std::vector<float> blame(const engine::Batch& batch,
                                   std::span<const float> targets) const = 0;
  virtual std::vector<std::vector<float>> input_gradients(
      const engine::Batch& batch, std::span<const std::size_t> neurons) const = 0;
  virtual std::vector<float> integrated_gradients(const engine::Batch& sample, std::size_t label,
                                                  const engine::GradientPath& path) const = 0;

  struct FineTuned {
    /// The model is null if the training diverged, and `divergence` then says why.
    std::shared_ptr<const Model> model;
    std::string divergence;
    /// This is false if the store already had the result.
    bool trained = false;
  };
  /// Trains a copy, from this model's weights. `tuning` is the model's subject with the training
  /// set, the recipe and the frozen layers of the fine-tuning.
  virtual FineTuned fine_tune(Subject tuning, Store& store) const = 0;

  struct Exported {
    std::string content;
    /// The file's name should end with this.
    std::string suffix;
    /// Returns the line of Python that loads the content from this file.
    std::function<std::string(const Path&)> loading;
  };
  /// Returns the weights as a file of the user's framework, if the model lives in that framework.
  virtual std::optional<Exported> exported() const { return std::nullopt; }
};

struct ModelOptions {
  std::vector<engine::ProbedLayer> layers;
  engine::Device device;
};

/// Loads weights for the subject's graph on the engine. It needs `Capabilities::gives_model`;
/// Trainer::model() also gives the model of a script.
std::shared_ptr<const Model> load_model(const Subject& subject, Weights weights,
                                        ModelOptions options = {});

/// Loads the weights of a mutant, whose graph may differ from the subject's.
std::shared_ptr<const Model> load_model(const Subject& subject, TrainedModel trained,
                                        ModelOptions options = {});

}  // namespace deepassay
