#include "methods/generation/sequences.hpp"

#include <algorithm>

#include "methods/generation/text/resources.hpp"
#include "stats/describe.hpp"

namespace deepassay::generation {
namespace {

/// A row of fewer ids more likely holds categories, such as a user and a film, than a text.
constexpr std::size_t least_tokens = 8;

std::vector<SequenceFeature> series_features(const Input& input, const SeriesLayout& layout) {
  std::vector<double> levels;
  std::vector<double> trends;
  std::vector<double> spreads;
  std::vector<double> series(layout.steps);
  for (std::size_t row = 0; row < input.rows(); ++row) {
    const std::vector<float> sample = stored_samples(input, {&row, 1});
    for (std::size_t step = 0; step < series.size(); ++step)
      series[step] = sample.at(step * layout.stride);
    const auto half = static_cast<std::ptrdiff_t>(series.size() / 2);
    levels.push_back(stats::mean(series));
    trends.push_back(stats::mean(std::vector(series.end() - half, series.end())) -
                     stats::mean(std::vector(series.begin(), series.begin() + half)));
    spreads.push_back(stats::population_deviation(series));
  }
  return {{"level", "the series' level", "the mean of the series, as the model gets it",
           std::move(levels)},
          {"trend", "the series' trend", "the mean of its second half less that of its first",
           std::move(trends)},
          {"spread", "the series' spread", "its standard deviation", std::move(spreads)}};
}

/// Padding is taken to be the id 0, or whichever id is repeated at the end.
SequenceFeature token_count(const Input& input) {
  std::vector<double> counts;
  for (std::size_t row = 0; row < input.rows(); ++row) {
    std::vector<float> ids = stored_samples(input, {&row, 1});
    std::erase(ids, 0.0F);
    if (ids.size() > 1 && ids.back() == ids[ids.size() - 2]) {
      const float padding = ids.back();
      while (!ids.empty() && ids.back() == padding) ids.pop_back();
    }
    counts.push_back(static_cast<double>(ids.size()));
  }
  return {"tokens", "the number of tokens", "the number of ids, without the padding",
          std::move(counts)};
}

}  // namespace

std::optional<SeriesLayout> series_layout(const Subject& subject, std::size_t set) {
  if (subject.presentation && subject.presentation->series) return subject.presentation->series;
  const Shape shape = subject.sets[set].data->inputs()[0].values.row_shape();
  if (!subject.task.is_forecast() || shape.empty() || shape.size() > 2 || shape[0] < 2)
    return std::nullopt;
  return SeriesLayout{static_cast<std::size_t>(shape[0]),
                      static_cast<std::size_t>(shape.size() == 2 ? shape[1] : 1)};
}

std::vector<SequenceFeature> sequence_features(const Project& project, std::size_t set) {
  const Input& input = project.subject.sets[set].data->inputs()[0];
  if (const auto layout = series_layout(project.subject, set))
    return series_features(input, *layout);
  std::vector<SequenceFeature> features;
  if (const std::optional<Names> texts = texts_of(project, set)) {
    std::vector<double> counts;
    for (const std::string& text : *texts)
      counts.push_back(static_cast<double>(words_of(text).size()));
    features.push_back({"words", "the number of words", "the length in words", std::move(counts)});
  }
  if (input.holds_only_ids() && input.sample_size() >= least_tokens)
    features.push_back(token_count(input));
  return features;
}

}  // namespace deepassay::generation
