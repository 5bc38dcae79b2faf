#include "data/outcomes.hpp"

#include <algorithm>
#include <cmath>

namespace deepassay {

Outcomes Outcomes::of(const Task& task, std::vector<float> outputs, std::vector<float> losses) {
  Outcomes outcomes{.losses = std::move(losses), .outputs = std::move(outputs)};
  outcomes.finite = std::ranges::all_of(outcomes.outputs, [](float x) { return std::isfinite(x); });
  if (!task.is_classification()) return outcomes;
  for (std::size_t row = 0; row < outcomes.losses.size(); ++row) {
    const auto output = std::span(outcomes.outputs).subspan(row * task.outputs, task.outputs);
    outcomes.classes.push_back(static_cast<std::uint16_t>(task.predicted_class(output)));
  }
  return outcomes;
}

void Outcomes::compact(const Task& task) {
  if (task.classes > 2) outputs = {};
}

Outcomes Outcomes::select(std::span<const std::size_t> rows) const {
  const std::size_t width = outputs.size() / losses.size();
  Outcomes selected{.finite = finite};
  for (const std::size_t row : rows) {
    selected.losses.push_back(losses[row]);
    if (!classes.empty()) selected.classes.push_back(classes[row]);
    for (std::size_t i = 0; i < width; ++i) selected.outputs.push_back(outputs[(row * width) + i]);
  }
  return selected;
}

}  // namespace deepassay
