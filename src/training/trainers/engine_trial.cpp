#include <algorithm>

#include "training/job.hpp"
#include "training/trainers/trial_request.hpp"
#include "training/trials/sets.hpp"

namespace deepassay {
namespace {

double weight_decay_of(const Optimizer& optimizer, const std::string& parameter) {
  for (const ParameterGroup& group : optimizer.groups) {
    if (group.holds(parameter)) return group.weight_decay + group.l2_decay + optimizer.fixed_decay;
  }
  return optimizer.weight_decay + optimizer.l2_decay + optimizer.fixed_decay;
}

/// Without penalties only the data can move a weight. Adam's steps are large enough to survive
/// rounding, however small the gradient is.
void remove_penalties(engine::Training& training) {
  training.recipe.optimizer = optimizer_preset("adam");
  training.recipe.schedule = {};
  training.recipe.momentum_schedule = {};
  for (Layer& layer : training.graph.layers) {
    layer.activity = {};
    for (const auto& [name, value] : layer.fields.items()) {
      if (name.ends_with("_regularizer")) value = Penalty();
      if (name.ends_with("_constraint")) value = {{"name", "none"}};
      if (name == "backward") value = Json::object();
    }
  }
}

Inspection inspect_parameters(const Subject& subject, engine::Training training,
                              const engine::Device& device) {
  remove_penalties(training);
  training.start = engine::initial_weights(training.graph, training.stream, training.start);
  const Weights after = engine::train(training, device).weights;
  Inspection inspection;
  for (const auto& [name, layer, spec] : parameters_of(subject.graph)) {
    const double coefficient = 2 * spec.penalty.l2;
    inspection.parameters.push_back(
        {.name = name,
         .size = element_count(spec.shape),
         .is_trained = spec.trainable && !layer->frozen,
         .coefficients = {coefficient, coefficient},
         .decay = weight_decay_of(subject.recipe.optimizer, name),
         .learns = after.empty() || after.at(name).bytes() != training.start.at(name).bytes()});
  }
  return inspection;
}

engine::Training trial_training(const TrialRequest& request) {
  const Job job = original_jobs(request.subject, 1)[0];
  engine::Training training =
      job.variant->training(request.subject, job.stream.child(request.trial.seed));
  Recipe& recipe = training.recipe;
  if (request.trial.length != TrialLength::whole) {
    recipe.epochs = std::min(recipe.epochs, request.trial.most_epochs());
    training.validation.reset();
  } else if (!training.validation && !recipe.watches_validation()) {
    training.validation = DataView::of(request.subject.test());
  }
  return training;
}

void record_curves(const TrialRequest& request, const engine::LossCurve& curve, Observation& seen) {
  // A longer training is sampled, so that its entry in the store stays small.
  constexpr std::size_t most_rates = 100'000;
  const Recipe& recipe = request.subject.recipe;
  const std::size_t steps = request.steps_per_epoch();
  seen.epochs = curve.loss.size();
  for (std::size_t epoch = 0; epoch < seen.epochs; ++epoch) {
    const auto end = static_cast<double>((epoch + 1) * steps);
    seen.training_loss[end] = curve.loss[epoch];
    if (epoch < curve.validation_loss.size())
      seen.held_out_loss[end] = curve.validation_loss[epoch];
  }
  const std::size_t all = seen.epochs * steps;
  for (std::size_t step = 0; step < all; step += 1 + (all / most_rates)) {
    const auto done = static_cast<double>(step);
    seen.learning_rates[done + 1] = recipe.optimizer.learning_rate *
                                    recipe.schedule.at(done / static_cast<double>(steps)) *
                                    recipe.optimizer.rate_factor(done);
  }
}

}  // namespace

Observation run_engine_trial(const TrialRequest& request, const engine::Device& device) {
  const Subject& subject = request.subject;
  Observation seen{.weights = request.weights};
  if (request.trial.inspects) {
    seen.inspection = inspect_parameters(subject, trial_training(request), device);
    return seen;
  }
  if (request.trial.length != TrialLength::none) {
    engine::Trained trained = engine::train(trial_training(request), device);
    record_curves(request, trained.curve, seen);
    seen.fingerprint =
        weights_fingerprint(trained.weights) + to_text(json_numbers(trained.curve.loss));
    seen.weights = std::move(trained.weights);
    seen.divergence = trained.divergence;
    seen.is_coarse = seen.divergence.has_value();
    if (seen.divergence) return seen;
  }
  const auto evaluate = [&](const std::shared_ptr<const Dataset>& data) {
    return engine::evaluate({subject.graph, seen.weights, subject.task, subject.recipe.loss},
                            DataView::of(data), device);
  };
  if (request.trial.evaluates) {
    seen.targets = subject.test()->targets();
    seen.test = evaluate(subject.test());
    seen.moments["test"] = input_moments(*subject.test());
  }
  for (const auto& [name, data] : request.trial.queries) seen.answers[name] = {evaluate(data)};
  return seen;
}

}  // namespace deepassay
