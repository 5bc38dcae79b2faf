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

/// Fixed, so that results do not depend on the number of threads.
constexpr std::size_t batch_size = 10;
constexpr std::size_t most_barren_generations = 200;

/// A failure by a hair could pass in a batch of another size, and so does not count.
double margin_of(double lead, bool fails) {
  if (fails && std::abs(lead) > 1e-3) return Candidate::failing_margin;
  return lead > 0 ? 1 + lead : std::exp(lead);
}

}  // namespace

SearchRun::SearchRun(const MappedModel& model_map, const SearchTools& tools, SearchPlan planned)
    : mapped(model_map),
      plan(std::move(planned)),
      stream(mapped.stream()
                 .child(plan.search)
                 .child(plan.target.value_or(MapCell{})[0])
                 .child(plan.target.value_or(MapCell{})[1])),
      archive(mapped.settings().archive.value_or(mapped.measured.type->archive)),
      explored{mapped.measured.grid},
      tools_(tools) {}

void SearchRun::run() {
  watch_ = {};
  try {
    if (!mapped.seeds.empty()) get_named(searches(), plan.search, "search").run(*this);
    ending_ = is_over() ? ending() : "exhausted";
  } catch (const Interrupted&) {
    ending_ = "interrupted";
  }
  seconds = watch_.seconds();
  search_seconds += seconds - parallel_seconds_;
}

double SearchRun::fraction_spent() const {
  const auto& [most_seconds, most_evaluations] = plan.budget;
  return std::max(most_seconds ? watch_.seconds() / *most_seconds : 0,
                  most_evaluations
                      ? static_cast<double>(evaluations) / static_cast<double>(*most_evaluations)
                      : 0);
}

std::string_view SearchRun::ending() const {
  if (!ending_.empty()) return ending_;
  if (plan.until_full && archive.is_full_on_target()) return "full";
  if (is_late() || (plan.budget.evaluations && evaluations >= *plan.budget.evaluations))
    return "budget";
  return barren_generations_ >= most_barren_generations ? "exhausted" : "";
}

TargetDistance SearchRun::to_target(const FeatureValues& measures) const {
  return plan.target ? mapped.measured.grid.to_target(measures, *plan.target) : TargetDistance{2, 2};
}

GenomePtr SearchRun::mutate(const GenomePtr& parent, Random& random) const {
  const Genome& seed = mapped.origin(*parent);
  for (int attempt = 1; attempt <= 100; ++attempt) {
    if (GenomePtr child = mapped.domain().mutate(*parent, seed, attempt, random)) return child;
  }
  return nullptr;
}

/// Returns the model's time.
double SearchRun::judge(std::span<Candidate> candidates, bool locate_all) const {
  std::vector<Candidate*> made;
  std::vector<const Genome*> genomes;
  std::vector<std::size_t> rows;
  std::vector<float> samples;
  for (Candidate& candidate : candidates) {
    if (candidate.genome == nullptr) continue;
    const std::vector<float> sample = mapped.domain().sample(*candidate.genome);
    samples.insert(samples.end(), sample.begin(), sample.end());
    candidate.digest =
        digest_of({reinterpret_cast<const char*>(sample.data()), sample.size() * sizeof(float)});
    rows.push_back(candidate.genome->seed);
    genomes.push_back(candidate.genome.get());
    made.push_back(&candidate);
  }
  if (made.empty()) return 0;
  const Stopwatch watch;
  const engine::ProbeOutputs answers = mapped.model.probe().answer(mapped.batch(rows, samples));
  double spent = watch.seconds();
  const std::vector<Judgement> judgements = mapped.model.judge(answers, rows);
  const std::vector<FeatureValues> measures = mapped.measured.measure(genomes);
  for (std::size_t i = 0; i < made.size(); ++i) {
    Candidate& candidate = *made[i];
    candidate.measures = measures[i];
    candidate.to_target = to_target(candidate.measures);
    candidate.has_cell = mapped.measured.grid.cell_of(candidate.measures).has_value();
    candidate.margin = margin_of(mapped.model.lead(answers, i, rows[i]), judgements[i].fails);
    candidate.prediction = mapped.model.prediction(answers, i);
    candidate.is_vetoed =
        candidate.fails() && tools_.veto && tools_.veto->rejects(*candidate.genome);
    if (candidate.is_vetoed) continue;
    if (!locate_all && !candidate.is_close_failure()) continue;
    const Stopwatch locating;
    candidate.location = std::make_shared<const Location>(tools_.locate(*candidate.genome));
    if (tools_.locating_asks_model) spent += locating.seconds();
  }
  return spent;
}

void SearchRun::record(Candidate& candidate, const Proposal& order) {
  if (!order.is_seed) ++evaluations;
  if ((order.is_seed && candidate.fails()) || candidate.is_vetoed ||
      std::isnan(candidate.measures[0] + candidate.measures[1])) {
    candidate.genome = nullptr;
    return;
  }
  nearest = std::min(nearest, candidate.to_target.cells);
  candidate.lineage = order.lineage;
  if (order.is_seed) return;
  explored.add(candidate.measures, candidate.fails());
  archive.offer(candidate);
}

std::size_t SearchRun::affordable(std::span<const Proposal> proposals) const {
  if (!plan.budget.evaluations) return proposals.size();
  std::size_t count = 0;
  for (std::size_t spent = evaluations; count < proposals.size() && spent < *plan.budget.evaluations;
       ++count)
    spent += proposals[count].is_seed ? 0 : 1;
  return count;
}

std::vector<Candidate> SearchRun::evaluate(std::span<const Proposal> proposals, const Breed& breed,
                                       bool locate_all) {
  std::vector<Candidate> candidates(proposals.size());
  const std::size_t count = affordable(proposals);
  const Stream draws = stream.child(generation_++);
  std::vector<std::array<double, 2>> times((count + batch_size - 1) / batch_size);
  const Stopwatch parallel;
  for_each_index(times.size(), mapped.model.workers(), [&](std::size_t part) {
    if (is_late()) return;
    const Stopwatch watch;
    const std::size_t first = part * batch_size;
    std::vector<GenomePtr> children(std::min(batch_size, count - first));
    for (std::size_t i = 0; i < children.size(); ++i) {
      Random random(draws.child(first + i));
      if (!proposals[first + i].is_seed) children[i] = breed(proposals[first + i].parent, random);
    }
    if (tools_.filter) tools_.filter(children);
    for (std::size_t i = 0; i < children.size(); ++i)
      candidates[first + i].genome =
          proposals[first + i].is_seed ? proposals[first + i].parent : children[i];
    const double model = judge(std::span(candidates).subspan(first, children.size()), locate_all);
    times[part] = {model, watch.seconds() - model};
  });
  parallel_seconds_ += parallel.seconds();
  for (const auto& [model, search] : times) {
    model_seconds += model;
    search_seconds += search;
  }
  const std::size_t before = evaluations;
  for (std::size_t i = 0; i < count; ++i) {
    if (candidates[i].genome != nullptr) record(candidates[i], proposals[i]);
  }
  barren_generations_ = evaluations > before ? 0 : barren_generations_ + 1;
  return candidates;
}

}  // namespace deepassay::generation
