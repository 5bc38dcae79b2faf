#include "methods/strengthening/breeding.hpp"

#include <algorithm>
#include <cmath>

#include "core/interrupt.hpp"
#include "core/parallel.hpp"
#include "methods/generation/mapped_model.hpp"

namespace deepassay::strengthening {
namespace {

using generation::GenomePtr;

/// The budget is spent on this many seeds, so that each gets enough steps to move.
constexpr std::size_t most_climbers = 40;
// A step's offspring form one batch, which is small so that the budget allows many steps.
constexpr std::size_t offspring = 10;
// Seeds are judged in batches of this size, so that the workers can share them.
constexpr std::size_t seeds_at_once = 100;

}  // namespace

Breeder::Breeder(const generation::MappedModel& mapped, Models originals)
    : mapped_(mapped), tools_(mapped), originals_(std::move(originals)) {}

// The fitness is the probability that an original passes and a mutant fails, with soft verdicts so
// that it also rises far from their borders.
std::vector<Breeder::Climber> Breeder::judge(std::span<const GenomePtr> genomes,
                                             const Models& mutants) const {
  std::vector<std::size_t> rows;
  std::vector<const generation::Genome*> made;
  for (const GenomePtr& genome : genomes) {
    rows.push_back(genome->seed);
    made.push_back(genome.get());
  }
  const engine::Batch batch = mapped_.measured.batch(made);
  const auto probabilities = [&](const Models& models, double sign) {
    std::vector<double> sums(genomes.size());
    for (const std::shared_ptr<const Model>& model : models) {
      const engine::ProbeOutputs answers = model->answer(batch);
      for (std::size_t i = 0; i < sums.size(); ++i)
        sums[i] += 1 / (1 + std::exp(-2 * sign * mapped_.evaluator.lead(answers, i, rows[i])));
    }
    return sums;
  };
  const std::vector<double> passes = probabilities(originals_, 1);
  const std::vector<double> fails = probabilities(mutants, -1);
  std::vector<Climber> judged;
  judged.reserve(genomes.size());
  for (std::size_t i = 0; i < genomes.size(); ++i) {
    const double fitness = passes[i] * passes[i] * fails[i];
    judged.push_back({genomes[i], std::isfinite(fitness) ? fitness : 0});
  }
  return judged;
}

void Breeder::climb(Climber& climber, const Models& mutants, Random& random) const {
  // The domain's guards may reject every child of a seed, so the attempts must be bounded.
  constexpr int most_attempts = 100;
  std::vector<GenomePtr> children;
  for (int attempt = 1; attempt <= most_attempts && children.size() < offspring; ++attempt) {
    if (GenomePtr child =
            mapped_.domain().mutate(*climber.genome, mapped_.origin(*climber.genome), 1, random))
      children.push_back(std::move(child));
  }
  if (children.empty()) return;
  std::vector<Climber> judged = judge(children, mutants);
  std::ranges::stable_sort(judged, std::greater<>(), &Climber::fitness);
  for (const Climber& child : judged) {
    if (child.fitness <= climber.fitness) return;
    if (!tools_.vetoes(*child.genome)) climber = child;
  }
}

std::vector<GenomePtr> Breeder::breed(const Models& mutants, std::size_t evaluations,
                                      Stream stream) const {
  const int workers = mapped_.evaluator.workers();
  std::vector<GenomePtr> seeds(mapped_.seeds.size());
  std::ranges::transform(mapped_.seeds, seeds.begin(), &generation::Seed::genome);
  std::vector<Climber> climbers(seeds.size());
  for_each_index(
      (seeds.size() + seeds_at_once - 1) / seeds_at_once, workers, [&](std::size_t part) {
        const std::size_t first = part * seeds_at_once;
        std::ranges::copy(
            judge(std::span(seeds).subspan(first, std::min(seeds_at_once, seeds.size() - first)),
                  mutants),
            &climbers[first]);
      });
  std::ranges::stable_sort(climbers, std::greater<>(), &Climber::fitness);
  climbers.resize(std::min(climbers.size(), most_climbers));

  std::vector<GenomePtr> bred(climbers.size());
  for_each_index(climbers.size(), workers, [&](std::size_t index) {
    Climber climber = climbers[index];
    Random random(stream.child(climber.genome->seed));
    for (std::size_t spent = 0; spent < evaluations; spent += offspring * climbers.size()) {
      throw_if_interrupted();
      climb(climber, mutants, random);
    }
    if (climber.genome != climbers[index].genome) bred[index] = climber.genome;
  });
  std::erase(bred, nullptr);
  return bred;
}

}  // namespace deepassay::strengthening
