#pragma once

#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "data/outcomes.hpp"
#include "engine/network/batch_inputs.hpp"
#include "engine/network/losses.hpp"
#include "engine/network/network_node.hpp"
#include "engine/network/plan/plan.hpp"

namespace deepassay::engine {

/// A watcher is called with each node's name and result, and may replace the result.
using Watcher = std::function<void(const std::string&, Tensor&)>;

/// A graph with its weights on a device. Threads may share one for inference.
class Network {
 public:
  Network(const Graph& graph, const Weights& weights, const Device& device);

  /// The output's `values` may be left undefined if `loss` does not need them.
  Output forward(const Rows& rows, const Pass& pass, const Loss* loss = nullptr,
                 const Watcher& watch = {}) const;

  /// This overload takes one tensor for each of the graph's inputs.
  Output forward(std::vector<Tensor> inputs, const Pass& pass, const Loss* loss = nullptr,
                 const Watcher& watch = {}) const;

  Outcomes evaluate(const DataView& data, const Task& task, const Loss& loss) const;

  /// Call this after changing the parameters and before the next inference.
  void notice_changed_parameters() { idle_plans_.clear(); }

  /// The most rows to run at once, where a batch may be split; see Training::activation_budget.
  std::size_t rows_at_once(std::optional<std::size_t> activation_budget = {}) const;
  std::size_t values_per_row() const { return values_per_row_; }

  const std::vector<Parameter>& parameters() const { return parameters_; }
  Weights weights() const;

  /// Whether the nodes form one line; see the free function is_sequential().
  bool is_sequential() const { return is_sequential_; }
  bool suits_a_plan() const { return suits_a_plan_; }
  /// Returns a plan for nodes_before_output(), which the network must outlive.
  std::unique_ptr<Plan> make_plan(bool for_training) const;
  /// Returns all nodes except a final activation.
  std::span<const NetworkNode> nodes_before_output() const;
  std::string_view output_activation() const;
  /// Whether there is a final activation with an activity penalty, which a plan leaves out too.
  bool penalises_output() const {
    return output_activation_ && nodes_.back().layer.activity.factors.any();
  }
  /// Returns the network's output, given the result of nodes_before_output().
  Output output_of(const Tensor& scores, const Loss* loss = nullptr) const;

 private:
  Tensor load_parameter(const Layer& layer, const ParameterSpec& spec, const Weights& weights);
  bool infers_by_plan(const Pass& pass) const;
  /// Writes one input for some of the rows, from the given one on.
  using InputWriter =
      std::function<void(std::size_t input, std::size_t first, std::size_t count, Values)>;
  Output infer_by_plan(std::size_t rows, const InputWriter& write) const;

  Device device_;
  std::vector<GraphInput> inputs_;
  std::vector<NetworkNode> nodes_;
  /// The index of the value that is the output.
  std::size_t output_ = 0;
  Shape output_shape_;
  std::vector<Parameter> parameters_;
  /// The function of the last node, if it is an activation.
  std::optional<std::string> output_activation_;
  std::size_t packed_weights_ = 0;
  std::size_t values_per_row_ = 0;
  bool uses_batch_statistics_ = false;
  bool is_sequential_ = false;
  bool suits_a_plan_ = false;
  /// A plan serves one thread, so this pool grows to the peak number of concurrent inferences.
  mutable std::vector<std::unique_ptr<Plan>> idle_plans_;
  mutable std::mutex plans_mutex_;
};

}  // namespace deepassay::engine
