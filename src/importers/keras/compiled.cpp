// The optimiser and the loss that a model was compiled with.
#include "core/error.hpp"
#include "formats/bytes.hpp"
#include "formats/json_file.hpp"
#include "importers/keras/translation.hpp"
#include "importers/training_settings.hpp"

namespace deepassay::keras {
namespace {

struct Object {
  std::string name;
  Json config = Json::object();

  explicit Object(const Json& saved) {
    const Json& named = saved.is_object() ? saved.at("class_name") : saved;
    name = named == "function" ? saved.at("config") : named;
    name.erase(0, name.find('>') + 1);  // As in "Custom>Adam".
    if (saved.is_object() && saved.at("config").is_object()) config = saved.at("config");
  }

  bool has(const std::string& key) const {
    const Json value = config.value(key, Json());
    return !value.is_null() && value != false && value != 0;
  }
};

/// Keras saves 0.001 as the float nearest to it, written as a double.
Json as_written(const Json& value) {
  if (!value.is_number_float() || std::abs(value.get<double>()) > 1e30) return value;
  return parse_number(fmt::format("{}", value.get<float>())).value_or(0);
}

Json starting_rate(const Object& saved, Translation& translation) {
  Json rate = plain_value(saved.config.value("learning_rate", saved.config.value("lr", Json())));
  if (!rate.is_object()) return rate;
  const Object schedule(rate);
  if (!schedule.has("initial_learning_rate") || schedule.has("warmup_target"))
    throw InputError("its learning rate follows {}, which is not supported", quote(schedule.name));
  translation.note(
      fmt::format("retraining keeps the first rate of its schedule {}", quote(schedule.name)));
  return schedule.config.at("initial_learning_rate");
}

/// What differs between Keras' three generations of optimisers.
Json generation_settings(const Object& saved, const std::string& name, const Version& version) {
  const bool is_new = version.is_3 || saved.config.contains("use_ema");
  Json settings = Json::object();
  if (is_new && (name == "rmsprop" || name == "adagrad")) settings["epsilon_in_root"] = true;
  if (is_new && name == "nadam") settings["schedule_decay"] = 1;
  if (version.is_multi_backend && name == "adagrad") settings["initial_accumulator_value"] = 0;
  if (saved.has("decay"))
    settings[name == "nadam" ? "schedule_decay" : "rate_decay"] = saved.config.at("decay");
  if (saved.has("weight_decay")) settings["weight_decay"] = saved.config.at("weight_decay");
  return settings;
}

void read_saved_optimizer(const Object& saved, Translation& translation, SavedTraining& training) {
  const Optimizer preset = optimizer_preset(same_name(saved.name, "adamw") ? "adam" : saved.name);
  Json settings = generation_settings(saved, preset.name, translation.version);
  settings["learning_rate"] = starting_rate(saved, translation);
  for (const auto& [key, value] : preset.settings) {
    if (saved.config.contains(key)) settings[key] = plain_value(saved.config.at(key));
  }
  for (Json& value : settings) value = as_written(value);
  settings["name"] = preset.name;
  training.optimizer = read_optimizer(to_setting(settings, "its optimiser"));
  training.clipping = read_clipping(to_setting(saved.config, "its optimiser"));
  if (translation.version.is_multi_backend && training.clipping.kind == "clipnorm")
    training.clipping.kind = "global_clipnorm";
  for (const char* option : {"amsgrad", "centered", "use_ema", "gradient_accumulation_steps"}) {
    if (saved.has(option))
      translation.note(fmt::format("retraining leaves out its optimiser's {}", option));
  }
}

/// A model with several outputs has a list of losses, or one under each name.
Json loss_of_output(const Json& given, const ImportedModel& model) {
  Json losses = plain_value(given);
  if (losses.is_array()) return losses.at(losses.size() == 1 ? 0 : model.output);
  if (!losses.is_object() || losses.contains("class_name")) return losses;
  return losses.value(model.outputs[model.output], Json());
}

Loss read_saved_loss(const Object& saved) {
  const Json usual{{"label_smoothing", 0}, {"delta", 1}, {"axis", -1}, {"ignore_class", nullptr}};
  for (const auto& [key, value] : usual.items()) {
    if (saved.config.value(key, value) != value)
      throw InputError("its loss has {} set, which is not supported", quote(key));
  }
  if (saved.config.value("reduction", Json()) == "sum")
    throw InputError("its loss is summed over the batch, which is not supported");
  return {canonical_name(loss_terms(), saved.name, "loss"), saved.has("from_logits")};
}

}  // namespace

SavedTraining read_compiled(const Json& compiled, const ImportedModel& model,
                            Translation& translation) {
  SavedTraining training;
  if (!compiled.is_object()) return training;
  // A model is still good for inference, or with the project file's own settings.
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
                         translation, training);
  });
  attempt("loss", [&] {
    const Json saved = loss_of_output(compiled.value("loss", Json()), model);
    if (!saved.is_null()) training.loss = read_saved_loss(Object(saved));
  });
  return training;
}

}  // namespace deepassay::keras
