#include "training/trainers/program_labels.hpp"

#include <algorithm>
#include <cmath>

#include "core/error.hpp"
#include "core/interrupt.hpp"
#include "engine/engine.hpp"

namespace deepassay {
namespace {

std::vector<float> row_at(const Array& array, std::size_t row) {
  std::vector<float> values(array.size() / array.rows());
  array.copy_as_float(row * values.size(), values);
  return values;
}

/// Returns outputs that say exactly these labels or this mask.
std::vector<float> outputs_saying(const Task& task, std::span<const float> predicted) {
  if (predicted.size() != task.target_width())
    throw InputError("its predictions have {} for each row, not {}",
                     count_of(predicted.size(), "number"), task.target_width());
  const bool has_one_score = predicted.size() == task.outputs;
  const std::size_t classes = task.is_multilabel ? 2 : task.masks.classes;
  std::vector<float> outputs(task.outputs, task.threshold == 0 ? -1 : 0);
  for (std::size_t i = 0; i < predicted.size(); ++i) {
    const float label = predicted[i];
    if (label < 0 || label >= static_cast<float>(classes) || label != std::floor(label))
      throw InputError("it predicts {}, not a whole number from 0 to {}", label, classes - 1);
    if (!has_one_score) outputs[task.score_index(i, static_cast<std::size_t>(label))] = 1;
    if (has_one_score && label == 1) outputs[i] = 1;
  }
  return outputs;
}

/// If a program gives one score a pixel for two classes, that is the score of class 1.
std::vector<float> outputs_scoring(const Task& task, std::vector<float> scores) {
  if (scores.size() == task.outputs) return scores;
  if (task.masks.classes != 2 || scores.size() != task.target_width())
    throw InputError("it gives {} for each row, not {}", count_of(scores.size(), "score"),
                     task.outputs);
  std::vector<float> both(task.outputs);
  for (std::size_t pixel = 0; pixel < scores.size(); ++pixel) {
    both[task.score_index(pixel, 0)] = task.threshold == 0 ? 0 : 1 - scores[pixel];
    both[task.score_index(pixel, 1)] = scores[pixel];
  }
  return both;
}

}  // namespace

Outcomes judge_labels(const Subject& subject, const DataView& data,
                      const std::optional<Array>& predictions, const std::optional<Array>& scores) {
  const Task& task = subject.task;
  // The scores of every pixel of a set need not fit in memory, so a part holds at most 16 MB.
  const std::size_t length = std::max<std::size_t>(1, 4'000'000 / task.outputs);
  Outcomes all;
  for (std::size_t first = 0; first < data.size(); first += length) {
    throw_if_interrupted();
    const std::vector<std::size_t> rows = index_range(first, std::min(first + length, data.size()));
    const DataView part = data.select(rows);
    std::vector<float> said;
    std::vector<float> scored;
    for (const std::size_t row : rows) {
      if (predictions)
        std::ranges::copy(outputs_saying(task, row_at(*predictions, row)),
                          std::back_inserter(said));
      if (scores)
        std::ranges::copy(outputs_scoring(task, row_at(*scores, row)), std::back_inserter(scored));
    }
    Outcomes outcomes =
        engine::judge_outputs(scores ? scored : said, task, subject.recipe.loss, part);
    // A program's own decisions, as by a threshold for each label, need not follow its scores.
    if (scores && predictions) {
      Outcomes decided = Outcomes::of(task, std::move(said), outcomes.losses, part.targets);
      outcomes.classes = std::move(decided.classes);
      outcomes.pixel_counts = std::move(decided.pixel_counts);
    }
    all.append(outcomes);
  }
  return all;
}

}  // namespace deepassay
