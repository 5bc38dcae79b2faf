// Whether the penalty and the learning rate are those that were declared.
#include <algorithm>
#include <cmath>

#include "methods/metamorphic/checks/preconditions.hpp"

namespace deepassay::metamorphic {
namespace {

/// A penalty's gradient on one parameter, as a multiple of its weights.
struct Pull {
  double at_whole;
  double at_half;
  double size;

  /// The share that does not depend on the weights' size. L1 and unsquared norms have none.
  double quadratic() const { return (2 * at_whole) - at_half; }
};

struct Pulls {
  std::vector<Pull> known;
  /// Whether some gradient is not along the weights, as that of a loss on activations is not.
  bool has_others = false;
  double trained_weights = 0;

  explicit Pulls(const Json& parameters) {
    constexpr double least_cosine = 0.75;
    for (const Json& parameter : parameters) {
      const double decay = number_from(parameter.at("decay"));
      const Pull pull{number_from(parameter.at("pulls").at(0)) + decay,
                      number_from(parameter.at("pulls").at(1)) + decay,
                      number_from(parameter.at("size"))};
      if (parameter.at("is_trained") == false) continue;
      trained_weights += pull.size;
      if (std::isnan(pull.quadratic()) || pull.at_whole == 0) continue;
      if (std::abs(number_from(parameter.at("cosine"))) >= least_cosine) {
        known.push_back(pull);
      } else {
        has_others = true;
      }
    }
  }

  double pulled_weights() const {
    double weights = 0;
    for (const Pull& pull : known) weights += pull.size;
    return weights;
  }

