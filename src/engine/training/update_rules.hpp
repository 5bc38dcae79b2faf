#pragma once

#include <algorithm>
#include <cmath>

#include "engine/training/updater.hpp"

// The optimisers as Keras 2.4 or PyTorch define them. A rule is made for one step, and is written
// once for both a single float, which the CPU runs in one pass, and a whole tensor, which any
// device can. The two rules with a third running value have only the second form.
namespace deepassay::engine::rules {

inline float root(float x) { return std::sqrt(x); }
inline Tensor root(const Tensor& x) { return x.sqrt(); }
inline float larger_size(float size, float x) { return std::max(size, std::abs(x)); }
inline Tensor larger_size(const Tensor& size, const Tensor& x) { return size.maximum(x.abs()); }

struct UpdateRule {
  float learning_rate;
  /// With momentum, Keras applies the learning rate to the velocity's input, PyTorch to its output.
  float rate_in;
  float rate_out;

  explicit UpdateRule(const Optimizer& optimizer)
      : learning_rate(static_cast<float>(optimizer.learning_rate)),
        rate_in(optimizer.like_pytorch ? 1 : learning_rate),
        rate_out(optimizer.like_pytorch ? learning_rate : 1) {}

  static float setting(const Optimizer& optimizer, const char* name) {
    return static_cast<float>(optimizer.settings.at(name));
  }
};

/// Keras 2.4 divides by sqrt(x) + epsilon, and Keras 3 by sqrt(x + epsilon).
struct GuardedRoot {
  float inside;
  float outside;

  GuardedRoot(const Optimizer& optimizer, bool always_inside)
      : inside(always_inside || UpdateRule::setting(optimizer, "epsilon_in_root") != 0
                   ? UpdateRule::setting(optimizer, "epsilon")
                   : 0),
        outside(UpdateRule::setting(optimizer, "epsilon") - inside) {}

  template <class T>
  T operator()(const T& x) const {
    return root(x + inside) + outside;
  }
};

struct Sgd : UpdateRule {
  float momentum;
  bool nesterov;

  Sgd(const Optimizer& optimizer, Updater::StepCounter& /*counter*/)
      : UpdateRule(optimizer),
        momentum(setting(optimizer, "momentum")),
        nesterov(setting(optimizer, "nesterov") != 0) {}

  template <class T>
  void operator()(T& weight, const T& gradient, T& velocity, T& /*unused*/) const {
    velocity = (velocity * momentum) - (gradient * rate_in);
    weight += (nesterov ? (velocity * momentum) - (gradient * rate_in) : velocity) * rate_out;
  }
};

struct RmsProp : UpdateRule {
  float rho;
  float momentum;
  GuardedRoot guarded_root;

  RmsProp(const Optimizer& optimizer, Updater::StepCounter& /*counter*/)
      : UpdateRule(optimizer),
        rho(setting(optimizer, "rho")),
        momentum(setting(optimizer, "momentum")),
        guarded_root(optimizer, momentum > 0 && !optimizer.like_pytorch) {}

  template <class T>
  void operator()(T& weight, const T& gradient, T& velocity, T& square) const {
    square = (square * rho) + (gradient * gradient * (1 - rho));
    velocity = (velocity * momentum) + (gradient * rate_in / guarded_root(square));
    weight -= velocity * rate_out;
  }
};

/// Divides by the deviation of the gradients, and not by their root mean square.
struct CenteredRmsProp : RmsProp {
  using RmsProp::RmsProp;

  void operator()(Updater::Slot& slot, const Tensor& gradient) const {
    slot.second.lerp_(gradient.square(), 1 - rho);
    slot.third.lerp_(gradient, 1 - rho);
    const Tensor variance = (slot.second - slot.third.square()).clamp_min(0);
    slot.first = (slot.first * momentum) + (gradient * rate_in / guarded_root(variance));
    slot.weight -= slot.first * rate_out;
  }
};

struct Adagrad : UpdateRule {
  float initial_sum;
  GuardedRoot guarded_root;

  Adagrad(const Optimizer& optimizer, Updater::StepCounter& /*counter*/)
      : UpdateRule(optimizer),
        initial_sum(setting(optimizer, "initial_accumulator_value")),
        guarded_root(optimizer, false) {}

