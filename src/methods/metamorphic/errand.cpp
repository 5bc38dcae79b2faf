#include "methods/metamorphic/errand.hpp"

#include "core/hash.hpp"
#include "project/program/program.hpp"

namespace deepassay::metamorphic {

bool has_steps(const Subject& subject) {
  return !subject.program ||
         (subject.program->is_script() && subject.program->description.at("adapter") != "sklearn");
}

std::size_t steps_per_epoch(const Subject& subject) {
  const auto batch = static_cast<std::size_t>(subject.recipe.batch_size);
  return (subject.recipe.trained_rows(subject.train()->rows()) + batch - 1) / batch;
}

std::string digest_of_weights(const Weights& weights) {
  std::string parts;
  for (const auto& [name, array] : weights) parts += digest_of(array.bytes());
  return digest_of(parts);
}

}  // namespace deepassay::metamorphic
