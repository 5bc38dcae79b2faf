#include "engine/training/updater.hpp"

#include <ATen/ops/zeros_like.h>
#include <c10/core/GradMode.h>

#include "core/platform.hpp"
#include "core/registry.hpp"
#include "engine/training/update_rules.hpp"

namespace deepassay::engine {
namespace {

template <class Rule>
DEEPASSAY_VECTORIZED void update_floats(Rule rule, std::size_t count, float* __restrict weights,
                                        const float* __restrict gradients, float* __restrict first,
                                        float* __restrict second) {
  for (std::size_t i = 0; i < count; ++i) rule(weights[i], gradients[i], first[i], second[i]);
}

template <class Rule>
void update(const Optimizer& optimizer, Updater::StepCounter& counter,
            std::vector<Updater::Slot>& slots, const std::vector<Tensor>& gradients, bool fused) {
  const Rule rule(optimizer, counter);
  for (auto& [weight, first, second, index, third] : slots) {
    const Tensor gradient = gradients[index].contiguous();
    if (fused) {
      update_floats(rule, floats_of(weight).size(), floats_of(weight).data(),
                    floats_of(gradient).data(), floats_of(first).data(), floats_of(second).data());
    } else {
      rule(weight, gradient, first, second);
    }
  }
}

template <class Rule>
void update_slots(const Optimizer& optimizer, Updater::StepCounter& counter,
                  std::vector<Updater::Slot>& slots, const std::vector<Tensor>& gradients,
                  bool /*fused*/) {
  const Rule rule(optimizer, counter);
  for (Updater::Slot& slot : slots) {
    if (!slot.third.defined()) slot.third = at::zeros_like(slot.weight);
    rule(slot, gradients[slot.index]);
  }
}

struct UpdateMethod {
  std::string_view name;
  decltype(&update<rules::Sgd>) apply;
};

constexpr std::array<UpdateMethod, 9> methods{{
    {"sgd", update<rules::Sgd>},
    {"rmsprop", update<rules::RmsProp>},
    {"adagrad", update<rules::Adagrad>},
    {"adadelta", update<rules::Adadelta>},
    {"adam", update<rules::Adam>},
    {"adamax", update<rules::Adamax>},
    {"nadam", update<rules::Nadam>},
    {"amsgrad", update_slots<rules::AmsGrad>},
    {"centered", update_slots<rules::CenteredRmsProp>},
}};

void clip(const Clipping& clipping, std::vector<Tensor>& gradients) {
  const auto shrink = [&](const Tensor& norm) {
    return clipping.limit / norm.clamp_min(clipping.limit);
  };
  if (clipping.kind == "clipvalue") {
    for (Tensor& gradient : gradients) gradient = gradient.clamp(-clipping.limit, clipping.limit);
  } else if (clipping.kind == "clipnorm") {
    for (Tensor& gradient : gradients) gradient = gradient * shrink(gradient.norm());
  } else if (clipping.kind == "global_clipnorm") {
    Tensor squares = gradients.at(0).new_zeros({});
    for (const Tensor& gradient : gradients) squares += gradient.square().sum();
    const Tensor factor = shrink(squares.sqrt());
    for (Tensor& gradient : gradients) gradient = gradient * factor;
  }
}

void constrain(const Constraint& constraint, const Tensor& weight) {
  // Keras' norm constraints add the same epsilon to avoid dividing by zero.
  constexpr double epsilon = 1e-7;
  if (constraint.kind == Constraint::Kind::non_negative) weight.clamp_min_(0);
  if (constraint.kind != Constraint::Kind::norm) return;
  const Tensor norms = weight.square().sum(constraint.axes, true).sqrt();
  const Tensor wanted = norms.lerp(norms.clamp(constraint.least, constraint.most), constraint.rate);
  weight.mul_(wanted / (norms + epsilon));
}

}  // namespace

Updater::Updater(const Recipe& recipe, const std::vector<Parameter>& parameters,
                 const Device& device)
    : optimizer_(recipe.optimizer),
      first_learning_rate_(optimizer_.learning_rate),
      clipping_(recipe.clipping),
      fused_(device.uses_cpu_kernels()),
      rule_(optimizer_.name) {
  for (const char* variant : {"amsgrad", "centered"}) {
    if (optimizer_.settings.contains(variant)) rule_ = variant;
  }
  for (const char* name : {"momentum", "beta_1"}) {
    if (!optimizer_.settings.contains(name)) continue;
    momentum_name_ = name;
    first_momentum_ = optimizer_.settings.at(name);
  }
  for (const ParameterGroup& group : optimizer_.groups) groups_.push_back({group});
  groups_.push_back({{{"*"}, 1, optimizer_.weight_decay, optimizer_.l2_decay}});
  for (const Parameter& parameter : parameters) {
    if (!parameter.spec.trainable) continue;
    const auto has_it = [&](const SlotGroup& group) {
      return group.settings.holds(parameter.name);
    };
    const Tensor& weight = parameter.value;
    std::ranges::find_if(groups_, has_it)
        ->slots.push_back(
            {weight, at::zeros_like(weight), at::zeros_like(weight), trainable_.size()});
    trainable_.push_back(parameter);
    if (optimizer_.ema.momentum > 0) averages_[parameter.name] = weight.detach().clone();
  }
}

void Updater::use_squares(const LookupSquares& squares, const std::vector<Tensor>& gradients) {
  const double kept = optimizer_.settings.at(optimizer_.name == "adam" ? "beta_2" : "rho");
  for (const SlotGroup& group : groups_) {
    for (const Slot& slot : group.slots) {
      const auto found = squares.find(slot.weight.unsafeGetTensorImpl());
      if (found != squares.end() && kept > 0)
        slot.second.add_(found->second - gradients[slot.index].square(), (1 - kept) / kept);
    }
  }
}

void Updater::step(std::vector<Tensor> gradients, double rate_factor, double momentum_factor) {
  const c10::NoGradGuard no_gradients;
  if (momentum_name_ != nullptr)
    optimizer_.settings.at(momentum_name_) = first_momentum_ * momentum_factor;
  if (accumulate(gradients)) {
    update(std::move(gradients),
           rate_factor * optimizer_.rate_schedule.at(static_cast<double>(batches_)));
  }
  // As in Keras, averages and constraints are applied after every batch, even without an update.
  update_averages();
  for (const auto& [name, spec, weight] : trainable_) constrain(spec.constraint, weight);
  ++batches_;
}

bool Updater::accumulate(std::vector<Tensor>& gradients) {
  const std::int64_t steps = optimizer_.gradient_accumulation_steps;
  if (steps == 1) return true;
  accumulated_.resize(gradients.size());
  const bool is_first = batches_ % steps == 0;
  // The first batch's gradients are copied, because a plan reuses their memory for the next.
  for (std::size_t i = 0; i < gradients.size(); ++i)
    accumulated_[i] = is_first ? gradients[i].clone() : accumulated_[i] + gradients[i];
  if ((batches_ + 1) % steps != 0) return false;
  for (std::size_t i = 0; i < gradients.size(); ++i) gradients[i] = accumulated_[i] / steps;
  return true;
}

void Updater::update_averages() {
  if (averages_.empty()) return;
  const auto& [momentum, overwrite_frequency, includes_start] = optimizer_.ema;
  const std::int64_t earlier_updates = batches_ / optimizer_.gradient_accumulation_steps;
  const double kept = earlier_updates > 0 || includes_start ? momentum : 0;
  const bool overwrites =
      overwrite_frequency > 0 && (earlier_updates + 1) % overwrite_frequency == 0;
  for (const auto& [name, spec, weight] : trainable_) {
    const Tensor& average = averages_.at(name).lerp_(weight, 1 - kept);
    if (overwrites) weight.copy_(average);
  }
}

void Updater::update(std::vector<Tensor> gradients, double rate_factor) {
  clip(clipping_, gradients);
  for (auto& [group, slots, counter] : groups_) {
    optimizer_.learning_rate = first_learning_rate_ * rate_factor * group.rate_factor /
                               (1 + (optimizer_.rate_decay * counter.step));
    for (Slot& slot : slots) {
      if (group.l2_decay > 0)
        gradients[slot.index] = gradients[slot.index].add(slot.weight, group.l2_decay);
      if (group.weight_decay > 0)
        slot.weight *= 1 - (group.weight_decay * optimizer_.learning_rate);
      if (optimizer_.fixed_decay > 0) slot.weight *= 1 - optimizer_.fixed_decay;
    }
    ++counter.step;
    get_named(methods, rule_, "optimizer").apply(optimizer_, counter, slots, gradients, fused_);
  }
}

}  // namespace deepassay::engine
