#include "importers/training_settings.hpp"

namespace deepassay {
namespace {

double read_optimizer_setting(const Setting& entry) {
  if (Optimizer::is_switch(entry.name)) return entry.flag() ? 1 : 0;
  if (entry.name == "epsilon") return entry.positive();
  if (entry.name == "initial_accumulator_value" || entry.name == "schedule_decay") {
    return entry.non_negative();
  }
  return entry.fraction();
}

}  // namespace

Optimizer read_optimizer(const Setting& setting) {
  const std::string& name = (setting.is_map() ? setting.at("name") : setting).text();
  Optimizer optimizer = setting.placing_errors([&] { return optimizer_preset(name); });
  if (!setting.is_map()) return optimizer;
  Names keys{"name", "learning_rate", "weight_decay", "rate_decay"};
  for (auto& [key, value] : optimizer.settings) {
    keys.push_back(key);
    if (const Setting* entry = setting.find(key)) value = read_optimizer_setting(*entry);
  }
  setting.allow_only(keys);
  if (const Setting* rate = setting.find("learning_rate")) {
    optimizer.learning_rate = rate->non_negative();
  }
  if (const Setting* decay = setting.find("weight_decay"))
    optimizer.weight_decay = decay->non_negative();
  if (const Setting* decay = setting.find("rate_decay"))
    optimizer.rate_decay = decay->non_negative();
  return optimizer;
}

Json describe_optimizer(const Optimizer& optimizer) {
  Json json{{"name", optimizer.name}, {"learning_rate", optimizer.learning_rate}};
  const Optimizer preset = optimizer_preset(optimizer.name);
  for (const auto& [key, value] : optimizer.settings) {
    if (value != preset.settings.at(key))
      json[key] = Optimizer::is_switch(key) ? Json(value != 0) : Json(value);
  }
  if (optimizer.weight_decay > 0) json["weight_decay"] = optimizer.weight_decay;
  if (optimizer.rate_decay > 0) json["rate_decay"] = optimizer.rate_decay;
  return json;
}

Clipping read_clipping(const Setting& training) {
  Clipping clipping;
  for (const char* kind : {"clipnorm", "global_clipnorm", "clipvalue"}) {
    const Setting* limit = training.find(kind);
    if (limit == nullptr) continue;
    if (clipping.limit > 0) limit->fail("{} is set too; keep one kind of clipping", clipping.kind);
    clipping = {kind, limit->positive()};
  }
  return clipping;
}

}  // namespace deepassay
