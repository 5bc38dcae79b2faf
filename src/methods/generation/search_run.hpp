// One search for one target. A search only proposes inputs. This class evaluates them and keeps the
// budget, the archive and the counts, so that all searches are held to the same rules.
//
// With a budget in evaluations, the result does not depend on the number of threads. Each child
// draws from a stream that is named by its generation and its place in that, the model sees batches
// of a fixed size, and candidates are recorded in the order of their proposals after all threads
// have ended.
#pragma once

#include "core/stopwatch.hpp"
#include "methods/generation/archive.hpp"
#include "methods/generation/search_tools.hpp"
#include "methods/generation/slices/sliced_set.hpp"

namespace deepassay::generation {

struct SearchPlan {
  std::string search;
  /// The target is a cell or else `slice`. Without either, the archive stays empty.
  std::optional<MapCell> target;
  SearchBudget budget;
  bool until_full = false;
  /// The slice must outlive the search.
  const Slice* slice = nullptr;
};

/// A proposal asks to evaluate a seed as it is, or a child of an earlier candidate.
struct Proposal {
  GenomePtr parent;
  bool is_seed = false;
  std::size_t lineage = 0;
};

class SearchRun {
 public:
  /// Makes a child, or returns null. It is called on several threads.
  using Breed = std::function<GenomePtr(const GenomePtr& parent, Random&)>;

  SearchRun(const MappedModel& model, const SearchTools& tools, SearchPlan planned);

  /// Runs the plan's search. It also returns normally after Ctrl-C.
  void execute();

  /// Returns one candidate for each proposal, and offers the new ones to the archive. A candidate's
  /// genome is null if none was made, if the budget is spent, or if a seed fails as it is
  /// represented. By default, a child is the first mutation that the guards accept.
  std::vector<Candidate> evaluate(std::span<const Proposal> proposals, bool locate_all = false,
                                  const Breed& breed = {});
  /// `measures` are the genome's values of the map's features.
  TargetDistance to_target(const Genome& genome, const FeatureValues& measures) const;
  TargetDistance to_target(const Genome& genome) const;
  /// Returns the fraction of the budget that is spent.
  double fraction_spent() const;
  /// Returns nothing while the search may go on.
  std::optional<SearchEnd> ending() const;
  bool is_over() const { return ending().has_value(); }
  const SearchTools& tools() const { return tools_; }

  const MappedModel& mapped;
  SearchPlan plan;
  /// A search in a slice starts only from the seeds that lie in it.
  std::vector<Seed> seeds;
  Stream stream;
  FailureArchive archive;
  /// The map of all new inputs.
  FeatureMap explored;
  /// Only MAP-Elites fills this list.
  std::vector<Candidate> failing_elites;
  /// Only new inputs count. Seeds are free, as every search may know how the model does on the set.
  std::size_t evaluations = 0;
  /// No evaluated input came nearer to the target than this many cells.
  std::optional<int> nearest;
  SearchTiming timing;

 private:
  GenomePtr mutate(const GenomePtr& parent, Random& random) const;
  /// Returns the seconds that the model took.
  double judge(std::span<Candidate> candidates, bool locate_all) const;
  /// Returns how many of the first proposals the budget allows.
  std::size_t affordable(std::span<const Proposal> proposals) const;
  void record(Candidate& candidate, const Proposal& proposal);
  bool is_late() const { return plan.budget.seconds && watch_.seconds() >= *plan.budget.seconds; }

  const SearchTools& tools_;
  Stopwatch watch_;
  double parallel_seconds_ = 0;
  std::size_t generation_ = 0;
  std::size_t barren_generations_ = 0;
  std::optional<SearchEnd> ending_;
};

}  // namespace deepassay::generation
