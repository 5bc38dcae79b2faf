#include "engine/network/plan/plan.hpp"

#include <numeric>

#include "engine/kernels/elementwise.hpp"

namespace deepassay::engine {

Plan::Plan(const PlannedGraph& graph, bool for_training)
    : steps_(plan_steps(graph, for_training)),
      memory_(plan_memory(steps_, graph.inputs.size())),
      buffers_(memory_.buffer_sizes.size()),
      data_(steps_.steps.size()) {
  for (const Step& step : steps_.steps) step.stage->read_parameters();
}

void Plan::start_batch() {
  for (const Step& step : steps_.steps) {
    if (step.is_trained) step.stage->read_parameters();
  }
  for (const Tensor& gradient : steps_.gradients) {
    if (steps_.overwritten.contains(gradient.unsafeGetTensorImpl())) continue;
    const Values values = floats_of(gradient);
    const auto used = steps_.gradient_rows.find(gradient.unsafeGetTensorImpl());
    if (used == steps_.gradient_rows.end()) {
      std::ranges::fill(values, 0.0F);
      continue;
    }
    const std::size_t width = gradient.size(1);
    for (const std::size_t row : used->second.rows())
      std::fill_n(&values[row * width], width, 0.0F);
    used->second.clear();
  }
}

const std::vector<Tensor>& Plan::finish_batch() {
  for (const Step& step : steps_.steps) step.stage->finish_gradients();
  return steps_.gradients;
}

Values Plan::at(const Place& place) const {
  return place.size == 0 ? Values() : buffers_[place.buffer].values().first(rows_ * place.size);
}

void Plan::set_rows(std::size_t rows) {
  if (rows == std::exchange(rows_, rows)) return;
  for (std::size_t i = 0; i < buffers_.size(); ++i)
    buffers_[i].sized(rows * memory_.buffer_sizes[i]);
  for (std::size_t index = 0; index < data_.size(); ++index) {
    const Step& step = steps_.steps[index];
    StageData& data = data_[index] = {.rows = rows};
    for (const std::size_t slot : step.inputs) data.inputs.push_back(at(memory_.values[slot]));
    for (const std::size_t slot : step.outputs) {
      data.outputs.push_back(at(memory_.values[slot]));
      data.output_gradients.push_back(at(memory_.gradients[slot]));
    }
    for (const GradientPlace& gradient : memory_.input_gradients[index]) {
      data.input_gradients.push_back(at(gradient.place));
      data.holds_gradient.push_back(gradient.holds_gradient);
    }
    data.input_gradients.resize(step.inputs.size());
  }
}

Values Plan::forward(const Pass& pass) {
  for (std::size_t index = 0; index < data_.size(); ++index)
    steps_.steps[index].stage->forward(data_[index], pass);
  return at(memory_.values[steps_.output]);
}

void Plan::backward(std::span<const float> gradient, const Pass& pass) {
  if (!steps_.slots[steps_.output].needs_gradient) return;
  std::ranges::copy(gradient, at(memory_.gradients[steps_.output]).begin());
  for (std::size_t index = data_.size(); index-- > 0;) {
    if (memory_.input_gradients[index].empty()) continue;
    steps_.steps[index].stage->backward(data_[index], pass);
    for (const GradientPlace& written : memory_.input_gradients[index]) {
      if (written.sum.size > 0) add_scaled(at(written.place), 1, at(written.sum));
    }
  }
}

void Plan::free_large_buffers() {
  // These are 256 MB, which is also what the general path keeps from step to step.
  if (rows_ * values_per_row() <= 64'000'000) return;
  buffers_ = std::vector<Buffer<float>>(buffers_.size());
  rows_ = 0;
}

std::size_t Plan::values_per_row() const {
  return std::reduce(memory_.buffer_sizes.begin(), memory_.buffer_sizes.end());
}

}  // namespace deepassay::engine
