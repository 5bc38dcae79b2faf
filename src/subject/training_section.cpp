#include "subject/training_section.hpp"

#include "importers/terms.hpp"
#include "importers/training_settings.hpp"
#include "subject/targets.hpp"

namespace deepassay {
namespace {

EarlyStopping read_early_stopping(const Setting& setting) {
  EarlyStopping stopping{.monitor = "val_loss"};
  setting.allow_only({"monitor", "patience", "min_delta", "restore_best_weights"});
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

void read_validation(const Setting& training, Recipe& recipe) {
  if (const Setting* split = training.find("validation_split")) {
    recipe.validation_split = split->fraction();
  }
  if (const Setting* set = training.find("validation_data")) {
    if (recipe.has_validation()) set->fail("validation_split is set too; keep one of them");
    recipe.validation_data = set->text();
  }
  const Setting* stopping = training.find("early_stopping");
  if (stopping == nullptr) return;
  recipe.early_stopping = read_early_stopping(*stopping);
  if (recipe.early_stopping.needs_validation() && !recipe.has_validation()) {
    stopping->fail("it watches {}, so set 'validation_split' or 'validation_data' too",
                   recipe.early_stopping.monitor);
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
          "the model ends in {}, so its outputs are not logits; remove one of the two", activation);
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
  training.allow_only({"epochs", "batch_size", "optimizer", "learning_rate", "loss", "from_logits",
                       "shuffle", "clipnorm", "global_clipnorm", "clipvalue", "validation_split",
                       "validation_data", "early_stopping", "start", "freeze", "reinitialize"});
  for (const auto& [key, reason] : saved.unusable) {
    if (training.find(key) == nullptr)
      training.fail("set {}, because the model file's cannot be used: {}", quote(key), reason);
  }
  Recipe recipe{.optimizer = saved.optimizer.value_or(optimizer_preset("adam")),
                .loss = saved.loss.value_or(Loss()),
                .epochs = 10};
  if (const Setting* epochs = training.find("epochs")) recipe.epochs = epochs->integer(1);
  if (const Setting* size = training.find("batch_size")) recipe.batch_size = size->integer(1);
  if (const Setting* shuffle = training.find("shuffle")) recipe.shuffle = shuffle->flag();
  const Setting* optimizer = training.find("optimizer");
  if (optimizer != nullptr) recipe.optimizer = read_optimizer(*optimizer);
  if (const Setting* rate = training.find("learning_rate")) {
    if (optimizer != nullptr && optimizer->is_map() &&
        optimizer->find("learning_rate") != nullptr) {
      rate->fail("the optimizer has a learning_rate too; keep one of them");
    }
    recipe.optimizer.learning_rate = rate->non_negative();
  }
  if (const Setting* loss = training.find("loss")) {
    recipe.loss.name = read_term(*loss, loss_terms(), "loss");
  }
  recipe.clipping = read_clipping(training);
  if (recipe.clipping.limit == 0 && optimizer == nullptr) recipe.clipping = saved.clipping;
  read_validation(training, recipe);
  return recipe;
}

std::string usual_loss(const Task& task) {
  if (!task.is_classification()) return "mean_squared_error";
  return task.outputs == 1 ? "binary_crossentropy" : "sparse_categorical_crossentropy";
}

void complete_recipe(const Setting& training, const Graph& graph, Task& task, Recipe& recipe,
                     Names& warnings) {
  Loss& loss = recipe.loss;
  const bool is_saved = !loss.name.empty() && training.find("loss") == nullptr;
  if (loss.name.empty()) loss.name = usual_loss(task);
  if (task.outputs == 1 && loss.name.ends_with("categorical_crossentropy")) {
    (is_saved ? training : training.at("loss"))
        .fail(
            "{} is always 0 for a model with one output; use binary_crossentropy, "
            "or one unit for each class",
            loss.name);
  }
  if (loss.name == "gaze_angle" && (task.outputs != 2 || task.is_classification()))
    training.fail("the loss gaze_angle needs a regression with two outputs");
  settle_logits(training, final_function(graph), is_saved, loss, warnings);
  const bool signed_output = loss.name.ends_with("hinge") && final_function(graph) != "sigmoid";
  if (loss.from_logits || signed_output) task.threshold = 0;
  if (recipe.early_stopping.monitor == "val_accuracy" && !task.is_classification()) {
    training.at("early_stopping").fail("regression has no accuracy; watch val_loss");
  }
}

}  // namespace deepassay
