#include "engine/updater.hpp"

#include <ATen/ops/zeros_like.h>
#include <c10/core/GradMode.h>

#include "core/platform.hpp"
#include "core/registry.hpp"
#include "engine/update_rules.hpp"

namespace deepassay::engine {
namespace {

template <class Rule>
DEEPASSAY_VECTORIZED void update_floats(Rule rule, std::size_t count, float* __restrict weights,
                                        const float* __restrict gradients, float* __restrict first,
                                        float* __restrict second) {
  for (std::size_t i = 0; i < count; ++i) rule(weights[i], gradients[i], first[i], second[i]);
}

template <class Rule>
void update(const Optimizer& optimizer, Updater::Clock& clock, std::vector<Updater::Slot>& slots,
            const std::vector<Tensor>& gradients, bool fused) {
  const Rule rule(optimizer, clock);
  for (std::size_t i = 0; i < slots.size(); ++i) {
    auto& [weight, first, second] = slots[i];
    const Tensor gradient = gradients[i].contiguous();
    if (fused) {
      update_floats(rule, floats_of(weight).size(), floats_of(weight).data(),
                    floats_of(gradient).data(), floats_of(first).data(), floats_of(second).data());
    } else {
      rule(weight, gradient, first, second);
    }
  }
}

struct Method {
  std::string_view name;
  decltype(&update<rules::Sgd>) apply;
};

constexpr std::array<Method, 7> methods{{
    {"sgd", update<rules::Sgd>},
    {"rmsprop", update<rules::RmsProp>},
    {"adagrad", update<rules::Adagrad>},
    {"adadelta", update<rules::Adadelta>},
    {"adam", update<rules::Adam>},
    {"adamax", update<rules::Adamax>},
    {"nadam", update<rules::Nadam>},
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

}  // namespace

Updater::Updater(const Recipe& recipe, const std::vector<Tensor>& parameters, const Device& device)
    : optimizer_(recipe.optimizer),
      first_rate_(optimizer_.learning_rate),
      clipping_(recipe.clipping),
      fused_(device.uses_cpu_kernels()) {
  for (const Tensor& weight : parameters) {
    slots_.push_back({weight, at::zeros_like(weight), at::zeros_like(weight)});
  }
}

void Updater::step(std::vector<Tensor> gradients) {
  const c10::NoGradGuard no_gradients;
  clip(clipping_, gradients);
  optimizer_.learning_rate = first_rate_ / (1 + (optimizer_.rate_decay * clock_.step));
  if (optimizer_.weight_decay > 0) {
    for (Slot& slot : slots_)
      slot.weight *= 1 - (optimizer_.weight_decay * optimizer_.learning_rate);
  }
  ++clock_.step;
  get_named(methods, optimizer_.name, "optimizer")
      .apply(optimizer_, clock_, slots_, gradients, fused_);
}

}  // namespace deepassay::engine
