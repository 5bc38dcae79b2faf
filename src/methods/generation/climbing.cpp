#include "methods/generation/climbing.hpp"

#include <limits>

#include "core/interrupt.hpp"

namespace deepassay::generation {
namespace {

/// A step makes a random number of edits up to this, since most single ones hardly move the model.
constexpr std::size_t most_edits_in_step = 4;
constexpr int most_tries_at_step = 40;
/// A seed whose failures keep losing their label lies at the true border of its class.
constexpr int most_rejected_failures = 3;

struct Climb {
  const Genome* seed = nullptr;
  std::size_t place = 0;
  Random random;
  GenomePtr best;
  double lead = std::numeric_limits<double>::infinity();
  int rejected = 0;

  GenomePtr next(const Domain& domain) {
    GenomePtr child = best;
    std::size_t edits = 1 + random.below(most_edits_in_step);
    for (int attempt = 1; attempt <= most_tries_at_step && edits > 0; ++attempt) {
      GenomePtr edited = domain.mutate(*child, *seed, attempt, random);
      if (edited == nullptr) continue;
      child = std::move(edited);
      --edits;
    }
    return child;
  }
};

}  // namespace

std::vector<GenomePtr> climb_to_failures(const MeasuredSet& measured, const Evaluator& evaluator,
                                         const ReferenceClassifier& reference,
                                         std::span<const GenomePtr> seeds, std::size_t steps,
                                         Stream stream) {
  std::vector<GenomePtr> failures(seeds.size());
  std::vector<Climb> climbs;
  climbs.reserve(seeds.size());
  for (const GenomePtr& seed : seeds)
    climbs.push_back({seed.get(), climbs.size(), Random(stream.child(seed->seed)), seed});
  for (std::size_t step = 0; step <= steps && !climbs.empty(); ++step) {
    throw_if_interrupted();
    std::vector<GenomePtr> children(climbs.size());
    std::vector<const Genome*> batch(climbs.size());
    for (std::size_t i = 0; i < climbs.size(); ++i) {
      children[i] = step == 0 ? climbs[i].best : climbs[i].next(*measured.domain);
      batch[i] = children[i].get();
    }
    const engine::ProbeOutputs answers = evaluator.model().answer(measured.batch(batch));
    for (std::size_t i = 0; i < climbs.size(); ++i) {
      Climb& climb = climbs[i];
      const double lead = evaluator.lead(answers, i, climb.seed->seed);
      if (lead >= 0 && lead <= climb.lead) {
        climb.best = children[i];
        climb.lead = lead;
      } else if (lead < 0 && (step == 0 || reference.confirms(*children[i]))) {
        failures[climb.place] = children[i];
      } else if (lead < 0) {
        ++climb.rejected;
      }
    }
    std::erase_if(climbs, [&](const Climb& climb) {
      return failures[climb.place] != nullptr || climb.rejected >= most_rejected_failures;
    });
  }
  return failures;
}

}  // namespace deepassay::generation
