// These checks test whether the weight penalty and the learning rate are the declared ones.
#include <algorithm>
#include <cmath>

#include "methods/metamorphic/checks/preconditions.hpp"

namespace deepassay::metamorphic {
namespace {

/// A penalty's gradient on one parameter, as a multiple of its weights.
struct PenaltyCoefficient {
  double at_whole;
  double at_half;
  double size;

  /// Returns the part that is independent of the weights' size. L1 and unsquared norms have none.
  double quadratic() const { return (2 * at_whole) - at_half; }
};

struct MeasuredPenalties {
  std::vector<PenaltyCoefficient> known;
  /// Whether some gradient is not along the weights, as that of a loss on activations is not.
  bool has_others = false;
  double trained_weights = 0;

  explicit MeasuredPenalties(const Inspection& inspected) {
    // An L1 gradient is only roughly parallel to the weights, so the limit lies well below 1.
    constexpr double least_cosine = 0.75;
    for (const InspectedParameter& parameter : inspected.parameters) {
      const PenaltyCoefficient penalty{parameter.coefficients[0] + parameter.decay,
                                       parameter.coefficients[1] + parameter.decay,
                                       static_cast<double>(parameter.size)};
      if (!parameter.is_trained) continue;
      trained_weights += penalty.size;
      if (std::isnan(penalty.quadratic()) || penalty.at_whole == 0) continue;
      if (std::abs(parameter.cosine) >= least_cosine) {
        known.push_back(penalty);
      } else {
        has_others = true;
      }
    }
  }

  double penalized_weights() const {
    double weights = 0;
    for (const PenaltyCoefficient& penalty : known) weights += penalty.size;
    return weights;
  }

