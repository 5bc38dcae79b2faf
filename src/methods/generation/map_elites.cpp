#include <algorithm>
#include <cmath>

#include "data/view.hpp"
#include "methods/generation/search_run.hpp"
#include "methods/generation/searches.hpp"

namespace deepassay::generation {
namespace {

/// Seeds cost no evaluations, but they do cost time, so a large set is sampled.
constexpr std::size_t most_initial_seeds = 1000;

/// Keeps, for each pair of feature values, the input that is nearest to failing.
class Elites {
 public:
  explicit Elites(SearchRun& run) : run_(run) {}

  /// The destructor hands the failures over, so that they also survive Ctrl-C.
  ~Elites() {
    std::erase_if(elites_, [](const Candidate& elite) { return !elite.fails(); });
    run_.failing_elites = std::move(elites_);
  }
  Elites(const Elites&) = delete;
  Elites& operator=(const Elites&) = delete;

  void search(bool by_contribution) {
    Random random(run_.stream.child("picks"));
    const std::vector<Seed>& seeds = run_.seeds;
    std::vector<Proposal> proposals;
    for (const std::size_t index :
         random.sample(index_range(0, seeds.size()), std::min(seeds.size(), most_initial_seeds)))
      proposals.push_back({seeds[index].genome, true});
    for (Candidate& seed : run_.evaluate(proposals)) place(std::move(seed));
    while (!elites_.empty() && !run_.is_over()) {
      const std::vector<std::size_t> picked = pick(by_contribution, random);
      proposals.clear();
      for (const std::size_t index : picked) proposals.push_back({elites_[index].genome});
      std::vector<Candidate> children = run_.evaluate(proposals);
      for (std::size_t i = 0; i < picked.size(); ++i) {
        const bool is_kept = place(std::move(children[i]));
        ++records_[picked[i]].picks;
        if (is_kept) ++records_[picked[i]].kept_children;
      }
    }
  }

 private:
  struct Contribution {
    double picks = 0;
    double kept_children = 0;
  };

  bool place(Candidate candidate) {
    if (candidate.genome == nullptr) return false;
    const auto [entry, is_new] =
        places_.emplace(run_.mapped.measured.grid.values_of(candidate.measures), elites_.size());
    if (is_new) {
      elites_.push_back(std::move(candidate));
      records_.emplace_back();
      return true;
    }
    if (candidate.margin >= elites_[entry->second].margin) return false;
    elites_[entry->second] = std::move(candidate);
    return true;
  }

  std::vector<std::size_t> pick(bool by_contribution, Random& random) const {
    std::vector<std::size_t> ranked = index_range(0, elites_.size());
    if (by_contribution) {
      std::ranges::stable_sort(ranked, std::greater<>(), [&](std::size_t index) {
        return records_[index].picks == 0 ? 1
                                          : records_[index].kept_children / records_[index].picks;
      });
    }
    std::vector<std::size_t> picked(run_.mapped.settings().population);
    for (std::size_t& index : picked) {
      double fraction = random.uniform();
      // This is linear ranking with a bias of 1.5, which favours the first ranks.
      if (by_contribution && random.below(2) == 0)
        fraction = 1.5 - std::sqrt(2.25 - (2 * fraction));
      index =
          ranked[std::min(ranked.size() - 1,
                          static_cast<std::size_t>(fraction * static_cast<double>(ranked.size())))];
    }
    return picked;
  }

  SearchRun& run_;
  std::map<FeatureValues, std::size_t> places_;
  std::vector<Candidate> elites_;
  std::vector<Contribution> records_;
};

}  // namespace

void map_elites(SearchRun& run) { Elites(run).search(false); }

void map_elites_by_contribution(SearchRun& run) { Elites(run).search(true); }

}  // namespace deepassay::generation
