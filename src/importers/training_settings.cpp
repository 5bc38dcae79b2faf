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

void read_amount(const Setting& section, const char* key, double& amount) {
  if (const Setting* entry = section.find(key)) amount = entry->non_negative();
}

ParameterGroup read_group(const Setting& setting, const Optimizer& optimizer) {
  setting.allow_only({"parameters", "rate_factor", "weight_decay", "l2_decay"});
  ParameterGroup group{setting.at("parameters").texts(), 1, optimizer.weight_decay,
                       optimizer.l2_decay};
  read_amount(setting, "rate_factor", group.rate_factor);
  read_amount(setting, "weight_decay", group.weight_decay);
  read_amount(setting, "l2_decay", group.l2_decay);
  return group;
}

}  // namespace

Optimizer read_optimizer(const Setting& setting) {
  const std::string& name = (setting.is_map() ? setting.at("name") : setting).text();
  Optimizer optimizer = setting.placing_errors([&] { return optimizer_preset(name); });
  if (!setting.is_map()) return optimizer;
  Names keys{"name",     "learning_rate", "weight_decay", "rate_decay",
             "l2_decay", "like_pytorch",  "groups"};
  for (auto& [key, value] : optimizer.settings) {
    keys.push_back(key);
    if (const Setting* entry = setting.find(key)) value = read_optimizer_setting(*entry);
  }
  if (optimizer.name == "adam" || optimizer.name == "rmsprop") keys.emplace_back("sparse_squares");
  setting.allow_only(keys);
  // Absent unless it is on, so that no store key changed with it.
  if (const Setting* sparse = setting.find("sparse_squares"); sparse != nullptr && sparse->flag())
    optimizer.settings["sparse_squares"] = 1;
  read_amount(setting, "learning_rate", optimizer.learning_rate);
  read_amount(setting, "weight_decay", optimizer.weight_decay);
  read_amount(setting, "rate_decay", optimizer.rate_decay);
  read_amount(setting, "l2_decay", optimizer.l2_decay);
  if (const Setting* like = setting.find("like_pytorch")) optimizer.like_pytorch = like->flag();
  if (const Setting* groups = setting.find("groups")) {
    for (const Setting& group : groups->items())
      optimizer.groups.push_back(read_group(group, optimizer));
  }
  return optimizer;
}

Json describe_optimizer(const Optimizer& optimizer) {
  Json json{{"name", optimizer.name}, {"learning_rate", optimizer.learning_rate}};
  const Optimizer preset = optimizer_preset(optimizer.name);
  for (const auto& [key, value] : optimizer.settings) {
    if (!preset.settings.contains(key)) {
      json[key] = true;
    } else if (value != preset.settings.at(key)) {
      json[key] = Optimizer::is_switch(key) ? Json(value != 0) : Json(value);
    }
  }
  if (optimizer.weight_decay > 0) json["weight_decay"] = optimizer.weight_decay;
  if (optimizer.rate_decay > 0) json["rate_decay"] = optimizer.rate_decay;
  const Json all = optimizer;
  for (const char* key : {"l2_decay", "like_pytorch", "groups"}) {
    if (all.contains(key)) json[key] = all.at(key);
  }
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
