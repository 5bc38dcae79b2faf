#include "engine/training/updater.hpp"

#include <ATen/ops/_foreach_copy.h>
#include <ATen/ops/cat.h>
#include <ATen/ops/zeros_like.h>
#include <c10/core/GradMode.h>

#include <numeric>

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

/// What one step of a rule works on.
struct RuleStep {
  const Optimizer& optimizer;
  Updater::StepCounter& counter;
  std::vector<Updater::Slot>& slots;
  Updater::Slot& joined;
  const std::vector<Tensor>& gradients;
  const Device& device;
};

template <class Rule>
void update_on_cpu(const Rule& rule, const Updater::Slot& slot, const Tensor& gradient) {
  const auto update_part = [&, weights = floats_of(slot.weight), gradients = floats_of(gradient),
                            first = floats_of(slot.first),
                            second = floats_of(slot.second)](std::size_t at, std::size_t count) {
    update_floats(rule, count, &weights[at], &gradients[at], &first[at], &second[at]);
  };
  // One pass in order is faster than visiting more than a quarter of the rows one by one.
  if (!slot.moving_rows || 4 * slot.moving_rows->rows().size() > slot.moving_rows->table_rows()) {
    update_part(0, gradient.numel());
    return;
  }
  const std::size_t width = gradient.size(1);
  for (const std::size_t row : slot.moving_rows->rows()) update_part(row * width, width);
}

/// Each operation of a rule is a kernel launch, so a GPU applies it to all parameters end to end.
template <class Rule>
void update_joined(const Rule& rule, const RuleStep& step) {
  std::vector<Tensor> weights;
  std::vector<Tensor> gradients;
  Shape sizes;
  for (const Updater::Slot& slot : step.slots) {
    weights.push_back(slot.weight.view(-1));
    gradients.push_back(step.gradients[slot.index].reshape(-1));
    sizes.push_back(slot.weight.numel());
  }
  Tensor all = at::cat(weights);
  Tensor first = step.joined.first;
  Tensor second = step.joined.second;
  rule(all, at::cat(gradients), first, second);
  step.joined.first.copy_(first);
  step.joined.second.copy_(second);
  at::_foreach_copy_(weights, all.split(sizes));
}

template <class Rule>
void update(const RuleStep& step) {
  const Rule rule(step.optimizer, step.counter);
  if (step.joined.first.defined()) {
    update_joined(rule, step);
    return;
  }
  for (Updater::Slot& slot : step.slots) {
    const Tensor gradient = step.gradients[slot.index].contiguous();
    if (step.device.uses_cpu_kernels()) {
      update_on_cpu(rule, slot, gradient);
    } else {
      rule(slot.weight, gradient, slot.first, slot.second);
    }
  }
}

template <class Rule>
void update_slots(const RuleStep& step) {
  const Rule rule(step.optimizer, step.counter);
  for (Updater::Slot& slot : step.slots) {
    if (!slot.third.defined()) slot.third = at::zeros_like(slot.weight);
    rule(slot, step.gradients[slot.index]);
  }
}

/// Makes the slots' running values views of one tensor each, and returns those. A large model is
/// left as it is: its launches cost little beside their work, and each step would copy all of it.
Updater::Slot join_running_values(std::vector<Updater::Slot>& slots) {
  Shape sizes;
  for (const Updater::Slot& slot : slots) sizes.push_back(slot.weight.numel());
  const std::int64_t count = std::reduce(sizes.begin(), sizes.end());
  if (count > 16'000'000) return {};
  const Tensor zeros = slots[0].first.new_zeros({2, count});
  const std::vector<Tensor> parts = zeros.split(sizes, 1);
  for (std::size_t i = 0; i < slots.size(); ++i) {
    slots[i].first = parts[i][0].view_as(slots[i].weight);
    slots[i].second = parts[i][1].view_as(slots[i].weight);
  }
  return {.first = zeros[0], .second = zeros[1]};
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
      device_(device),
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
  for (SlotGroup& group : groups_) {
    if (device.uses_gpu_path() && !group.slots.empty())
      group.joined = join_running_values(group.slots);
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

void Updater::step(std::vector<Tensor> gradients, double rate_factor, double momentum_factor,
                   const GradientRows& rows) {
  const c10::NoGradGuard no_gradients;
  if (momentum_name_ != nullptr)
    optimizer_.settings.at(momentum_name_) = first_momentum_ * momentum_factor;
  if (accumulate(gradients)) {
    update(std::move(gradients),
           rate_factor * optimizer_.rate_schedule.at(static_cast<double>(batches_)), rows);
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

// Clipping, accumulation and penalties all make new tensors, which are not among `rows`. Their
// gradients may be dense, and from then on so may the running values.
void Updater::note_moving_rows(Slot& slot, const Tensor& gradient, const GradientRows& rows,
                               bool is_first) const {
  const auto used = rows.find(gradient.unsafeGetTensorImpl());
  const auto is_zero = [&](const char* name) {
    return optimizer_.settings.contains(name) && optimizer_.settings.at(name) == 0;
  };
  // Without an epsilon, a row that has never had a gradient gets 0 / 0.
  if (used == rows.end() || is_zero("epsilon")) {
    slot.moving_rows.reset();
    return;
  }
  if (is_first) slot.moving_rows.emplace(used->second.table_rows());
  if (!slot.moving_rows) return;
  // The other rules go on moving a row, or its running values, after its last gradient.
  if (rule_ == "adagrad" || (rule_ == "sgd" && first_momentum_ == 0)) slot.moving_rows->clear();
  for (const std::size_t row : used->second.rows()) slot.moving_rows->add(row);
}

void Updater::update(std::vector<Tensor> gradients, double rate_factor, const GradientRows& rows) {
  clip(clipping_, gradients);
  for (auto& [group, slots, counter, joined] : groups_) {
    optimizer_.learning_rate = first_learning_rate_ * rate_factor * group.rate_factor /
                               (1 + (optimizer_.rate_decay * counter.step));
    for (Slot& slot : slots) {
      if (group.l2_decay > 0)
        gradients[slot.index] = gradients[slot.index].add(slot.weight, group.l2_decay);
      if (group.weight_decay > 0)
        slot.weight *= 1 - (group.weight_decay * optimizer_.learning_rate);
      if (optimizer_.fixed_decay > 0) slot.weight *= 1 - optimizer_.fixed_decay;
      note_moving_rows(slot, gradients[slot.index], rows, counter.step == 0);
    }
    ++counter.step;
    get_named(methods, rule_, "optimizer")
        .apply({optimizer_, counter, slots, joined, gradients, device_});
  }
}

}  // namespace deepassay::engine
