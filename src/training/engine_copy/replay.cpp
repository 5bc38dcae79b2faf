#include "training/engine_copy/replay.hpp"

#include <algorithm>
#include <cmath>

#include "formats/bytes.hpp"
#include "formats/npy.hpp"
#include "model/plateau.hpp"

namespace deepassay {
namespace {

std::vector<GeometricDraw> recorded_draws(const Json& steps) {
  std::vector<GeometricDraw> draws;
  for (const Json& step : steps) {
    const auto whole = [&](const char* key) { return step.value(key, std::int64_t{0}); };
    draws.push_back(
        {whole("top"), whole("left"), whole("rows"), whole("columns"), step.value("flips", false)});
  }
  return draws;
}

/// The tolerance is the hook's, because it knows how often the script rounds to whole pixel values.
bool augments_alike(const Subject& subject, const Json& recorded, const Path& survey) {
  const Array expected =
      parse_npy(read_unpacked(survey / recorded.at("images").get<std::string>()));
  const Input& input = subject.train()->inputs()[0];
  std::vector<float> ours(input.sample_size());
  std::vector<float> theirs(ours.size());
  const auto is_near = [tolerance = recorded.at("tolerance").get<float>()](float one, float other) {
    return std::abs(one - other) <= tolerance;
  };
  for (std::size_t i = 0; i < expected.rows(); ++i) {
    const auto row = recorded.at("rows").at(i).get<std::size_t>();
    input.read(row, ours);
    subject.augmentation->replay(recorded_draws(recorded.at("draws").at(i)), row, ours);
    expected.copy_as_float(i * theirs.size(), theirs);
    if (!std::ranges::equal(ours, theirs, is_near)) return false;
  }
  return true;
}

/// Each of the epochs is the monitored value, and the factor on the rate after the script's step.
bool lowers_rate_alike(const Recipe& recipe, const Json& epochs) {
  PlateauScheduler scheduler(recipe.plateau, recipe.optimizer.learning_rate);
  return std::ranges::all_of(epochs, [&](const Json& epoch) {
    scheduler.step(number_from(epoch.at(0)));
    return std::abs(scheduler.factor() - epoch.at(1).get<double>()) <= 1e-5 * scheduler.factor();
  });
}

}  // namespace

Names replay_disagreements(const Subject& subject, const Json& capture, const Path& survey) {
  Names found;
  if (subject.augmentation && !augments_alike(subject, capture.at("augmented"), survey))
    found.emplace_back(
        "with the same crops and flips, the engine's images differ from the script's");
  if (capture.contains("plateau") && !lowers_rate_alike(subject.recipe, capture.at("plateau")))
    found.emplace_back(
        "given the same values, the engine lowers the learning rate otherwise than the script's "
        "ReduceLROnPlateau");
  return found;
}

}  // namespace deepassay
