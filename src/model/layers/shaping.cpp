// Layers that rearrange or join their inputs.
#include "core/error.hpp"
#include "model/layers/types.hpp"

namespace deepassay {
namespace {

LayerPlan plan_flatten(const LayerContext& context) {
  return {{static_cast<std::int64_t>(element_count(context.inputs[0]))}};
}

LayerPlan plan_add(const LayerContext& context) {
  for (const Shape& input : context.inputs) {
    if (input == context.inputs[0]) continue;
    throw InputError("it adds inputs of one shape, but gets {} and {}", to_text(context.inputs[0]),
                     to_text(input));
  }
  return {context.inputs[0]};
}

LayerPlan plan_concatenate(const LayerContext& context) {
  const Shape& first = context.inputs[0];
  const auto given = context.layer.get<std::int64_t>("axis");
  const std::int64_t index = given < 0 ? std::ssize(first) + given : given - 1;
  if (index < 0 || index >= std::ssize(first)) {
    throw InputError("its input {} has no axis {}; the batch is axis 0", to_text(first), given);
  }
  const auto axis = static_cast<std::size_t>(index);
  Shape output = first;
  output[axis] = 0;
  for (const Shape& input : context.inputs) {
    Shape expected = first;
    if (input.size() == first.size()) expected[axis] = input[axis];
    if (input != expected) {
      throw InputError("its inputs may differ only on axis {}, but they are {} and {}", given,
                       to_text(first), to_text(input));
    }
    output[axis] += input[axis];
  }
  return {output};
}

}  // namespace

LayerType flatten_type() {
  return {.name = "flatten", .meaning = "All values of a sample in one row", .plan = plan_flatten};
}

LayerType add_type() {
  return {.name = "add", .meaning = "The sum of its inputs", .plan = plan_add, .merges = true};
}

LayerType concatenate_type() {
  return {.name = "concatenate",
          .meaning = "Its inputs joined along an axis",
          .fields = {{"axis", Field::Kind::axis, -1}},
          .plan = plan_concatenate,
          .merges = true,
          .aliases = {"concat"}};
}

}  // namespace deepassay