  template <class T>
  void operator()(T& weight, const T& gradient, T& /*unused*/, T& sum) const {
    sum += gradient * gradient;
    weight -= gradient * learning_rate / guarded_root(sum + initial_sum);
  }
};

struct Adadelta : UpdateRule {
  float rho;
  float epsilon;

  Adadelta(const Optimizer& optimizer, Updater::StepCounter& /*counter*/)
      : UpdateRule(optimizer),
        rho(setting(optimizer, "rho")),
        epsilon(setting(optimizer, "epsilon")) {}

  template <class T>
  void operator()(T& weight, const T& gradient, T& change_square, T& square) const {
    square = (square * rho) + (gradient * gradient * (1 - rho));
    const T change = gradient * root((change_square + epsilon) / (square + epsilon));
    change_square = (change_square * rho) + (change * change * (1 - rho));
    weight -= change * learning_rate;
  }
};

struct AdamBase : UpdateRule {
  float beta_1;
  float beta_2;
  float epsilon;
  /// The bias corrections of the two running means, 1 - beta^step.
  float first_bias;
  float second_bias;

  AdamBase(const Optimizer& optimizer, Updater::StepCounter& counter)
      : UpdateRule(optimizer),
        beta_1(setting(optimizer, "beta_1")),
        beta_2(setting(optimizer, "beta_2")),
        epsilon(setting(optimizer, "epsilon")),
        first_bias(static_cast<float>(1 - std::pow(beta_1, counter.step))),
        second_bias(static_cast<float>(1 - std::pow(beta_2, counter.step))) {}
};

struct Adam : AdamBase {
  Adam(const Optimizer& optimizer, Updater::StepCounter& counter) : AdamBase(optimizer, counter) {
    if (optimizer.like_pytorch) epsilon *= std::sqrt(second_bias);
  }

  float step_size = learning_rate * std::sqrt(second_bias) / first_bias;

  template <class T>
  void operator()(T& weight, const T& gradient, T& mean, T& square) const {
    mean += (gradient - mean) * (1 - beta_1);
    square += ((gradient * gradient) - square) * (1 - beta_2);
    weight -= mean * step_size / (root(square) + epsilon);
  }
};

/// AMSGrad divides by the root of the largest second moment so far.
struct AmsGrad : Adam {
  using Adam::Adam;

  void operator()(Updater::Slot& slot, const Tensor& gradient) const {
    slot.first.lerp_(gradient, 1 - beta_1);
    slot.second.lerp_(gradient.square(), 1 - beta_2);
    slot.third = slot.third.maximum(slot.second);
    slot.weight -= slot.first * step_size / (root(slot.third) + epsilon);
  }
};

struct Adamax : AdamBase {
  using AdamBase::AdamBase;

  template <class T>
  void operator()(T& weight, const T& gradient, T& mean, T& size) const {
    mean += (gradient - mean) * (1 - beta_1);
    size = larger_size(size * beta_2, gradient);
    weight -= mean * (learning_rate / first_bias) / (size + epsilon);
  }
};

struct Nadam : AdamBase {
  float gradient_weight = 0;
  float mean_weight = 0;

  Nadam(const Optimizer& optimizer, Updater::StepCounter& counter) : AdamBase(optimizer, counter) {
    const auto momentum = [&](double step) {
      return beta_1 * (1 - (0.5 * std::pow(0.96, optimizer.settings.at("schedule_decay") * step)));
    };
    const double next = momentum(counter.step + 1);
    counter.momentum_product *= momentum(counter.step);
    gradient_weight =
        static_cast<float>((1 - momentum(counter.step)) / (1 - counter.momentum_product));
    mean_weight = static_cast<float>(next / (1 - (counter.momentum_product * next)));
  }

  template <class T>
  void operator()(T& weight, const T& gradient, T& mean, T& square) const {
    mean += (gradient - mean) * (1 - beta_1);
    square += ((gradient * gradient) - square) * (1 - beta_2);
    weight -= ((gradient * gradient_weight) + (mean * mean_weight)) * learning_rate /
              (root(square * (1 / second_bias)) + epsilon);
  }
};

}  // namespace deepassay::engine::rules
