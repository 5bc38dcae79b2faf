// The four relations for support vector machines.
#include <algorithm>
#include <cmath>

#include "data/view.hpp"
#include "methods/metamorphic/checks/preconditions.hpp"
#include "methods/metamorphic/sets.hpp"

namespace deepassay::metamorphic {
namespace {

std::string kernel_of(const Study& study) {
  const Json found = study.surveyed("kernel");
  return study.settings.intent.kernel.value_or(found.is_string() ? found.get<std::string>() : "");
}

Obstacle unless_kernel(const Study& study, const std::string& needed) {
  const std::string kernel = kernel_of(study);
  if (has_steps(study.subject)) return "It is for support vector machines.";
  if (kernel.empty())
    return "It is for support vector machines; if this is one, declare 'kernel' under 'intent'.";
  if (!needed.empty() && kernel != needed) return fmt::format("It is for the kernel {}.", needed);
  return std::nullopt;
}

std::vector<std::size_t> shuffled(std::size_t count, std::size_t number) {
  std::vector<std::size_t> order = index_range(0, count);
  Random(Stream(number).child("order")).shuffle(order);
  return order;
}

/// No feature keeps its place, so that any that is taken for the label is replaced.
void permute_features(Table& table) {
  const std::vector<std::size_t> cycle = shuffled(table.sample_size(), 0);
  std::vector<std::size_t> order(cycle.size());
  for (std::size_t i = 0; i < cycle.size(); ++i) order[cycle[i]] = cycle[(i + 1) % cycle.size()];
  reorder_elements(table, order);
}

/// The classes still appear in the same order, by which a script may number them.
void shuffle_rows(Table& table) {
  if (table.is_test) return;
  const std::vector<std::size_t> firsts = first_appearances(table);
  std::vector<std::size_t> order = firsts;
  for (const std::size_t row : shuffled(table.y.rows(), table.index)) {
    if (!std::ranges::binary_search(firsts, row)) order.push_back(row);
  }
  reorder_rows(table, order);
}

Trial shifted(double constant) {
  return {Length::whole, fmt::format("shifted by {}", constant), [constant](Table& table) {
            rewrite_samples(table, DType::f64, [&](std::span<double> sample, std::size_t) {
              for (double& value : sample) value += constant;
            });
          }};
}

bool has_same_training_variance(const Observation& one, const Observation& other) {
  const Json::json_pointer place("/moments/train/variance");
  const double variance = one.facts.value(place, 0.0);
  return std::abs(variance - other.facts.value(place, 0.0)) <= 1e-4 * variance;
}

/// The first trial is the unchanged one.
Finding check_same_outputs(const Study& study, const std::vector<Trial>& trials) {
  const std::vector<const Observation*> seen = study.lab.observe_all(trials);
  const Observation& source = *seen[0];
  const std::size_t rows = source.targets.size();
  std::size_t most = 0;
  for (const Observation* follow_up : std::span(seen).subspan(1)) {
    if (source.divergence || follow_up->divergence) throw Undecided("its training diverged");
    const bool is_alike = are_prepared_alike(source, *follow_up, "variance") &&
                          has_same_training_variance(source, *follow_up);
    if (!is_alike && !study.settings.intent.is_symmetric) {
      return Finding::not_applicable(
          "The program selects or scales the changed data differently, as by the position of a row "
          "or a column. If it should not, declare 'symmetric' under 'intent'.");
    }
    if (follow_up->targets != source.targets)
      return Finding::of(false,
                         "The test labels that it reads change, though those in the files do not.");
    std::size_t changed = 0;
    for (std::size_t row = 0; row < rows; ++row)
      changed += source.test.classes[row] != follow_up->test.classes[row] ? 1 : 0;
    most = std::max(most, changed);
  }
  // The solver stops within a tolerance, so a few close votes can flip.
  const bool holds = most <= 2 + (rows / 50);
  if (!holds) require_determinism(study);
  return Finding::of(holds, fmt::format("{} of {} test predictions change.", most, rows),
                     {{"inputs", rows}, {"violations", most}});
}

Check retraining(Claim claim, const std::string& kernel, std::vector<Trial> trials) {
  trials.insert(trials.begin(), Trial());
  return {.claim = std::move(claim),
          .stage = Check::Stage::retraining,
          .obstacle = [kernel](const Study& study) -> Obstacle {
            if (Obstacle obstacle = unless_kernel(study, kernel)) return obstacle;
            if (!study.subject.task.is_classification() || study.subject.graph.inputs.size() > 1)
              return "It is for classifiers with one input.";
            if (!kernel.empty() && !study.lab.files().takes_any_type())
              return "The files' format cannot hold the shifted values.";
            return unless_inputs_change(study);
          },
          .trials = [trials](const Study&) { return trials; },
          .run = [trials](const Study& study) { return check_same_outputs(study, trials); }};
}

/// x, 2x and 3x. The last bits of x are dropped, so that all three are exact.
std::vector<NamedSet> multiples(const Study& study) {
  constexpr std::size_t most_rows = 500;
  constexpr int kept_bits = 20;
  const std::shared_ptr<const Dataset> data =
      rows_of(*study.subject.test(), drawn_rows(*study.subject.test(), most_rows));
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

Finding check_linearity(const Study& study) {
  constexpr double rounding = 1e-9;
  std::vector<std::vector<double>> values;
  for (const NamedSet& query : multiples(study))
    values.push_back(doubles_of(study.lab.answers(query).decisions));
  if (values[0].empty())
    return Finding::not_applicable("The program gives no decision values for pairs of classes.");
  double scale = 1;
  double bend = 0;
  for (std::size_t i = 0; i < values[0].size(); ++i) {
    scale = std::max(scale, std::abs(values[2][i]));
    bend = std::max(bend, std::abs(values[2][i] - (2 * values[1][i]) + values[0][i]));
  }
  return Finding::of(
      bend <= rounding * scale,
      fmt::format("Over {} decision values, the two differences are at most {:.2g} apart.",
                  values[0].size(), bend),
      {{"largest_change", json_number(bend)}});
}

}  // namespace

std::vector<Check> svm_checks() {
  const std::string wrong_column =
      "Labels taken from a column of features, or a kernel that treats the features unequally.";
  return {
      retraining({"svm_features", "relation",
                  "Permuting the features of all data alike changes no prediction.", wrong_column},
                 "", {{Length::whole, "features permuted", permute_features}}),
      retraining(
          {"svm_rows", "relation", "Shuffling the training rows changes no prediction.",
           "Inputs and labels that are sorted or sliced apart, or a solver that stops too soon."},
          "", {{Length::whole, "rows shuffled", shuffle_rows}}),
      retraining({"svm_shift", "relation",
                  "With an RBF kernel, adding a constant to all features changes no prediction.",
                  wrong_column},
                 "rbf", {shifted(7), shifted(143)}),
      {.claim = {"svm_linearity", "relation",
                 "With a linear kernel, every decision value has D(2x) - D(x) = D(3x) - D(2x).",
                 "Another kernel than the intended one, or a step before it that is not linear."},
       .stage = Check::Stage::trained_model,
       .obstacle = [](const Study& study) { return unless_kernel(study, "linear"); },
       .trials = trained_model_trials,
       .run = check_linearity,
       .queries = multiples}};
}

}  // namespace deepassay::metamorphic
