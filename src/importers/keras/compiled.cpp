// This file reads the optimiser and the loss that a model was compiled with.
#include <set>

#include "core/error.hpp"
#include "formats/bytes.hpp"
#include "formats/json_file.hpp"
#include "importers/keras/translation.hpp"
#include "importers/training_settings.hpp"

namespace deepassay::keras {
namespace {

struct Object {
  /// The package is the prefix in a name such as "Addons>AdamW".
  std::string package;
  std::string name;
  Json config = Json::object();
  bool is_custom;

  explicit Object(const Json& saved) : name(name_of(saved)), is_custom(keras::is_custom(saved)) {
    const Json registered = saved.is_object() ? saved.value("registered_name", Json()) : Json();
    if (registered.is_string() && registered.get<std::string>().ends_with(">" + name))
      name = registered;
    if (const std::size_t end = name.find('>'); end != std::string::npos) {
      package = name.substr(0, end);
      name.erase(0, end + 1);
    }
    if (saved.is_object() && saved.at("config").is_object()) config = saved.at("config");
  }

  /// The optimisers of Keras 2.11 to 2.19 are in the package "Custom", which is also the one that
  /// users' own objects get by default.
  bool is_keras_optimizer() const {
    return !is_custom && (package.empty() || config.contains("use_ema"));
  }

