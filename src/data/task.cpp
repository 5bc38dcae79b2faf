#include "data/task.hpp"

#include <algorithm>

namespace deepassay {

std::string Task::class_name(std::size_t index) const {
  return index < class_names.size() ? class_names[index] : std::to_string(index);
}

std::size_t Task::predicted_class(std::span<const float> output) const {
  if (output.size() == 1) return output[0] > threshold ? 1 : 0;
  return static_cast<std::size_t>(std::ranges::max_element(output) - output.begin());
}

}  // namespace deepassay
