#include "methods/generation/reference_classifier.hpp"

#include <algorithm>
#include <cmath>
#include <set>

#include "data/derived_sets.hpp"
#include "stats/tsne.hpp"

namespace deepassay::generation {
namespace {

// These limits bound the cost of one classification, which some guards pay for every failure, and
// that of reading the training images.
constexpr std::size_t most_values = 8'000'000;
constexpr std::size_t most_texts = 25'000;
constexpr std::size_t most_reference_images = 20'000;
constexpr std::size_t most_reference_pixels = 300'000'000;
/// Several neighbours vote, so that one mislabelled training row cannot decide.
constexpr std::size_t voters = 5;

std::set<std::size_t> ids_in(std::span<const float> sample) {
  std::set<std::size_t> ids;
  for (const float id : sample) {
    if (id != 0) ids.insert(static_cast<std::size_t>(id));
  }
  return ids;
}

}  // namespace

ReferenceClassifier::ReferenceClassifier(const MeasuredSet& measured)
    : measured_(measured), subject_(measured.context.project.subject) {
  const Dataset& train = *subject_.train();
  const Input& input = train.inputs()[0];
  const SampleSpace& space = measured.spaces[0];
  if (!subject_.has_training_set || !subject_.task.is_classification() ||
      input.values.row_shape() != space.shape)
    return;
  const bool reads_words = measured.context.input().holds_only_ids();
  const std::size_t size = element_count(space.shape);
  std::size_t most = reads_words ? most_texts : most_values / size;
  if (space.picture) most = std::min(most_reference_images, most_reference_pixels / size);
  rows_ = sampled_rows(train.rows(), most, Stream(0).child("neighbours"));
  for (const std::size_t row : rows_)
    labels_.push_back(static_cast<std::size_t>(train.targets()[row]));
  const auto sample_at = [&](std::size_t i) { return stored_samples(input, {&rows_[i], 1}); };
  if (space.picture) {
    of_images_.emplace(*space.picture, labels_, sample_at, measured.context.workers);
    return;
  }
  if (!reads_words) {
    samples_ = stored_samples(input, rows_);
    return;
  }
  counts_.resize(subject_.task.classes);
  totals_.resize(subject_.task.classes);
  for (std::size_t i = 0; i < rows_.size(); ++i) {
    std::vector<double>& counts = counts_[labels_[i]];
    for (const std::size_t id : ids_in(sample_at(i))) {
      counts.resize(std::max(counts.size(), id + 1));
      ++counts[id];
      ++totals_[labels_[i]];
    }
  }
}

std::vector<double> ReferenceClassifier::word_scores(std::span<const float> sample,
                                                     std::optional<std::size_t> left_out) const {
  const auto words = static_cast<double>(
      std::ranges::max_element(counts_, {}, &std::vector<double>::size)->size());
  const std::set<std::size_t> ids = ids_in(sample);
  std::vector<double> scores(counts_.size());
  for (std::size_t label = 0; label < scores.size(); ++label) {
    std::set<std::size_t> forgotten;
    if (left_out && labels_[*left_out] == label)
      forgotten = ids_in(stored_samples(subject_.train()->inputs()[0], {&rows_[*left_out], 1}));
    const double total = totals_[label] - static_cast<double>(forgotten.size());
    scores[label] = std::log(static_cast<double>(std::ranges::count(labels_, label)));
    for (const std::size_t id : ids) {
      const double count = id < counts_[label].size() ? counts_[label][id] : 0;
      scores[label] += std::log((count + (forgotten.contains(id) ? 0 : 1)) / (total + words));
    }
  }
  return scores;
}

std::vector<double> ReferenceClassifier::votes(std::span<const float> sample,
                                               std::optional<std::size_t> left_out) const {
  std::vector<std::pair<double, std::size_t>> neighbours;
  for (std::size_t i = 0; i < labels_.size(); ++i) {
    if (i == left_out) continue;
    const auto other = std::span(samples_).subspan(i * sample.size(), sample.size());
    neighbours.emplace_back(stats::squared_distance(sample, other), labels_[i]);
  }
  const std::size_t count = std::min(voters, neighbours.size());
  std::ranges::partial_sort(neighbours, neighbours.begin() + static_cast<std::ptrdiff_t>(count));
  // A tied vote goes to the class of the nearer neighbours.
  std::vector<double> scores(subject_.task.classes);
  for (std::size_t i = 0; i < count; ++i)
    scores[neighbours[i].second] += 1 - (0.01 * static_cast<double>(i));
  return scores;
}

bool ReferenceClassifier::fits_label(std::span<const float> sample, std::size_t seed) const {
  const std::size_t set = measured_.context.settings.set;
  const auto label = static_cast<std::size_t>(subject_.sets[set].data->targets()[seed]);
  std::optional<std::size_t> left_out;
  if (set == Subject::train_index && std::ranges::binary_search(rows_, seed))
    left_out = std::ranges::lower_bound(rows_, seed) - rows_.begin();
  if (of_images_) return of_images_->ratio(sample, label, left_out) <= EdgeClassifier::most_ratio;
  const std::vector<double> scores =
      counts_.empty() ? votes(sample, left_out) : word_scores(sample, left_out);
  return std::ranges::max_element(scores) == scores.begin() + static_cast<std::ptrdiff_t>(label);
}

std::optional<bool> ReferenceClassifier::doubts(const Genome& genome) const {
  if (!exists() ||
      !fits_label(stored_samples(measured_.context.input(), {&genome.seed, 1}), genome.seed))
    return std::nullopt;
  return rejects(genome);
}

bool ReferenceClassifier::rejects(const Genome& genome) const {
  return exists() && !fits_label(measured_.domain->sample(genome), genome.seed);
}

}  // namespace deepassay::generation
