#include "methods/generation/reference_classifier.hpp"

#include <algorithm>
#include <cmath>
#include <set>

#include "data/view.hpp"
#include "stats/tsne.hpp"

namespace deepassay::generation {
namespace {

// These two limits bound the cost of one classification, which some guards pay for every failure.
constexpr std::size_t most_values = 8'000'000;
constexpr std::size_t most_texts = 25'000;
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

ReferenceClassifier::ReferenceClassifier(const MappedModel& mapped)
    : mapped_(mapped), reads_words_(mapped.measured.context.input().holds_only_ids()) {
  const Subject& subject = mapped.evaluator.subject();
  const Dataset& train = *subject.train();
  const Input& input = train.inputs()[0];
  const Shape& shape = mapped.measured.spaces[0].shape;
  if (!subject.has_training_set || !subject.task.is_classification() ||
      input.values.row_shape() != shape)
    return;
  const std::size_t most = reads_words_ ? most_texts : most_values / element_count(shape);
  const std::vector<std::size_t> rows =
      Random(Stream(0).child("neighbours"))
          .sample(index_range(0, train.rows()), std::min(train.rows(), most));
  for (const std::size_t row : rows)
    labels_.push_back(static_cast<std::size_t>(train.targets()[row]));
  if (!reads_words_) {
    samples_ = stored_samples(input, rows);
    return;
  }
  counts_.resize(subject.task.classes);
  totals_.resize(subject.task.classes);
  for (std::size_t i = 0; i < rows.size(); ++i) {
    std::vector<double>& counts = counts_[labels_[i]];
    for (const std::size_t id : ids_in(stored_samples(input, {&rows[i], 1}))) {
      counts.resize(std::max(counts.size(), id + 1));
      ++counts[id];
      ++totals_[labels_[i]];
    }
  }
}

std::size_t ReferenceClassifier::classify(std::span<const float> sample) const {
  std::vector<double> scores(mapped_.evaluator.task().classes);
  if (reads_words_) {
    const auto words = static_cast<double>(
        std::ranges::max_element(counts_, {}, &std::vector<double>::size)->size());
    const std::set<std::size_t> ids = ids_in(sample);
    for (std::size_t label = 0; label < scores.size(); ++label) {
      scores[label] = std::log(static_cast<double>(std::ranges::count(labels_, label)));
      for (const std::size_t id : ids)
        scores[label] += std::log((1 + (id < counts_[label].size() ? counts_[label][id] : 0)) /
                                  (totals_[label] + words));
    }
  } else {
    std::vector<std::pair<double, std::size_t>> neighbours(labels_.size());
    for (std::size_t i = 0; i < labels_.size(); ++i)
      neighbours[i] = {stats::squared_distance(
                           sample, std::span(samples_).subspan(i * sample.size(), sample.size())),
                       labels_[i]};
    const std::size_t count = std::min(voters, neighbours.size());
    std::ranges::partial_sort(neighbours, neighbours.begin() + static_cast<std::ptrdiff_t>(count));
    // A tied vote goes to the class of the nearer neighbours.
    for (std::size_t i = 0; i < count; ++i)
      scores[neighbours[i].second] += 1 - (0.01 * static_cast<double>(i));
  }
  return std::ranges::max_element(scores) - scores.begin();
}

std::optional<bool> ReferenceClassifier::doubts(const Genome& genome) const {
  const std::size_t label = mapped_.evaluator.label(genome.seed);
  if (labels_.empty() ||
      classify(stored_samples(mapped_.measured.context.input(), {&genome.seed, 1})) != label)
    return std::nullopt;
  return rejects(genome);
}

bool ReferenceClassifier::rejects(const Genome& genome) const {
  return !labels_.empty() &&
         classify(mapped_.domain().sample(genome)) != mapped_.evaluator.label(genome.seed);
}

bool ReferenceClassifier::confirms(const Genome& genome) const {
  return !labels_.empty() && !rejects(genome);
}

}  // namespace deepassay::generation
