#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <filesystem>

#include "report/findings.hpp"
#include "report/generation.hpp"
#include "report/improvement.hpp"
#include "report/localization.hpp"
#include "report/metamorphic.hpp"
#include "report/overview.hpp"
#include "report/tested.hpp"
#include "project/sets/overlap.hpp"

namespace deepassay::report {
namespace {

/// A fault is shown; an open question could hide one; a weakness is worth work; a note needs none.
enum class Level : std::uint8_t { fault, open, weakness, note };

constexpr std::size_t most_details = 5;

/// A summary is also read away from the machine that made it.
std::string saved_file(const Json& path) {
  const std::filesystem::path file = text_of(path);
  return (file.parent_path().filename() / file.filename()).string() + " from the output folder";
}

class Ranking {
 public:
  explicit Ranking(const Json& run)
      : results_(run.at("results")), gates_(run.at("gates")), steps_(run.at("steps")) {
    for (const Json& gate : run.at("gates")) add_gate(gate);
    add_shared_rows(run.at("overlap"));
    for (const auto& [kind, add] : {std::pair("metamorphic", &Ranking::add_checks),
                                    {"mutation", &Ranking::add_mutants},
                                    {"generation", &Ranking::add_failures},
                                    {"map", &Ranking::add_map},
                                    {"localization", &Ranking::add_suspects},
                                    {"repair", &Ranking::add_repair}}) {
      kind_ = kind;
      if (results_.contains(kind)) (this->*add)(results_.at(kind));
    }
  }

  Json ranked() const {
    Json all = Json::array();
    for (const std::vector<Json>& level : levels_)
      std::ranges::copy(level, std::back_inserter(all));
    return all;
  }

 private:
  void add(Level level, std::string title, Names details, const std::string& next) {
    constexpr std::array names{"fault", "open", "weakness", "note"};
    if (const std::size_t count = details.size(); count > most_details) {
      details.resize(most_details - 1);
      details.push_back(fmt::format("And {} more.", count - details.size()));
    }
    const bool questions_model = kind_ == "generation" || kind_ == "map" || kind_ == "localization";
    if (questions_model && rests_on_seen_rows(results_.at(kind_)))
      details.emplace_back(seen_rows_sentence);
    if (!title.ends_with('.')) title += '.';
    const auto index = static_cast<std::size_t>(level);
    levels_.at(index).push_back({{"level", names.at(index)},
                                 {"kind", kind_.empty() ? Json() : Json(kind_)},
                                 {"title", title},
                                 {"details", details},
                                 {"next", next}});
  }

  void add_gate(const Json& gate) {
    const std::string name = text_of(gate.at("name"));
    if (gate.at("verdict") == "pass" || (name == "metamorphic" && gate.at("verdict") == "fail"))
      return;
    if (name == "complete") {
      add_unfinished_steps(gate);
    } else if (name == "model_file" && gate.at("verdict") == "fail") {
      add(Level::fault, "The model file does not work", {text_of(gate.at("reason"))},
          "See that it holds the trained weights, and check 'preprocess' and the order of "
          "'classes'. If it is there only for its layers, set 'model_file: false' under 'gates'.");
    } else if (name == "overlap") {
      add(Level::fault, "The test set holds training rows", {text_of(gate.at("reason"))},
          "Take those rows out of one of the two sets. Split before you oversample or copy rows. "
          "If new data will repeat training rows as often, set 'overlap: false' under 'gates'.");
    } else if (name == "loss_function" || name == "optimizer_step" || name == "test_data") {
      add(Level::fault, "The script has a bug", {text_of(gate.at("reason"))},
          "Mend that line. If it is meant, list the check under 'metamorphic: skip'.");
    } else if (gate.at("verdict") == "fail") {
      add(Level::fault, fmt::format("The gate '{}' fails", name), {text_of(gate.at("reason"))},
          name.ends_with("_score")
              ? "Add tests: 'deepassay strengthen' finds them."
              : "Look for what changed in the model, its training or the data.");
    } else {
      add(Level::open, fmt::format("The gate '{}' has no answer", name),
          {text_of(gate.at("reason"))}, "It does not count as passed until it has one.");
    }
  }

