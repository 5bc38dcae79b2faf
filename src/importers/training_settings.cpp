#include "importers/training_settings.hpp"

#include <algorithm>

#include "core/registry.hpp"
#include "importers/terms.hpp"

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
  setting.allow_only(names_of(parameter_group_keys()));
  ParameterGroup group{setting.at("parameters").texts(), 1, optimizer.weight_decay,
                       optimizer.l2_decay};
  read_amount(setting, "rate_factor", group.rate_factor);
  read_amount(setting, "weight_decay", group.weight_decay);
  read_amount(setting, "l2_decay", group.l2_decay);
  return group;
}

Json read_schedule_setting(const Setting& entry) {
  const std::string& key = entry.name;
  if (key == "staircase" || key == "cycle") return entry.flag();
  if (key.ends_with("decay_steps") || key == "t_mul") return entry.positive();
  if (key != "boundaries" && key != "factors") return entry.non_negative();
  std::vector<double> numbers;
  for (const Setting& item : entry.items()) numbers.push_back(item.non_negative());
  if (key == "boundaries" && !std::ranges::is_sorted(numbers)) entry.fail("they must rise");
  return numbers;
}

LearningRateSchedule read_rate_schedule(const Setting& setting) {
  const LearningRateScheduleKind& kind = get_named(
      rate_schedule_kinds(), setting.at("name").word(names_of(rate_schedule_kinds())), "schedule");
  LearningRateSchedule schedule{kind.name, kind.defaults};
  Names keys{"name"};
  for (const auto& [key, value] : kind.defaults.items()) keys.push_back(key);
  setting.allow_only(keys);
  for (const auto& [key, value] : schedule.settings.items()) {
    if (value.is_null() || setting.find(key) != nullptr)
      value = read_schedule_setting(setting.at(key));
  }
  const Json& all = schedule.settings;
  if (all.contains("factors") && all.at("factors").size() != all.at("boundaries").size() + 1)
    setting.at("factors").fail("give one more than there are boundaries");
  return schedule;
}

WeightAverage read_weight_average(const Setting& setting) {
  setting.allow_only(names_of(weight_average_keys()));
  WeightAverage average{.momentum = setting.at("momentum").fraction()};
  if (const Setting* frequency = setting.find("overwrite_frequency"))
    average.overwrite_frequency = frequency->integer(0);
  if (const Setting* start = setting.find("includes_start")) average.includes_start = start->flag();
  return average;
}

}  // namespace

std::vector<Term> optimizer_keys() {
  return {
      {"name", "One of the [optimisers](#optimisers), whose settings are further keys"},
      {"learning_rate", "The initial learning rate [the optimiser's]"},
      {"weight_decay", "As in AdamW [0]"},
      {"rate_decay", "Keras 2's `decay` [0]"},
      {"l2_decay",
       "Adds this times each weight to its gradient: PyTorch's `weight_decay` outside AdamW [0]"},
      {"like_pytorch", "PyTorch's momentum, and its place for Adam's and RMSprop's ε [false]"},
      {"groups",
       "A list of groups of parameters. Each parameter belongs to the first that names it"},
      {"rate_schedule",
       "A [factor on the learning rate](project-file.md#training) for each batch, such as `{name: "
       "cosine_decay, decay_steps: 1000}`"},
      {"fixed_decay",
       "Shrinks the weights by this fraction in each update, whatever the learning rate, as "
       "TensorFlow Addons does [0]"},
      {"ema", "A moving average of the weights, which replaces them at the end"},
      {"gradient_accumulation_steps",
       "Each update takes the mean gradient of this many batches [1]"}};
}

std::vector<Term> parameter_group_keys() {
  return {{"parameters", R"(Patterns for `LAYER/NAME`, such as `["body.*", "*/bias"]`)"},
          {"rate_factor", "Multiplies the learning rate [1]"},
          {"weight_decay", "The group's own [the optimiser's]"},
          {"l2_decay", "The group's own [the optimiser's]"}};
}

