#include "core/hash.hpp"
#include "project/sets/targets.hpp"
#include "training/model.hpp"
#include "training/trainer.hpp"

namespace deepassay {
namespace {

class EngineModel final : public Model {
 public:
  EngineModel(TrainedModel trained, Task task, Loss loss, ModelOptions options)
      : trained_(std::move(trained)),
        task_(std::move(task)),
        loss_(std::move(loss)),
        device_(options.device),
        probe_({trained_.graph, trained_.weights, task_, final_function(trained_.graph)},
               std::move(options.layers), device_) {}

  const std::vector<engine::ProbedLayer>& layers() const override { return probe_.layers(); }
  std::size_t neuron_count() const override { return probe_.neuron_count(); }
  const Weights& weights() const override { return trained_.weights; }

  engine::ProbeOutputs answer_silenced(const engine::Batch& batch,
                                       std::span<const std::size_t> neurons) const override {
    return probe_.answer(batch, neurons);
  }
  engine::ProbeOutputs answer_with_neurons(const engine::Batch& batch) const override {
    return probe_.answer_with_neurons(batch);
  }
  Outcomes evaluate(const DataView& data) const override {
    return engine::evaluate({trained_.graph, trained_.weights, task_, loss_}, data, device_);
  }
  std::vector<float> blame(const engine::Batch& batch,
                           std::span<const float> targets) const override {
    return probe_.blame(batch, targets);
  }
  std::vector<std::vector<float>> input_gradients(
      const engine::Batch& batch, std::span<const std::size_t> neurons) const override {
    return probe_.input_gradients(batch, neurons);
  }
  std::vector<float> integrated_gradients(const engine::Batch& sample, std::size_t label,
                                          const engine::GradientPath& path) const override {
    return probe_.integrated_gradients(sample, label, path);
  }

  FineTuned fine_tune(Subject tuning, Store& store) const override {
    tuning.start_weights = weights();
    tuning.start_digest.clear();
    for (const auto& [name, array] : weights()) tuning.start_digest += digest_of(array.bytes());
    for (Layer& layer : tuning.graph.layers) layer.pretrained = true;
    Job job = original_jobs(tuning, 1)[0];
    job.first_set = tuning.sets.size();  // The caller decides what the result is scored on.
    const std::unique_ptr<Trainer> trainer = make_trainer(tuning, store, device_);
    const auto [instance, trained] = trainer->complete(job);
    if (instance.status != Instance::Status::trained) return {nullptr, instance.reason, trained};
    return {std::make_shared<EngineModel>(TrainedModel{trained_.graph, trainer->weights(job)},
                                          task_, loss_, ModelOptions{layers(), device_}),
            "", trained};
  }

 private:
  TrainedModel trained_;
  Task task_;
  Loss loss_;
  engine::Device device_;
  engine::Probe probe_;
};

}  // namespace

std::shared_ptr<const Model> load_model(const Subject& subject, TrainedModel trained,
                                        ModelOptions options) {
  return std::make_shared<EngineModel>(std::move(trained), subject.task, subject.recipe.loss,
                                       std::move(options));
}

std::shared_ptr<const Model> load_model(const Subject& subject, Weights weights,
                                        ModelOptions options) {
  return load_model(subject, TrainedModel{subject.graph, std::move(weights)}, std::move(options));
}

}  // namespace deepassay
