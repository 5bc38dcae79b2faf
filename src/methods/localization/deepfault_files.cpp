#include <fmt/ranges.h>

#include <algorithm>

#include "core/folder.hpp"
#include "core/outputs.hpp"
#include "formats/csv_output.hpp"
#include "methods/localization/deepfault_tool.hpp"

namespace deepassay::localization {
namespace {

/// Keras' position of each counted layer, among all layers but the inputs.
class LayerPositions {
 public:
  explicit LayerPositions(const NeuronAnalysis& analysis) : analysis_(analysis) {
    for (const Layer& layer : analysis.evaluator.subject().graph.layers) {
      const std::size_t position = of_owners_.emplace(layer.owner, of_owners_.size()).first->second;
      of_nodes_[layer.name] = position;
    }
  }

  /// Returns "LAYER,INDEX".
  std::string name(std::size_t neuron) const {
    const engine::ProbedLayer& layer = analysis_.layer_of(neuron);
    return fmt::format("{},{}", of_nodes_.at(layer.uses[0]), neuron - layer.first_neuron);
  }

 private:
  const NeuronAnalysis& analysis_;
  std::map<std::string, std::size_t> of_owners_;
  std::map<std::string, std::size_t> of_nodes_;
};

std::string or_minus_one(std::optional<std::size_t> number) {
  return number ? std::to_string(*number) : "-1";
}

/// The tool's file names leave these settings out. We add those that differ from their defaults, so
/// that such runs do not overwrite each other's files.
std::string further_settings(const NeuronAnalysis& analysis) {
  std::string suffix;
  if (analysis.settings.star != LocalizationSettings().star)
    suffix += "_ST" + format_number(analysis.settings.star);
  if (analysis.step() != analysis.usual_step()) suffix += "_SS" + format_number(analysis.step());
  if (analysis.distance() != analysis.usual_distance())
    suffix += "_D" + format_number(analysis.distance());
  return suffix;
}

std::string suspects_csv(const LayerPositions& positions, const RankedFocus& ranked) {
  std::string table = "layer,neuron_idx,FL_score,num_cf,num_uf,num_cs,num_us\n";
  for (std::size_t i = 0; i < ranked.neurons.size(); ++i) {
    const Suspect& suspect = ranked.list.suspects[i];
    table += fmt::format("{},{},{},{},{},{}\n", positions.name(ranked.neurons[i]),
                         suspect.score ? csv_number(*suspect.score) : "", suspect.cf, suspect.uf,
                         suspect.cs, suspect.us);
  }
  return table;
}

/// Writes the first input as the model gets it, one sample a line.
std::string sample_lines(const NeuronAnalysis& analysis, std::span<const NewInput> inputs,
                         bool their_seeds) {
  const Input& first = analysis.evaluator.data().inputs()[0];
  std::string lines;
  for (const NewInput& made : inputs) {
    const Array sample = preprocess_samples(
        first, their_seeds ? stored_samples(first, {&made.seed, 1}) : made.samples[0]);
    lines += fmt::format("{}\n", fmt::join(sample.values<float>(), " "));
  }
  return lines;
}

std::string list_cell(const Names& items) {
  return fmt::format("\"[{}]\"", fmt::join(items, ", "));
}

std::string score_cell(const LossAndAccuracy& score) {
  return list_cell({csv_number(score.loss), csv_number(score.accuracy)});
}

/// Returns a run's cells from the column C on.
std::string run_cells(const NeuronAnalysis& analysis, const LayerPositions& positions,
                      const Focus& focus, const ExperimentRun& run) {
  Names neurons;
  for (const std::size_t neuron : run.suspects)
    neurons.push_back("(" + positions.name(neuron) + ")");
  Names predictions;
  for (const Judgement& judgement : run.judgements)
    predictions.push_back(std::to_string(judgement.predicted));
  const std::ptrdiff_t hits =
      focus.predicted ? std::ranges::count(run.judgements, *focus.predicted, &Judgement::predicted)
                      : -1;
  return fmt::format(
      "{},{},{},{},{},{},{},{},{}", or_minus_one(focus.label), or_minus_one(focus.predicted),
      list_cell(neurons), score_cell(score_of(analysis.spectra, focus)),
      score_cell(score_of(run.judgements)), list_cell(predictions),
      analysis.spectra.count(focus, true), analysis.spectra.count(focus, false), hits);
}

}  // namespace

void export_suspects(const NeuronAnalysis& analysis, std::span<const RankedFocus> ranked,
                     const ExportRequest& request) {
  const LayerPositions positions(analysis);
  const std::string_view formula = analysis.settings.formula().name;
  const std::int64_t top = written_top(analysis.settings.top());
  const Path tables = request.folder / request.dataset / fmt::format("SN{}_{}", top, formula);
  const Path inputs = request.folder / "selected_inputs";
  for (const RankedFocus& one : ranked) {
    const Focus& focus = one.list.focus;
    const std::string name = as_file_name(
        fmt::format("{}_C{}_MC{}_{}_SN{}{}", request.model, or_minus_one(focus.label),
                    or_minus_one(focus.predicted), formula, top, further_settings(analysis)));
    write_output(tables / (name + ".csv"), suspects_csv(positions, one));
    const std::vector<NewInput>& made = one.exact.inputs;
    if (made.empty()) continue;
    write_output(inputs / (name + "_seeds.txt"), sample_lines(analysis, made, true));
    if (request.with_synthesized)
      write_output(inputs / (name + "_synthesized.txt"), sample_lines(analysis, made, false));
  }
}

std::string runs_csv(const std::string& network, const NeuronAnalysis& analysis,
                     std::span<const RunSeries> all) {
  const LayerPositions positions(analysis);
  const std::size_t classes = analysis.evaluator.task().classes;
  std::string lines;
  for (const RunSeries& series : all) {
    for (std::size_t cell = 0; cell < classes * classes; ++cell) {
      const ExperimentRun& run = series.runs[cell / classes][cell % classes];
      if (run.judgements.empty()) continue;
      lines += fmt::format(
          "{},{},{},{}\n", series.formula->name, written_top(series.top), csv_text(network),
          run_cells(analysis, positions, focus_of(cell / classes, cell % classes), run));
    }
  }
  return lines;
}

}  // namespace deepassay::localization
