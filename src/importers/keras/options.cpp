// Converts a layer's configuration to our fields, which have Keras' names.
#include <set>

#include "core/registry.hpp"
#include "formats/json_file.hpp"
#include "importers/fields.hpp"
#include "importers/keras/translation.hpp"

namespace deepassay::keras {
namespace {

Json arguments_of(const Json& object) {
  const bool has = object.is_object() && object.value("config", Json()).is_object();
  return has ? object.at("config") : Json::object();
}

/// Keras 2.0 saves the Glorot, He and LeCun initialisers as VarianceScaling.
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

bool is_term(const std::vector<Term>& terms, const std::string& name) {
  return std::ranges::any_of(terms, [&](const Term& term) { return same_name(term.name, name); });
}

/// Like the next two functions, this returns null for an object that we cannot reproduce.
Json convert_initializer(const Json& given) {
  std::string name = name_of(given);
  // Keras 3.0 to 3.5 add the suffix "Initializer" to these two names.
  if (name == "OrthogonalInitializer" || name == "IdentityInitializer")
    name.resize(name.find("Initializer"));
  if (is_custom(given) || !is_term(initializer_terms(), name)) return nullptr;
  Json initializer{{"name", name}};
  const Json arguments = arguments_of(given);
  for (const auto& [key, value] : arguments.items()) {
    if (key == "seed" || key == "dtype" || value.is_null()) continue;
    if (value.is_structured()) return nullptr;
    initializer[key] = value;
  }
  return name == "VarianceScaling" ? named_if_usual(initializer) : initializer;
}

Json convert_constraint(const Json& given) {
  const std::string name = name_of(given);
  if (is_custom(given) || !is_term(constraint_terms(), name)) return nullptr;
  Json constraint{{"name", name}};
  const Json arguments = arguments_of(given);
  for (const auto& [key, value] : arguments.items())
    constraint[key] = key == "axis" && value.is_null() ? Json::array() : plain_value(value);
  return constraint;
}

Json convert_regularizer(const Json& given) {
  const std::optional<Penalty> penalty = read_penalty(given);
  return penalty ? Json(*penalty) : Json();
}

Json convert(const Field& field, const Json& given, const Translation& translation) {
  if (field.kind == Field::Kind::initializer) return convert_initializer(given);
  if (field.kind == Field::Kind::constraint) return convert_constraint(given);
  if (field.kind == Field::Kind::regularizer) return convert_regularizer(given);
  if (field.kind != Field::Kind::activation) return plain_value(given);
  const Json activation = read_activation(given, translation);
  if (activation.size() > 1) throw InputError("its {} cannot take options", field.name);
  return activation.at("function");
}

/// Returns whether the key has no effect on the layer's result, or is handled elsewhere.
bool is_harmless(const std::string& key, const Json& value) {
  static const std::set<std::string> keys{"name",
                                          "trainable",
                                          "dtype",
                                          "seed",
                                          "batch_input_shape",
                                          "input_length",
                                          "activation",
                                          "activity_regularizer",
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

/// Keras 2's depthwise and separable convolutions save this option of their base class.
bool is_ignored_by_keras(const std::string& key, const Json& config) {
  return key == "kernel_constraint" && config.contains("depthwise_constraint");
}

}  // namespace

std::string name_of(const Json& object) {
  if (object.is_string()) return object;
  return object.at(object.at("class_name") == "function" ? "config" : "class_name");
}

bool is_custom(const Json& object) {
  if (!object.is_object() || !object.contains("module")) return false;
  // A class of the user's has no module, and a function of the user's has "builtins".
  if (object.at("module").is_null()) return true;
  const std::string module = object.at("module");
  const std::string package = module.substr(0, module.find('.'));
  return package != "keras" && package != "tf_keras";
}

std::optional<Penalty> read_penalty(const Json& regularizer) {
  const std::string name = name_of(regularizer);
  if (is_custom(regularizer) || !is_term(regularizer_terms(), name)) return std::nullopt;
  if (regularizer.is_string()) return named_penalty(name);
  const Json factors = arguments_of(regularizer);
  const Penalty penalty{factors.value("l1", 0.0), factors.value("l2", 0.0)};
  return penalty.l1 < 0 || penalty.l2 < 0 ? std::nullopt : std::optional(penalty);
}

Json plain_value(const Json& value) {
  if (!value.is_object()) return value;
  const Json name = value.value("class_name", Json());
  if (name != "__numpy__" && name != "__tensor__" && name != "__tuple__") return value;
  return value.contains("items") ? value.at("items") : value.at("config").at("value");
}

Json read_activation(const Json& activation, const Translation& translation) {
  if (activation.is_null()) return {{"function", "linear"}};
  const std::string name = name_of(activation);
  if (is_custom(activation)) {
    throw InputError(
        "its activation {} is not Keras' own but Python code, which is never run; use one from "
        "keras.activations, or export the model to ONNX",
        quote(name));
  }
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

Json read_options(const LayerType& type, const Json& config, const std::string& layer,
                  Translation& translation) {
  Json fields = Json::object();
  for (const auto& [key, value] : config.items()) {
    const Field* field = find_named(type.fields, key);
    if (field != nullptr && !value.is_null()) {
      const Json converted = convert(*field, value, translation);
      fields[key] = converted.is_null() ? field->fallback
                                        : read_field(type, *field, to_setting(converted, key));
      if (!converted.is_null()) continue;
      translation.omit(
          {fmt::format("{}/{}", layer, key),
           fmt::format("the {} {} of layer {}", key, quote(name_of(value)), quote(layer)), layer,
           field->kind == Field::Kind::initializer ? Omission::Kind::initializer
                                                   : Omission::Kind::rule});
    } else if (!is_harmless(key, value) && !is_ignored_by_keras(key, config)) {
      throw InputError("its option {} is {}, which is not supported", quote(key),
                       quote(to_text(value)));
    }
  }
  return fields;
}

}  // namespace deepassay::keras
