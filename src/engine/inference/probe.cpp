#include "engine/inference/probe.hpp"

#include <ATen/ops/cat.h>
#include <ATen/ops/zeros_like.h>
#include <c10/core/GradMode.h>

#include <limits>
#include <unordered_map>

#include "core/registry.hpp"
#include "engine/compute_scope.hpp"
#include "engine/inference/batches.hpp"

namespace deepassay::engine {
namespace {

/// Freezes all layers, so that no parameter gradients are computed; the probe needs none.
Graph frozen(Graph graph) {
  for (Layer& layer : graph.layers) layer.frozen = true;
  return graph;
}

/// Rearranges a layer's values to [rows, positions, neurons].
Tensor by_position(const Tensor& value, const ProbedLayer& layer) {
  if (value.dim() == 2) return value.unsqueeze(1);
  return layer.channels_first ? value.flatten(2).transpose(1, 2) : value.flatten(1, -2);
}

void add_to(Tensor& sum, const Tensor& term) { sum = sum.defined() ? sum + term : term; }

Tensor safe_log(const Tensor& probabilities) {
  return probabilities.clamp_min(std::numeric_limits<float>::min()).log();
}

}  // namespace

class Probe::Loaded {
 public:
  Loaded(const Model& model, std::vector<ProbedLayer> probed, const Device& device)
      : layers(std::move(probed)),
        graph_(frozen(model.graph)),
        task_(model.task),
        final_function_(model.final_function),
        device_(device),
        network_(graph_, model.weights, device) {
    for (std::size_t index = 0; index < layers.size(); ++index) {
      neurons += layers[index].neurons;
      for (const std::string& use : layers[index].uses) {
        before_activation_[use] = index;
        const std::string activation = use + "/activation";
        after_activation_[find_named(graph_.layers, activation) != nullptr ? activation : use] =
            index;
      }
    }
  }

  ProbeOutputs answer(const Batch& batch, std::span<const std::size_t> silenced,
                      bool with_neurons) const {
    const ComputeScope scope;
    const c10::NoGradGuard no_gradients;
    const Watcher silence = silencer(silenced);
    ProbeOutputs answers;
    for_each_batch(network_, graph_, batch, device_, [&](const auto& inputs, auto, auto) {
      std::vector<Tensor> values(layers.size());
      std::vector<Tensor> peaks(layers.size());
      const Output output = network_.forward(inputs, Pass{}, nullptr,
                                             with_neurons ? reader(values, &peaks) : silence);
      append_floats(answers.outputs, output.values);
      if (task_.is_classification()) append_floats(answers.logits, logits_of(output));
      if (!with_neurons) return;
      append_floats(answers.neurons, at::cat(values, 1));
      append_floats(answers.peaks, at::cat(peaks, 1));
    });
    return answers;
  }

  std::vector<float> blame(const Batch& batch, std::span<const float> targets) const {
    const ComputeScope scope;
    const Shape width{static_cast<std::int64_t>(task_.target_width())};
    const Array wanted({std::ssize(targets)}, std::vector(targets.begin(), targets.end()));
    std::vector<float> blames;
    for_each_batch(network_, graph_, batch, device_,
                   [&](const auto& inputs, std::size_t first, std::size_t count) {
                     append_floats(
                         blames, blame_part(inputs, rows_of(wanted, width, first, count, device_)));
                   });
    return blames;
  }

  std::vector<std::vector<float>> input_gradients(const Batch& batch,
                                                  std::span<const std::size_t> chosen) const {
    const ComputeScope scope;
    const Tensor shares = marking(chosen, 0, 1 / static_cast<float>(chosen.size()));
    std::vector<std::vector<float>> found(batch.size());
    for_each_batch(network_, graph_, batch, device_, [&](const auto& inputs, auto, auto) {
      for (const Tensor& input : inputs) input.set_requires_grad(true);
      std::vector<Tensor> values(layers.size());
      network_.forward(inputs, Pass{}, nullptr, reader(values));
      const Tensor all = at::cat(values, 1);
      const std::vector<Tensor> gradients = gradients_of(all, shares.expand_as(all), inputs);
      for (std::size_t i = 0; i < found.size(); ++i) append_floats(found[i], gradients[i]);
    });
    return found;
  }

