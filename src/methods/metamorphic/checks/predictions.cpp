// Whether a prediction depends on anything but its input.
#include <algorithm>
#include <cmath>

#include "methods/metamorphic/checks/preconditions.hpp"
#include "methods/metamorphic/sets.hpp"

namespace deepassay::metamorphic {
namespace {

constexpr std::size_t asked_rows = 128;
/// So many of them are also asked among copies of themselves, which are unlike any real batch.
constexpr std::size_t isolated_rows = 8;
constexpr std::size_t copies = 16;

/// The rows in a random order; the same again; and the copies.
std::vector<NamedSet> queries(const Study& study) {
  const Dataset& test = *study.subject.test();
  const std::vector<std::size_t> rows = drawn_rows(test, asked_rows);
  std::vector<std::size_t> isolated;
  for (std::size_t i = 0; i < std::min(isolated_rows, rows.size()); ++i)
    isolated.insert(isolated.end(), copies, rows[i]);
  const std::shared_ptr<const Dataset> mixed = rows_of(test, rows);
  return {{"mixed", mixed}, {"mixed again", mixed}, {"isolated", rows_of(test, isolated)}};
}

struct Movement {
  std::size_t rows = 0;
  std::size_t moved = 0;
  double largest = 0;

  /// Other batches round in other ways, which can tip one tie.
  bool is_real() const { return moved > 1; }
  Json details() const {
    return {{"inputs", rows}, {"violations", moved}, {"largest_change", json_number(largest)}};
  }
};

/// Row i of the first query is row i * stride of the other.
Movement movement(const Study& study, std::size_t query, std::size_t stride) {
  constexpr double rounding = 0.01;
  const std::vector<NamedSet> asked = queries(study);
  const std::vector<float>& before = study.lab.answers(asked[0]).outcomes.outputs;
  const std::vector<float>& after = study.lab.answers(asked[query]).outcomes.outputs;
  const std::size_t width = study.subject.task.outputs;
  const auto [least, most] = std::ranges::minmax(before);
  const double tolerance = rounding * std::max(std::abs(least), std::abs(most));
  Movement found{after.size() / width / stride};
  for (std::size_t row = 0; row < found.rows; ++row) {
    double change = 0;
    for (std::size_t i = 0; i < width; ++i)
      change = std::max<double>(
          change, std::abs(before[(row * width) + i] - after[(row * stride * width) + i]));
    found.moved += change > tolerance ? 1 : 0;
    found.largest = std::max(found.largest, change);
  }
  return found;
}

Finding check_repeatability(const Study& study) {
  if (study.surveyed("test_varies") == true)
    return Finding::of(false, "Its test set gives other inputs each time that it is read.");
  const Movement found = movement(study, 1, 1);
  return Finding::of(!found.is_real(),
                     fmt::format("Asked again, it changes its outputs for {} of {} inputs.",
                                 found.moved, found.rows),
                     found.details());
}

Finding check_batch_mates(const Study& study) {
  if (movement(study, 1, 1).is_real()) throw Undecided("its outputs change even in the same batch");
  const Movement found = movement(study, 2, copies);
  return Finding::of(!found.is_real(),
                     fmt::format("In another batch, it changes its outputs for {} of {} inputs.",
                                 found.moved, found.rows),
                     found.details());
}

}  // namespace

std::vector<Check> prediction_checks() {
  const auto always = [](const Study&) { return Obstacle(); };
  return {{.claim = {"repeatable", "behaviour", "A prediction does not depend on chance.",
                     "Dropout or augmentation that is left on in evaluation."},
           .stage = Check::Stage::trained_model,
           .obstacle = always,
           .trials = trained_model_trials,
           .run = check_repeatability,
           .queries = queries},
          {.claim = {"batch_mates", "behaviour",
                     "A prediction does not depend on the other inputs of its batch.",
                     "Batch normalisation in training mode, or a mean, a softmax or a reshape "
                     "across the batch's axis."},
           .stage = Check::Stage::trained_model,
           .obstacle = always,
           .trials = trained_model_trials,
           .run = check_batch_mates,
           .queries = queries}};
}

}  // namespace deepassay::metamorphic