  /// Returns the coefficient of the median weight, among the penalised ones.
  PenaltyCoefficient typical() {
    std::ranges::sort(known, {}, &PenaltyCoefficient::at_whole);
    double rest = penalized_weights() / 2;
    return *std::ranges::find_if(
        known, [&](const PenaltyCoefficient& penalty) { return (rest -= penalty.size) <= 0; });
  }
};

CheckAnswer check_penalty(const CheckContext& context) {
  // The tolerance allows for error in the measured factor, yet tells it from its double or half.
  constexpr double tolerance = 0.05;
  // On the small weights of a wide layer, an L1 term has many times the gradient of the L2 term.
  constexpr double least_quadratic_fraction = 1e-3;
  MeasuredPenalties measured(inspection(context));
  if (measured.known.empty() && measured.has_others)
    throw Undecided("other terms of the loss hide the penalty");
  if (measured.known.empty())
    return CheckAnswer::of(false, "Apart from the data, nothing pulls on any weight.",
                           {.factor = std::int64_t{0}});
  const PenaltyCoefficient penalty = measured.typical();
  const double factor = penalty.quadratic();
  if (penalty.at_whole < 0)
    return CheckAnswer::of(
        false,
        fmt::format("The penalty's gradient is {:.3g} w: it pushes the weights away from 0.",
                    penalty.at_whole),
        {.factor = penalty.at_whole});
  if (factor < least_quadratic_fraction * penalty.at_whole ||
      factor > (1 + tolerance) * penalty.at_whole) {
    return CheckAnswer::of(
        false,
        fmt::format("The penalty's gradient is {:.3g} w, but {:.3g} w at half the "
                    "weights: it does not grow with their square.",
                    penalty.at_whole, penalty.at_half),
        {.factor = penalty.at_whole});
  }
  const double declared = context.settings.intent.l2_factor.value_or(factor);
  // PyTorch's factor is that of half the sum of squares, and Keras' that of the sum.
  const bool matches = std::min(std::abs((factor / declared) - 1),
                                std::abs((factor / declared / 2) - 1)) <= tolerance;
  const double fraction = measured.penalized_weights() / measured.trained_weights;
  return CheckAnswer::of(
      matches,
      fmt::format("The penalty's gradient is {:.3g} w{}. It acts on {:.3g}% of the weights.",
                  factor, matches ? "" : fmt::format(", not {:.3g} w or twice that", declared),
                  100 * fraction),
      {.factor = factor, .penalized_fraction = fraction});
}

/// Returns the learning rate of each step after the warm-up, by the epochs done before that step.
StepSeries rates_by_epoch(const Observation& seen, double warm_up) {
  StepSeries rates;
  for (const auto& [step, rate] : seen.learning_rates) {
    const double epochs =
        (step - 1) * static_cast<double>(seen.epochs) / seen.learning_rates.rbegin()->first;
    if (epochs >= warm_up) rates[epochs] = rate;
  }
  return rates;
}

/// Frameworks keep a learning rate as a float, and compute schedules in that precision.
constexpr double step_rounding = 1e-4;

bool is_near(double rate, double declared) {
  return std::abs(rate - declared) <= 10 * step_rounding * declared;
}

CheckAnswer check_steps(const StepSeries& rates, const LearningRateIntent& intent, double slack) {
  const auto declared = [&](double epochs) {
    return std::prev(intent.steps.upper_bound(std::max(0.0, epochs)))->second;
  };
  for (const auto& [epochs, rate] : rates) {
    if (is_near(rate, declared(epochs)) || is_near(rate, declared(epochs - slack)) ||
        is_near(rate, declared(epochs + slack)))
      continue;
    return CheckAnswer::of(false, fmt::format("After {:.3g} epochs the rate is {:.4g}, not {:.4g}.",
                                              epochs, rate, declared(epochs)));
  }
  return CheckAnswer::of(true, "The rate of every step is the declared one.");
}

CheckAnswer check_trend(const StepSeries& rates, bool is_constant) {
  const double first = rates.begin()->second;
  double lowest = first;
  for (const auto& [epochs, rate] : rates) {
    if (!(rate <= lowest * (1 + step_rounding)) || (is_constant && !is_near(rate, first)))
      return CheckAnswer::of(
          false, fmt::format("After {:.3g} epochs the rate goes from {:.4g} to {:.4g}.", epochs,
                             lowest, rate));
    lowest = std::min(lowest, rate);
  }
  if (!(first > 0))
    return CheckAnswer::of(false, fmt::format("The rate is {:.4g} from the start.", first));
  if (is_constant)
    return CheckAnswer::of(true, fmt::format("The rate is {:.4g} throughout.", first));
  if (is_near(lowest, first))
    throw Undecided(
        fmt::format("the rate stays at {:.4g}; the run may end before it is meant to fall", first));
  return CheckAnswer::of(
      true, fmt::format("The rate falls from {:.4g} to {:.4g}, and never rises.", first, lowest));
}

CheckAnswer check_learning_rate(const CheckContext& context) {
  const LearningRateIntent intent =
      context.settings.intent.learning_rate.value_or(LearningRateIntent());
  const Observation& seen = context.trials.observe({});
  const StepSeries rates = rates_by_epoch(seen, intent.warm_up);
  if (rates.empty()) throw Undecided("training ends before there is a rate to judge");
  // A scheduler may act a step before or after the epoch's end.
  const double slack =
      std::max(0.1, 2 * static_cast<double>(seen.epochs) / seen.learning_rates.rbegin()->first);
  CheckAnswer answer = intent.kind == LearningRateIntent::Kind::steps
                           ? check_steps(rates, intent, slack)
                           : check_trend(rates, intent.kind == LearningRateIntent::Kind::constant);
  answer.evidence.learning_rates = averaged_points(seen.learning_rates);
  return answer;
}

}  // namespace

std::vector<Check> optimization_checks() {
  return {
      {.claim = {"penalty", CheckKind::behaviour,
                 "The L2 penalty pulls the weights to 0, as strongly as declared.",
                 "A wrong sign, factor or operator in the loss, or a penalty that is never added "
                 "or is cut off from the gradient."},
       .obstacle =
           [](const CheckContext& context) {
             return context.settings.intent.has_l2_penalty ? unless_steps(context)
                                                           : "Declare 'l2_penalty' under 'intent'.";
           },
       .trials = inspection_trials,
       .run = check_penalty},
      {.claim =
           {"learning_rate", CheckKind::behaviour, "The learning rate follows its declared course.",
            "A wrong operator in the schedule, or a scheduler that is stepped too often or never."},
       .obstacle =
           [](const CheckContext& context) {
             return context.settings.intent.learning_rate
                        ? unless_steps(context)
                        : "Declare 'learning_rate' under 'intent'.";
           },
       .trials = [](const CheckContext&) { return std::vector<Trial>(1); },
       .run = check_learning_rate},
  };
}

}  // namespace deepassay::metamorphic