  /// That of the median weight among those that have one.
  Pull typical() {
    std::ranges::sort(known, {}, &Pull::at_whole);
    double rest = pulled_weights() / 2;
    return *std::ranges::find_if(known, [&](const Pull& pull) { return (rest -= pull.size) <= 0; });
  }
};

Finding check_penalty(const Study& study) {
  constexpr double tolerance = 0.05;
  // On the small weights of a wide layer, an L1 term beside it pulls many times as hard.
  constexpr double least_quadratic_share = 1e-3;
  Pulls pulls(inspection(study).at("parameters"));
  if (pulls.known.empty() && pulls.has_others)
    throw Undecided("other terms of the loss hide the penalty");
  if (pulls.known.empty())
    return Finding::of(false, "Apart from the data, nothing pulls on any weight.", {{"factor", 0}});
  const Pull pull = pulls.typical();
  const double factor = pull.quadratic();
  if (pull.at_whole < 0)
    return Finding::of(
        false,
        fmt::format("The penalty's gradient is {:.3g} w: it pushes the weights away from 0.",
                    pull.at_whole),
        {{"factor", pull.at_whole}});
  if (factor < least_quadratic_share * pull.at_whole || factor > (1 + tolerance) * pull.at_whole) {
    return Finding::of(false,
                       fmt::format("The penalty's gradient is {:.3g} w, but {:.3g} w at half the "
                                   "weights: it does not grow with their square.",
                                   pull.at_whole, pull.at_half),
                       {{"factor", pull.at_whole}});
  }
  const double declared = study.settings.intent.l2_factor.value_or(factor);
  // PyTorch's factor is that of half the sum of squares, and Keras' that of the sum.
  const bool matches = std::min(std::abs((factor / declared) - 1),
                                std::abs((factor / declared / 2) - 1)) <= tolerance;
  const double share = pulls.pulled_weights() / pulls.trained_weights;
  return Finding::of(
      matches,
      fmt::format("The penalty's gradient is {:.3g} w{}. It acts on {:.3g}% of the weights.",
                  factor, matches ? "" : fmt::format(", not {:.3g} w or twice that", declared),
                  100 * share),
      {{"factor", factor}, {"share", share}});
}

/// The rate of each step after the warm-up, by the epochs that were done before it.
Curve rates_by_epoch(const Observation& seen, double warm_up) {
  Curve rates;
  for (const auto& [step, rate] : seen.rates) {
    const double epochs =
        (step - 1) * static_cast<double>(seen.epochs) / seen.rates.rbegin()->first;
    if (epochs >= warm_up) rates[epochs] = rate;
  }
  return rates;
}

constexpr double step_rounding = 1e-4;

bool is_near(double rate, double declared) {
  return std::abs(rate - declared) <= 10 * step_rounding * declared;
}

Finding check_steps(const Curve& rates, const RateIntent& intent, double slack) {
  const auto declared = [&](double epochs) {
    return std::prev(intent.steps.upper_bound(std::max(0.0, epochs)))->second;
  };
  for (const auto& [epochs, rate] : rates) {
    if (is_near(rate, declared(epochs)) || is_near(rate, declared(epochs - slack)) ||
        is_near(rate, declared(epochs + slack)))
      continue;
    return Finding::of(false, fmt::format("After {:.3g} epochs the rate is {:.4g}, not {:.4g}.",
                                          epochs, rate, declared(epochs)));
  }
  return Finding::of(true, "The rate of every step is the declared one.");
}

Finding check_course(const Curve& rates, bool is_constant) {
  const double first = rates.begin()->second;
  double lowest = first;
  for (const auto& [epochs, rate] : rates) {
    if (!(rate <= lowest * (1 + step_rounding)) || (is_constant && !is_near(rate, first)))
      return Finding::of(
          false, fmt::format("After {:.3g} epochs the rate goes from {:.4g} to {:.4g}.", epochs,
                             lowest, rate));
    lowest = std::min(lowest, rate);
  }
  if (!(first > 0))
    return Finding::of(false, fmt::format("The rate is {:.4g} from the start.", first));
  if (is_constant) return Finding::of(true, fmt::format("The rate is {:.4g} throughout.", first));
  if (is_near(lowest, first))
    throw Undecided(
        fmt::format("the rate stays at {:.4g}; the run may end before it is meant to fall", first));
  return Finding::of(
      true, fmt::format("The rate falls from {:.4g} to {:.4g}, and never rises.", first, lowest));
}

Finding check_rate(const Study& study) {
  const RateIntent intent = study.settings.intent.rate.value_or(RateIntent());
  const Observation& seen = study.lab.observe({});
  const Curve rates = rates_by_epoch(seen, intent.warm_up);
  if (rates.empty()) throw Undecided("training ends before there is a rate to judge");
  // A scheduler may act a step before or after the epoch's end.
  const double slack =
      std::max(0.1, 2 * static_cast<double>(seen.epochs) / seen.rates.rbegin()->first);
  Finding finding = intent.kind == RateIntent::Kind::steps
                        ? check_steps(rates, intent, slack)
                        : check_course(rates, intent.kind == RateIntent::Kind::constant);
  finding.details["rates"] = describe_curve(seen.rates);
  return finding;
}

}  // namespace

std::vector<Check> optimization_checks() {
  return {
      {.claim = {"penalty", "behaviour",
                 "The L2 penalty pulls the weights to 0, as strongly as declared.",
                 "A wrong sign, factor or operator in the loss, or a penalty that is never added "
                 "or is cut off from the gradient."},
       .obstacle =
           [](const Study& study) {
             return study.settings.intent.has_l2_penalty ? unless_steps(study)
                                                         : "Declare 'l2_penalty' under 'intent'.";
           },
       .trials = inspection_trials,
       .run = check_penalty},
      {.claim =
           {"learning_rate", "behaviour", "The learning rate follows its declared course.",
            "A wrong operator in the schedule, or a scheduler that is stepped too often or never."},
       .stage = Check::Stage::trained_model,
       .obstacle =
           [](const Study& study) {
             return study.settings.intent.rate ? unless_steps(study)
                                               : "Declare 'learning_rate' under 'intent'.";
           },
       .trials = [](const Study&) { return std::vector<Trial>(1); },
       .run = check_rate},
  };
}

}  // namespace deepassay::metamorphic
