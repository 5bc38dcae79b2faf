// These checks are the four metamorphic relations for support vector machines.
#include <algorithm>
#include <cmath>

#include "data/sample_space.hpp"
#include "data/view.hpp"
#include "methods/metamorphic/checks/preconditions.hpp"
#include "training/trials/sets.hpp"

namespace deepassay::metamorphic {
namespace {

Obstacle unless_kernel(const CheckContext& context, const std::string& needed) {
  const std::string kernel = context.settings.intent.kernel.value_or(context.script.kernel);
  if (context.trainer.has_steps) return "It is for support vector machines.";
  if (kernel.empty())
    return "It is for support vector machines; if this is one, declare 'kernel' under 'intent'.";
  if (!needed.empty() && kernel != needed) return fmt::format("It is for the kernel {}.", needed);
  return std::nullopt;
}

Trial shifted(double constant) {
  return {TrialLength::whole,
          fmt::format("shifted by {}", constant),
          {.kind = TableChange::Kind::shift, .offset = constant}};
}

/// The first trial is the unchanged one.
CheckAnswer check_same_outputs(const CheckContext& context, const std::vector<Trial>& trials) {
  const std::vector<const Observation*> seen = context.trials.observe_all(trials);
  const Observation& source = *seen[0];
  const std::size_t rows = source.targets.size();
  std::size_t most = 0;
  for (const Observation* follow_up : std::span(seen).subspan(1)) {
    if (source.divergence || follow_up->divergence) throw Undecided("its training diverged");
    const bool is_alike =
        are_prepared_alike(source, *follow_up, "test", &InputMoments::variance).value_or(false) &&
        are_prepared_alike(source, *follow_up, "train", &InputMoments::variance).value_or(true);
    if (!is_alike && !context.settings.intent.is_symmetric) {
      return CheckAnswer(
          CheckVerdict::not_applicable,
          "The program selects or scales the changed data differently, as by the position of a row "
          "or a column. If it should not, declare 'symmetric' under 'intent'.");
    }
    if (follow_up->targets != source.targets)
      return CheckAnswer::of(
          false, "The test labels that it reads change, though those in the files do not.");
    std::size_t changed = 0;
    for (std::size_t row = 0; row < rows; ++row)
      changed += source.test.classes[row] != follow_up->test.classes[row] ? 1 : 0;
    most = std::max(most, changed);
  }
  // The solver stops within a tolerance, so a few close votes can flip.
  const bool holds = most <= 2 + (rows / 50);
  if (!holds) require_determinism(context);
  return CheckAnswer::of(holds, fmt::format("{} of {} test predictions change.", most, rows),
                         {.inputs = rows, .violations = most});
}

Check retraining(CheckClaim claim, const std::string& kernel, std::vector<Trial> trials) {
  trials.insert(trials.begin(), Trial());
  return {
      .claim = std::move(claim),
      .obstacle = [kernel](const CheckContext& context) -> Obstacle {
        if (Obstacle obstacle = unless_kernel(context, kernel)) return obstacle;
        if (!context.subject.task.is_classification() || context.subject.graph.inputs.size() > 1)
          return "It is for classifiers with one input.";
        if (!kernel.empty() && !context.data.files().takes_any_type())
          return "The files' format cannot hold the shifted values.";
        return unless_inputs_change(context);
      },
      .trials = [trials](const CheckContext&) { return trials; },
      .run = [trials](const CheckContext& context) { return check_same_outputs(context, trials); },
      .retrains = true};
}

/// Returns x, 2x and 3x. The last bits of x are dropped, so that all three are exact.
std::vector<NamedSet> multiples(const CheckContext& context) {
  // Linearity holds for every row, so a sample is enough and keeps the queries cheap.
  constexpr std::size_t most_rows = 500;
  // A float has 24 significant bits, which leaves room for the two that tripling adds.
  constexpr int kept_bits = 20;
  const std::shared_ptr<const Dataset> data =
      rows_of(*context.subject.test(), drawn_rows(*context.subject.test(), most_rows));
  std::vector<NamedSet> queries;
  for (const float factor : {1.0F, 2.0F, 3.0F}) {
    std::vector<float> samples = stored_samples(data->inputs()[0], index_range(0, data->rows()));
    for (float& value : samples) {
      int exponent = 0;
      const float whole = std::round(std::ldexp(std::frexp(value, &exponent), kept_bits));
      value = factor * std::ldexp(whole, exponent - kept_bits);
    }
    queries.push_back({"multiple", with_samples(*data, std::move(samples))});
  }
  return queries;
}

CheckAnswer check_linearity(const CheckContext& context) {
  // The inputs are exact and the decision values are doubles, so only their rounding is allowed.
  constexpr double rounding = 1e-9;
  std::vector<std::vector<double>> values;
  for (const NamedSet& query : multiples(context))
    values.push_back(doubles_of(context.trials.answer(query).decisions));
  if (values[0].empty())
    return CheckAnswer(CheckVerdict::not_applicable,
                       "The program gives no decision values for pairs of classes.");
  double scale = 1;
  double bend = 0;
  for (std::size_t i = 0; i < values[0].size(); ++i) {
    scale = std::max(scale, std::abs(values[2][i]));
    bend = std::max(bend, std::abs(values[2][i] - (2 * values[1][i]) + values[0][i]));
  }
  return CheckAnswer::of(
      bend <= rounding * scale,
      fmt::format("Over {} decision values, the two differences are at most {:.2g} apart.",
                  values[0].size(), bend),
      {.largest_change = bend});
}

}  // namespace

std::vector<Check> svm_checks() {
  const std::string wrong_column =
      "Labels taken from a column of features, or a kernel that treats the features unequally.";
  return {
      retraining(
          {"svm_features", CheckKind::relation,
           "Permuting the features of all data alike changes no prediction.", wrong_column},
          "", {{TrialLength::whole, "features permuted", {TableChange::Kind::permute_features}}}),
      retraining(
          {"svm_rows", CheckKind::relation, "Shuffling the training rows changes no prediction.",
           "Inputs and labels that are sorted or sliced apart, or a solver that stops too soon."},
          "", {{TrialLength::whole, "rows shuffled", {TableChange::Kind::shuffle_training_rows}}}),
      retraining({"svm_shift", CheckKind::relation,
                  "With an RBF kernel, adding a constant to all features changes no prediction.",
                  wrong_column},
                 "rbf", {shifted(7), shifted(143)}),
      {.claim = {"svm_linearity", CheckKind::relation,
                 "With a linear kernel, every decision value has D(2x) - D(x) = D(3x) - D(2x).",
                 "Another kernel than the intended one, or a step before it that is not linear."},
       .obstacle = [](const CheckContext& context) { return unless_kernel(context, "linear"); },
       .run = check_linearity,
       .queries = multiples}};
}

}  // namespace deepassay::metamorphic
