#include "engine/network/plan/memory.hpp"

#include <algorithm>

namespace deepassay::engine {
namespace {

/// Times count the inputs' arrival, the steps forwards, the loss, and the steps backwards.
class MemoryPlanner {
 public:
  explicit MemoryPlanner(const Steps& steps)
      : steps_(steps), last_use_(steps.slots.size()), producer_(steps.slots.size()) {
    plan_.values.resize(steps.slots.size());
    plan_.gradients.resize(steps.slots.size());
    plan_.input_gradients.resize(steps.steps.size());
  }

  MemoryPlan plan(std::size_t inputs) && {
    find_last_uses();
    for (std::size_t slot = 0; slot < inputs; ++slot)
      plan_.values[slot] = take(steps_.slots[slot].size, 0, last_use_[slot]);
    for (std::size_t step = 0; step < steps_.steps.size(); ++step) place_outputs(step);
    if (steps_.slots[steps_.output].needs_gradient) place_gradient(steps_.output, loss_time());
    for (std::size_t step = steps_.steps.size(); step-- > 0;) {
      if (!plan_.input_gradients[step].empty()) place_input_gradients(step);
    }
    return std::move(plan_);
  }

 private:
  static std::size_t forward_time(std::size_t step) { return step + 1; }
  std::size_t loss_time() const { return steps_.steps.size() + 1; }
  std::size_t backward_time(std::size_t step) const {
    return (2 * loss_time()) - forward_time(step);
  }

  void find_last_uses() {
    const auto use = [&](std::size_t slot, std::size_t time) {
      last_use_[slot] = std::max(last_use_[slot], time);
    };
    std::vector<bool> has_gradient(steps_.slots.size());
    has_gradient[steps_.output] = steps_.slots[steps_.output].needs_gradient;
    use(steps_.output, loss_time());
    for (std::size_t index = steps_.steps.size(); index-- > 0;) {
      const Step& step = steps_.steps[index];
      const StageTraits& traits = step.stage->traits();
      // A step without outputs adds to the loss itself.
      const bool goes_back = step.outputs.empty()
                                 ? steps_.slots[step.inputs[0]].needs_gradient
                                 : std::ranges::any_of(step.outputs, [&](std::size_t slot) {
                                     return has_gradient[slot];
                                   });
      for (const std::size_t slot : step.outputs) {
        producer_[slot] = index;
        use(slot, forward_time(index));
      }
      for (const std::size_t slot : step.inputs) use(slot, forward_time(index));
      if (!goes_back) continue;
      plan_.input_gradients[index].resize(step.inputs.size());
      if (traits.keeps_output) use(step.outputs[0], backward_time(index));
      for (std::size_t i = 0; i < step.inputs.size(); ++i) {
        has_gradient[step.inputs[i]] = steps_.slots[step.inputs[i]].needs_gradient;
        if (i < traits.kept_inputs) use(step.inputs[i], backward_time(index));
      }
    }
  }

  void place_outputs(std::size_t index) {
    const Step& step = steps_.steps[index];
    const std::size_t now = forward_time(index);
    for (const std::size_t slot : step.outputs) {
      const bool may_overwrite = step.stage->traits().in_place && slot == step.outputs[0];
      plan_.values[slot] = take(steps_.slots[slot].size, now, last_use_[slot],
                                may_overwrite ? &plan_.values[step.inputs[0]] : nullptr);
    }
  }

  Place place_gradient(std::size_t slot, std::size_t now, const Place* overwritten = nullptr) {
    return plan_.gradients[slot] =
               take(steps_.slots[slot].size, now, backward_time(producer_[slot]), overwritten);
  }

  void place_input_gradients(std::size_t index) {
    const Step& step = steps_.steps[index];
    const StageTraits& traits = step.stage->traits();
    const std::size_t now = backward_time(index);
    for (std::size_t i = 0; i < step.inputs.size(); ++i) {
      const std::size_t slot = step.inputs[i];
      if (!steps_.slots[slot].needs_gradient) continue;
      const Place sum = plan_.gradients[slot];
      const Place* overwritten =
          traits.in_place && i == 0 ? &plan_.gradients[step.outputs[0]] : nullptr;
      GradientPlace& wanted = plan_.input_gradients[index][i];
      if (sum.size == 0) {
        wanted = {.place = place_gradient(slot, now, overwritten)};
      } else if (traits.adds) {
        wanted = {.place = sum, .holds_gradient = true};
      } else {
        wanted = {.place = take(sum.size, now, now, overwritten), .sum = sum};
      }
    }
  }

  /// Returns a place from `now` until `last`. It is `overwritten` if that ends now.
  Place take(std::size_t size, std::size_t now, std::size_t last,
             const Place* overwritten = nullptr) {
    const bool overwrites = overwritten != nullptr && busy_until_[overwritten->buffer] == now;
    const std::size_t buffer = overwrites ? overwritten->buffer : free_buffer(size, now);
    plan_.buffer_sizes[buffer] = std::max(plan_.buffer_sizes[buffer], size);
    busy_until_[buffer] = last;
    return {buffer, size};
  }

  /// Prefers the smallest buffer that is large enough, and among equals the one used last.
  std::size_t free_buffer(std::size_t size, std::size_t now) {
    const auto rank = [&](std::size_t buffer) {
      const std::size_t room = plan_.buffer_sizes[buffer];
      return std::tuple(busy_until_[buffer] >= now, room < size,
                        std::max(room, size) - std::min(room, size), now - busy_until_[buffer]);
    };
    std::size_t best = 0;
    for (std::size_t buffer = 1; buffer < busy_until_.size(); ++buffer) {
      if (rank(buffer) < rank(best)) best = buffer;
    }
    if (best < busy_until_.size() && busy_until_[best] < now) return best;
    plan_.buffer_sizes.push_back(0);
    busy_until_.push_back(0);
    return busy_until_.size() - 1;
  }

  const Steps& steps_;
  std::vector<std::size_t> last_use_;
  std::vector<std::size_t> producer_;
  std::vector<std::size_t> busy_until_;
  MemoryPlan plan_;
};

}  // namespace

MemoryPlan plan_memory(const Steps& steps, std::size_t inputs) {
  return MemoryPlanner(steps).plan(inputs);
}

}  // namespace deepassay::engine