  void add_unfinished_steps(const Json& gate) {
    Names details{text_of(gate.at("reason"))};
    for (const Json& step : steps_) {
      if (step.at("status") == "failed" || step.at("status") == "out_of_time")
        details.push_back(text_of(step.at("name")) + ": " + text_of(step.at("reason")));
    }
    add(Level::open, "The run is not complete", details,
        "Remove the cause, or give it more time, and run it again. Finished trainings are stored, "
        "so it goes on from there.");
  }

  bool fails_gate(std::string_view name) const {
    return std::ranges::any_of(gates_, [&](const Json& gate) {
      return gate.at("name") == name && gate.at("verdict") == "fail";
    });
  }

  void add_shared_rows(const Json& overlap) {
    if (overlap.is_null() || overlap.at("rows") == 0 || fails_gate("overlap")) return;
    Names details;
    if (overlap.at("with_another_label") > 0)
      details.push_back(fmt::format("Of those, the training set gives {} another label.",
                                    text_of(overlap.at("with_another_label"))));
    add(Level::note, overlap_words(overlap), details,
        is_leak(overlap)
            ? "The project allows that. Its scores hold only for data that repeat as often."
            : "Nothing: beyond what chance gives, they are too few to move the metric.");
  }

  /// A file that lost part of its training can still beat a guess.
  void add_file_behind_originals(const Json& result) {
    const Json& file = result.at("model_file");
    if (file.is_null() || !std::isfinite(number_from(file.at("metric")))) return;
    const Json& original = result.at("sets").at("test").at("original");
    const double loss = (number_from(original.at("mean")) - number_from(file.at("metric"))) *
                        (file.at("lower_is_better") == true ? -1 : 1);
    if (!(loss > 3 * std::hypot(number_from(original.at("deviation")),
                                number_from(file.at("standard_error")))))
      return;
    add(Level::weakness, "The model file is clearly worse than our retraining of it",
        {fmt::format("Its {} is {}, and that of the retrained originals is {}.",
                     text_of(file.at("metric_label")), format_metric(file.at("metric")),
                     format_metric(original.at("mean")))},
        "See that it holds the weights that you meant to ship, and that 'preprocess' is what it "
        "was trained with.");
  }

  void add_checks(const Json& result) {
    for (const Json* check : checks_with(result, "fail")) {
      add(Level::fault, fmt::format("The check {} fails", quote(text_of(check->at("name")))),
          {"Expected: " + text_of(check->at("expected")), "Seen: " + text_of(check->at("reason"))},
          "Look for its usual causes. " + text_of(check->at("cause")));
    }
    Names open;
    for (const Json* check : checks_with(result, "inconclusive"))
      open.push_back(text_of(check->at("name")) + ": " + text_of(check->at("reason")));
    if (!open.empty())
      add(Level::note, count_of(open.size(), "metamorphic check") + " gave no answer", open,
          "Do not count on what they would have checked.");
    if (result.at("counts").at("fail") == 0 && result.at("counts").at("pass") > 0 &&
        !fails_gate("model_file"))
      add(Level::note,
          fmt::format("No sign of a bug in {}: {}", tested_training(result),
                      metamorphic_headline(result)),
          retrained_as(result),
          "Declare what you intend under 'metamorphic: intent', and more checks apply.");
  }

  std::string next_for_survivors() const {
    if (!results_.contains("strengthening"))
      return "Run 'deepassay strengthen', which finds the missing inputs in a --pool of labelled "
             "ones, or makes images and texts.";
    const Json& result = results_.at("strengthening");
    if (result.at("added_file").is_null() ||
        result.at("targets_killed") <= result.at("targets_killed_before"))
      return "'deepassay strengthen' found no inputs that catch them. Give it a large --pool of "
             "labelled inputs; if that fails too, these faults hardly show on unseen data.";
    return fmt::format(
        "{}. Look them over, and add {} to your tests.{}", Improvement::of(result).headline,
        saved_file(result.at("added_file")),
        result.at("keep_split_as").is_null() ? "" : " " + keep_split_sentence(result));
  }

