#include "methods/localization/results.hpp"

#include <algorithm>

#include "stats/describe.hpp"

namespace deepassay::localization {
namespace {

constexpr std::size_t most_classes_in_matrix = 100;
constexpr std::size_t most_examples = 10;
constexpr std::size_t most_cells_in_map = 128;

Json or_null(std::optional<std::size_t> number) { return number ? Json(*number) : Json(); }

Json confusion_matrix(const Study& study) {
  const std::size_t classes = study.examiner.task().classes;
  if (classes == 0 || classes > most_classes_in_matrix) return {};
  std::vector matrix(classes, std::vector<std::size_t>(classes));
  for (const auto& [key, cell] : study.spectra.cells())
    matrix[key.label][key.predicted] = cell.rows.size();
  return matrix;
}

Json describe_suspects(const Study& study, const Finding& finding) {
  Json suspects = Json::array();
  for (std::size_t i = 0; i < finding.counts.size(); ++i) {
    const std::size_t neuron = finding.ranking.suspects[i];
    const engine::ProbedLayer& layer = study.layer_of(neuron);
    const Counts& counts = finding.counts[i];
    suspects.push_back(
        {{"layer", layer.name},
         {"index", neuron - layer.first_neuron},
         {"score", finding.scores.empty() ? Json() : json_number(finding.scores[i])},
         {"cf", static_cast<std::size_t>(counts.cf)},
         {"uf", static_cast<std::size_t>(counts.uf)},
         {"cs", static_cast<std::size_t>(counts.cs)},
         {"us", static_cast<std::size_t>(counts.us)},
         {"stability", finding.stability.empty() ? Json() : Json(finding.stability[i])}});
  }
  return suspects;
}

/// For each layer, the highest score in each run of neighbouring neurons.
Json score_map(const Study& study, std::span<const double> scores) {
  if (scores.empty()) return {};
  Json map = Json::array();
  for (const engine::ProbedLayer& layer : study.layers()) {
    std::vector<double> cells(std::min(layer.neurons, most_cells_in_map));
    for (std::size_t cell = 0; cell < cells.size(); ++cell) {
      const std::size_t first = cell * layer.neurons / cells.size();
      const std::size_t end = (cell + 1) * layer.neurons / cells.size();
      cells[cell] = std::ranges::max(scores.subspan(layer.first_neuron + first, end - first));
    }
    map.push_back(json_numbers(cells));
  }
  return map;
}

Json describe_silencing(const Silencing& silencing) {
  return {{"failing", silencing.failing},
          {"passing", silencing.passing},
          {"fixed", static_cast<std::size_t>(silencing.suspects.fixed)},
          {"broken", static_cast<std::size_t>(silencing.suspects.broken)},
          {"random_fixed", silencing.random.fixed},
          {"random_broken", silencing.random.broken}};
}

Json describe_synthesis(const Study& study, const Focus& focus, const Synthesis& synthesis) {
  Json predictions = Json::array();
  for (std::size_t i = 0; i < synthesis.inputs.size(); ++i) {
    predictions.push_back(study.examiner.task().is_classification()
                              ? Json(synthesis.judgements[i].predicted)
                              : Json(synthesis.inputs[i].prediction));
  }
  const Score score = score_of(synthesis.judgements);
  return {{"predictions", predictions},
          {"failures", std::ranges::count(synthesis.judgements, true, &Judgement::fails)},
          {"hits", focus.predicted ? Json(synthesis.hits(*focus.predicted)) : Json()},
          {"loss", json_number(score.loss)},
          {"accuracy", score.accuracy},
          {"mean_l1", synthesis.mean_l1}};
}

Json describe_examples(const Study& study, const Synthesis& stored) {
  Json examples = Json::array();
  const std::optional<Picture>& picture = study.spaces[0].picture;
  const std::size_t count = std::min(stored.inputs.size(), most_examples);
  for (std::size_t i = 0; picture && i < count; ++i) {
    const std::size_t at = i * stored.inputs.size() / count;
    const NewInput& made = stored.inputs[at];
    const std::span<const float> target = study.examiner.target(made.seed);
    examples.push_back(
        {{"seed_row", made.seed},
         {"target", std::vector(target.begin(), target.end())},
         {"prediction", made.prediction},
         {"fails", stored.judgements[at].fails},
         {"seed_png",
          thumbnail(*picture, stored_samples(study.examiner.data().inputs()[0], {&made.seed, 1}))},
         {"png", thumbnail(*picture, made.samples[0])}});
  }
  return examples;
}

Json describe_synthesized(const Study& study, const Focus& focus,
                          const Finding::Synthesized& made) {
  Json json{{"seed_inputs", Json::array()}};
  for (const NewInput& input : made.exact.inputs) json["seed_inputs"].push_back(input.seed);
  json.update(describe_synthesis(study, focus, made.exact));
  json["stored"] = describe_synthesis(study, focus, made.stored);
  json["examples"] = describe_examples(study, made.stored);
  return json;
}

Json describe_finding(const Study& study, const Finding& finding) {
  const Score score = score_of(study.spectra, finding.focus);
  const bool has_inputs = finding.passing + finding.failing > 0;
  return {{"class", or_null(finding.focus.label)},
          {"misclassified_as", or_null(finding.focus.predicted)},
          {"status", finding.status},
          {"passing", finding.passing},
          {"failing", finding.failing},
          {"loss", has_inputs ? json_number(score.loss) : Json()},
          {"accuracy", has_inputs ? Json(score.accuracy) : Json()},
          {"suspects", describe_suspects(study, finding)},
          {"tie_at_cut", finding.ranking.tie_at_cut},
          {"overlap_with_class", or_null(finding.overlap_with_class)},
          {"layer_scores", finding.scores.empty() ? Json() : json_numbers(finding.layer_scores)},
          {"examined", finding.examined},
          {"score_map", score_map(study, finding.ranking.scores)},
          {"stability", finding.stability.empty() ? Json() : Json(stats::mean(finding.stability))},
          {"silencing", finding.silencing ? describe_silencing(*finding.silencing) : Json()},
          {"synthesis", finding.synthesized
                            ? describe_synthesized(study, finding.focus, *finding.synthesized)
                            : Json()}};
}

}  // namespace

Json describe_settings(const Study& study) {
  const Settings& settings = study.settings;
  const std::string_view compat = settings.conventions.name;
  return {{"set", study.examiner.subject().sets[settings.set].name},
          {"star", settings.star},
          {"step", study.step()},
          {"distance", study.distance()},
          {"seed_inputs", settings.seed_inputs},
          {"comparison", settings.comparison},
          {"compat", compat.empty() ? Json() : Json(compat)}};
}

Json describe_model(const Study& study) {
  Json layers = Json::array();
  for (const engine::ProbedLayer& layer : study.layers()) {
    Json dead = Json::array();
    for (std::size_t index = 0; index < layer.neurons; ++index) {
      if (study.spectra.is_dead(layer.first_neuron + index)) dead.push_back(index);
    }
    layers.push_back({{"name", layer.name}, {"neurons", layer.neurons}, {"dead", dead}});
  }
  const Task& task = study.examiner.task();
  Names classes(task.classes);
  for (std::size_t label = 0; label < task.classes; ++label)
    classes[label] = task.class_name(label);
  const Score score = score_of(study.spectra, {});
  return {{"weights", study.examiner.subject().file_digest.empty() ? "instance 0" : "file"},
          {"inputs", study.examiner.data().rows()},
          {"loss", json_number(score.loss)},
          {"accuracy", score.accuracy},
          {"classes", classes},
          {"confusion", confusion_matrix(study)},
          {"layers", layers}};
}

Json localization_result(const Study& study, std::span<const Finding> findings) {
  const Settings& settings = study.settings;
  Json result{{"settings", describe_settings(study)}, {"model", describe_model(study)}};
  result["settings"].update(
      {{"formula", settings.formula().name},
       {"top", std::min(settings.top(), study.examiner.probe().neuron_count())},
       {"threshold", json_number(study.examiner.threshold())},
       {"examine", settings.examine},
       {"sample", settings.sample},
       {"resamples", resamples},
       {"random_silencings", random_silencings}});
  result["can_synthesize"] = can_synthesize(study);
  result.update(describe_finding(study, findings[0]));
  result["findings"] = Json::array();
  for (const Finding& finding : findings.subspan(1))
    result["findings"].push_back(describe_finding(study, finding));
  return result;
}

}  // namespace deepassay::localization
