#include "training/trainers/program_labels.hpp"

#include <algorithm>
#include <cmath>

#include "core/error.hpp"
#include "core/interrupt.hpp"
#include "engine/engine.hpp"
#include "project/program/program.hpp"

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

Task with_pixels(Task task, std::size_t count) {
  task.outputs = count * task.channels();
  task.masks.shape = {static_cast<std::int64_t>(count)};
  return task;
}

/// Of large masks the hook writes the scores of only some evenly spaced pixels, which are judged as
/// a small mask of their own.
Outcomes judge_some_pixels(const Subject& subject, const DataView& data,
                           std::vector<float> scores) {
  const std::size_t pixels = subject.task.masks.pixels();
  const std::size_t count = scores.size() / data.size() / subject.task.channels();
  const Task task = with_pixels(subject.task, count);
  std::vector<float> labels;
  for (std::size_t row = 0; row < data.size(); ++row) {
    for (std::size_t i = 0; i < count; ++i) labels.push_back(data.target(row)[i * pixels / count]);
  }
  const Input unused{
      Array({static_cast<std::int64_t>(data.size()), 1}, std::vector<float>(data.size()))};
  return engine::judge_outputs(
      std::move(scores), task, subject.recipe.loss,
      DataView::of(std::make_shared<Dataset>(std::vector{unused}, std::move(labels))));
}

}  // namespace

Outcomes judge_labels(const Subject& subject, const DataView& data,
                      const std::optional<Array>& predictions, const std::optional<Array>& scores) {
  const Task& task = subject.task;
  // The scores of every pixel of a set need not fit in memory, so a part holds at most 16 MB.
  const std::size_t length = std::max<std::size_t>(1, 4'000'000 / task.outputs);
  const bool has_some_scores = task.is_segmentation() && subject.program->is_script() && scores &&
                               predictions && scores->size() < data.size() * task.outputs;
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
      if (!scores) continue;
      const std::vector<float> own = row_at(*scores, row);
      std::ranges::copy(has_some_scores ? own : outputs_scoring(task, own),
                        std::back_inserter(scored));
    }
    Outcomes outcomes = has_some_scores ? judge_some_pixels(subject, part, scored)
                                        : engine::judge_outputs(scores ? scored : said, task,
                                                                subject.recipe.loss, part);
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

Outcomes judge_like_a_job(const Subject& subject, const DataView& data,
                          std::vector<float> outputs) {
  // These are _MOST_SCORES and _SCORED_PIXELS of hook/masks.py.
  constexpr std::size_t most_scores = 32'768;
  constexpr std::size_t count = 2039;
  const Task& task = subject.task;
  if (!task.is_segmentation() || task.masks.pixels() <= count || task.outputs <= most_scores)
    return engine::judge_outputs(std::move(outputs), task, subject.recipe.loss, data);
  const Task small = with_pixels(task, count);
  std::vector<float> scores(data.size() * small.outputs);
  for (std::size_t row = 0; row < data.size(); ++row) {
    for (std::size_t i = 0; i < count; ++i) {
      const std::size_t pixel = i * task.masks.pixels() / count;
      for (std::size_t channel = 0; channel < task.channels(); ++channel)
        scores[(row * small.outputs) + small.score_index(i, channel)] =
            outputs.at((row * task.outputs) + task.score_index(pixel, channel));
    }
  }
  return Outcomes::of(task, std::move(outputs),
                      judge_some_pixels(subject, data, std::move(scores)).losses, data.targets);
}

}  // namespace deepassay
