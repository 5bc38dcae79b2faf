#include "methods/repair/settings.hpp"

#include <algorithm>

#include "core/not_applicable.hpp"
#include "project/choices.hpp"
#include "project/sections/starting_point.hpp"

namespace deepassay::repair {
namespace {

double positive_fraction(const Setting* given, double usual) {
  if (given == nullptr) return usual;
  given->positive();
  return given->fraction();
}

Names layers_with_weights(const Setting& given, const Graph& graph) {
  const std::set<std::string> layers = choose_layers(given, graph);
  if (std::ranges::none_of(parameters_of(graph), [&](const GraphParameter& parameter) {
        return layers.contains(parameter.layer->owner);
      }))
    given.fail("none of these has weights");
  return {layers.begin(), layers.end()};
}

}  // namespace

Options section_options() {
  return {
      shared_option("failures", "FILE.npz",
                    "An archive of failures to learn from; repeat it for more [those of generate, "
                    "map and localize]")
          .takes(Option::Count::repeated)
          .path(),
      shared_option("layers", "blamed|NAME,...",
                    "Only these layers may change; blamed takes those of localize's suspects [all "
                    "that the project trains]")
          .takes(Option::Count::commas),
      shared_option("epochs", "N", "Epochs of fine-tuning in each round [half the project's]"),
      shared_option("rounds", "N",
                    "The most rounds of searching and fine-tuning; 0 only fine-tunes, once [8]"),
      shared_option("budget", "TIME", "No round starts that would end later [3m]"),
      shared_option("learning_rate", "X",
                    "The first learning rate, which falls linearly to 0 [the project's]"),
      shared_option("held_out", "FRACTION",
                    "The fraction of the failures that only judge the repair [0.5]"),
      shared_option("share", "FRACTION",
                    "The failures are repeated to fill this fraction of an epoch [0.05; up to 0.5 "
                    "in rounds]"),
      shared_option("vary", "true|false",
                    "Rotate an image's repeats by up to 10 degrees, zoom them by 1.1 and shift "
                    "them by 6% [for classes]"),
      shared_option("threshold", "ERROR", "A regression fails above it [the worst tenth fail]")};
}

RepairSettings read_settings(const Setting& section, const Project& project, const Path& folder) {
  const Subject& subject = project.subject;
  if (project.file_saw_test_rows) {
    throw NotApplicable(
        "the test set is split off the data that the model file was trained on, so it cannot tell "
        "whether a repair does harm; name data that the file has not seen as 'data: test'");
  }
  RepairSettings settings;
  if (const Setting* failures = section.find("failures")) {
    std::vector<Path>& files = settings.files.emplace();
    for (const std::string& name : failures->texts()) files.push_back(folder / name);
  }
  FineTuningSettings& tuning = settings.tuning;
  const Setting* epochs = section.find("epochs");
  tuning.epochs = epochs != nullptr ? epochs->integer(1, 100'000) : (subject.recipe.epochs + 1) / 2;
  if (const Setting* rounds = section.find("rounds"))
    tuning.rounds = static_cast<std::size_t>(rounds->integer(0, 1000));
  if (const Setting* budget = section.find("budget")) tuning.budget = read_seconds(*budget);
  const Setting* learning_rate = section.find("learning_rate");
  tuning.learning_rate =
      learning_rate != nullptr ? learning_rate->positive() : subject.recipe.optimizer.learning_rate;
  tuning.threshold = read_threshold(section.find("threshold"), subject);
  tuning.held_out = positive_fraction(section.find("held_out"), tuning.held_out);
  tuning.failure_fraction = positive_fraction(section.find("share"), tuning.failure_fraction);
  settings.has_own_share = section.find("share") != nullptr;
  // A regression's target may depend on the pose, so its images are not varied by default.
  const Setting* vary = section.find("vary");
  tuning.varies = vary != nullptr ? vary->flag() : !subject.task.has_error_threshold();
  if (vary != nullptr && tuning.varies && subject.task.is_segmentation())
    vary->fail("an image that is turned or shifted would no longer fit its mask");
  const Setting* layers = section.find("layers");
  if (layers == nullptr || layers->is("all")) return settings;
  settings.only_blamed_layers = layers->is("blamed");
  if (!settings.only_blamed_layers) tuning.layers = layers_with_weights(*layers, subject.graph);
  return settings;
}

}  // namespace deepassay::repair