  std::vector<float> integrated_gradients(const Batch& sample, std::size_t label,
                                          const GradientPath& path) const {
    const ComputeScope scope;
    std::vector<Tensor> inputs;
    for (const Array& input : sample)
      inputs.push_back(rows_of(input, graph_.inputs[inputs.size()].shape, 0, 1, device_));
    const Tensor end = value_at(path.node, inputs);
    std::vector<Tensor> blank = inputs;
    blank[0] = rows_of(path.baseline, graph_.inputs[0].shape, 0, 1, device_);
    const Tensor start = value_at(path.node, blank);
    const Array places({std::ssize(path.places)}, path.places);
    const Array weights({std::ssize(path.weights)}, path.weights);
    const std::size_t part = network_.rows_at_once();
    Tensor sum;
    for (std::size_t first = 0; first < places.rows(); first += part) {
      throw_if_interrupted();
      const std::size_t count = std::min(part, places.rows() - first);
      const Tensor points =
          start + (rows_of(places, Shape(end.dim() - 1, 1), first, count, device_) * (end - start));
      const Tensor scores = scores_at(path.node, points.set_requires_grad(true), inputs, label);
      add_to(sum,
             gradients_of(scores, rows_of(weights, {}, first, count, device_), {points})[0].sum(0));
    }
    std::vector<float> attributions;
    append_floats(attributions, sum * (end - start));
    return attributions;
  }

  std::vector<ProbedLayer> layers;
  std::size_t neurons = 0;

 private:
  Tensor marking(std::span<const std::size_t> chosen, float others, float mark) const {
    const Tensor marks = host_tensor({static_cast<std::int64_t>(neurons)}).fill_(others);
    for (const std::size_t neuron : chosen) floats_of(marks)[neuron] = mark;
    return to_device(marks, device_);
  }

  Watcher reader(std::vector<Tensor>& values, std::vector<Tensor>* peaks = nullptr) const {
    return [this, &values, peaks](const std::string& node, Tensor& value) {
      const auto found = before_activation_.find(node);
      if (found == before_activation_.end()) return;
      const ProbedLayer& layer = layers[found->second];
      const Tensor mean = value.dim() == 2 ? value : by_position(value, layer).mean(1);
      add_to(values[found->second],
             layer.uses.size() == 1 ? mean : mean / static_cast<double>(layer.uses.size()));
      if (peaks == nullptr) return;
      const Tensor own = value.dim() == 2 ? value : by_position(value, layer).amax(1);
      Tensor& peak = (*peaks)[found->second];
      peak = peak.defined() ? peak.maximum(own) : own;
    };
  }

  Watcher silencer(std::span<const std::size_t> silenced) const {
    if (silenced.empty()) return {};
    std::vector<bool> is_hit;
    is_hit.reserve(layers.size());
    for (const ProbedLayer& layer : layers) {
      is_hit.push_back(std::ranges::any_of(silenced, [&](std::size_t neuron) {
        return neuron >= layer.first_neuron && neuron < layer.first_neuron + layer.neurons;
      }));
    }
    return [this, is_hit, kept = marking(silenced, 1, 0)](const std::string& node, Tensor& value) {
      const auto found = after_activation_.find(node);
      if (found == after_activation_.end() || !is_hit[found->second]) return;
      const ProbedLayer& layer = layers[found->second];
      Shape shape(layer.channels_first ? value.dim() - 1 : 1, 1);
      shape[0] = static_cast<std::int64_t>(layer.neurons);
      value = value *
              kept.narrow(0, static_cast<std::int64_t>(layer.first_neuron), shape[0]).view(shape);
    };
  }

  Tensor logits_of(const Output& output) const {
    Tensor logits = output.values;
    if (output.activation == "softmax" || output.activation == "sigmoid") {
      logits = output.scores;
    } else if (final_function_ == "softmax" || final_function_.ends_with("sigmoid")) {
      logits = task_.outputs > 1 ? safe_log(logits) : safe_log(logits) - safe_log(1 - logits);
    } else if (task_.outputs == 1) {
      logits = logits - task_.threshold;
    }
    return task_.outputs == 1 ? at::cat({at::zeros_like(logits), logits}, 1) : logits;
  }

  /// Returns the result of the node `wanted`, or the first input if `wanted` is empty.
  Tensor value_at(const std::string& wanted, const std::vector<Tensor>& inputs) const {
    Tensor found = inputs[0];
    if (wanted.empty()) return found;
    network_.forward(inputs, Pass{}, nullptr, [&](const std::string& node, Tensor& value) {
      if (node == wanted) found = value.detach().clone();
    });
    return found;
  }

