// These checks test whether a prediction depends on anything but its input.
#include <algorithm>
#include <cmath>

#include "methods/metamorphic/checks/preconditions.hpp"
#include "training/trials/sets.hpp"

namespace deepassay::metamorphic {
namespace {

/// A dependence on the batch or on chance affects most rows, so a small sample shows it.
constexpr std::size_t asked_rows = 128;
/// This many rows are also predicted among copies of themselves, which is unlike any real batch.
constexpr std::size_t isolated_rows = 8;
constexpr std::size_t copies = 16;

/// Returns the rows in a random order, the same rows again, and the copies.
std::vector<NamedSet> queries(const CheckContext& context) {
  const Dataset& test = *context.subject.test();
  const std::vector<std::size_t> rows = drawn_rows(test, asked_rows);
  std::vector<std::size_t> isolated;
  for (std::size_t i = 0; i < std::min(isolated_rows, rows.size()); ++i)
    isolated.insert(isolated.end(), copies, rows[i]);
  const std::shared_ptr<const Dataset> mixed = rows_of(test, rows);
  return {{"mixed", mixed}, {"mixed again", mixed}, {"isolated", rows_of(test, isolated)}};
}

struct OutputMovement {
  std::size_t rows = 0;
  std::size_t moved = 0;
  double largest = 0;

  /// Another batch rounds differently, which can tip a tie inside the model for a single row.
  bool is_real() const { return moved > 1; }
  CheckEvidence evidence() const {
    return {.inputs = rows, .violations = moved, .largest_change = largest};
  }
};

/// Row i of the first query is row i * stride of the other.
OutputMovement movement(const CheckContext& context, std::size_t query, std::size_t stride) {
  // Other batches round differently, so changes under 1% of the largest output are ignored.
  constexpr double rounding = 0.01;
  const std::vector<NamedSet> asked = queries(context);
  const std::vector<float>& before = context.trials.answer(asked[0]).outcomes.outputs;
  const std::vector<float>& after = context.trials.answer(asked[query]).outcomes.outputs;
  const std::size_t width = before.size() / asked[0].data->rows();
  const auto [least, most] = std::ranges::minmax(before);
  const double tolerance = rounding * std::max(std::abs(least), std::abs(most));
  OutputMovement found{after.size() / width / stride};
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

CheckAnswer check_repeatability(const CheckContext& context) {
  if (context.script.test_varies)
    return CheckAnswer::of(false, "Its test set gives other inputs each time that it is read.");
  const OutputMovement found = movement(context, 1, 1);
  return CheckAnswer::of(!found.is_real(),
                         fmt::format("Asked again, it changes its outputs for {} of {} inputs.",
                                     found.moved, found.rows),
                         found.evidence());
}

CheckAnswer check_batch_mates(const CheckContext& context) {
  if (movement(context, 1, 1).is_real())
    throw Undecided("its outputs change even in the same batch");
  const OutputMovement found = movement(context, 2, copies);
  return CheckAnswer::of(
      !found.is_real(),
      fmt::format("In another batch, it changes its outputs for {} of {} inputs.", found.moved,
                  found.rows),
      found.evidence());
}

}  // namespace

std::vector<Check> prediction_checks() {
  return {{.claim = {"repeatable", CheckKind::behaviour, "A prediction does not depend on chance.",
                     "Dropout or augmentation that is left on in evaluation."},
           .run = check_repeatability,
           .queries = queries},
          {.claim = {"batch_mates", CheckKind::behaviour,
                     "A prediction does not depend on the other inputs of its batch.",
                     "Batch normalisation in training mode, or a mean, a softmax or a reshape "
                     "across the batch's axis."},
           .run = check_batch_mates,
           .queries = queries}};
}

}  // namespace deepassay::metamorphic
