#pragma once

#include <optional>
#include <string>
#include <vector>

#include "data/outcomes.hpp"
#include "data/view.hpp"
#include "engine/layers/operation.hpp"
#include "engine/losses.hpp"
#include "model/graph.hpp"

namespace deepassay::engine {

struct Parameter {
  std::string name;
  ParameterSpec spec;
  Tensor value;
};

/// Sees the result of each node, by its name, and may replace it.
using Watcher = std::function<void(const std::string&, Tensor&)>;

/// A graph with its weights on a device.
class Network {
 public:
  Network(const Graph& graph, const Weights& weights, const Device& device);

  /// Runs the rows at these positions. `values` may be left out where `loss` does not need them.
  Output forward(const DataView& data, std::span<const std::size_t> positions, const Pass& pass,
                 const Loss* loss = nullptr) const;

  /// The same for one tensor for each of the graph's inputs.
  Output forward(std::vector<Tensor> inputs, const Pass& pass, const Loss* loss = nullptr,
                 const Watcher& watch = {}) const;

  Outcomes evaluate(const DataView& data, const Task& task, const Loss& loss) const;

  /// The most rows to run at once; see Training::activation_budget.
  std::size_t rows_at_once(std::optional<std::size_t> activation_budget = {}) const;

  const std::vector<Parameter>& parameters() const { return parameters_; }
  Weights weights() const;

 private:
  struct Node {
    std::string name;
    Operation operation;
    /// Indices of values: the graph's inputs, then the nodes' results.
    std::vector<std::size_t> inputs;
    std::vector<Tensor> parameters;
    bool inference_only = false;
  };

  Tensor load_parameter(const Layer& layer, const ParameterSpec& spec, const Weights& weights);

  Device device_;
  std::vector<GraphInput> inputs_;
  std::vector<Node> nodes_;
  /// The index of the value that is the output.
  std::size_t output_ = 0;
  std::vector<Parameter> parameters_;
  /// The function of the last node, if it is an activation.
  std::optional<std::string> output_activation_;
  std::size_t values_per_row_ = 0;
  bool uses_batch_statistics_ = false;
};

/// The targets of the rows at these positions, with class labels one-hot. See DataView::gather for
/// `draws`.
Tensor target_tensor(const DataView& data, std::span<const std::size_t> positions, const Task& task,
                     const Device& device, std::optional<Stream> draws = {});

/// The gradients of sum(result * weights), which are 0 where the result does not depend on one.
std::vector<Tensor> gradients_of(const Tensor& result, const Tensor& weights,
                                 const std::vector<Tensor>& variables);

}  // namespace deepassay::engine
