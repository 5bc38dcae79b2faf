#include "methods/localization/deepfault_files.hpp"

#include <fmt/ranges.h>

#include <algorithm>

#include "core/folder.hpp"
#include "core/outputs.hpp"
#include "formats/csv_output.hpp"

namespace deepassay::localization {
namespace {

/// Keras' position of each counted layer, among all layers but the inputs.
class LayerPositions {
 public:
  explicit LayerPositions(const Study& study) : study_(study) {
    for (const Layer& layer : study.examiner.subject().graph.layers) {
      const std::size_t position = of_owners_.emplace(layer.owner, of_owners_.size()).first->second;
      of_nodes_[layer.name] = position;
    }
  }

  /// "LAYER,INDEX".
  std::string name(std::size_t neuron) const {
    const engine::ProbedLayer& layer = study_.layer_of(neuron);
    return fmt::format("{},{}", of_nodes_.at(layer.uses[0]), neuron - layer.first_neuron);
  }

 private:
  const Study& study_;
  std::map<std::string, std::size_t> of_owners_;
  std::map<std::string, std::size_t> of_nodes_;
};

std::string or_minus_one(std::optional<std::size_t> number) {
  return number ? std::to_string(*number) : "-1";
}

/// What the tool's names leave out, where it is not the default, so that runs keep their files.
std::string further_settings(const Study& study) {
  std::string suffix;
  if (study.settings.star != Settings().star) suffix += "_ST" + format_number(study.settings.star);
  if (study.step() != study.usual_step()) suffix += "_SS" + format_number(study.step());
  if (study.distance() != study.usual_distance()) suffix += "_D" + format_number(study.distance());
  return suffix;
}

std::string suspects_csv(const LayerPositions& positions, const Finding& finding) {
  std::string table = "layer,neuron_idx,FL_score,num_cf,num_uf,num_cs,num_us\n";
  for (std::size_t i = 0; i < finding.counts.size(); ++i) {
    const Counts& n = finding.counts[i];
    table += fmt::format(
        "{},{},{:.0f},{:.0f},{:.0f},{:.0f}\n", positions.name(finding.ranking.suspects[i]),
        finding.scores.empty() ? "" : csv_number(finding.scores[i]), n.cf, n.uf, n.cs, n.us);
  }
  return table;
}

/// The first input as the model gets it, one sample a line.
std::string sample_lines(const Study& study, std::span<const NewInput> inputs, bool their_seeds) {
  const Input& first = study.examiner.data().inputs()[0];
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

std::string score_cell(const Score& score) {
  return list_cell({csv_number(score.loss), csv_number(score.accuracy)});
}

/// From the column C on.
std::string run_cells(const Study& study, const LayerPositions& positions, const Focus& focus,
                      const Run& run) {
  Names neurons;
  for (const std::size_t neuron : run.suspects)
    neurons.push_back("(" + positions.name(neuron) + ")");
  Names predictions;
  for (const Judgement& judgement : run.judgements)
    predictions.push_back(std::to_string(judgement.predicted));
  const auto inputs = [&](bool failing) {
    std::size_t count = 0;
    for (const Spectra::Cell* cell : study.spectra.cells_of(focus, failing))
      count += cell->rows.size();
    return count;
  };
  const std::ptrdiff_t hits =
      focus.predicted ? std::ranges::count(run.judgements, *focus.predicted, &Judgement::predicted)
                      : -1;
  return fmt::format("{},{},{},{},{},{},{},{},{}", or_minus_one(focus.label),
                     or_minus_one(focus.predicted), list_cell(neurons),
                     score_cell(score_of(study.spectra, focus)),
                     score_cell(score_of(run.judgements)), list_cell(predictions), inputs(true),
                     inputs(false), hits);
}

}  // namespace

void export_findings(const Study& study, std::span<const Finding> findings,
                     const ExportRequest& request) {
  const LayerPositions positions(study);
  const std::string_view formula = study.settings.formula().name;
  const std::string top =
      study.settings.top() == all_neurons ? "-1" : std::to_string(study.settings.top());
  const Path tables = request.folder / request.dataset / fmt::format("SN{}_{}", top, formula);
  const Path inputs = request.folder / "selected_inputs";
  for (const Finding& finding : findings) {
    const std::string name = as_file_name(
        fmt::format("{}_C{}_MC{}_{}_SN{}{}", request.model, or_minus_one(finding.focus.label),
                    or_minus_one(finding.focus.predicted), formula, top, further_settings(study)));
    write_output(tables / (name + ".csv"), suspects_csv(positions, finding));
    if (!finding.synthesized) continue;
    const std::vector<NewInput>& made = finding.synthesized->exact.inputs;
    write_output(inputs / (name + "_seeds.txt"), sample_lines(study, made, true));
    if (request.with_synthesized)
      write_output(inputs / (name + "_synthesized.txt"), sample_lines(study, made, false));
  }
}

std::string runs_csv(const std::string& network, const Study& study, std::span<const Series> all) {
  const LayerPositions positions(study);
  const std::size_t classes = study.examiner.task().classes;
  std::string lines;
  for (const Series& series : all) {
    for (std::size_t cell = 0; cell < classes * classes; ++cell) {
      const Run& run = series.runs[cell / classes][cell % classes];
      if (run.judgements.empty()) continue;
      lines += fmt::format(
          "{},{},{},{}\n", series.formula->name,
          series.top == all_neurons ? "-1" : std::to_string(series.top), csv_text(network),
          run_cells(study, positions, focus_of(cell / classes, cell % classes), run));
    }
  }
  return lines;
}

}  // namespace deepassay::localization
