#include "model/recipe.hpp"

#include <cmath>

#include "core/registry.hpp"

namespace deepassay {

const std::vector<Optimizer>& optimizer_presets() {
  static const std::vector<Optimizer> presets{
      {"sgd", 0.01, {{"momentum", 0}, {"nesterov", 0}}},
      {"rmsprop",
       0.001,
       {{"rho", 0.9}, {"momentum", 0}, {"epsilon", 1e-7}, {"epsilon_in_root", 0}}},
      {"adagrad",
       0.001,
       {{"initial_accumulator_value", 0.1}, {"epsilon", 1e-7}, {"epsilon_in_root", 0}}},
      {"adadelta", 0.001, {{"rho", 0.95}, {"epsilon", 1e-7}}},
      {"adam", 0.001, {{"beta_1", 0.9}, {"beta_2", 0.999}, {"epsilon", 1e-7}}},
      {"adamax", 0.001, {{"beta_1", 0.9}, {"beta_2", 0.999}, {"epsilon", 1e-7}}},
      {"nadam",
       0.001,
       {{"beta_1", 0.9}, {"beta_2", 0.999}, {"epsilon", 1e-7}, {"schedule_decay", 0.004}}},
  };
  return presets;
}

Optimizer optimizer_preset(std::string_view name) {
  return get_named(optimizer_presets(), to_lower(name), "optimizer");
}

std::size_t Recipe::trained_rows(std::size_t rows) const {
  return static_cast<std::size_t>(std::floor(static_cast<double>(rows) * (1 - validation_split)));
}

void to_json(Json& json, const Optimizer& optimizer) {
  json = {{"name", optimizer.name},
          {"learning_rate", optimizer.learning_rate},
          {"settings", optimizer.settings}};
  if (optimizer.weight_decay > 0) json["weight_decay"] = optimizer.weight_decay;
  if (optimizer.rate_decay > 0) json["rate_decay"] = optimizer.rate_decay;
}

void from_json(const Json& json, Optimizer& optimizer) {
  json.at("name").get_to(optimizer.name);
  json.at("learning_rate").get_to(optimizer.learning_rate);
  json.at("settings").get_to(optimizer.settings);
  optimizer.weight_decay = json.value("weight_decay", 0.0);
  optimizer.rate_decay = json.value("rate_decay", 0.0);
}

void to_json(Json& json, const Loss& loss) {
  json = {{"name", loss.name}, {"from_logits", loss.from_logits}};
}

void from_json(const Json& json, Loss& loss) {
  json.at("name").get_to(loss.name);
  json.at("from_logits").get_to(loss.from_logits);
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
}

}  // namespace deepassay
