#include "subject/training_section.hpp"

#include "subject/terms.hpp"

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

Optimizer read_optimizer(const Setting& setting) {
  const std::string& name = (setting.is_map() ? setting.at("name") : setting).text();
  Optimizer optimizer = setting.placing_errors([&] { return optimizer_preset(name); });
  if (!setting.is_map()) return optimizer;
  Names keys{"name", "learning_rate"};
  for (auto& [key, value] : optimizer.settings) {
    keys.push_back(key);
    if (const Setting* entry = setting.find(key)) value = read_optimizer_setting(*entry);
  }
  setting.allow_only(keys);
  if (const Setting* rate = setting.find("learning_rate")) {
    optimizer.learning_rate = rate->non_negative();
  }
  return optimizer;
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

}  // namespace

Recipe read_recipe(const Setting& training) {
  training.allow_only({"epochs", "batch_size", "optimizer", "learning_rate", "loss", "from_logits",
                       "shuffle", "clipnorm", "global_clipnorm", "clipvalue", "validation_split",
                       "validation_data", "early_stopping"});
  Recipe recipe{.optimizer = optimizer_preset("adam"), .epochs = 10};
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
  read_validation(training, recipe);
  return recipe;
}

void complete_recipe(const Setting& training, const Graph& graph, Task& task, Recipe& recipe) {
  Loss& loss = recipe.loss;
  if (loss.name.empty()) {
    loss.name = task.outputs == 1 ? "binary_crossentropy" : "sparse_categorical_crossentropy";
    if (!task.is_classification()) loss.name = "mean_squared_error";
  }
  if (task.outputs == 1 && loss.name.ends_with("categorical_crossentropy")) {
    training.at("loss").fail(
        "{} is always 0 for a model with one output; use binary_crossentropy, "
        "or one unit for each class",
        loss.name);
  }
  const bool linear_output = graph.output_activation() == "linear";
  loss.from_logits = linear_output && loss.is_crossentropy();
  if (const Setting* from_logits = training.find("from_logits")) {
    loss.from_logits = from_logits->flag();
    if (loss.from_logits && !linear_output) {
      from_logits->fail(
          "the model ends in {}, so its outputs are not logits; remove one of the two",
          graph.output_activation());
    }
  }
  const bool signed_output = loss.name.ends_with("hinge") && graph.output_activation() != "sigmoid";
  if (loss.from_logits || signed_output) task.threshold = 0;
  if (recipe.early_stopping.monitor == "val_accuracy" && !task.is_classification()) {
    training.at("early_stopping").fail("regression has no accuracy; watch val_loss");
  }
}

}  // namespace deepassay
