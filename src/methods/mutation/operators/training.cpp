// Faults in the loss, the optimiser and validation.
#include "methods/mutation/operators/families.hpp"
#include "methods/mutation/operators/values.hpp"

namespace deepassay::mutation {
namespace {

MutantChange change_loss(const OperatorChoice& choice) {
  if (choice.word() == "gaze_angle" && choice.context.subject.task.outputs != 2)
    throw InputError("the loss gaze_angle needs a model with two outputs");
  return {{SetRecipeField{"/loss/name", choice.value}},
          fmt::format("the loss is {} instead of {}", choice.word(),
                      choice.context.subject.recipe.loss.name)};
}

ValueGrid loss_grid(const OperatorContext& context) {
  ValueGrid grid{names_as_values(loss_terms(), deepcrime_losses),
                 {"mean_absolute_error", "mean_squared_error", "huber_loss",
                  "mean_squared_logarithmic_error"}};
  if (!context.subject.task.is_regression()) {
    grid.modest = {"mean_squared_error", "hinge", "poisson", "mean_absolute_error"};
  }
  return grid;
}

OperatorValue read_optimizer(const Setting& setting) {
  const std::string& name = setting.text();
  return setting.placing_errors([&] { return optimizer_preset(name).name; });
}

MutantChange change_optimizer(const OperatorChoice& choice) {
  const Optimizer other = optimizer_preset(choice.word());
  return {{SetRecipeField{"/optimizer", other}},
          fmt::format("the optimiser is {} at its default rate of {} instead of {}", other.name,
                      other.learning_rate, choice.context.subject.recipe.optimizer.name)};
}

ValueGrid optimizer_grid(const OperatorContext& context) {
  ValueGrid grid{.full = {}, .modest = {"sgd", "rmsprop", "adamax", "adam"}};
  for (const Optimizer& preset : optimizer_presets()) grid.full.emplace_back(preset.name);
  const OperatorValue own = context.subject.recipe.optimizer.name;
  std::erase(grid.full, own);
  std::erase(grid.modest, own);
  return grid;
}

MutantChange change_clip(const OperatorChoice& choice) {
  const Clipping& own = choice.context.subject.recipe.clipping;
  return {
      {SetRecipeField{"/clipping/limit", choice.number()}},
      fmt::format("the gradients' {} is {} instead of {}", own.kind, choice.number(), own.limit)};
}

MutantChange remove_validation(const OperatorChoice& choice) {
  const bool stops = choice.context.subject.recipe.early_stopping.needs_validation();
  return {
      {SetRecipeField{"/validation_split", 0.0}, SetRecipeField{"/validation_data", ""}},
      fmt::format("training has no validation set{}", stops ? ", and so never stops early" : "")};
}

/// Equal weights act like no weights, so dropping them changes nothing.
MutantChange drop_weights(const std::string& field, const std::vector<double>& weights,
                          std::string description) {
  if (std::ranges::min(weights) == std::ranges::max(weights)) return {{}, std::move(description)};
  return {{SetRecipeField{"/weighting/" + field, Json::array()}}, std::move(description)};
}

}  // namespace

std::vector<Operator> training_operators() {
  return {
      {"change_loss_function", "LCH", "Replaces the training loss; the metric stays", change_loss,
       [](const Setting& setting) -> OperatorValue {
         return read_term(setting, loss_terms(), "loss");
       },
       loss_grid},
      {"change_optimisation_function", "OCH",
       "Replaces the optimiser, with the new one's default rate; clipping stays", change_optimizer,
       read_optimizer, optimizer_grid},
      {.name = "change_gradient_clip",
       .code = "OCG",
       .meaning = "Sets the limit of the gradient clipping",
       .change = change_clip,
       .read_value = [](const Setting& setting) { return number_value(setting.positive()); },
       .grid = [](const OperatorContext&) { return ValueGrid{{0.5}, {0.5, 0.05}, 1}; },
       .obstacle = [](const OperatorContext& context) -> std::string {
         return context.subject.recipe.clipping.limit > 0 ? "" : "training does not clip gradients";
       }},
      {.name = "remove_validation_set",
       .code = "VRM",
       .meaning = "Returns a validation split to training; early stopping on it never fires",
       .change = remove_validation,
       .obstacle = [](const OperatorContext& context) -> std::string {
         return context.subject.recipe.has_validation() ? "" : "training has no validation set";
       }},
      {.name = "remove_class_weights",
       .code = "LCW",
       .meaning = "Every class counts alike in the loss",
       .change =
           [](const OperatorChoice& choice) {
             return drop_weights("class_weights",
                                 choice.context.subject.recipe.weighting.class_weights,
                                 "the loss does not weight the classes");
           },
       .obstacle = [](const OperatorContext& context) -> std::string {
         return context.subject.recipe.weighting.class_weights.empty()
                    ? "the loss has no class weights"
                    : "";
       }},
      {.name = "remove_weighted_sampler",
       .code = "TWS",
       .meaning = "Shuffles the training set instead of drawing from it by class",
       .change =
           [](const OperatorChoice& choice) {
             return drop_weights("sampler", choice.context.subject.recipe.weighting.sampler,
                                 "batches are drawn without regard to the classes");
           },
       .obstacle = [](const OperatorContext& context) -> std::string {
         return context.subject.recipe.weighting.sampler.empty()
                    ? "training has no weighted sampler"
                    : "";
       }},
  };
}

}  // namespace deepassay::mutation
