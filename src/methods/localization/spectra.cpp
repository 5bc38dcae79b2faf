#include "methods/localization/spectra.hpp"

#include <algorithm>

#include "core/not_applicable.hpp"
#include "core/parallel.hpp"
#include "core/registry.hpp"
#include "data/view.hpp"
#include "training/edits/neurons.hpp"

namespace deepassay::localization {
namespace {

/// More groups would bring the bootstrap closer to one of single inputs, and take more memory.
constexpr std::size_t groups_in_cell = 20;
/// A count (one neuron in one group) takes up to 12 bytes, so this limit bounds them to 2.4 GB.
constexpr std::size_t most_counts = 200'000'000;

/// The output layer is the last that mixes values, since normalisations and scalings may follow it.
bool mixes_values(const PlannedLayer& planned) {
  return has_neurons(planned.context.layer) || planned.context.layer.traits().recurrent ||
         std::ranges::any_of(planned.plan.parameters, [](const ParameterSpec& parameter) {
           return std::ranges::count_if(parameter.shape, [](auto length) { return length > 1; }) >
                  1;
         });
}

void count_active(std::span<const float> values, ActivationCounts& counts) {
  ++counts.inputs;
  for (std::size_t i = 0; i < values.size(); ++i) counts.active[i] += values[i] > 0 ? 1 : 0;
}

}  // namespace

std::vector<engine::ProbedLayer> counted_layers(const Graph& graph) {
  std::vector<PlannedLayer> planned = plan_graph(graph);
  while (!planned.empty() && !mixes_values(planned.back())) planned.pop_back();
  const auto first_use = [](const Layer& layer) {
    return layer.shares.empty() ? layer.name : layer.shares;
  };
  std::vector<engine::ProbedLayer> layers;
  std::size_t neurons = 0;
  for (const auto& [context, plan] : planned) {
    const Layer& layer = context.layer;
    if (!has_neurons(layer) || first_use(layer) == first_use(planned.back().context.layer))
      continue;
    if (engine::ProbedLayer* shared = find_named(layers, first_use(layer))) {
      shared->uses.push_back(layer.name);
      continue;
    }
    const bool channels_first = !layer.traits().dense && context.layout == Layout::channels_first;
    const std::size_t axis = channels_first ? 0 : plan.output.size() - 1;
    const std::size_t count = layer.outline ? neuron_layers(graph, {layer.name})[0].neurons
                                            : static_cast<std::size_t>(plan.output[axis]);
    layers.push_back({first_use(layer), {layer.name}, neurons, count, channels_first});
    neurons += count;
  }
  if (layers.empty()) {
    throw NotApplicable(
        "the model has no dense layer or convolution before its output layer, so it has no "
        "neurons to rank; recurrent, attention and embedding layers are not counted");
  }
  return layers;
}

struct Spectra::BatchReading {
  std::span<const std::size_t> rows;
  engine::ProbeOutputs answers;
  std::vector<Judgement> judgements;
  /// Blame covers only the failing rows that are counted, in their order.
  std::vector<float> blame;
};

Spectra::Spectra(const Evaluator& evaluator, const LocalizationSettings& settings)
    : neurons_(evaluator.model().neuron_count()),
      only_label_(settings.focus.label),
      seed_count_(settings.seed_inputs),
      needs_blame_(settings.formulas.empty() ||
                   std::ranges::any_of(settings.formulas, &Formula::needs_gradients)),
      ever_active_{.active = std::vector<std::uint32_t>(neurons_)} {
  const std::vector<std::size_t> rows = index_range(0, evaluator.data().rows());
  const std::vector<std::span<const std::size_t>> parts = evaluator.parts(rows);
  // Parts are read side by side but added in order, so sums do not depend on the workers.
  const std::size_t wave = 4 * static_cast<std::size_t>(evaluator.workers());
  for (std::size_t first = 0; first < parts.size(); first += wave) {
    std::vector<BatchReading> readings(std::min(wave, parts.size() - first));
    for_each_index(readings.size(), evaluator.workers(),
                   [&](std::size_t i) { readings[i] = read(evaluator, parts[first + i]); });
    for (const BatchReading& reading : readings) add(evaluator, reading);
  }
}

Spectra::BatchReading Spectra::read(const Evaluator& evaluator,
                                    std::span<const std::size_t> rows) const {
  BatchReading reading{rows, evaluator.model().answer_with_neurons(evaluator.batch(rows))};
  reading.judgements = evaluator.judge(reading.answers, rows);
  std::vector<std::size_t> failing;
  std::vector<float> targets;
  for (std::size_t i = 0; needs_blame_ && i < rows.size(); ++i) {
    if (!reading.judgements[i].fails || (only_label_ && evaluator.label(rows[i]) != only_label_))
      continue;
    failing.push_back(rows[i]);
    std::ranges::copy(evaluator.target(rows[i]), std::back_inserter(targets));
  }
  if (!failing.empty()) reading.blame = evaluator.model().blame(evaluator.batch(failing), targets);
  return reading;
}

ActivationCounts& Spectra::next_group(Cell& cell) {
  const std::size_t group = (cell.rows.size() - 1) % groups_in_cell;
  if (group < cell.groups.size()) return cell.groups[group];
  if (++groups_ * neurons_ > most_counts) {
    throw NotApplicable(
        "the spectra of {} neurons for so many classes and confusions pass the limit of {} "
        "counts; name one class with --class",
        neurons_, most_counts);
  }
  return cell.groups.emplace_back(ActivationCounts{.active = std::vector<std::uint32_t>(neurons_)});
}

void Spectra::add(const Evaluator& evaluator, const BatchReading& reading) {
  std::span<const float> blame = reading.blame;
  for (std::size_t i = 0; i < reading.rows.size(); ++i) {
    const std::size_t row = reading.rows[i];
    const std::size_t label = evaluator.label(row);
    const Judgement& judgement = reading.judgements[i];
    const auto values = std::span(reading.answers.neurons).subspan(i * neurons_, neurons_);
    Cell& cell = cells_[{judgement.fails, label, judgement.predicted}];
    cell.rows.push_back(row);
    cell.loss += judgement.loss;
    count_active(std::span(reading.answers.peaks).subspan(i * neurons_, neurons_), ever_active_);
    if (only_label_ && label != only_label_) continue;
    ActivationCounts& group = next_group(cell);
    count_active(values, group);
    if (judgement.fails && needs_blame_) {
      group.blame.resize(2 * neurons_);
      std::ranges::transform(group.blame, blame, group.blame.begin(), std::plus<>());
      blame = blame.subspan(group.blame.size());
    }
    if (!judgement.fails && evaluator.task().is_classification())
      offer_as_seed(row, label, evaluator.log_probabilities(reading.answers, i));
  }
}

void Spectra::offer_as_seed(std::size_t row, std::size_t label,
                            std::span<const double> log_probabilities) {
  std::vector<std::vector<Nearness>>& lists = nearest_[label];
  lists.resize(log_probabilities.size());
  for (std::size_t other = 0; other < lists.size(); ++other) {
    std::vector<Nearness>& list = lists[other];
    const Nearness offered(-log_probabilities[other], row);
    if (list.size() == seed_count_) {
      if (offered > list.back()) continue;
      list.pop_back();
    }
    list.insert(std::ranges::upper_bound(list, offered), offered);
  }
}

std::vector<const Spectra::Cell*> Spectra::cells_of(const Focus& focus, bool failing) const {
  std::vector<const Cell*> found;
  for (auto at = cells_.lower_bound({failing, focus.label.value_or(0), 0}); at != cells_.end();
       ++at) {
    const Key& key = at->first;
    if (key.fails != failing || (focus.label && key.label != focus.label)) break;
    if (!failing || !focus.predicted || key.predicted == focus.predicted)
      found.push_back(&at->second);
  }
  return found;
}

std::vector<std::size_t> Spectra::rows_of(const Focus& focus, bool failing) const {
  std::vector<std::size_t> rows;
  for (const Cell* cell : cells_of(focus, failing))
    rows.insert(rows.end(), cell->rows.begin(), cell->rows.end());
  std::ranges::sort(rows);
  return rows;
}

std::size_t Spectra::count(const Focus& focus, bool failing) const {
  std::size_t inputs = 0;
  for (const Cell* cell : cells_of(focus, failing)) inputs += cell->rows.size();
  return inputs;
}

Spectrum Spectra::spectrum(const Focus& focus) const {
  const auto sum = [&](bool failing) {
    ActivationCounts counts{.active = std::vector<std::uint32_t>(neurons_)};
    for (const Cell* cell : cells_of(focus, failing)) {
      for (const ActivationCounts& group : cell->groups) counts.add(group);
    }
    return counts;
  };
  return {sum(true), sum(false)};
}

std::vector<std::size_t> Spectra::nearest_rows(std::size_t label, std::size_t other) const {
  std::vector<std::size_t> rows;
  const auto found = nearest_.find(label);
  if (found == nearest_.end()) return rows;
  for (const Nearness& near : found->second[other]) rows.push_back(near.second);
  return rows;
}

}  // namespace deepassay::localization
