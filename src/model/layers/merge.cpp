// This file defines the layers that merge their inputs.
#include "model/layers/merge.hpp"

#include <algorithm>

#include "model/layers/types.hpp"

namespace deepassay {
namespace {

using enum Field::Kind;

/// Samples are broadcast from their last axes.
LayerPlan plan_elementwise(const LayerContext& context) {
  Shape output;
  for (const Shape& input : context.inputs) {
    if (input.size() > output.size())
      output.insert(output.begin(), input.size() - output.size(), 1);
    auto joint = output.end() - std::ssize(input);
    for (const std::int64_t length : input) {
      if (length != *joint && length != 1 && *joint != 1) {
        throw InputError("it joins inputs of one shape, but gets {} and {}",
                         to_text(context.inputs[0]), to_text(input));
      }
      *joint = std::max(*joint, length);
      ++joint;
    }
  }
  return {output};
}

LayerPlan plan_concatenate(const LayerContext& context) {
  const Shape& first = context.inputs[0];
  const auto given = context.layer.get<std::int64_t>("axis");
  const std::size_t joined = context.sample_axis(given);
  Shape output = first;
  output[joined] = 0;
  for (const Shape& input : context.inputs) {
    Shape expected = first;
    if (input.size() == first.size()) expected[joined] = input[joined];
    if (input != expected) {
      throw InputError("its inputs may differ only on axis {}, but they are {} and {}", given,
                       to_text(first), to_text(input));
    }
    output[joined] += input[joined];
  }
  return {output};
}

LayerPlan plan_dot(const LayerContext& context) {
  const std::array summed = dot_axes(context);
  if (context.inputs[0][summed[0]] != context.inputs[1][summed[1]]) {
    throw InputError("its inputs {} and {} differ in length on its axes",
                     to_text(context.inputs[0]), to_text(context.inputs[1]));
  }
  Shape output;
  for (const std::size_t side : {0U, 1U}) {
    for (std::size_t i = 0; i < context.inputs[side].size(); ++i) {
      if (i != summed.at(side)) output.push_back(context.inputs[side][i]);
    }
  }
  return {output.empty() ? Shape{1} : output};
}

}  // namespace

std::array<std::size_t, 2> dot_axes(const LayerContext& context) {
  const auto given = context.layer.get<Shape>("axes");
  if (given.empty() || given.size() > 2)
    throw InputError("it takes one axis, or one for each input");
  const LayerContext second{context.layer, {context.inputs[1]}, context.layout};
  return {context.sample_axis(given.front()), second.sample_axis(given.back())};
}

std::vector<LayerType> merge_types() {
  std::vector<LayerType> types{
      {"add", "The sum of its inputs", {}, plan_elementwise},
      {"subtract", "The first input less the second", {}, plan_elementwise},
      {"multiply", "The product of its inputs", {}, plan_elementwise},
      {"average", "The mean of its inputs", {}, plan_elementwise},
      {"maximum", "The largest of its inputs", {}, plan_elementwise},
      {"minimum", "The smallest of its inputs", {}, plan_elementwise},
      {.name = "concatenate",
       .meaning = "Its inputs joined along an axis",
       .fields = {{"axis", axis, -1}},
       .plan = plan_concatenate,
       .aliases = {"concat"}},
      {"dot",
       "The dot product of two inputs, or with `normalize` their cosine",
       {{"axes", integers, Shape{-1}}, {"normalize", flag, false}},
       plan_dot},
  };
  for (LayerType& type : types) {
    type.least_inputs = 2;
    type.most_inputs = type.name == "subtract" || type.name == "dot" ? 2 : any_number;
    if (type.name != "dot") type.masking = Masking::passes;
  }
  return types;
}

}  // namespace deepassay
