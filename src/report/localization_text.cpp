#include <fmt/format.h>

#include <algorithm>

#include "report/findings.hpp"
#include "report/localization.hpp"
#include "report/table.hpp"

namespace deepassay::report {
namespace {

constexpr std::size_t few_failures = 5;

std::string percent_of(const Json& share) {
  return share.is_null() ? "-" : fmt::format("{:.0f}%", 100 * number_from(share));
}

std::string neuron_name(const Json& suspect) {
  return fmt::format("{}[{}]", text_of(suspect.at("layer")), text_of(suspect.at("index")));
}

std::string silencing_note(const Json& silencing) {
  return fmt::format(
      "Silencing the suspects fixes {} of {} and breaks {} of {} (of any class). As many random "
      "neurons of the same layers fix {:.1f} and break {:.1f}.",
      text_of(silencing.at("fixed")), count_of(silencing.at("failing"), "failure"),
      text_of(silencing.at("broken")), count_of(silencing.at("passing"), "pass", "passes"),
      number_from(silencing.at("random_fixed")), number_from(silencing.at("random_broken")));
}

std::string first_of(const Suspicions& words, const std::vector<const Json*>& findings,
                     std::string_view heading) {
  constexpr std::size_t most = 10;
  if (findings.empty()) return "";
  const auto shown = static_cast<std::ptrdiff_t>(std::min(most, findings.size()));
  return fmt::format(
      "\n{}{}:\n{}", heading,
      findings.size() > most ? fmt::format(" ({} of {})", most, findings.size()) : "",
      text_table(words.finding_table({findings.begin(), findings.begin() + shown}), "<>><"));
}

}  // namespace

std::string Suspicions::class_name(const Json& index) const {
  return text_of(result_.at("model").at("classes").at(index.get<std::size_t>()));
}

std::string Suspicions::name(const Json& finding) const {
  if (finding.at("class").is_null()) return "all errors";
  const std::string label = class_name(finding.at("class"));
  const Json& predicted = finding.at("misclassified_as");
  return predicted.is_null() ? "class " + label : label + " as " + class_name(predicted);
}

std::string Suspicions::title(const Json& finding) const {
  return fmt::format("Suspects for {} ({} failing, {} passing)", name(finding),
                     text_of(finding.at("failing")), text_of(finding.at("passing")));
}

std::vector<const Json*> Suspicions::findings(bool confusions) const {
  std::vector<const Json*> found;
  for (const Json& finding : result_.at("findings")) {
    if (finding.at("misclassified_as").is_null() != confusions) found.push_back(&finding);
  }
  return found;
}

std::string Suspicions::headline() const {
  if (result_.at("failing") == 0) return fmt::format("No failing inputs for {}", name(result_));
  const std::vector<const Json*> confusions = findings(true);
  const Json& first = confusions.empty() ? result_ : *confusions[0];
  if (first.at("class").is_null()) {
    return fmt::format("The model errs by more than {} on {}",
                       format_metric(result_.at("settings").at("threshold")),
                       count_of(first.at("failing"), "input"));
  }
  return fmt::format("{} {} is taken for {} on {}",
                     confusions.size() > 1 ? "The most frequent error: class" : "Class",
                     class_name(first.at("class")), class_name(first.at("misclassified_as")),
                     count_of(first.at("failing"), "input"));
}

std::string Suspicions::summary() const {
  const Json& model = result_.at("model");
  std::size_t neurons = 0;
  for (const Json& layer : model.at("layers")) neurons += layer.at("neurons").get<std::size_t>();
  return fmt::format(
      "{} passes {:.2f}% of the {} of the set '{}'. Its {} in {} are ranked by '{}'.",
      model.at("weights") == "file" ? "The model file" : "Instance 0 of the model",
      100 * number_from(model.at("accuracy")), count_of(model.at("inputs"), "input"),
      text_of(result_.at("settings").at("set")), count_of(neurons, "neuron"),
      count_of(model.at("layers").size(), "hidden layer"),
      text_of(result_.at("settings").at("formula")));
}

std::string Suspicions::dead_neurons() const {
  constexpr std::size_t most = 12;
  Names layers;
  for (const Json& layer : result_.at("model").at("layers")) {
    const Json& dead = layer.at("dead");
    Names indices;
    for (std::size_t i = 0; i < std::min(most, dead.size()); ++i)
      indices.push_back(text_of(dead.at(i)));
    if (dead.size() > most) indices.push_back(fmt::format("{} more", dead.size() - most));
    if (!dead.empty())
      layers.push_back(fmt::format("{} of {}", join_words(indices), text_of(layer.at("name"))));
  }
  if (layers.empty()) return "No neuron is dead: each fires on some input.";
  std::string text;
  for (const std::string& layer : layers) text += (text.empty() ? "" : "; ") + layer;
  return fmt::format("Dead neurons, which fire on no input of the set: {}.", text);
}

std::string Suspicions::synthesis_note(const Json& finding) const {
  const Json& synthesis = finding.at("synthesis");
  if (result_.at("can_synthesize") == false)
    return "Nothing is synthesised: the inputs are ids, which have no gradient.";
  if (synthesis.is_null()) return "Nothing is synthesised: no input passes that could be a seed.";
  const Json& stored = synthesis.at("stored");
  const std::string hits = stored.at("hits").is_null()
                               ? ""
                               : fmt::format(", {} of them as {}", text_of(stored.at("hits")),
                                             class_name(finding.at("misclassified_as")));
  return fmt::format(
      "Of {} synthesised to press on them, {} fail as saved{}. Before rounding, their loss is {} "
      "and their accuracy {}, against {} and {} on the analysed inputs.",
      count_of(stored.at("predictions").size(), "input"), text_of(stored.at("failures")), hits,
      format_metric(synthesis.at("loss")), format_score(synthesis.at("accuracy")),
      format_metric(finding.at("loss")), format_score(finding.at("accuracy")));
}

Names Suspicions::notes(const Json& finding) const {
  if (finding.at("status") == "no_failing_inputs")
    return {"There are no failing inputs, so no neuron is suspected."};
  if (finding.at("status") == "no_passing_inputs") {
    return {
        "There are no passing inputs for this formula to compare with; '--formula gradient' needs "
        "none."};
  }
  Names all;
  if (finding.at("failing") < few_failures) {
    all.push_back(fmt::format("The ranking rests on {}, so it may well be chance.",
                              count_of(finding.at("failing"), "failing input")));
  }
  if (finding.at("tie_at_cut") == true)
    all.emplace_back("The next neuron scores as the last suspect does; the later one was taken.");
  if (!finding.at("silencing").is_null()) all.push_back(silencing_note(finding.at("silencing")));
  if (!finding.at("stability").is_null()) {
    all.push_back(fmt::format("When the inputs are resampled, {} of the suspects stay.",
                              percent_of(finding.at("stability"))));
  }
  all.push_back(synthesis_note(finding));
  return all;
}

std::vector<Names> Suspicions::suspect_table(const Json& finding, std::size_t most) {
  std::vector<Names> rows{{"neuron", "score", "cf", "uf", "cs", "us", "stays"}};
  for (const Json& suspect : finding.at("suspects")) {
    if (rows.size() > most) {
      rows.push_back({fmt::format("and {} more", finding.at("suspects").size() - most)});
      break;
    }
    rows.push_back({neuron_name(suspect), format_metric(suspect.at("score")),
                    text_of(suspect.at("cf")), text_of(suspect.at("uf")), text_of(suspect.at("cs")),
                    text_of(suspect.at("us")), percent_of(suspect.at("stability"))});
  }
  return rows;
}

std::vector<Names> Suspicions::finding_table(const std::vector<const Json*>& findings) const {
  constexpr std::size_t most = 3;
  std::vector<Names> rows{{"", "failing", "passing", "first suspects"}};
  for (const Json* finding : findings) {
    const Json& suspects = finding->at("suspects");
    Names first;
    for (std::size_t i = 0; i < std::min(most, suspects.size()); ++i)
      first.push_back(neuron_name(suspects.at(i)));
    rows.push_back({name(*finding), text_of(finding->at("failing")),
                    text_of(finding->at("passing")),
                    first.empty() ? "none" : join_words(first, ", ")});
  }
  return rows;
}

std::string localization_text(const Json& result) {
  const Suspicions words(result);
  std::string text = printable(words.headline()) + ".\n" + printable(words.summary()) + "\n";
  text += first_of(words, words.findings(true), "Confusions");
  if (result.at("class").is_null()) text += first_of(words, words.findings(false), "Classes");
  text += "\n" + printable(words.title(result)) + ":\n";
  if (!result.at("suspects").empty())
    text += text_table(Suspicions::suspect_table(result, 50), "<>>>>>>");
  for (const std::string& note : words.notes(result)) text += "  - " + printable(note) + "\n";
  text += "\n" + printable(words.dead_neurons()) + "\n";
  text +=
      "Active means above 0 before the activation function. A score is a correlation, not a "
      "proof.\n";
  if (result.at("saved_failures") > 0) {
    text +=
        fmt::format("Saved {}: {}\n", count_of(result.at("saved_failures"), "new failing input"),
                    printable(text_of(result.at("failures_file"))));
  }
  return text;
}

}  // namespace deepassay::report
