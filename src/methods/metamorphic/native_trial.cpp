#include <algorithm>

#include "methods/metamorphic/errand.hpp"
#include "methods/metamorphic/sets.hpp"
#include "training/job.hpp"

namespace deepassay::metamorphic {
namespace {

double weight_decay_of(const Optimizer& optimizer, const std::string& parameter) {
  for (const ParameterGroup& group : optimizer.groups) {
    if (group.holds(parameter)) return group.weight_decay + group.l2_decay + optimizer.fixed_decay;
  }
  return optimizer.weight_decay + optimizer.l2_decay + optimizer.fixed_decay;
}

/// Leaves only the data to move a weight, and by steps that rounding cannot swallow.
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

Json inspect(const Subject& subject, engine::Training training, const engine::Device& device) {
  remove_penalties(training);
  training.start = engine::initial_weights(training.graph, training.stream, training.start);
  const Weights after = engine::train(training, device).weights;
  Json parameters = Json::array();
  for (const auto& [name, layer, spec] : parameters_of(subject.graph)) {
    const double pull = 2 * spec.penalty.l2;
    parameters.push_back(
        {{"name", name},
         {"size", element_count(spec.shape)},
         {"is_trained", spec.trainable && !layer->frozen},
         {"pulls", {pull, pull}},
         {"cosine", 1},
         {"decay", weight_decay_of(subject.recipe.optimizer, name)},
         {"learns", after.empty() || after.at(name).bytes() != training.start.at(name).bytes()},
         {"idle_channels", Json::array()}});
  }
  return {{"parameters", parameters}};
}

engine::Training training_for(const Errand& errand) {
  const Job job = original_jobs(errand.subject, 1)[0];
  engine::Training training =
      job.variant->training(errand.subject, job.stream.child(errand.trial.seed));
  Recipe& recipe = training.recipe;
  if (errand.trial.length != Length::whole) {
    recipe.epochs = std::min(recipe.epochs, errand.epochs());
    training.validation.reset();
  } else if (!training.validation && !recipe.early_stopping.needs_validation() &&
             !recipe.plateau.needs_validation()) {
    training.validation = DataView::of(errand.subject.test());
  }
  return training;
}

void follow(const Errand& errand, const engine::LossCurve& curve, Observation& seen) {
  constexpr std::size_t most_rates = 100'000;
  const Recipe& recipe = errand.subject.recipe;
  const std::size_t steps = steps_per_epoch(errand.subject);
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
    seen.rates[done + 1] = recipe.optimizer.learning_rate *
                           recipe.schedule.at(done / static_cast<double>(steps)) *
                           recipe.optimizer.rate_factor(done);
  }
}

}  // namespace

Observation run_natively(const Errand& errand, const engine::Device& device) {
  const Subject& subject = errand.subject;
  Observation seen{.weights = errand.weights};
  if (errand.trial.inspects) {
    seen.facts["inspection"] = inspect(subject, training_for(errand), device);
    return seen;
  }
  if (errand.trial.length != Length::none) {
    engine::Trained trained = engine::train(training_for(errand), device);
    follow(errand, trained.curve, seen);
    seen.fingerprint =
        digest_of_weights(trained.weights) + to_text(json_numbers(trained.curve.loss));
    seen.weights = std::move(trained.weights);
    seen.divergence = trained.divergence;
    seen.is_coarse = seen.divergence.has_value();
    if (seen.divergence) return seen;
  }
  const auto evaluate = [&](const std::shared_ptr<const Dataset>& data) {
    return engine::evaluate({subject.graph, seen.weights, subject.task, subject.recipe.loss},
                            DataView::of(data), device);
  };
  if (errand.trial.evaluates) {
    seen.targets = subject.test()->targets();
    seen.test = evaluate(subject.test());
    seen.facts["moments"]["test"] = moments_of(*subject.test());
  }
  for (const auto& [name, data] : errand.queries) seen.answers[name] = {evaluate(data)};
  return seen;
}

}  // namespace deepassay::metamorphic