  /// Returns the scores when each of `points` is substituted for the value of `wanted`.
  Tensor scores_at(const std::string& wanted, const Tensor& points, std::vector<Tensor> inputs,
                   std::size_t label) const {
    for (Tensor& input : inputs) input = at::cat(std::vector(points.size(0), input), 0);
    if (wanted.empty()) inputs[0] = points;
    const Output output =
        network_.forward(inputs, Pass{}, nullptr, [&](const std::string& node, Tensor& value) {
          if (node == wanted) value = points;
        });
    // The probabilities of a pixel add up to 1, so only the predicted class's can tell anything.
    if (task_.is_segmentation() && task_.channels() > 1)
      return loss_rows(output.values, task_).amax(2).sum(1);
    if (!task_.is_classification()) return output.values.flatten(1).sum(1);
    return logits_of(output).softmax(1).select(1, static_cast<std::int64_t>(label));
  }

  /// Returns the loss of Task::usual_loss(), for a task other than classification.
  Loss usual_loss() const {
    if (task_.is_regression()) return {"mean_squared_error"};
    const bool is_binary = task_.is_multilabel || task_.channels() == 1;
    return {is_binary ? "binary_crossentropy" : "categorical_crossentropy", task_.threshold == 0};
  }

  Tensor blame_part(const std::vector<Tensor>& inputs, const Tensor& targets) const {
    std::vector<Tensor> outputs;
    std::vector<std::size_t> owners;
    const Output output =
        network_.forward(inputs, Pass{}, nullptr, [&](const std::string& node, Tensor& value) {
          const auto found = after_activation_.find(node);
          if (found == after_activation_.end()) return;
          value = value.requires_grad() ? value.alias() : value.detach().set_requires_grad(true);
          outputs.push_back(value);
          owners.push_back(found->second);
        });
    const Tensor losses =
        task_.is_classification()
            ? logits_of(output).log_softmax(1).gather(1, targets.to(at::kLong)).neg()
            : row_losses(usual_loss(), task_, targets, output);
    const std::vector<Tensor> gradients =
        gradients_of(losses, losses.new_ones(losses.sizes()), outputs);
    std::vector<Tensor> blames(layers.size());
    for (std::size_t i = 0; i < outputs.size(); ++i) {
      const Tensor values = by_position(outputs[i].detach(), layers[owners[i]]);
      const Tensor slopes = by_position(gradients[i], layers[owners[i]]);
      const Tensor usual = values.square().mean(2, true).sqrt();
      const Tensor silenced = (values * slopes).sum(1).unsqueeze(2);
      add_to(blames[owners[i]],
             at::cat({silenced, silenced - (usual * slopes).sum(1).unsqueeze(2)}, 2));
    }
    return at::cat(blames, 1);
  }

  Graph graph_;
  Task task_;
  std::string final_function_;
  Device device_;
  Network network_;
  /// These map node names to the indices of probed layers.
  std::unordered_map<std::string, std::size_t> before_activation_;
  std::unordered_map<std::string, std::size_t> after_activation_;
};

Probe::Probe(const Model& model, std::vector<ProbedLayer> layers, const Device& device) {
  const ComputeScope scope;
  loaded_ = std::make_shared<const Loaded>(model, std::move(layers), device);
}

const std::vector<ProbedLayer>& Probe::layers() const { return loaded_->layers; }

std::size_t Probe::neuron_count() const { return loaded_->neurons; }

ProbeOutputs Probe::answer(const Batch& batch, std::span<const std::size_t> silenced) const {
  return loaded_->answer(batch, silenced, false);
}

ProbeOutputs Probe::answer_with_neurons(const Batch& batch) const {
  return loaded_->answer(batch, {}, true);
}

std::vector<float> Probe::blame(const Batch& batch, std::span<const float> targets) const {
  return loaded_->blame(batch, targets);
}

std::vector<std::vector<float>> Probe::input_gradients(const Batch& batch,
                                                       std::span<const std::size_t> neurons) const {
  return loaded_->input_gradients(batch, neurons);
}

std::vector<float> Probe::integrated_gradients(const Batch& sample, std::size_t label,
                                               const GradientPath& path) const {
  return loaded_->integrated_gradients(sample, label, path);
}

}  // namespace deepassay::engine
