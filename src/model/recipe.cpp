#include "model/recipe.hpp"

#include <fnmatch.h>

#include <algorithm>
#include <cmath>

#include "core/registry.hpp"

namespace deepassay {

const std::vector<OptimizerSetting>& optimizer_settings() {
  const auto all = [](std::initializer_list<const char*> optimizers, double value) {
    std::map<std::string, double> defaults;
    for (const char* optimizer : optimizers) defaults[optimizer] = value;
    return defaults;
  };
  static const std::vector<OptimizerSetting> settings{
      {"momentum", "The fraction of the velocity that an update keeps", all({"sgd", "rmsprop"}, 0)},
      {"nesterov", "Uses Nesterov's momentum, which looks one update ahead", {{"sgd", 0}}},
      {"rho",
       "The fraction of the mean of squares that an update keeps",
       {{"rmsprop", 0.9}, {"adadelta", 0.95}}},
      {"beta_1", "The fraction of the mean gradient that an update keeps",
       all({"adam", "adamax", "nadam"}, 0.9)},
      {"beta_2", "The fraction of the mean of squares, or Adamax's maximum, that an update keeps",
       all({"adam", "adamax", "nadam"}, 0.999)},
      {"epsilon", "The small number ε that prevents a division by zero",
       all({"rmsprop", "adagrad", "adadelta", "adam", "adamax", "nadam"}, 1e-7)},
      {"epsilon_in_root", "Divides by √(x + ε) in place of √x + ε", all({"rmsprop", "adagrad"}, 0)},
      {"initial_accumulator_value", "Where the sum of squares starts", {{"adagrad", 0.1}}},
      {"schedule_decay", "How fast the momentum rises to `beta_1`", {{"nadam", 0.004}}},
      {"sparse_squares",
       "Squares an embedding's gradient for each lookup before summing, as Keras 3 does on "
       "TensorFlow",
       all({"adam", "rmsprop"}, 0), true},
      {"amsgrad", "Divides by the root of the largest mean of squares so far", {{"adam", 0}}, true},
      {"centered", "Uses the gradient's variance for its mean of squares", {{"rmsprop", 0}}, true}};
  return settings;
}

const std::vector<Optimizer>& optimizer_presets() {
  const auto preset = [](const char* name, double learning_rate) {
    Optimizer optimizer{name, learning_rate};
    for (const OptimizerSetting& setting : optimizer_settings()) {
      if (!setting.is_optional && setting.defaults.contains(name))
        optimizer.settings[setting.name] = setting.defaults.at(name);
    }
    return optimizer;
  };
  static const std::vector<Optimizer> presets{preset("sgd", 0.01),      preset("rmsprop", 0.001),
                                              preset("adagrad", 0.001), preset("adadelta", 0.001),
                                              preset("adam", 0.001),    preset("adamax", 0.001),
                                              preset("nadam", 0.001)};
  return presets;
}

Optimizer optimizer_preset(std::string_view name) {
  return get_named(optimizer_presets(), to_lower(name), "optimizer");
}

double Optimizer::rate_factor(double batches) const {
  const double updates = std::floor(batches / static_cast<double>(gradient_accumulation_steps));
  return rate_schedule.at(batches) / (1 + (rate_decay * updates));
}

std::size_t Recipe::trained_rows(std::size_t rows) const {
  return static_cast<std::size_t>(std::floor(static_cast<double>(rows) * (1 - validation_split)));
}

bool ParameterGroup::holds(const std::string& parameter) const {
  return std::ranges::any_of(parameters, [&](const std::string& pattern) {
    return pattern == parameter || fnmatch(pattern.c_str(), parameter.c_str(), 0) == 0;
  });
}

double Schedule::at(double epochs) const {
  if (points.empty()) return 1;
  const auto next =
      std::ranges::upper_bound(points, epochs, {}, [](const auto& point) { return point[0]; });
  if (next == points.begin()) return points.front()[1];
  if (next == points.end()) return points.back()[1];
  const auto& [since, from] = *std::prev(next);
  return std::lerp(from, (*next)[1], (epochs - since) / ((*next)[0] - since));
}

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(ParameterGroup, parameters, rate_factor, weight_decay, l2_decay)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(WeightAverage, momentum, overwrite_frequency, includes_start)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Schedule, points)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Checkpoint, monitor, prefers_later)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Accumulation, batches, remainder)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Weighting, class_weights, weighted_mean, sampler, sampled_share)

namespace {

/// Store keys come from this JSON, so a newer field is omitted at its default to keep keys stable.
template <class T>
void put_unless_usual(Json& json, const char* key, const T& value, const T& usual = {}) {
  if (Json(value) != Json(usual)) json[key] = value;
}

}  // namespace

void to_json(Json& json, const Plateau& plateau) {
  json = {{"monitor", plateau.monitor},     {"patience", plateau.patience},
          {"min_delta", plateau.min_delta}, {"factor", plateau.factor},
          {"cooldown", plateau.cooldown},   {"min_learning_rate", plateau.min_learning_rate}};
  put_unless_usual(json, "like_pytorch", plateau.like_pytorch);
  put_unless_usual(json, "is_relative", plateau.is_relative);
  put_unless_usual(json, "is_reversed", plateau.is_reversed);
}

void from_json(const Json& json, Plateau& plateau) {
  json.at("monitor").get_to(plateau.monitor);
  json.at("patience").get_to(plateau.patience);
  json.at("min_delta").get_to(plateau.min_delta);
  json.at("factor").get_to(plateau.factor);
  json.at("cooldown").get_to(plateau.cooldown);
  json.at("min_learning_rate").get_to(plateau.min_learning_rate);
  plateau.like_pytorch = json.value("like_pytorch", false);
  plateau.is_relative = json.value("is_relative", false);
  plateau.is_reversed = json.value("is_reversed", false);
}

