#include "model/layer.hpp"

#include <algorithm>
#include <array>

#include "core/registry.hpp"
#include "model/layers/types.hpp"

namespace deepassay {

namespace {

/// Keras layers that the engine cannot run, but that the outline of a user's program may hold.
struct OutlineType {
  std::string_view name;
  LayerTraits traits;
};
constexpr std::array<OutlineType, 7> outline_types{{
    {"bidirectional", {.recurrent = true}},
    {"rnn", {.recurrent = true}},
    {"conv_lstm1d", {.convolution = true, .recurrent = true, .axes = 1}},
    {"conv_lstm2d", {.convolution = true, .recurrent = true, .axes = 2}},
    {"conv_lstm3d", {.convolution = true, .recurrent = true, .axes = 3}},
    {"conv3d", {.convolution = true, .axes = 3}},
    {"conv3d_transpose", {.convolution = true, .transposed = true, .axes = 3}},
}};

}  // namespace

const LayerTraits& Layer::traits() const {
  static constexpr LayerTraits none;
  if (const LayerType* known = find_layer_type(type)) return known->traits;
  for (const OutlineType& other : outline_types) {
    if (same_name(other.name, type)) return other.traits;
  }
  return none;
}

bool Layer::is_stochastic() const {
  const auto is_set = [&](const char* field) { return fields.value(field, 0.0) > 0; };
  return !inference_only &&
         (traits().stochastic || is_set("dropout") || is_set("recurrent_dropout"));
}

std::optional<std::size_t> Layer::input_for(std::string_view role) const {
  const auto found = std::ranges::find(roles, role);
  if (found == roles.end()) return std::nullopt;
  return operand_count() + static_cast<std::size_t>(found - roles.begin());
}

std::string Layer::parameter_name(std::string_view parameter) const {
  return fmt::format("{}/{}", shares.empty() ? name : shares, parameter);
}

std::string Layer::output_name(std::size_t index) const {
  return index == 0 ? name : fmt::format("{}/#{}", name, index);
}

std::size_t LayerContext::channel_axis() const {
  return layout == Layout::channels_first ? 0 : inputs[0].size() - 1;
}

std::size_t LayerContext::sample_axis(std::int64_t axis) const {
  const std::int64_t index = axis < 0 ? std::ssize(inputs[0]) + axis : axis - 1;
  if (index < 0 || index >= std::ssize(inputs[0])) {
    throw InputError("its input {} has no axis {}; the batch is axis 0", to_text(inputs[0]), axis);
  }
  return static_cast<std::size_t>(index);
}

std::vector<std::size_t> LayerContext::sample_axes(const char* field) const {
  std::vector<std::size_t> axes;
  for (const std::int64_t axis : layer.get<Shape>(field)) axes.push_back(sample_axis(axis));
  std::ranges::sort(axes);
  if (std::ranges::adjacent_find(axes) != axes.end()) throw InputError("it names an axis twice");
  return axes;
}

void LayerContext::require_shape(std::string_view role, const Shape& shape) const {
  const std::optional<std::size_t> index = layer.input_for(role);
  if (!index || inputs[*index] == shape) return;
  throw InputError("its {} has the shape {}, not {}", role, to_text(inputs[*index]),
                   to_text(shape));
}

Json LayerType::complete(const Json& given) const {
  Json all = Json::object();
  for (const Field& field : fields) {
    const std::string key(field.name);
    Json value = field.fallback;
    if (given.contains(key)) {
      value = given.at(key);
    } else if (value.is_null()) {
      throw InputError("{} is missing", quote(key));
    } else if (value.is_string() && value.get<std::string>().starts_with('=')) {
      value = all.at(value.get<std::string>().substr(1));
    }
    all[key] = value;
  }
  return all;
}

const std::vector<LayerType>& layer_types() {
  static const std::vector<LayerType> types = [] {
    std::vector<LayerType> list;
    for (const auto family :
         {dense_types, convolution_types, pooling_types, normalization_types, elementwise_types,
          sequence_types, merge_types, shaping_types, image_types, operator_types}) {
      for (const LayerType& type : family()) list.push_back(type);
    }
    return list;
  }();
  return types;
}

const LayerType* find_layer_type(std::string_view name) {
  if (const LayerType* exact = find_named(layer_types(), name)) return exact;
  const auto matches = [&](std::string_view spelling) { return same_name(spelling, name); };
  for (const LayerType& type : layer_types()) {
    if (matches(type.name) || std::ranges::any_of(type.aliases, matches)) return &type;
  }
  return nullptr;
}

const LayerType& layer_type(std::string_view name) {
  if (const LayerType* type = find_layer_type(name)) return *type;
  throw InputError("{}", unknown_name("layer type", name, names_of(layer_types())));
}

}  // namespace deepassay
