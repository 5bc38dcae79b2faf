#include "model/parameters.hpp"

#include <algorithm>
#include <cmath>

#include "core/error.hpp"
#include "core/registry.hpp"

namespace deepassay {
namespace {

using Kind = Initializer::Kind;

/// Returns Keras' arguments for an initialiser, with their defaults.
Json default_arguments(const std::string& name) {
  if (name == "constant") return {{"value", 0}};
  if (name == "random_uniform") return {{"minval", -0.05}, {"maxval", 0.05}};
  if (name == "random_normal" || name == "truncated_normal") return {{"mean", 0}, {"stddev", 0.05}};
  if (name == "orthogonal" || name == "identity") return {{"gain", 1}};
  if (name == "variance_scaling")
    return {{"scale", 1}, {"mode", "fan_in"}, {"distribution", "truncated_normal"}};
  return Json::object();
}

Initializer scaled_by_fans(const Json& arguments, const Shape& shape) {
  double size = 1;
  for (const std::int64_t length : shape) size *= static_cast<double>(length);
  const bool is_matrix = shape.size() >= 2;
  const double fan_in = is_matrix ? size / static_cast<double>(shape.back()) : size;
  const double fan_out = is_matrix ? size / static_cast<double>(shape[shape.size() - 2]) : size;
  const std::map<std::string, double> fans{
      {"fan_in", fan_in}, {"fan_out", fan_out}, {"fan_avg", (fan_in + fan_out) / 2}};
  const auto mode = arguments.at("mode").get<std::string>();
  if (!fans.contains(mode))
    throw InputError("{}", unknown_name("mode", mode, {"fan_in", "fan_out", "fan_avg"}));
  const double variance = arguments.at("scale").get<double>() / fans.at(mode);
  const auto distribution = arguments.at("distribution").get<std::string>();
  if (distribution == "uniform") return {Kind::uniform, 0, std::sqrt(3 * variance)};
  if (distribution == "untruncated_normal") return {Kind::normal, 0, std::sqrt(variance)};
  if (distribution != "truncated_normal" && distribution != "normal") {
    throw InputError("{}", unknown_name("distribution", distribution,
                                        {"uniform", "truncated_normal", "untruncated_normal"}));
  }
  constexpr double deviation_left_by_truncation = 0.87962566103423978;
  return {Kind::truncated_normal, 0, std::sqrt(variance) / deviation_left_by_truncation};
}

/// Returns the variance_scaling arguments of LeCun's, Glorot's and He's initialisers.
Json named_scaling(const std::string& name) {
  return {{"scale", name.starts_with("he") ? 2 : 1},
          {"mode", name.starts_with("glorot") ? "fan_avg" : "fan_in"},
          {"distribution", name.ends_with("uniform") ? "uniform" : "truncated_normal"}};
}

}  // namespace

const std::vector<Term>& initializer_terms() {
  static const std::vector<Term> terms{
      {"zeros", "0"},
      {"ones", "1"},
      {"constant", "`value` (0)"},
      {"random_normal", "Normal with `mean` (0) and `stddev` (0.05)"},
      {"random_uniform", "Uniform from `minval` (-0.05) to `maxval` (0.05)"},
      {"truncated_normal", "As random_normal, redrawn beyond two deviations"},
      {"orthogonal", "A random orthogonal matrix times `gain` (1)"},
      {"lecun_uniform", "Uniform with variance 1 / fan-in"},
      {"lecun_normal", "Truncated normal with variance 1 / fan-in"},
      {"glorot_uniform", "Uniform with variance 2 / (fan-in + fan-out)"},
      {"glorot_normal", "Truncated normal with variance 2 / (fan-in + fan-out)"},
      {"he_uniform", "Uniform with variance 2 / fan-in"},
      {"he_normal", "Truncated normal with variance 2 / fan-in"},
      {"variance_scaling",
       "Variance `scale` (1) over the fan of `mode` (fan_in), from a `distribution` "
       "(truncated_normal)"},
      {"identity", "The identity matrix times `gain` (1)"},
  };
  return terms;
}

Initializer resolve_initializer(const Json& setting, const Shape& shape) {
  const std::string name =
      canonical_name(initializer_terms(), setting.at("name").get<std::string>(), "initializer");
  Json arguments = default_arguments(name);
  Names known;
  for (const auto& [key, value] : arguments.items()) known.push_back(key);
  for (const auto& [key, value] : setting.items()) {
    if (key == "name") continue;
    if (!arguments.contains(key)) {
      throw InputError("{}", unknown_name(name + " argument", key, known));
    }
    if (value.is_string() != arguments.at(key).is_string() || value.is_structured())
      throw InputError("{}'s {} cannot be {}", name, key, quote(to_text(value)));
    arguments[key] = value;
  }
  const auto number = [&](const char* key) { return arguments.at(key).get<double>(); };

  if (name == "zeros") return {Kind::constant, 0};
  if (name == "ones") return {Kind::constant, 1};
  if (name == "constant") return {Kind::constant, number("value")};
  if (name == "random_normal") return {Kind::normal, number("mean"), number("stddev")};
  if (name == "truncated_normal") return {Kind::truncated_normal, number("mean"), number("stddev")};
  if (name == "random_uniform") {
    return {Kind::uniform, (number("maxval") + number("minval")) / 2,
            (number("maxval") - number("minval")) / 2};
  }
  if (name == "orthogonal") {
    if (shape.size() < 2) throw InputError("orthogonal initialises kernels, not biases");
    return {Kind::orthogonal, 0, number("gain")};
  }
  if (name == "identity") {
    if (shape.size() != 2) throw InputError("identity initialises only matrices");
    return {Kind::identity, 0, number("gain")};
  }
  return scaled_by_fans(name == "variance_scaling" ? arguments : named_scaling(name), shape);
}

const std::vector<Term>& regularizer_terms() {
  static const std::vector<Term> terms{
      {"l1", "0.01 sum(abs(w))"},
      {"l2", "0.01 sum(w^2)"},
      {"l1_l2", "Both"},
  };
  return terms;
}

Penalty named_penalty(std::string_view name) {
  const std::string kind = canonical_name(regularizer_terms(), name, "regularizer");
  return {.l1 = kind == "l2" ? 0 : 0.01, .l2 = kind == "l1" ? 0 : 0.01};
}

const std::vector<Term>& constraint_terms() {
  static const std::vector<Term> terms{
      {"none", "The weights are free"},
      {"non_neg", "Negative weights become 0"},
      {"max_norm", "Norms over `axis` (0) are at most `max_value` (2)"},
      {"unit_norm", "Norms over `axis` (0) are 1"},
      {"min_max_norm",
       "Norms over `axis` (0) move by the fraction `rate` (1) towards the range from `min_value` "
       "(0) to `max_value` (1)"},
  };
  return terms;
}

Constraint resolve_constraint(const Json& setting, const Shape& shape) {
  const std::string name =
      canonical_name(constraint_terms(), setting.at("name").get<std::string>(), "constraint");
  if (name == "none") return {};
  if (name == "non_neg") return {.kind = Constraint::Kind::non_negative};
  Constraint constraint{.kind = Constraint::Kind::norm,
                        .axes = setting.value("axis", Shape{0}),
                        .least = setting.value("min_value", name == "unit_norm" ? 1.0 : 0.0),
                        .most = setting.value("max_value", name == "max_norm" ? 2.0 : 1.0),
                        .rate = setting.value("rate", 1.0)};
  for (std::int64_t& axis : constraint.axes) {
    if (axis < -std::ssize(shape) || axis >= std::ssize(shape))
      throw InputError("{} cannot take the axis {} of weights of {}", name, axis, to_text(shape));
    if (axis < 0) axis += std::ssize(shape);
  }
  std::ranges::sort(constraint.axes);
  if (std::ranges::adjacent_find(constraint.axes) != constraint.axes.end())
    throw InputError("{} names an axis twice", name);
  return constraint;
}

void to_json(Json& json, const Penalty& penalty) {
  json = {{"l1", penalty.l1}, {"l2", penalty.l2}};
}

void from_json(const Json& json, Penalty& penalty) {
  penalty = {json.at("l1").get<double>(), json.at("l2").get<double>()};
}

}  // namespace deepassay
