// From a layer's configuration to our fields, which have Keras' names.
#include <set>

#include "core/registry.hpp"
#include "formats/json_file.hpp"
#include "importers/fields.hpp"
#include "importers/keras/translation.hpp"

namespace deepassay::keras {
namespace {

/// The class of a serialised object, or the name of a function.
std::string name_of(const Json& object) {
  if (object.is_string()) return object;
  return object.at(object.at("class_name") == "function" ? "config" : "class_name");
}

Json arguments_of(const Json& object) {
  const bool has = object.is_object() && object.value("config", Json()).is_object();
  return has ? object.at("config") : Json::object();
}

/// Keras 2.0 saves Glorot's, He's and LeCun's initialisers as the general one.
Json named_if_usual(const Json& scaling) {
  const Json& distribution = scaling.at("distribution");
  const Json& scale = scaling.at("scale");
  const Json& mode = scaling.at("mode");
  std::string family;
  if (mode == "fan_avg" && scale == 1) family = "glorot";
  if (mode == "fan_in" && (scale == 1 || scale == 2)) family = scale == 1 ? "lecun" : "he";
  if (family.empty() || distribution == "untruncated_normal") return scaling;
  return {{"name", family + (distribution == "uniform" ? "_uniform" : "_normal")}};
}

Json convert_initializer(const Json& given, const Field& field, Translation& translation) {
  const std::string name = name_of(given);
  Json initializer{{"name", name}};
  const Json arguments = arguments_of(given);
  bool usable = std::ranges::any_of(initializer_terms(),
                                    [&](const Term& term) { return same_name(term.name, name); });
  for (const auto& [key, value] : arguments.items()) {
    if (key == "seed" || key == "dtype" || value.is_null()) continue;
    usable = usable && !value.is_structured();
    initializer[key] = value;
  }
  if (usable) return name == "VarianceScaling" ? named_if_usual(initializer) : initializer;
  translation.note(
      fmt::format("retraining cannot repeat its initialiser {}, and uses {}; freeze such "
                  "layers, or set 'start: file'",
                  quote(name), field.fallback.at("name").get<std::string>()));
  return field.fallback;
}

Json convert_regularizer(const Json& given, Translation& translation) {
  const std::string name = name_of(given);
  if (given.is_string()) return given;
  if (name == "L1" || name == "L2" || name == "L1L2") return arguments_of(given);
  translation.note(fmt::format("retraining leaves out its regulariser {}", quote(name)));
  return Penalty{};
}

Json convert(const Field& field, const Json& given, Translation& translation) {
  if (field.kind == Field::Kind::initializer) return convert_initializer(given, field, translation);
  if (field.kind == Field::Kind::regularizer) return convert_regularizer(given, translation);
  if (field.kind != Field::Kind::activation) return plain_value(given);
  const Json activation = read_activation(given, translation);
  if (activation.size() > 1) throw InputError("its {} cannot take options", field.name);
  return activation.at("function");
}

/// Keys that do not change what a layer computes, or that are dealt with elsewhere.
bool is_harmless(const std::string& key, const Json& value) {
  static const std::set<std::string> keys{"name",
                                          "trainable",
                                          "dtype",
                                          "seed",
                                          "batch_input_shape",
                                          "input_length",
                                          "activation",
                                          "unroll",
                                          "implementation",
                                          "return_state",
                                          "query_shape",
                                          "key_shape",
                                          "value_shape",
                                          "synchronized",
                                          "renorm_momentum",
                                          "fused",
                                          "fill_mode",
                                          "use_cudnn",
                                          "flash_attention",
                                          "kernel_initializer",
                                          "data_format",
                                          "autocast",
                                          "input_dtype",
                                          "bounding_box_format"};
  return keys.contains(key) || value.is_null() || value == false || value == 0 ||
         (key == "groups" && value == 1);
}

}  // namespace

Json plain_value(const Json& value) {
  if (!value.is_object()) return value;
  const Json name = value.value("class_name", Json());
  if (name != "__numpy__" && name != "__tensor__" && name != "__tuple__") return value;
  return value.contains("items") ? value.at("items") : value.at("config").at("value");
}

Json read_activation(const Json& activation, const Translation& translation) {
  if (activation.is_null()) return {{"function", "linear"}};
  const std::string name = name_of(activation);
  const Json config = arguments_of(activation);
  const auto number = [&](const char* key, const char* older, double fallback) {
    const Json value = plain_value(config.value(key, config.value(older, Json())));
    return value.is_null() ? fallback : number_from(value);
  };
  if (name == "LeakyReLU")
    return {{"function", "leaky_relu"}, {"negative_slope", number("negative_slope", "alpha", 0.3)}};
  if (name == "ELU") return {{"function", "elu"}, {"alpha", number("alpha", "alpha", 1)}};
  if (name == "Softmax") {
    const Json axis = plain_value(config.value("axis", Json(-1)));
    return {{"function", "softmax"}, {"axis", axis.size() == 1 ? axis.front() : axis}};
  }
  if (name == "ReLU" || name == "ThresholdedReLU") {
    const double most = number("max_value", "max_value", -1);
    const double slope = number("negative_slope", "negative_slope", 0);
    const double threshold = number("threshold", "theta", 0);
    if (slope == 0 && threshold == 0 && (most < 0 || most == 6))
      return {{"function", most < 0 ? "relu" : "relu6"}};
    return {{"function", "bounded_relu"},
            {"negative_slope", slope},
            {"threshold", threshold},
            {"max_value", most < 0 ? Json::array() : Json::array({most})}};
  }
  if (name == "hard_sigmoid" && translation.version.is_3) return {{"function", "hard_sigmoid6"}};
  if (name == "Activation") return read_activation(config.at("activation"), translation);
  return {{"function", canonical_name(activation_terms(), name, "activation")}};
}

Json read_options(const LayerType& type, const Json& config, Translation& translation) {
  Json fields = Json::object();
  for (const auto& [key, value] : config.items()) {
    const Field* field = find_named(type.fields, key);
    if (field != nullptr && !value.is_null()) {
      fields[key] = read_field(type, *field, to_setting(convert(*field, value, translation), key));
    } else if (is_harmless(key, value)) {
      continue;
    } else if (key.ends_with("_constraint") || key == "activity_regularizer") {
      translation.note(fmt::format("retraining leaves out its layers' {}", printable(key)));
    } else {
      throw InputError("its option {} is {}, which is not supported", quote(key),
                       quote(to_text(value)));
    }
  }
  return fields;
}

}  // namespace deepassay::keras
