#include "methods/strengthening/breeding.hpp"

#include <algorithm>
#include <cmath>

#include "core/interrupt.hpp"
#include "core/parallel.hpp"
#include "methods/generation/study.hpp"
#include "project/sets/targets.hpp"

namespace deepassay::improve {
namespace {

using generation::Form;

constexpr std::size_t most_lineages = 40;
constexpr std::size_t brood = 10;
constexpr std::size_t seeds_at_once = 100;

}  // namespace

Breeder::Breeder(const generation::Study& study, const std::vector<TrainedModel>& originals,
                 const engine::Device& device)
    : study_(study), instruments_(study), device_(device), originals_(load(originals)) {}

std::vector<engine::Probe> Breeder::load(const std::vector<TrainedModel>& models) const {
  std::vector<engine::Probe> probes;
  probes.reserve(models.size());
  for (const auto& [graph, weights] : models) {
    probes.emplace_back(
        engine::Probe::Model{graph, weights, study_.examiner.task(), final_function(graph)},
        std::vector<engine::ProbedLayer>(), device_);
  }
  return probes;
}

// The fitness is the chance that an original passes and a mutant fails, with soft verdicts so that
// it also rises far from their borders.
std::vector<Breeder::Lineage> Breeder::judge(std::span<const Form> forms,
                                             const std::vector<engine::Probe>& mutants) const {
  std::vector<std::size_t> rows;
  std::vector<float> samples;
  for (const Form& form : forms) {
    rows.push_back(form->seed);
    std::ranges::copy(study_.domain().sample(*form), std::back_inserter(samples));
  }
  const engine::Batch batch = study_.batch(rows, samples);
  const auto chances = [&](const std::vector<engine::Probe>& models, double sign) {
    std::vector<double> sums(forms.size());
    for (const engine::Probe& model : models) {
      const engine::ProbeOutputs answers = model.answer(batch);
      for (std::size_t i = 0; i < sums.size(); ++i)
        sums[i] += 1 / (1 + std::exp(-2 * sign * study_.examiner.lead(answers, i, rows[i])));
    }
    return sums;
  };
  const std::vector<double> passes = chances(originals_, 1);
  const std::vector<double> fails = chances(mutants, -1);
  std::vector<Lineage> judged;
  judged.reserve(forms.size());
  for (std::size_t i = 0; i < forms.size(); ++i) {
    const double fitness = passes[i] * passes[i] * fails[i];
    judged.push_back({forms[i], std::isfinite(fitness) ? fitness : 0});
  }
  return judged;
}

void Breeder::climb(Lineage& lineage, const std::vector<engine::Probe>& mutants,
                    Random& random) const {
  constexpr int most_attempts = 100;
  std::vector<Form> children;
  for (int attempt = 1; attempt <= most_attempts && children.size() < brood; ++attempt) {
    if (Form child = study_.domain().mutate(*lineage.form, study_.origin(*lineage.form), 1, random))
      children.push_back(std::move(child));
  }
  if (instruments_.screen && !children.empty()) instruments_.screen(children);
  std::erase(children, nullptr);
  if (children.empty()) return;
  std::vector<Lineage> judged = judge(children, mutants);
  std::ranges::stable_sort(judged, std::greater<>(), &Lineage::fitness);
  for (const Lineage& child : judged) {
    if (child.fitness <= lineage.fitness) return;
    if (!instruments_.veto || !instruments_.veto->rejects(*child.form)) lineage = child;
  }
}

std::vector<Form> Breeder::breed(const std::vector<TrainedModel>& mutants, std::size_t evaluations,
                                 Stream stream) const {
  const std::vector<engine::Probe> probes = load(mutants);
  const int workers = study_.examiner.workers();
  std::vector<Form> seeds;
  seeds.reserve(study_.seeds.size());
  for (const generation::Seed& seed : study_.seeds) seeds.push_back(seed.form);
  std::vector<Lineage> lineages(seeds.size());
  for_each_index(
      (seeds.size() + seeds_at_once - 1) / seeds_at_once, workers, [&](std::size_t part) {
        const std::size_t first = part * seeds_at_once;
        std::ranges::copy(
            judge(std::span(seeds).subspan(first, std::min(seeds_at_once, seeds.size() - first)),
                  probes),
            &lineages[first]);
      });
  std::ranges::stable_sort(lineages, std::greater<>(), &Lineage::fitness);
  lineages.resize(std::min(lineages.size(), most_lineages));

  std::vector<Form> bred(lineages.size());
  for_each_index(lineages.size(), workers, [&](std::size_t index) {
    Lineage lineage = lineages[index];
    Random random(stream.child(lineage.form->seed));
    for (std::size_t spent = 0; spent < evaluations; spent += brood * lineages.size()) {
      throw_if_interrupted();
      climb(lineage, probes, random);
    }
    if (lineage.form != lineages[index].form) bred[index] = lineage.form;
  });
  std::erase(bred, nullptr);
  return bred;
}

}  // namespace deepassay::improve