  void add_mutants(const Json& result) {
    const auto sentences = [](const std::vector<Finding>& findings) {
      Names all;
      for (const Finding& finding : findings) all.push_back(finding.sentence + ".");
      return all;
    };
    add_file_behind_originals(result);
    const Findings found = find_findings(result);
    if (!found.missed.empty())
      add(Level::weakness,
          fmt::format("The test set misses {} that better tests might catch",
                      count_of(found.missed.size(), "training fault")),
          sentences(found.missed), next_for_survivors());
    if (!found.survivors.empty())
      add(Level::weakness,
          fmt::format("The test set misses {}",
                      count_of(found.survivors.size(), "deliberate fault")),
          sentences(found.survivors),
          "Add harder test inputs. With a training set and a full campaign, 'deepassay strengthen' "
          "finds them.");
    if (result.at("control").at("sets").at("test").at("killed") == true)
      add(Level::weakness, "The test set tells the original from its own retraining", {},
          "That is chance, so distrust kills with a small effect, or use more instances.");
    const bool is_gated = std::ranges::any_of(
        gates_, [](const Json& gate) { return text_of(gate.at("name")).ends_with("k_score"); });
    Names details{
        "A mutant is the model with one deliberate fault, and a test set kills it by scoring it "
        "clearly lower."};
    details.insert(details.end(), found.scope.begin(), found.scope.end());
    add(Level::note, found.headline, details,
        is_gated ? "A gate watches this."
                 : "Keep this from falling with a gate: see 'gates' in the project file.");
    if (!found.hints.empty())
      add(Level::note, "Some changes to the training make the model better", sentences(found.hints),
          "Among many mutants some look better by chance. Before you adopt one, confirm it with "
          "another --seed and on other data.");
  }

  bool has_good_repair() const {
    if (!results_.contains("repair")) return false;
    const Json& repair = results_.at("repair");
    return repair.at("regressed") == false &&
           repair.at("against_control").at("held_out").at("better") == true;
  }

  void add_failures(const Json& result) {
    if (result.at("close") == 0) return;
    const MapWords words(result);
    Names places;
    for (const Json& target : result.at("targets")) {
      if (target.at("close") > 0)
        places.push_back(fmt::format("{} at or next to {}.", text_of(target.at("close")),
                                     words.place(target.at("cell"))));
    }
    add(Level::weakness,
        fmt::format("Small changes to inputs that it got right make the model fail, in {}",
                    count_of(result.at("close"), "new case")),
        places,
        has_good_repair()
            ? "See that their labels still hold, and then try the repaired model."
            : "See that their labels still hold, and then train on more inputs of that kind.");
  }

  void add_map(const Json& result) {
    if (result.at("map").at("failures") == 0) return;
    const std::string headline = MapWords(result).map_headline();
    const bool may_be_chance = headline.ends_with("may be chance.");
    add(may_be_chance ? Level::note : Level::weakness, headline, {},
        may_be_chance ? "More test inputs of that kind would tell."
                      : "Collect more training inputs of that kind.");
  }

  void add_suspects(const Json& result) {
    if (result.at("failing") == 0) return;
    add(Level::note, Suspicions(result).headline(), {},
        results_.contains("repair")
            ? "'deepassay repair --layers blamed' changes only the layers of the neurons that are "
              "to blame."
            : "Check the labels of those inputs, and train on more like them.");
  }

  void add_repair(const Json& result) {
    std::string next =
        has_good_repair()
            ? fmt::format("Try {} in place of your model.", saved_file(result.at("model_file")))
            : "More epochs alone do about as well. It needs more failures to learn from.";
    if (result.at("regressed") == true)
      next = "Do not use it. Run 'deepassay repair' with a lower --learning-rate.";
    add(result.at("regressed") == true ? Level::weakness : Level::note,
        Improvement::of(result).headline,
        {fmt::format("The same training without the failures passes {:.0f}%.",
                     100 * number_from(result.at("control").at("held_out_accuracy")))},
        next);
  }

  const Json& results_;
  const Json& gates_;
  const Json& steps_;
  std::string kind_;
  std::array<std::vector<Json>, 4> levels_;
};

}  // namespace

Json ranked_findings(const Json& run) { return Ranking(run).ranked(); }

}  // namespace deepassay::report
