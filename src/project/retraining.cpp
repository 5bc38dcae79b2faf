#include "project/retraining.hpp"

#include <algorithm>

#include "core/registry.hpp"
#include "formats/yaml.hpp"

namespace deepassay {
namespace {

/// Returns whether leaving this part out would change the training that the project asks for.
bool matters(const Omission& omission, const Graph& graph, const Setting& training) {
  if (omission.kind == Omission::Kind::constant) return training.find("freeze") == nullptr;
  const Layer* layer = find_named(graph.layers, omission.layer);
  if (layer == nullptr) return true;
  return !(omission.kind == Omission::Kind::initializer ? layer->pretrained : layer->frozen);
}

bool is_left_out(const Omission& omission, const Setting& training) {
  const Setting* names = training.find("leave_out");
  return names != nullptr && std::ranges::count(names->texts(), omission.name) > 0;
}

void check_left_out(const Setting& training, const Names& known) {
  const Setting* names = training.find("leave_out");
  if (names == nullptr) return;
  if (known.empty()) names->fail("retraining this model leaves nothing out; remove the key");
  for (const Setting& name : names->items()) {
    if (std::ranges::count(known, name.text()) == 0)
      name.fail("{}", unknown_name("part of the model's training", name.text(), known));
  }
}

std::string describe_refusal(const std::vector<Omission>& open) {
  const Omission& first = open[0];
  if (first.kind == Omission::Kind::constant) {
    return fmt::format(
        "the model file does not tell whether {} was learned; set 'freeze: [{}]' if it is fixed, "
        "or 'freeze: none' if every layer learns",
        first.what, printable(yaml_string(first.layer)));
  }
  Names names;
  for (const Omission& omission : open) {
    if (omission.kind != Omission::Kind::constant) names.push_back(yaml_string(omission.name));
  }
  return fmt::format(
      "retraining cannot repeat {}; test the training script itself, {}or set 'leave_out: [{}]' to "
      "retrain without it",
      first.what,
      first.kind == Omission::Kind::initializer
          ? "set 'start: file', name the layer under 'freeze', "
          : "",
      printable(join_words(names, ", ")));
}

std::optional<std::string> refusal(const Project& project) {
  if (!project.imported) return std::nullopt;
  for (const auto& [key, reason] : project.imported->training.unusable) {
    if (project.section("training").find(key) == nullptr)
      return fmt::format("set {}, because the model file's cannot be used: {}", quote(key), reason);
  }
  const std::vector<Omission> open = unsettled_omissions(project);
  return open.empty() ? std::nullopt : std::optional(describe_refusal(open));
}

}  // namespace

std::vector<Omission> unsettled_omissions(const Project& project) {
  std::vector<Omission> open =
      project.imported ? project.imported->omissions : std::vector<Omission>();
  const Setting training = project.section("training");
  std::erase_if(open, [&](const Omission& omission) {
    return !matters(omission, project.subject.graph, training) || is_left_out(omission, training);
  });
  return open;
}

void require_retrainable(const Project& project) {
  if (const std::optional<std::string> reason = refusal(project))
    project.section("training").fail("{}", *reason);
}

bool settle_retraining(Project& project, Purpose purpose) {
  const Setting training = project.section("training");
  check_left_out(training, project.imported ? names_of(project.imported->omissions) : Names());
  if (purpose == Purpose::training) require_retrainable(project);
  if (const std::optional<std::string> reason = refusal(project)) {
    project.warnings.push_back("the model cannot be retrained yet. Under 'training': " + *reason);
    return false;
  }
  if (!project.imported) return true;
  ImportedModel& model = *project.imported;
  const auto say = [&](const std::string& sentence) {
    // A model that was saved after such a retraining has the sentence already.
    if (std::ranges::count(model.retrained_as, sentence) == 0)
      model.retrained_as.push_back(sentence);
  };
  for (const Omission& omission : model.omissions) {
    if (omission.kind != Omission::Kind::constant &&
        matters(omission, project.subject.graph, training))
      say(fmt::format("Retraining leaves out {}.", omission.what));
  }
  for (const auto& [key, reason] : model.training.unusable)
    say(fmt::format("Retraining uses the project's {} in place of the model file's.", key));
  return true;
}

}  // namespace deepassay
