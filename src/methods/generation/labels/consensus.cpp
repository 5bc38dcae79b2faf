#include "methods/generation/labels/consensus.hpp"

#include <algorithm>
#include <cmath>

namespace deepassay::generation {
namespace {

constexpr double certain_vote = 65535;
constexpr double least_agreement = 0.8;
constexpr double sure_confidence = 0.9;

}  // namespace

void Consensus::add(const Outcomes& outcomes) {
  Votes& votes = votes_.emplace_back(outcomes.classes);
  for (const double confidence : outcomes.confidences_for(task_)) {
    votes.confidences.push_back(static_cast<std::uint16_t>(std::lround(confidence * certain_vote)));
    has_probabilities_ = has_probabilities_ || confidence < 1;
  }
  votes.confidences.resize(votes.classes.size(), static_cast<std::uint16_t>(certain_vote));
}

DoubtfulLabel Consensus::answer_to(std::size_t row) const {
  // Only a majority matters, and Boyer and Moore's vote finds that in one pass.
  DoubtfulLabel answer{.row = row};
  int lead = 0;
  for (const Votes& votes : votes_) {
    if (lead == 0) answer.suggested = votes.classes[row];
    lead += votes.classes[row] == answer.suggested ? 1 : -1;
  }
  for (const Votes& votes : votes_) {
    if (votes.classes[row] != answer.suggested) continue;
    ++answer.agreement;
    answer.confidence += votes.confidences[row];
  }
  answer.agreement /= static_cast<double>(votes_.size());
  answer.confidence /= certain_vote * static_cast<double>(votes_.size());
  return answer;
}

Consensus::Doubts Consensus::doubts(std::span<const float> targets,
                                    std::span<const std::size_t> rows) const {
  Doubts found;
  // Copies of one model that gives no probabilities would only list all of its mistakes.
  if (!has_probabilities_ && std::ranges::count(votes_, votes_.at(0)) == std::ssize(votes_))
    return found;
  // This lies halfway between a guess and certainty.
  const double least_confidence = (1 + (1 / static_cast<double>(task_.classes))) / 2;
  double by_chance = 0;
  for (const std::size_t row : rows) {
    DoubtfulLabel answer = answer_to(row);
    answer.label = static_cast<std::size_t>(targets[row]);
    if (answer.confidence >= sure_confidence) by_chance += 1 - answer.confidence;
    if (answer.suggested == answer.label || answer.agreement < least_agreement ||
        answer.confidence < least_confidence)
      continue;
    if (answer.confidence >= sure_confidence) ++found.sure;
    found.labels.push_back(answer);
  }
  std::ranges::stable_sort(found.labels, std::greater<>(), &DoubtfulLabel::confidence);
  if (has_probabilities_) found.sure_by_chance = by_chance;
  return found;
}

}  // namespace deepassay::generation
