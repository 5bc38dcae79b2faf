#include "project/sections/training_section.hpp"

#include <algorithm>

#include "core/registry.hpp"
#include "importers/terms.hpp"
#include "importers/training_settings.hpp"
#include "project/keys.hpp"
#include "project/sets/targets.hpp"

namespace deepassay {
namespace {

EarlyStopping read_early_stopping(const Setting& setting) {
  EarlyStopping stopping{.monitor = "val_loss"};
  check_keys(setting, keys_of("training.early_stopping"));
  stopping.patience = setting.at("patience").integer(0);
  if (const Setting* monitor = setting.find("monitor")) {
    stopping.monitor = monitor->word({"val_loss", "val_accuracy", "loss"});
  }
  if (const Setting* delta = setting.find("min_delta")) stopping.min_delta = delta->non_negative();
  if (const Setting* restore = setting.find("restore_best_weights")) {
    stopping.restore_best_weights = restore->flag();
  }
  return stopping;
}

Plateau read_plateau(const Setting& setting) {
  Plateau plateau{.monitor = "val_loss"};
  check_keys(setting, keys_of("training.reduce_on_plateau"));
  if (const Setting* monitor = setting.find("monitor"))
    plateau.monitor = monitor->word({"val_loss", "val_accuracy", "loss"});
  if (const Setting* patience = setting.find("patience")) plateau.patience = patience->integer(0);
  if (const Setting* delta = setting.find("min_delta")) plateau.min_delta = delta->non_negative();
  if (const Setting* factor = setting.find("factor")) plateau.factor = factor->fraction();
  if (const Setting* cooldown = setting.find("cooldown")) plateau.cooldown = cooldown->integer(0);
  if (const Setting* least = setting.find("min_learning_rate"))
    plateau.min_learning_rate = least->non_negative();
  if (const Setting* like = setting.find("like_pytorch")) plateau.like_pytorch = like->flag();
  const Setting* threshold_mode = setting.find("threshold_mode");
  plateau.is_relative = threshold_mode != nullptr ? threshold_mode->word({"rel", "abs"}) == "rel"
                                                  : plateau.like_pytorch;
  if (const Setting* mode = setting.find("mode"))
    plateau.is_reversed =
        (mode->word({"min", "max"}) == "max") != (plateau.monitor == "val_accuracy");
  return plateau;
}

Checkpoint read_checkpoint(const Setting& setting) {
  Checkpoint checkpoint{.monitor = "val_loss"};
  check_keys(setting, keys_of("training.keep_best"));
  if (const Setting* monitor = setting.find("monitor"))
    checkpoint.monitor = monitor->word({"val_loss", "val_accuracy", "loss"});
  if (const Setting* ties = setting.find("ties"))
    checkpoint.prefers_later = ties->word({"first", "last"}) == "last";
  return checkpoint;
}

Accumulation read_accumulation(const Setting& setting, const Optimizer& optimizer) {
  check_keys(setting, keys_of("training.accumulate"));
  if (optimizer.gradient_accumulation_steps > 1)
    setting.fail("the optimizer has gradient_accumulation_steps too; keep one of them");
  Accumulation accumulation{.batches = setting.at("batches").integer(1)};
  if (const Setting* remainder = setting.find("remainder"))
    accumulation.remainder = remainder->word({"update", "drop", "carry", "continue"});
  return accumulation;
}

/// Reads a factor for each epoch, or points of [epochs done, factor].
Schedule read_schedule(const Setting* setting) {
  Schedule schedule;
  if (setting == nullptr) return schedule;
  if (!setting->is_list() || setting->items().empty())
    setting->fail("expected a list: a factor for each epoch, or points such as [[0, 0.1], [2, 1]]");
  const bool has_points = setting->items()[0].is_list();
  double epochs = 0;
  for (const Setting& item : setting->items()) {
    if (!has_points) {
      schedule.points.push_back({epochs, item.non_negative()});
      schedule.points.push_back({++epochs, item.non_negative()});
      continue;
    }
    if (item.items().size() != 2 || item.items()[0].number() < epochs)
      item.fail("a point is [epochs done, factor], and follows the one before it in time");
    epochs = item.items()[0].number();
    schedule.points.push_back({epochs, item.items()[1].non_negative()});
  }
  return schedule;
}

std::vector<double> read_class_weights(const Setting& setting) {
  std::vector<double> weights;
  for (const Setting& item : setting.items()) weights.push_back(item.non_negative());
  if (weights.empty() || std::ranges::max(weights) == 0)
    setting.fail("give some class a weight above 0");
  return weights;
}

Weighting read_weighting(const Setting& training) {
  Weighting weighting;
  if (const Setting* weights = training.find("class_weights"))
    weighting.class_weights = read_class_weights(*weights);
  if (const Setting* mean = training.find("weighted_mean")) weighting.weighted_mean = mean->flag();
  if (const Setting* sampler = training.find("sampler")) {
    check_keys(*sampler, keys_of("training.sampler"));
    weighting.sampler = read_class_weights(sampler->at("class_weights"));
    if (const Setting* multiple = sampler->find("share")) {
      weighting.sampled_share = multiple->positive();
      if (weighting.sampled_share > 1000)
        multiple->fail("it is a multiple of the set's size, and at most 1000");
    }
  }
  return weighting;
}

/// Returns how many scores the model gives for one sample, or for one pixel.
std::size_t scores_of_one(const Task& task) {
  return task.is_segmentation() ? task.channels() : task.outputs;
}

void check_class_settings(const Setting& training, const Recipe& recipe, const Task& task) {
  const char* const lacked = task.is_regression() ? "classes" : "single class for each sample";
  for (const char* key : {"class_weights", "sampler", "label_smoothing"}) {
    if (training.find(key) != nullptr && !task.is_classification())
      training.at(key).fail("{} has no {}", task.noun(), lacked);
  }
  if (recipe.label_smoothing > 0 && !task.is_classification())
    training.fail("the model file's loss smooths labels, but {} has no {}; set 'loss'", task.noun(),
                  lacked);
  const auto check = [&](const char* key, const std::vector<double>& weights) {
    if (!weights.empty() && weights.size() != task.classes)
      training.at(key).fail("it has {}, but there are {} classes",
                            count_of(weights.size(), "weight"), task.classes);
  };
  check("class_weights", recipe.weighting.class_weights);
  check("sampler", recipe.weighting.sampler);
  if (recipe.plateau.monitor == "val_accuracy" && !task.is_classification())
    training.at("reduce_on_plateau")
        .fail("{} has no accuracy{}; watch val_loss", task.noun(),
              task.is_regression() ? "" : " in training");
  if (recipe.checkpoint.monitor == "val_accuracy" && !task.is_classification())
    training.at("keep_best")
        .fail("{} has no accuracy{}; watch val_loss", task.noun(),
              task.is_regression() ? "" : " in training");
}

void check_groups(const Setting& training, const Optimizer& optimizer, const Graph& graph) {
  const Names known = names_of(parameters_of(graph));
  for (const ParameterGroup& group : optimizer.groups) {
    for (const std::string& pattern : group.parameters) {
      const ParameterGroup one{{pattern}};
      if (std::ranges::none_of(known, [&](const std::string& name) { return one.holds(name); }))
        training.fail("the optimizer's groups: {}", unknown_name("parameter", pattern, known));
    }
  }
}

void read_validation(const Setting& training, Recipe& recipe) {
  if (const Setting* split = training.find("validation_split")) {
    recipe.validation_split = split->fraction();
  }
  if (const Setting* set = training.find("validation_data")) {
    if (recipe.has_validation()) set->fail("validation_split is set too; keep one of them");
    recipe.validation_data = set->text();
  }
  const auto require_validation = [&](const Setting& setting, const auto& watcher) {
    if (watcher.needs_validation() && !recipe.has_validation())
      setting.fail("it watches {}, so set 'validation_split' or 'validation_data' too",
                   watcher.monitor);
  };
  if (const Setting* plateau = training.find("reduce_on_plateau")) {
    recipe.plateau = read_plateau(*plateau);
    require_validation(*plateau, recipe.plateau);
  }
  if (const Setting* stopping = training.find("early_stopping")) {
    recipe.early_stopping = read_early_stopping(*stopping);
    require_validation(*stopping, recipe.early_stopping);
  }
  if (const Setting* best = training.find("keep_best")) {
    if (recipe.early_stopping.restore_best_weights)
      best->fail("early_stopping has restore_best_weights too; keep one of them");
    recipe.checkpoint = read_checkpoint(*best);
    require_validation(*best, recipe.checkpoint);
  }
}

/// A loss that the project names replaces the file's with all its options.
void read_loss(const Setting& training, const SavedTraining& saved, Recipe& recipe) {
  if (const Setting* name = training.find("loss")) {
    recipe.loss.name = read_term(*name, loss_terms(), "loss");
  } else if (saved.loss) {
    recipe.loss = *saved.loss;
    recipe.label_smoothing = saved.label_smoothing;
  }
  read_loss_options(training, recipe.loss);
  if (const Setting* smoothing = training.find("label_smoothing"))
    recipe.label_smoothing = smoothing->fraction();
}

void warn_of_repeated_softmax(const Graph& graph, Names& warnings) {
  for (const Layer& layer : graph.layers) {
    if (layer.outline || layer.fields.value("function", "") != "softmax") continue;
    const Layer* before = find_named(graph.layers, layer.inputs[0]);
    if (before == nullptr || before->fields.value("function", "") != "softmax") continue;
    warnings.push_back(fmt::format(
        "layer {} applies a softmax to the result of another, which flattens the probabilities and "
        "slows learning; remove one of the two",
        quote(layer.owner)));
  }
}

void settle_logits(const Setting& training, const std::string& activation, bool is_saved,
                   Loss& loss, Names& warnings) {
  // The logarithm of a softmax serves as logits unchanged.
  const bool gives_logits = activation == "linear" || activation == "log_softmax";
  if (const Setting* from_logits = training.find("from_logits")) {
    loss.from_logits = from_logits->flag();
    if (loss.from_logits && !gives_logits) {
      from_logits->fail(
          "the model ends in {0}, so its outputs are not logits; remove the {0} or 'from_logits'",
          activation);
    }
    return;
  }
  if (!is_saved || !loss.is_crossentropy()) {
    loss.from_logits = gives_logits && loss.is_crossentropy();
  } else if (loss.from_logits != gives_logits &&
             (gives_logits || activation == "softmax" || activation == "sigmoid")) {
    warnings.push_back(fmt::format("the model ends in {}, but was compiled with from_logits={}; {}",
                                   activation, loss.from_logits ? "True" : "False",
                                   gives_logits
                                       ? "if its outputs are logits, set 'from_logits: true'"
                                       : "its outputs are read as probabilities"));
    loss.from_logits = false;
  }
}

}  // namespace

Recipe read_recipe(const Setting& training, const SavedTraining& saved) {
  check_keys(training, keys_of("training"));
  for (const auto& [key, reason] : saved.unusable) {
    if (training.find(key) == nullptr)
      training.fail("set {}, because the model file's cannot be used: {}", quote(key), reason);
  }
  Recipe recipe{.optimizer = saved.optimizer.value_or(optimizer_preset("adam")), .epochs = 10};
  if (const Setting* epochs = training.find("epochs")) recipe.epochs = epochs->integer(1);
  if (const Setting* size = training.find("batch_size")) recipe.batch_size = size->integer(1);
  if (const Setting* shuffle = training.find("shuffle")) recipe.shuffle = shuffle->flag();
  const Setting* optimizer = training.find("optimizer");
  if (optimizer != nullptr) recipe.optimizer = read_optimizer(*optimizer);
  if (const Setting* learning_rate = training.find("learning_rate")) {
    if (optimizer != nullptr && optimizer->is_map() &&
        optimizer->find("learning_rate") != nullptr) {
      learning_rate->fail("the optimizer has a learning_rate too; keep one of them");
    }
    recipe.optimizer.learning_rate = learning_rate->non_negative();
  }
  read_loss(training, saved, recipe);
  recipe.clipping = read_clipping(training);
  if (recipe.clipping.limit == 0 && optimizer == nullptr) recipe.clipping = saved.clipping;
  recipe.schedule = read_schedule(training.find("schedule"));
  if (optimizer == nullptr && !recipe.schedule.points.empty()) recipe.optimizer.rate_schedule = {};
  recipe.momentum_schedule = read_schedule(training.find("momentum_schedule"));
  recipe.weighting = read_weighting(training);
  if (const Setting* drop = training.find("drop_last")) recipe.drop_last = drop->flag();
  if (const Setting* accumulate = training.find("accumulate"))
    recipe.accumulation = read_accumulation(*accumulate, recipe.optimizer);
  read_validation(training, recipe);
  return recipe;
}

std::string usual_loss(const Task& task) {
  if (task.is_regression()) return "mean_squared_error";
  return task.is_multilabel || scores_of_one(task) == 1 ? "binary_crossentropy"
                                                        : "sparse_categorical_crossentropy";
}

void complete_recipe(const Setting& training, const Graph& graph, Task& task, Recipe& recipe,
                     Names& warnings) {
  Loss& loss = recipe.loss;
  const bool is_saved = !loss.name.empty() && training.find("loss") == nullptr;
  if (loss.name.empty()) loss.name = usual_loss(task);
  if (scores_of_one(task) == 1 && loss.name.ends_with("categorical_crossentropy")) {
    (is_saved ? training : training.at("loss"))
        .fail(
            "{} is always 0 for a model with one output; use binary_crossentropy, "
            "or one unit for each class",
            loss.name);
  }
  if (loss.name == "gaze_angle" && (task.outputs != 2 || !task.is_regression()))
    training.fail("the loss gaze_angle needs a regression with two outputs");
  check_class_settings(training, recipe, task);
  check_groups(training, recipe.optimizer, graph);
  warn_of_repeated_softmax(graph, warnings);
  if (graph.layers.empty() || !graph.layers[0].outline) {
    settle_logits(training, final_function(graph), is_saved, loss, warnings);
  } else if (const Setting* from_logits = training.find("from_logits")) {
    loss.from_logits = from_logits->flag();
  }
  const bool signed_output = loss.name.ends_with("hinge") && final_function(graph) != "sigmoid";
  const bool gives_logarithms = task.is_segmentation() && loss.name == "negative_log_likelihood";
  if (loss.from_logits || signed_output || gives_logarithms) task.threshold = 0;
  if (recipe.early_stopping.monitor == "val_accuracy" && !task.is_classification()) {
    training.at("early_stopping")
        .fail("{} has no accuracy{}; watch val_loss", task.noun(),
              task.is_regression() ? "" : " in training");
  }
}

}  // namespace deepassay
