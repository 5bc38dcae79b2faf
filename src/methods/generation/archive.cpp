#include "methods/generation/archive.hpp"

#include <algorithm>

namespace deepassay::generation {
namespace {

constexpr double infinity = std::numeric_limits<double>::infinity();

std::pair<int, double> badness(const Candidate& candidate) {
  return {candidate.to_target.cells, -candidate.sparseness};
}

}  // namespace

void FailureArchive::offer(Candidate candidate) {
  if (!candidate.is_close_failure() ||
      std::ranges::count(members_, candidate.digest, &Candidate::digest) > 0)
    return;
  auto victim = candidate.lineage == 0
                    ? members_.end()
                    : std::ranges::find(members_, candidate.lineage, &Candidate::lineage);
  if (victim == members_.end() && members_.size() == capacity_)
    victim = std::ranges::max_element(members_, {}, badness);
  if (victim != members_.end() && candidate.to_target.cells > victim->to_target.cells) return;
  const auto place = static_cast<std::size_t>(victim - members_.begin());
  std::vector<double> distances(std::max(members_.size(), place + 1), infinity);
  for (std::size_t i = 0; i < members_.size(); ++i) {
    if (i != place) distances[i] = distance(*candidate.location, *members_[i].location);
  }
  candidate.sparseness = std::ranges::min(distances);
  if (victim == members_.end() || badness(candidate) < badness(*victim))
    put(place, std::move(candidate), distances);
}

void FailureArchive::put(std::size_t place, Candidate candidate,
                         const std::vector<double>& distances) {
  members_.resize(distances.size());
  distances_.resize(distances.size());
  members_[place] = std::move(candidate);
  distances_[place] = distances;
  for (std::size_t i = 0; i < members_.size(); ++i) {
    distances_[i].resize(distances.size());
    distances_[i][place] = distances[i];
    members_[i].sparseness = std::ranges::min(distances_[i]);
  }
}

double FailureArchive::sparseness(const Candidate& candidate) const {
  double least = infinity;
  for (const Candidate& member : members_) {
    if (member.genome != candidate.genome)
      least = std::min(least, distance(*candidate.location, *member.location));
  }
  return least;
}

bool FailureArchive::holds_seed(std::size_t row) const {
  return std::ranges::any_of(members_,
                             [&](const Candidate& member) { return member.genome->seed == row; });
}

std::size_t FailureArchive::on_target() const {
  return std::ranges::count_if(members_,
                               [](const Candidate& member) { return member.to_target.cells == 0; });
}

}  // namespace deepassay::generation
