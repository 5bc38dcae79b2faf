#include <algorithm>
#include <cmath>

#include "data/view.hpp"
#include "methods/generation/searches.hpp"
#include "methods/generation/trial.hpp"

namespace deepassay::generation {
namespace {

constexpr std::size_t most_initial_seeds = 1000;

/// For each pair of feature values, the input that is nearest to failing.
class Elites {
 public:
  explicit Elites(Trial& trial) : trial_(trial) {}

  /// Also after Ctrl-C.
  ~Elites() {
    std::erase_if(elites_, [](const Candidate& elite) { return !elite.fails(); });
    trial_.failing_elites = std::move(elites_);
  }
  Elites(const Elites&) = delete;
  Elites& operator=(const Elites&) = delete;

  void search(bool by_contribution) {
    Random random(trial_.stream.child("picks"));
    const Trial::Breed breed = [&](const Form& parent, Random& draws) {
      return trial_.mutate(parent, draws);
    };
    const std::vector<Seed>& seeds = trial_.study.seeds;
    std::vector<Trial::Order> orders;
    for (const std::size_t index :
         random.sample(index_range(0, seeds.size()), std::min(seeds.size(), most_initial_seeds)))
      orders.push_back({seeds[index].form, true});
    for (Candidate& seed : trial_.evaluate(orders, breed)) place(std::move(seed));
    while (!elites_.empty() && !trial_.is_over()) {
      const std::vector<std::size_t> picked = pick(by_contribution, random);
      orders.clear();
      for (const std::size_t index : picked) orders.push_back({elites_[index].form});
      std::vector<Candidate> children = trial_.evaluate(orders, breed);
      for (std::size_t i = 0; i < picked.size(); ++i) {
        const bool is_kept = place(std::move(children[i]));
        ++records_[picked[i]].picks;
        if (is_kept) ++records_[picked[i]].kept_children;
      }
    }
  }

 private:
  struct Record {
    double picks = 0;
    double kept_children = 0;
  };

  bool place(Candidate candidate) {
    if (candidate.form == nullptr) return false;
    const auto [entry, is_new] =
        places_.emplace(trial_.study.survey.grid.values_of(candidate.measures), elites_.size());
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
    std::vector<std::size_t> picked(trial_.study.settings().population);
    for (std::size_t& index : picked) {
      double share = random.uniform();
      if (by_contribution && random.below(2) == 0) share = 1.5 - std::sqrt(2.25 - (2 * share));
      index = ranked[std::min(
          ranked.size() - 1, static_cast<std::size_t>(share * static_cast<double>(ranked.size())))];
    }
    return picked;
  }

  Trial& trial_;
  std::map<Values, std::size_t> places_;
  std::vector<Candidate> elites_;
  std::vector<Record> records_;
};

}  // namespace

void map_elites(Trial& trial) { Elites(trial).search(false); }

void map_elites_by_contribution(Trial& trial) { Elites(trial).search(true); }

}  // namespace deepassay::generation
