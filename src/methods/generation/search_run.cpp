#include "methods/generation/search_run.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "core/hash.hpp"
#include "core/parallel.hpp"
#include "core/registry.hpp"
#include "methods/generation/searches.hpp"

namespace deepassay::generation {
namespace {

/// The batch size is fixed, so that results do not depend on the number of threads.
constexpr std::size_t batch_size = 10;
/// A search that makes no new input for this long is taken to have no mutation left, or a budget in
/// evaluations would never end.
constexpr std::size_t most_barren_generations = 200;
/// The guards may refuse every mutation of a parent, so the attempts at one child are limited.
constexpr int most_mutation_attempts = 100;

/// A very narrow failure does not count, since rounding could let it pass in another batch size.
double margin_of(double lead, bool fails) {
  if (fails && std::abs(lead) > 1e-3) return Candidate::failing_margin;
  return lead > 0 ? 1 + lead : std::exp(lead);
}

}  // namespace

SearchRun::SearchRun(const MappedModel& model, const SearchTools& tools, SearchPlan planned)
    : mapped(model),
      plan(std::move(planned)),
      seeds(mapped.seeds),
      stream(mapped.stream()
                 .child(plan.search + (plan.slice != nullptr ? plan.slice->description : ""))
                 .child(plan.target.value_or(MapCell{})[0])
                 .child(plan.target.value_or(MapCell{})[1])),
      archive(mapped.archive_size()),
      explored{mapped.measured.grid},
      tools_(tools) {
  if (plan.slice == nullptr) return;
  std::erase_if(seeds, [&](const Seed& seed) { return !plan.slice->holds(*seed.genome); });
}

void SearchRun::execute() {
  watch_ = {};
  try {
    if (!seeds.empty()) get_named(search_types, plan.search, "search").search(*this);
    ending_ = ending().value_or(SearchEnd::exhausted);
  } catch (const Interrupted&) {
    ending_ = SearchEnd::interrupted;
  }
  timing.seconds = watch_.seconds();
  timing.search_seconds += timing.seconds - parallel_seconds_;
}

double SearchRun::fraction_spent() const {
  const auto& [most_seconds, most_evaluations] = plan.budget;
  return std::max(most_seconds ? watch_.seconds() / *most_seconds : 0,
                  most_evaluations
                      ? static_cast<double>(evaluations) / static_cast<double>(*most_evaluations)
                      : 0);
}

std::optional<SearchEnd> SearchRun::ending() const {
  if (ending_) return ending_;
  if (plan.until_full && archive.is_full_on_target()) return SearchEnd::full;
  if (is_late() || (plan.budget.evaluations && evaluations >= *plan.budget.evaluations))
    return SearchEnd::budget;
  if (barren_generations_ >= most_barren_generations) return SearchEnd::exhausted;
  return std::nullopt;
}

TargetDistance SearchRun::to_target(const Genome& genome) const {
  return to_target(genome,
                   plan.slice != nullptr ? FeatureValues() : mapped.measured.measure(genome));
}

TargetDistance SearchRun::to_target(const Genome& genome, const FeatureValues& measures) const {
  if (plan.slice != nullptr && plan.slice->holds(genome)) return {};
  // Without a target, every input counts as too far away for the archive.
  return plan.target ? mapped.measured.grid.to_target(measures, *plan.target)
                     : TargetDistance{2, 2};
}

GenomePtr SearchRun::mutate(const GenomePtr& parent, Random& random) const {
  const Genome& seed = mapped.origin(*parent);
  for (int attempt = 1; attempt <= most_mutation_attempts; ++attempt) {
    if (GenomePtr child = mapped.domain().mutate(*parent, seed, attempt, random)) return child;
  }
  return nullptr;
}

double SearchRun::judge(std::span<Candidate> candidates, bool locate_all) const {
  std::vector<Candidate*> made;
  std::vector<const Genome*> genomes;
  std::vector<std::size_t> rows;
  std::vector<std::vector<std::vector<float>>> inputs;
  for (Candidate& candidate : candidates) {
    if (candidate.genome == nullptr) continue;
    const std::vector<float>& sample =
        inputs.emplace_back(mapped.measured.inputs_of(*candidate.genome))[0];
    candidate.digest =
        digest_of({reinterpret_cast<const char*>(sample.data()), sample.size() * sizeof(float)});
    rows.push_back(candidate.genome->seed);
    genomes.push_back(candidate.genome.get());
    made.push_back(&candidate);
  }
  if (made.empty()) return 0;
  const Stopwatch watch;
  const engine::ProbeOutputs answers =
      mapped.evaluator.model().answer(mapped.measured.batch(inputs));
  double spent = watch.seconds();
  const std::vector<Judgement> judgements = mapped.evaluator.judge(answers, rows);
  const std::vector<FeatureValues> measures = mapped.measured.measure(genomes);
  for (std::size_t i = 0; i < made.size(); ++i) {
    Candidate& candidate = *made[i];
    candidate.measures = measures[i];
    candidate.to_target = to_target(*candidate.genome, candidate.measures);
    candidate.has_cell = plan.slice != nullptr || mapped.measured.grid.cell_of(candidate.measures);
    candidate.margin = margin_of(mapped.evaluator.lead(answers, i, rows[i]), judgements[i].fails);
    candidate.prediction = mapped.evaluator.prediction(answers, i);
    // A failure with another wrong class is only next to a confusion.
    if (plan.slice != nullptr && plan.slice->taken_for && candidate.fails() &&
        judgements[i].predicted != *plan.slice->taken_for)
      candidate.to_target.cells = std::max(candidate.to_target.cells, 1);
    candidate.is_vetoed = candidate.fails() && tools_.vetoes(*candidate.genome);
    if (candidate.is_vetoed) continue;
    if (!locate_all && !candidate.is_close_failure()) continue;
    const Stopwatch locating;
    candidate.location = std::make_shared<const Location>(tools_.locate(*candidate.genome));
    if (tools_.locating_asks_model) spent += locating.seconds();
  }
  return spent;
}

void SearchRun::record(Candidate& candidate, const Proposal& proposal) {
  if (!proposal.is_seed) ++evaluations;
  if ((proposal.is_seed && candidate.fails()) || candidate.is_vetoed ||
      std::isnan(candidate.measures[0] + candidate.measures[1])) {
    candidate.genome = nullptr;
    return;
  }
  nearest = std::min(nearest.value_or(candidate.to_target.cells), candidate.to_target.cells);
  candidate.lineage = proposal.lineage;
  if (proposal.is_seed) return;
  explored.add(candidate.measures, candidate.fails());
  archive.offer(candidate);
}

std::size_t SearchRun::affordable(std::span<const Proposal> proposals) const {
  if (!plan.budget.evaluations) return proposals.size();
  std::size_t count = 0;
  for (std::size_t spent = evaluations;
       count < proposals.size() && spent < *plan.budget.evaluations; ++count)
    spent += proposals[count].is_seed ? 0 : 1;
  return count;
}

std::vector<Candidate> SearchRun::evaluate(std::span<const Proposal> proposals, bool locate_all,
                                           const Breed& breed) {
  std::vector<Candidate> candidates(proposals.size());
  const std::size_t count = affordable(proposals);
  const Stream draws = stream.child(generation_++);
  std::vector<std::array<double, 2>> times((count + batch_size - 1) / batch_size);
  const Stopwatch parallel;
  for_each_index(times.size(), mapped.evaluator.workers(), [&](std::size_t part) {
    if (is_late()) return;
    const Stopwatch watch;
    const std::size_t first = part * batch_size;
    std::vector<GenomePtr> children(std::min(batch_size, count - first));
    for (std::size_t i = 0; i < children.size(); ++i) {
      Random random(draws.child(first + i));
      const Proposal& proposal = proposals[first + i];
      if (proposal.is_seed) continue;
      children[i] = breed ? breed(proposal.parent, random) : mutate(proposal.parent, random);
    }
    for (std::size_t i = 0; i < children.size(); ++i)
      candidates[first + i].genome =
          proposals[first + i].is_seed ? proposals[first + i].parent : children[i];
    const double model = judge(std::span(candidates).subspan(first, children.size()), locate_all);
    times[part] = {model, watch.seconds() - model};
  });
  parallel_seconds_ += parallel.seconds();
  for (const auto& [model, search] : times) {
    timing.model_seconds += model;
    timing.search_seconds += search;
  }
  const std::size_t before = evaluations;
  for (std::size_t i = 0; i < count; ++i) {
    if (candidates[i].genome != nullptr) record(candidates[i], proposals[i]);
  }
  barren_generations_ = evaluations > before ? 0 : barren_generations_ + 1;
  return candidates;
}

}  // namespace deepassay::generation
