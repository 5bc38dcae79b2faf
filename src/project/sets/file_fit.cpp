#include "project/sets/file_fit.hpp"

#include <algorithm>
#include <cmath>
#include <map>
#include <numeric>

#include "core/folder.hpp"
#include "engine/engine.hpp"
#include "formats/bytes.hpp"
#include "project/sets/targets.hpp"
#include "stats/describe.hpp"

namespace deepassay {
namespace {

/// The cost of one row is capped. Otherwise a few extreme outputs would inflate the standard error,
/// and hide a real difference between two readings.
constexpr double most_cost = 10;

/// Returns each row's cross-entropy, with the logits multiplied by `factor`, and with the fraction
/// `smoothing` of each label spread over all classes.
Costs cross_entropies(std::span<const float> logits, std::span<const float> targets, double factor,
                      double smoothing) {
  const std::size_t classes = logits.size() / targets.size();
  Costs costs;
  for (const float target : targets) {
    const std::span<const float> row = logits.subspan(costs.size() * classes, classes);
    const double top = std::ranges::max(row);
    double total = 0;
    double mean = 0;
    for (const float logit : row) {
      total += std::exp(factor * (logit - top));
      mean += logit / static_cast<double>(classes);
    }
    const double aimed =
        ((1 - smoothing) * row[static_cast<std::size_t>(target)]) + (smoothing * mean);
    costs.push_back(std::log(total) + (factor * (top - aimed)));
  }
  return costs;
}

/// Returns the cross-entropies after temperature scaling, with the best factor from 1/64 to
/// `largest`. The mean is convex in the factor, so the search stops once a step is no better.
Costs calibrated(std::span<const float> logits, std::span<const float> targets, double largest,
                 double smoothing) {
  Costs best = cross_entropies(logits, targets, largest, smoothing);
  for (int step = 1; largest * std::exp2(-step / 2.0) >= 1.0 / 64; ++step) {
    Costs next = cross_entropies(logits, targets, largest * std::exp2(-step / 2.0), smoothing);
    if (!(stats::mean(next) < stats::mean(best))) break;
    best = std::move(next);
  }
  return best;
}

/// For data that lack some of the model's classes, puts each class at the output that most of its
/// rows get. Returns nothing unless those outputs all differ.
Names order_by_predictions(const Task& task, std::span<const float> logits,
                           std::span<const float> targets) {
  const std::vector<std::size_t> predicted = predicted_classes(logits, task.classes);
  std::vector<std::map<std::size_t, std::size_t>> votes(task.class_names.size());
  for (std::size_t row = 0; row < targets.size(); ++row)
    ++votes[static_cast<std::size_t>(targets[row])][predicted[row]];
  Names order(task.classes);
  for (std::size_t label = 0; label < votes.size(); ++label) {
    const auto rows = std::ranges::count(targets, static_cast<float>(label));
    const auto most = std::ranges::find_if(
        votes[label], [&](const auto& vote) { return std::cmp_greater(2 * vote.second, rows); });
    if (most == votes[label].end() || !order[most->first].empty()) return {};
    order[most->first] = task.class_names[label];
  }
  for (std::size_t output = 0; output < order.size(); ++output) {
    if (order[output].empty()) order[output] = fmt::format("output {}", output);
  }
  return order;
}

bool is_before_as_number(const std::string& left, const std::string& right) {
  const std::optional<double> first = parse_number(left);
  const std::optional<double> second = parse_number(right);
  const auto is_negative = [](std::optional<double> number) { return number && *number < 0; };
  if (is_negative(first) != is_negative(second)) return is_negative(first);
  return is_negative(first) ? first < second : naturally_before(left, right);
}

}  // namespace

std::vector<float> file_outputs(const Subject& subject, const DataView& view) {
  const Task& task = subject.task;
  Graph graph = subject.graph;
  const std::string last = graph.output_activation();
  const bool is_cut =
      task.is_classification() && (last == "softmax" || last == "sigmoid" || last == "tanh");
  if (is_cut) {
    graph.outputs = {graph.layer(graph.outputs[0]).inputs[0]};
    graph = needed_for_first_output(graph);
  }
  const Loss any{"mean_squared_error"};
  const Outcomes outcomes = engine::evaluate({graph, subject.file_weights, task, any}, view, {});
  if (task.is_regression()) return outcomes.outputs;
  if (!task.is_classification()) {
    std::vector<float> errors(view.size());
    for (std::size_t row = 0; row < view.size(); ++row)
      errors[row] = static_cast<float>(outcomes.error(task, row, view.target(row)));
    return errors;
  }
  const std::string function = final_function(subject.graph);
  const bool are_probabilities = !is_cut && (function == "softmax" || function == "sigmoid");
  const auto log = [](float probability) { return std::log(std::max(probability, 1e-30F)); };
  std::vector<float> logits;
  for (const float output : outcomes.outputs) {
    if (task.outputs == 1 && are_probabilities) logits.push_back(log(1 - output));
    if (task.outputs == 1 && !are_probabilities) logits.push_back(is_cut ? 0 : task.threshold);
    logits.push_back(are_probabilities ? log(output) : output);
  }
  return logits;
}

std::vector<std::size_t> predicted_classes(std::span<const float> logits, std::size_t classes) {
  std::vector<std::size_t> predicted;
  for (std::size_t first = 0; first < logits.size(); first += classes)
    predicted.push_back(Task().predicted_class(logits.subspan(first, classes)));
  return predicted;
}

Costs classification_costs(std::span<const float> logits, std::span<const float> targets) {
  // With smoothed labels, even a classifier that is always right has a best factor. It then costs
  // least where its margins are even, as they are on the inputs that it was trained with.
  Costs costs = calibrated(logits, targets, 8, 0.1);
  // The uncalibrated loss counts too, so that confident mistakes are penalised.
  const Costs plain = cross_entropies(logits, targets, 1, 0);
  const Costs softened = calibrated(logits, targets, 1, 0);
  for (std::size_t row = 0; row < costs.size(); ++row)
    costs[row] = std::fmin(costs[row] + plain[row] - softened[row], most_cost);
  return costs;
}

Costs costs_of_guessing(std::span<const float> targets, std::size_t classes) {
  std::vector<float> counts(classes, 0.5F);
  for (const float target : targets) ++counts[static_cast<std::size_t>(target)];
  std::vector<float> logits;
  while (logits.size() < targets.size() * classes)
    logits.push_back(std::log(counts[logits.size() % classes]));
  return classification_costs(logits, targets);
}

bool is_clearly_lower(const Costs& costs, const Costs& than) {
  if (costs.size() < 2) return false;
  Costs gains(costs.size());
  std::ranges::transform(than, costs, gains.begin(), std::minus());
  const double gain = stats::mean(gains);
  const double error = std::sqrt(stats::sample_variance(gains) / static_cast<double>(gains.size()));
  return gain > 0.05 * stats::mean(than) && gain > 3 * error;
}

std::vector<Names> other_class_orders(const Task& task, std::span<const float> logits,
                                      std::span<const float> targets) {
  const Names& names = task.class_names;
  std::vector<Names> orders;
  const auto add = [&](const Names& order) {
    if (!order.empty() && order != names && std::ranges::count(orders, order) == 0)
      orders.push_back(order);
  };
  Names order = names;
  std::ranges::sort(order);
  add(order);
  std::ranges::sort(order, is_before_as_number);
  add(order);
  // SVHN calls the digit 0 "10". Of two classes, either may be the positive one.
  if (order.size() == 2 || (!order.empty() && order.back() == std::to_string(order.size()))) {
    std::ranges::rotate(order, order.end() - 1);
    add(order);
  }
  if (!names.empty() && names.size() < task.classes)
    add(order_by_predictions(task, logits, targets));
  return orders;
}

std::vector<float> in_class_order(const Names& order, const Task& task,
                                  std::span<const float> targets) {
  std::vector<float> places;
  for (const float target : targets) {
    const auto found = std::ranges::find(order, task.class_name(static_cast<std::size_t>(target)));
    places.push_back(static_cast<float>(found - order.begin()));
  }
  return places;
}

std::vector<float> as_estimates(std::vector<float> logits, std::span<const float> class_labels) {
  const float middle = class_labels.empty() ? 0.5F : (class_labels[0] + class_labels[1]) / 2;
  for (std::size_t at = 0; at < logits.size(); at += 2) logits[at] = middle;
  return logits;
}

}  // namespace deepassay