void to_json(Json& json, const Optimizer& optimizer) {
  json = {{"name", optimizer.name},
          {"learning_rate", optimizer.learning_rate},
          {"settings", optimizer.settings}};
  put_unless_usual(json, "weight_decay", optimizer.weight_decay);
  put_unless_usual(json, "rate_decay", optimizer.rate_decay);
  put_unless_usual(json, "l2_decay", optimizer.l2_decay);
  put_unless_usual(json, "like_pytorch", optimizer.like_pytorch);
  put_unless_usual(json, "groups", optimizer.groups);
  put_unless_usual(json, "rate_schedule", optimizer.rate_schedule);
  put_unless_usual(json, "fixed_decay", optimizer.fixed_decay);
  put_unless_usual(json, "gradient_accumulation_steps", optimizer.gradient_accumulation_steps,
                   std::int64_t{1});
  put_unless_usual(json, "ema", optimizer.ema);
}

void from_json(const Json& json, Optimizer& optimizer) {
  json.at("name").get_to(optimizer.name);
  json.at("learning_rate").get_to(optimizer.learning_rate);
  json.at("settings").get_to(optimizer.settings);
  optimizer.weight_decay = json.value("weight_decay", 0.0);
  optimizer.rate_decay = json.value("rate_decay", 0.0);
  optimizer.l2_decay = json.value("l2_decay", 0.0);
  optimizer.like_pytorch = json.value("like_pytorch", false);
  optimizer.groups = json.value("groups", std::vector<ParameterGroup>());
  optimizer.rate_schedule = json.value("rate_schedule", LearningRateSchedule());
  optimizer.fixed_decay = json.value("fixed_decay", 0.0);
  optimizer.gradient_accumulation_steps =
      json.value("gradient_accumulation_steps", std::int64_t{1});
  optimizer.ema = json.value("ema", WeightAverage());
}

void to_json(Json& json, const Loss& loss) {
  json = {{"name", loss.name}, {"from_logits", loss.from_logits}};
  put_unless_usual(json, "weight", loss.weight, 1.0);
  put_unless_usual(json, "is_summed", loss.is_summed);
  put_unless_usual(json, "before_activation", loss.before_activation);
}

void from_json(const Json& json, Loss& loss) {
  json.at("name").get_to(loss.name);
  json.at("from_logits").get_to(loss.from_logits);
  loss.weight = json.value("weight", 1.0);
  loss.is_summed = json.value("is_summed", false);
  loss.before_activation = json.value("before_activation", false);
}

void to_json(Json& json, const Recipe& recipe) {
  const EarlyStopping& stopping = recipe.early_stopping;
  json = {{"optimizer", recipe.optimizer},
          {"loss", recipe.loss},
          {"epochs", recipe.epochs},
          {"batch_size", recipe.batch_size},
          {"shuffle", recipe.shuffle},
          {"clipping", {{"kind", recipe.clipping.kind}, {"limit", recipe.clipping.limit}}},
          {"validation_split", recipe.validation_split},
          {"validation_data", recipe.validation_data},
          {"early_stopping",
           {{"monitor", stopping.monitor},
            {"patience", stopping.patience},
            {"min_delta", stopping.min_delta},
            {"restore_best_weights", stopping.restore_best_weights}}}};
  put_unless_usual(json, "schedule", recipe.schedule);
  put_unless_usual(json, "momentum_schedule", recipe.momentum_schedule);
  put_unless_usual(json, "plateau", recipe.plateau);
  put_unless_usual(json, "checkpoint", recipe.checkpoint);
  put_unless_usual(json, "accumulation", recipe.accumulation);
  put_unless_usual(json, "weighting", recipe.weighting);
  put_unless_usual(json, "label_smoothing", recipe.label_smoothing);
  put_unless_usual(json, "drop_last", recipe.drop_last);
}

void from_json(const Json& json, Recipe& recipe) {
  json.at("optimizer").get_to(recipe.optimizer);
  json.at("loss").get_to(recipe.loss);
  json.at("epochs").get_to(recipe.epochs);
  json.at("batch_size").get_to(recipe.batch_size);
  json.at("shuffle").get_to(recipe.shuffle);
  json.at("clipping").at("kind").get_to(recipe.clipping.kind);
  json.at("clipping").at("limit").get_to(recipe.clipping.limit);
  json.at("validation_split").get_to(recipe.validation_split);
  json.at("validation_data").get_to(recipe.validation_data);
  const Json& stopping = json.at("early_stopping");
  stopping.at("monitor").get_to(recipe.early_stopping.monitor);
  stopping.at("patience").get_to(recipe.early_stopping.patience);
  stopping.at("min_delta").get_to(recipe.early_stopping.min_delta);
  stopping.at("restore_best_weights").get_to(recipe.early_stopping.restore_best_weights);
  recipe.schedule = json.value("schedule", Schedule());
  recipe.momentum_schedule = json.value("momentum_schedule", Schedule());
  recipe.plateau = json.value("plateau", Plateau());
  recipe.checkpoint = json.value("checkpoint", Checkpoint());
  recipe.accumulation = json.value("accumulation", Accumulation());
  recipe.weighting = json.value("weighting", Weighting());
  recipe.label_smoothing = json.value("label_smoothing", 0.0);
  recipe.drop_last = json.value("drop_last", false);
}

}  // namespace deepassay