std::vector<Term> weight_average_keys() {
  return {{"momentum", "A fraction such as 0.99. It is required"},
          {"overwrite_frequency",
           "The average also replaces the weights after every so many updates [0]"},
          {"includes_start", "It begins at the initial weights, as in Keras 2 [false]"}};
}

Optimizer read_optimizer(const Setting& setting) {
  const std::string& name = (setting.is_map() ? setting.at("name") : setting).text();
  Optimizer optimizer = setting.placing_errors([&] { return optimizer_preset(name); });
  if (!setting.is_map()) return optimizer;
  Names keys = names_of(optimizer_keys());
  for (auto& [key, value] : optimizer.settings) {
    keys.push_back(key);
    if (const Setting* entry = setting.find(key)) value = read_optimizer_setting(*entry);
  }
  for (const auto& [key, meaning, defaults, is_optional] : optimizer_settings()) {
    if (!is_optional || !defaults.contains(optimizer.name)) continue;
    keys.push_back(key);
    if (const Setting* entry = setting.find(key); entry != nullptr && entry->flag())
      optimizer.settings[key] = 1;
  }
  setting.allow_only(keys);
  read_amount(setting, "learning_rate", optimizer.learning_rate);
  read_amount(setting, "weight_decay", optimizer.weight_decay);
  read_amount(setting, "rate_decay", optimizer.rate_decay);
  read_amount(setting, "l2_decay", optimizer.l2_decay);
  if (const Setting* decay = setting.find("fixed_decay")) optimizer.fixed_decay = decay->fraction();
  if (const Setting* schedule = setting.find("rate_schedule"))
    optimizer.rate_schedule = read_rate_schedule(*schedule);
  if (const Setting* steps = setting.find("gradient_accumulation_steps"))
    optimizer.gradient_accumulation_steps = steps->integer(1);
  if (const Setting* average = setting.find("ema")) optimizer.ema = read_weight_average(*average);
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
  for (const char* key : {"l2_decay", "like_pytorch", "groups", "rate_schedule", "fixed_decay",
                          "gradient_accumulation_steps", "ema"}) {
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

void read_loss_options(const Setting& training, Loss& loss) {
  if (const Setting* weight = training.find("loss_weight")) loss.weight = weight->positive();
  if (const Setting* reduction = training.find("loss_reduction"))
    loss.is_summed = reduction->word({"mean", "sum"}) == "sum";
  if (const Setting* before = training.find("loss_before_activation"))
    loss.before_activation = before->flag();
}

Json describe_loss_options(const Loss& loss) {
  Json json = Json::object();
  if (loss.weight != 1) json["loss_weight"] = loss.weight;
  if (loss.is_summed) json["loss_reduction"] = "sum";
  if (loss.before_activation) json["loss_before_activation"] = true;
  return json;
}

SavedTraining read_saved_training(const Setting& setting) {
  setting.allow_only({"optimizer", "loss", "from_logits", "loss_weight", "loss_reduction",
                      "loss_before_activation", "label_smoothing", "clipnorm", "global_clipnorm",
                      "clipvalue"});
  SavedTraining training{.clipping = read_clipping(setting)};
  if (const Setting* optimizer = setting.find("optimizer"))
    training.optimizer = read_optimizer(*optimizer);
  if (const Setting* name = setting.find("loss")) {
    Loss loss{read_term(*name, loss_terms(), "loss"), setting.at("from_logits").flag()};
    read_loss_options(setting, loss);
    training.loss = loss;
  }
  if (const Setting* smoothing = setting.find("label_smoothing"))
    training.label_smoothing = smoothing->fraction();
  return training;
}

Json describe_saved_training(const SavedTraining& training) {
  Json json = Json::object();
  if (training.optimizer) json["optimizer"] = describe_optimizer(*training.optimizer);
  if (training.loss) {
    json.update({{"loss", training.loss->name}, {"from_logits", training.loss->from_logits}});
    json.update(describe_loss_options(*training.loss));
  }
  if (training.label_smoothing > 0) json["label_smoothing"] = training.label_smoothing;
  if (training.clipping.limit > 0) json[training.clipping.kind] = training.clipping.limit;
  return json;
}

}  // namespace deepassay
