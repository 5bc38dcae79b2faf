#include "methods/strengthening/candidates.hpp"

#include <set>

#include "core/registry.hpp"
#include "data/derived_sets.hpp"
#include "methods/common/new_inputs.hpp"
#include "methods/strengthening/breeding.hpp"
#include "methods/strengthening/choice.hpp"
#include "project/choices.hpp"

namespace deepassay::strengthening {
namespace {

/// DeepMetis did best with five.
constexpr std::size_t most_seen_instances = 5;

LabelledSet set_of(const generation::MeasuredSet& measured,
                   const std::vector<generation::GenomePtr>& genomes) {
  std::vector<std::size_t> seeds;
  std::vector<std::vector<float>> samples(measured.spaces.size());
  Names texts;
  for (const generation::GenomePtr& genome : genomes) {
    seeds.push_back(genome->seed);
    const std::vector<std::vector<float>> own = measured.inputs_of(*genome);
    for (std::size_t i = 0; i < own.size(); ++i)
      std::ranges::copy(own[i], std::back_inserter(samples[i]));
    if (const std::optional<std::string> text = measured.domain->text(*genome))
      texts.push_back(*text);
  }
  LabelledSet set = LabelledSet::of(measured.context.project, measured.context.settings.set, seeds);
  std::vector<Input> inputs = set.data->inputs();
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    inputs[i].values = measured.spaces[i].to_array(samples[i]);
    inputs[i].picked.clear();
  }
  set.data = std::make_shared<Dataset>(std::move(inputs), set.data->targets());
  set.texts = std::move(texts);
  return set;
}

/// A pool on a very different scale has usually not been preprocessed as the other files have.
void check_scale(const Dataset& pool, const Dataset& train, Names& warnings) {
  // Samples of the same data seldom differ tenfold in range, whereas unscaled pixels differ by 255.
  constexpr float most_ratio = 10;
  for (std::size_t i = 0; i < pool.inputs().size(); ++i) {
    const auto [low, high] = value_range(pool.inputs()[i]);
    const auto [least, most] = value_range(train.inputs()[i]);
    if (high - low > most_ratio * (most - least) || most - least > most_ratio * (high - low))
      warnings.push_back(
          fmt::format("the pool's values run from {:.3g} to {:.3g}, and the training set's from "
                      "{:.3g} to {:.3g}; see that both are scaled alike",
                      low, high, least, most));
  }
}

}  // namespace

CandidateInputs pool_candidates(const Project& project, const Setting& name, const Dataset& tested,
                                Names& warnings) {
  const Subject& subject = project.subject;
  std::vector<const Dataset*> known{subject.train().get(), &tested};
  // Early stopping has seen these rows, so they join the tests only if the user names their set.
  if (const std::string& watched = subject.recipe.validation_data;
      !watched.empty() && watched != name.text())
    known.push_back(get_named(subject.sets, watched, "set").data.get());
  std::set<std::string> digests;
  for (const Dataset* data : known)
    std::ranges::copy(digests_of_rows(*data), std::inserter(digests, digests.end()));
  const std::size_t pool = read_set(&name, subject);
  const std::vector<std::size_t> rows = first_rows(*subject.sets[pool].data, std::move(digests));
  if (rows.empty())
    project.stored_sets[pool].fail(
        "all inputs of this pool are in the training set or in the set itself; name one with "
        "others");
  const LabelledSet set = LabelledSet::of(project, pool, rows);
  check_scale(*set.data, *subject.train(), warnings);
  const auto preview = [set, picture = sample_spaces(subject, pool)[0].picture](
                           std::size_t position) -> generation::InputPreview {
    if (!picture) return {};
    return {.png = thumbnail(*picture, stored_samples(set.data->inputs()[0], {&position, 1}))};
  };
  return {set, 0, preview};
}

CandidateInputs bred_candidates(const Context& context, const generation::MeasuredSet& measured,
                                const mutation::Plan& plan,
                                const std::vector<const mutation::Mutant*>& mutants,
                                std::size_t evaluations) {
  const std::size_t count = plan.settings().instances;
  // Most instances must stay unseen, because only those can rank what was bred.
  const std::size_t seen = std::min(most_seen_instances, count / 4);
  const std::vector<std::vector<Job>> groups = search_groups(plan, mutants);
  const ExtraSetEvaluator trained(plan, context.runner(), {}, groups, "models for the search");
  const std::unique_ptr<Trainer> trainer =
      make_trainer(plan.subject(), context.store(), context.device());
  const auto models_of = [&](std::size_t group) {
    Breeder::Models models;
    for (const Job& job : std::span(groups[group]).first(seen))
      models.push_back(trainer->model(job, {}));
    return models;
  };
  const Breeder::Models originals = models_of(0);
  const generation::MappedModel mapped(measured, originals[0]);
  require_seeds(mapped);
  const Breeder breeder(mapped, originals);
  std::vector<generation::GenomePtr> genomes;
  for (std::size_t i = 0; i < mutants.size(); ++i) {
    Context::announce(fmt::format("making inputs for survivor {} of {}", i + 1, mutants.size()));
    std::ranges::copy(
        breeder.breed(models_of(i + 1), evaluations, mapped.stream().child(mutants[i]->id)),
        std::back_inserter(genomes));
  }
  if (genomes.empty()) return {};
  const LabelledSet all = set_of(measured, genomes);
  const Names trained_on = digests_of_rows(*plan.subject().train());
  const std::vector<std::size_t> distinct =
      first_rows(*all.data, {trained_on.begin(), trained_on.end()});
  if (distinct.empty()) return {};
  const auto preview = [&measured, genomes, distinct](std::size_t position) {
    const generation::Genome& genome = *genomes[distinct[position]];
    return measured.domain->show(genome, *measured.domain->represent(genome.seed));
  };
  return {all.select(distinct), count - seen < least_instances ? 0 : seen, preview};
}

}  // namespace deepassay::strengthening