  bool has(const std::string& key) const {
    const Json value = config.value(key, Json());
    return !value.is_null() && value != false && value != 0;
  }
};

/// Recovers a number such as 0.001, which Keras rounds to a float and then saves as a double.
/// Values above 1e30 are left alone, since they may not fit a float.
Json as_written(const Json& value) {
  if (!value.is_number_float() || std::abs(value.get<double>()) > 1e30) return value;
  return parse_number(fmt::format("{}", value.get<float>())).value_or(0);
}

double number_in(const Object& saved, const char* key) {
  return as_written(plain_value(saved.config.at(key))).get<double>();
}

/// Returns the keys `learning_rate` and `rate_schedule`. Our schedules are factors on the learning
/// rate, so changing the learning rate scales the whole schedule.
Json read_schedule(const Object& saved) {
  const auto& kinds = rate_schedule_kinds();
  const auto kind = std::ranges::find_if(
      kinds, [&](const LearningRateScheduleKind& own) { return same_name(own.name, saved.name); });
  if (kind == kinds.end() || saved.is_custom || !saved.package.empty())
    throw InputError("its learning rate follows {}, which is not supported", quote(saved.name));
  Json schedule{{"name", kind->name}};
  for (const auto& [key, fallback] : kind->defaults.items()) {
    if (saved.config.contains(key)) schedule[key] = plain_value(saved.config.at(key));
  }
  const auto values =
      plain_value(saved.config.value("values", Json::array())).get<std::vector<double>>();
  const bool warms_up = saved.has("warmup_target");
  const double rate = values.empty()
                          ? number_in(saved, warms_up ? "warmup_target" : "initial_learning_rate")
                          : std::ranges::max(values);
  if (rate <= 0) throw InputError("its schedule {} starts at a rate of 0", quote(saved.name));
  for (const double value : values) schedule["factors"].push_back(value / rate);
  if (saved.has("end_learning_rate"))
    schedule["end_factor"] = number_in(saved, "end_learning_rate") / rate;
  if (warms_up) schedule["start_factor"] = number_in(saved, "initial_learning_rate") / rate;
  if (!warms_up) schedule.erase("warmup_steps");
  return {{"learning_rate", rate}, {"rate_schedule", schedule}};
}

Json read_rate(const Object& saved) {
  const Json rate =
      plain_value(saved.config.value("learning_rate", saved.config.value("lr", Json())));
  return rate.is_object() ? read_schedule(Object(rate)) : Json{{"learning_rate", rate}};
}

/// Returns the settings that differ between Keras' three generations of optimisers.
Json generation_settings(const Object& saved, const std::string& name,
                         const KerasVersion& version) {
  const bool is_new = version.is_3 || saved.config.contains("use_ema");
  Json settings = Json::object();
  if (is_new && (name == "rmsprop" || name == "adagrad")) settings["epsilon_in_root"] = true;
  if (is_new && name == "nadam") settings["schedule_decay"] = 1;
  if (version.is_multi_backend && name == "adagrad") settings["initial_accumulator_value"] = 0;
  if (saved.has("decay"))
    settings[name == "nadam" ? "schedule_decay" : "rate_decay"] = saved.config.at("decay");
  if (saved.has("weight_decay")) {
    settings[saved.package == "Addons" ? "fixed_decay" : "weight_decay"] =
        saved.config.at("weight_decay");
  }
  return settings;
}

Json further_settings(const Object& saved, const KerasVersion& version) {
  Json settings = Json::object();
  for (const char* key : {"amsgrad", "centered", "gradient_accumulation_steps"}) {
    if (saved.has(key)) settings[key] = saved.config.at(key);
  }
  if (saved.has("gradient_accumulation_steps") && !version.is_at_least_3(5))
    throw InputError("it accumulates gradients, which is supported only as in Keras 3.5 and later");
  if (!saved.has("use_ema")) return settings;
  if (version.is_3 && !version.is_at_least_3(1))
    throw InputError("it has use_ema set, which is not supported for Keras 3.0");
  settings["ema"] = {{"momentum", number_in(saved, "ema_momentum")},
                     {"overwrite_frequency", saved.config.value("ema_overwrite_frequency", Json())},
                     {"includes_start", !version.is_3}};
  return settings;
}

/// Rejects unknown options, so that none is silently dropped.
void require_known_options(const Object& saved, const Optimizer& preset) {
  static const std::set<std::string> known{"name",
                                           "learning_rate",
                                           "lr",
                                           "decay",
                                           "weight_decay",
                                           "clipnorm",
                                           "global_clipnorm",
                                           "clipvalue",
                                           "amsgrad",
                                           "centered",
                                           "use_ema",
                                           "ema_momentum",
                                           "ema_overwrite_frequency",
                                           "gradient_accumulation_steps",
                                           "loss_scale_factor",
                                           "jit_compile",
                                           "is_legacy_optimizer"};
  for (const auto& [key, value] : saved.config.items()) {
    if (saved.has(key) && !value.empty() && !known.contains(key) && !preset.settings.contains(key))
      throw InputError("its optimiser has {} set, which is not supported", quote(key));
  }
}

void read_saved_optimizer(const Object& saved, const KerasVersion& version,
                          SavedTraining& training) {
  const bool has_decay = same_name(saved.name, "adamw") || same_name(saved.name, "sgdw");
  if (!saved.is_keras_optimizer() && !(has_decay && saved.package == "Addons"))
    throw InputError("its optimiser {} is not Keras' own", quote(saved.name));
  const Optimizer preset =
      optimizer_preset(saved.name.substr(0, saved.name.size() - (has_decay ? 1 : 0)));
  require_known_options(saved, preset);
  Json settings = generation_settings(saved, preset.name, version);
  settings.update(read_rate(saved));
  settings.update(further_settings(saved, version));
  for (const auto& [key, value] : preset.settings) {
    if (saved.config.contains(key)) settings[key] = plain_value(saved.config.at(key));
  }
  for (Json& value : settings) value = as_written(value);
  settings["name"] = preset.name;
  training.clipping = read_clipping(to_setting(saved.config, "its optimiser"));
  if (version.is_multi_backend && training.clipping.kind == "clipnorm")
    training.clipping.kind = "global_clipnorm";
  training.optimizer = read_optimizer(to_setting(settings, "its optimiser"));
}

/// Picks one output's loss or loss weight. With several outputs, Keras saves a list or a map.
Json of_output(const Json& given, const ImportedModel& model, std::size_t output) {
  Json all = plain_value(given);
  if (all.is_array()) return all.at(all.size() == 1 ? 0 : output);
  if (!all.is_object() || all.contains("class_name")) return all;
  return all.value(model.outputs[output], Json());
}

void require_keras_loss(const Object& saved, bool is_function) {
  if (!saved.package.empty() || (saved.is_custom && !is_function))
    throw InputError("its loss {} is not Keras' own", quote(saved.name));
  const std::string name = canonical_name(loss_terms(), saved.name, "loss");
  if (saved.is_custom) {
    throw InputError(
        "its loss is a Python function named {}, and the file does not tell whether that is Keras' "
        "own; if it is, write 'loss: {}'",
        quote(saved.name), name);
  }
  const Json usual{{"delta", 1}, {"axis", -1}, {"ignore_class", nullptr}};
  for (const auto& [key, value] : usual.items()) {
    if (saved.config.value(key, value) != value)
      throw InputError("its loss has {} set, which is not supported", quote(key));
  }
}

void read_saved_loss(const Json& given, const Json& weight, SavedTraining& training) {
  const Object saved(given);
  require_keras_loss(saved, given.is_object() && given.at("class_name") == "function");
  Loss loss{canonical_name(loss_terms(), saved.name, "loss"), saved.has("from_logits")};
  // An unreduced loss has the same gradient as its sum.
  const Json reduction = saved.config.value("reduction", Json("auto"));
  loss.is_summed = reduction.is_null() || reduction == "none" || reduction == "sum";
  if (!loss.is_summed && reduction != "auto" && reduction != "sum_over_batch_size" &&
      reduction != "mean")
    throw InputError("its loss has the reduction {}, which is not supported",
                     quote(to_text(reduction)));
  if (!weight.is_null()) loss.weight = to_setting(weight, "its loss_weights").positive();
  if (saved.has("label_smoothing"))
    training.label_smoothing =
        to_setting(saved.config.at("label_smoothing"), "its label_smoothing").fraction();
  training.loss = loss;
}

/// On TensorFlow a softmax or a sigmoid hands its input to any cross-entropy as the logits.
void settle_crossed_logits(ImportedModel& model, const Translation& translation) {
  std::optional<Loss>& loss = model.training.loss;
  const KerasVersion& version = translation.version;
  if (!loss || !loss->is_crossentropy() || !translation.may_be_tensorflow ||
      (!version.is_3 && version.minor < 5))
    return;
  const char* other = loss->name == "binary_crossentropy" ? "softmax" : "sigmoid";
  if (model.graph.output_activation() != other) return;
  loss->before_activation = true;
  if (!version.is_3) return;
  model.retrained_as.push_back(fmt::format(
      "The loss {} is computed from what enters the last {}, as Keras does on TensorFlow. For "
      "another back end, set 'loss_before_activation: false'.",
      loss->name, other));
}

void name_other_losses(const Json& losses, ImportedModel& model) {
  Names others;
  for (std::size_t output = 0; output < model.outputs.size(); ++output) {
    if (output != model.output && !of_output(losses, model, output).is_null())
      others.push_back(quote(model.outputs[output]));
  }
  if (others.empty()) return;
  model.omissions.push_back({"other_outputs", fmt::format("the loss on {}", join_words(others))});
}

}  // namespace

void read_compiled(const Json& compiled, ImportedModel& model, const Translation& translation) {
  if (!compiled.is_object()) return;
  SavedTraining& training = model.training;
  // If this fails, the model still works for inference or with the project file's settings.
  const auto attempt = [&](const char* key, const auto& read) {
    try {
      expecting("as Keras saves it", read);
    } catch (const InputError& error) {
      training.unusable[key] = error.what();
    }
  };
  attempt("optimizer", [&] {
    const Json saved = compiled.value("optimizer_config", compiled.value("optimizer", Json()));
    if (saved.is_null()) return;
    const Object optimizer(saved);
    const bool is_wrapped = optimizer.has("inner_optimizer");
    read_saved_optimizer(is_wrapped ? Object(optimizer.config.at("inner_optimizer")) : optimizer,
                         translation.version, training);
  });
  attempt("loss", [&] {
    const Json losses = compiled.value("loss", Json());
    name_other_losses(losses, model);
    const Json saved = of_output(losses, model, model.output);
    if (saved.is_null()) return;
    read_saved_loss(saved, of_output(compiled.value("loss_weights", Json()), model, model.output),
                    training);
  });
  settle_crossed_logits(model, translation);
}

}  // namespace deepassay::keras
