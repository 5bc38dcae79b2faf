#pragma once

#include "core/stopwatch.hpp"
#include "methods/generation/archive.hpp"
#include "methods/generation/search_tools.hpp"

namespace deepassay::generation {

/// One search for one target. It keeps the budget, the archive and the counts, so that every
/// search is held to the same rules.
class SearchRun {
 public:
  struct SearchPlan {
    std::string search;
    /// Without one the archive stays empty.
    std::optional<MapCell> target;
    Budget budget;
    bool until_full = false;
  };

  /// What to evaluate: a seed as it is, or a child of an earlier candidate.
  struct Proposal {
    GenomePtr parent;
    bool is_seed = false;
    std::size_t lineage = 0;
  };
  /// Makes a child, or null. It is called on several threads.
  using Breed = std::function<GenomePtr(const GenomePtr& parent, Random&)>;

  SearchRun(const MappedModel& model_map, const SearchTools& tools, SearchPlan planned);

  /// Runs the plan's search, and returns also after Ctrl-C.
  void run();

  /// One candidate for each order. Its form is null if none was made, the budget is spent or a
  /// seed fails as it is represented. Those that belong in the archive are offered to it.
  std::vector<Candidate> evaluate(std::span<const Proposal> proposals, const Breed& breed,
                                  bool locate_all = false);
  /// The first mutation that the guards accept, of at most 100.
  GenomePtr mutate(const GenomePtr& parent, Random& random) const;
  TargetDistance to_target(const FeatureValues& measures) const;
  /// Of the budget.
  double fraction_spent() const;
  bool is_over() const { return !ending().empty(); }
  /// "budget", "full", "exhausted" or "interrupted"; empty while it may go on.
  std::string_view ending() const;

  const MappedModel& mapped;
  SearchPlan plan;
  Stream stream;
  FailureArchive archive;
  /// Of all new inputs.
  FeatureMap explored;
  /// MAP-Elites' failing elites.
  std::vector<Candidate> failing_elites;
  /// Of new inputs. Seeds are free, since every search may know how the model does on the set.
  std::size_t evaluations = 0;
  /// The fewest cells between the target and any evaluated input.
  int nearest = std::numeric_limits<int>::max();
  double seconds = 0;
  /// Summed over the threads.
  double model_seconds = 0;
  double search_seconds = 0;

 private:
  double judge(std::span<Candidate> candidates, bool locate_all) const;
  /// How many of the first orders the budget allows.
  std::size_t affordable(std::span<const Proposal> proposals) const;
  void record(Candidate& candidate, const Proposal& order);
  bool is_late() const { return plan.budget.seconds && watch_.seconds() >= *plan.budget.seconds; }

  const SearchTools& tools_;
  Stopwatch watch_;
  double parallel_seconds_ = 0;
  std::size_t generation_ = 0;
  std::size_t barren_generations_ = 0;
  std::string_view ending_;
};

}  // namespace deepassay::generation
