// MR-3 and MR-4: a program that standardises each input cannot tell its scale or offset.
#include "methods/metamorphic/checks/standardization.hpp"

#include <algorithm>
#include <array>
#include <cmath>

#include "methods/metamorphic/checks/preconditions.hpp"

namespace deepassay::metamorphic {
namespace {

constexpr std::array published_factors{1.0 / 2, 1.0 / 3, 2.0, 3.0, 19.0, 30.0};

Trial on_test_samples(std::string name, TableChange change) {
  return {TrialLength::none, std::move(name), std::move(change), true};
}

/// Whether at least a tenth of the test samples reach the floor, and so are changed.
bool enough_reach(const CheckContext& context, double floor) {
  std::size_t rows = 0;
  std::size_t reaching = 0;
  for (const DataTable& table : context.data.tables()) {
    if (!table.is_test) continue;
    const std::vector<double> values = doubles_of(table.x);
    const std::size_t size = table.sample_size();
    for (std::size_t first = 0; first < values.size(); first += size, ++rows)
      reaching += reaches_floor(std::span(values).subspan(first, size), floor) ? 1 : 0;
  }
  return 10 * reaching >= rows;
}

/// Every trial here must give the same test loss as the first.
struct ScalingTrials {
  std::vector<Trial> trials;
  std::string_view words;
  double floor;
};

ScalingTrials in_floats(const CheckContext& context, bool scales) {
  if (!scales) {
    return {{context.data.model_trial(),
             on_test_samples("standardised",
                             {.kind = TableChange::Kind::standardize_test, .floor = 1})},
            "standardised beforehand",
            1};
  }
  // A sample must still reach the floor of 1 after the smallest factor, 1/3.
  ScalingTrials scaling{{context.data.model_trial()}, "multiplied by factors from 1/3 to 30", 3};
  // Each image gets one of the factors, and with --full each of them in turn.
  TableChange change{.kind = TableChange::Kind::scale_test,
                     .factors = {published_factors.begin(), published_factors.end()},
                     .floor = scaling.floor};
  for (std::size_t turn = 0; turn < (context.settings.full ? published_factors.size() : 1);
       ++turn) {
    scaling.trials.push_back(on_test_samples(fmt::format("scaled {}", turn), change));
    std::ranges::rotate(change.factors, change.factors.begin() + 1);
  }
  return scaling;
}

/// A third of each byte, rounded once for all, can be multiplied and shifted without rounding.
ScalingTrials in_bytes(const CheckContext& context, bool scales) {
  // The higher floor also holds for a script that first divides the bytes by 255.
  const double floor = enough_reach(context, 4 * 255) ? 4 * 255 : 4;
  const auto thirds = [floor](std::string name, std::vector<double> factors, double offset) {
    return on_test_samples(std::move(name), {.kind = TableChange::Kind::scale_test_thirds,
                                             .factors = std::move(factors),
                                             .offset = offset,
                                             .floor = floor});
  };
  return {{thirds("thirds", {1, 1}, 0),
           scales ? thirds("thirds scaled", {2, 3}, 0) : thirds("thirds shifted", {2, 2}, 40)},
          scales ? "darkened, and then doubled or tripled"
                 : "darkened, and then doubled and brightened",
          floor};
}

bool holds_bytes(const CheckContext& context) {
  return std::ranges::all_of(context.data.tables(), [](const DataTable& table) {
    return !table.is_test || table.x.dtype() == DType::u8 ||
           std::ranges::all_of(doubles_of(table.x), [](double value) {
             return value >= 0 && value <= 255 && value == std::floor(value);
           });
  });
}

ScalingTrials first_scaling(const CheckContext& context, bool scales) {
  return context.data.files().takes_any_type() ? in_floats(context, scales)
                                               : in_bytes(context, scales);
}

CheckAnswer judge(const CheckContext& context, const ScalingTrials& scaling) {
  if (!enough_reach(context, scaling.floor))
    throw Undecided("nearly all test inputs are almost flat");
  const std::vector<const Observation*> seen = context.trials.observe_all(scaling.trials);
  const double source = seen[0]->test_loss();
  if (!std::isfinite(source)) throw Undecided("the test loss is not finite");
  double furthest = source;
  for (const Observation* follow_up : seen) {
    if (!std::isnan(furthest) &&
        !(std::abs(follow_up->test_loss() - source) <= std::abs(furthest - source)))
      furthest = follow_up->test_loss();
  }
  const bool is_identical = std::ranges::all_of(
      seen, [&](const Observation* other) { return other->test.outputs == seen[0]->test.outputs; });
  if (is_identical && !context.trainer.takes_inputs && !follows_test_labels(context))
    throw Undecided("the last evaluation that was seen does not use the test files");
  return CheckAnswer::of(
      !has_moved(source, furthest),
      fmt::format("With the test inputs {}, the loss goes from {:.6g} to {:.6g}.", scaling.words,
                  source, furthest),
      {.source_loss = source, .loss = furthest});
}

CheckAnswer check_scaling(const CheckContext& context, bool scales) {
  const ScalingTrials scaling = first_scaling(context, scales);
  if (!context.data.has_files() || !context.data.files().takes_any_type() || !holds_bytes(context))
    return judge(context, scaling);
  // A script may rightly count on its file holding bytes, so an alarm must stand with bytes too.
  try {
    if (CheckAnswer answer = judge(context, scaling); answer.verdict == CheckVerdict::pass)
      return answer;
  } catch (const Undecided&) {
    return judge(context, in_bytes(context, scales));
  }
  return judge(context, in_bytes(context, scales));
}

Obstacle unless_standardized(const CheckContext& context) {
  if (!context.settings.intent.standardizes_each_input)
    return "It holds only if each input is standardised on its own; if so, declare "
           "'standardizes_each_input' under 'intent'.";
  if (Obstacle obstacle = unless_inputs_change(context)) return obstacle;
  if (!context.data.files().takes_any_type() && !holds_bytes(context))
    return "The test files hold neither bytes nor, in their format, fractions.";
  return unless_test_changes(context);
}

Check scaling_relation(CheckClaim claim, bool scales) {
  return {.claim = std::move(claim),
          .obstacle = unless_standardized,
          .trials =
              [scales](const CheckContext& context) {
                std::vector<Trial> trials = first_scaling(context, scales).trials;
                trials.push_back(context.data.model_trial());
                return trials;
              },
          .run = [scales](const CheckContext& context) { return check_scaling(context, scales); }};
}

}  // namespace

bool has_moved(double source_loss, double loss) {
  // Standardising rescaled floats rounds differently. The absolute bound serves losses near 0.
  constexpr double relative = 1e-3;
  constexpr double absolute = 1e-6;
  return !(std::abs(loss - source_loss) <= std::max(absolute, relative * std::abs(source_loss)));
}

std::vector<Check> standardization_checks() {
  const std::string cause =
      "Standardisation that is missing, incomplete or taken over the wrong axes, or test inputs "
      "that are padded or augmented before it.";
  return {scaling_relation(
              {"normalize", CheckKind::relation,
               "MR-3: normalising the test inputs beforehand leaves the loss the same.", cause},
              false),
          scaling_relation(
              {"scale", CheckKind::relation,
               "MR-4: multiplying the test inputs by a constant leaves the loss the same.", cause},
              true)};
}

}  // namespace deepassay::metamorphic
