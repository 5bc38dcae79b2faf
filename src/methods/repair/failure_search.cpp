#include "methods/repair/failure_search.hpp"

#include <algorithm>

#include "core/not_applicable.hpp"
#include "core/parallel.hpp"
#include "data/derived_sets.hpp"
#include "methods/generation/climbing.hpp"

namespace deepassay::repair {
namespace {

/// The size is fixed, so that the model's batches do not depend on the number of threads.
constexpr std::size_t seeds_in_batch = 16;

generation::GenerationSettings search_settings(const Context& context, std::size_t set,
                                               std::vector<std::size_t> rows) {
  const Subject& subject = context.subject();
  if (!subject.task.is_classification())
    throw NotApplicable("nothing can vet the label of a new input unless it has one class");
  // The keys of the map and of its search do not concern this one.
  Setting section = context.section("generation");
  std::erase_if(section.children, [](const Setting& entry) {
    return std::ranges::count(Names{"domain", "strength", "wordnet", "lexicon"}, entry.name) == 0;
  });
  generation::GenerationSettings settings =
      generation::read_settings(section, subject, context.options().project_folder);
  settings.set = set;
  settings.rows = std::move(rows);
  return settings;
}

}  // namespace

FailureSearch::FailureSearch(const Context& context, std::size_t set, std::vector<std::size_t> rows)
    : settings_(search_settings(context, set, std::move(rows))),
      measured_({context.project(), settings_, context.store(), context.options().workers(),
                 Context::announce}),
      reference_(measured_) {
  measured_.require_domain();
  if (!reference_.exists())
    throw NotApplicable("the training inputs are stored in another form than the test inputs");
}

Evaluator FailureSearch::evaluator_of(const std::shared_ptr<const Model>& model) const {
  return {measured_.context.project.subject,
          model,
          {.set = settings_.set, .workers = measured_.context.workers}};
}

std::vector<FailureSearch::Genomes> FailureSearch::climb(
    std::span<const std::shared_ptr<const Model>> models, const Genomes& seeds, double seconds,
    Stream stream) const {
  const Stopwatch watch;
  std::vector<std::vector<Genomes>> batches((seeds.size() + seeds_in_batch - 1) / seeds_in_batch);
  for_each_index(batches.size(), measured_.context.workers, [&](std::size_t index) {
    if (index > 0 && watch.seconds() > seconds) return;
    const std::size_t first = index * seeds_in_batch;
    const auto own =
        std::span(seeds).subspan(first, std::min(seeds_in_batch, seeds.size() - first));
    for (const std::shared_ptr<const Model>& model : models)
      batches[index].push_back(generation::climb_to_failures(measured_, evaluator_of(model),
                                                             reference_, own, steps, stream));
  });
  std::vector<Genomes> found(models.size());
  for (std::size_t index = 0; index < batches.size() && !batches[index].empty(); ++index) {
    for (std::size_t i = 0; i < models.size(); ++i)
      std::ranges::move(batches[index][i], std::back_inserter(found[i]));
  }
  return found;
}

FailureSet FailureSearch::failures_of(const std::shared_ptr<const Model>& model, std::size_t count,
                                      double seconds, Stream stream) const {
  const std::vector<Judgement> judgements = evaluator_of(model).judge_rows(measured_.rows);
  std::vector<std::size_t> order = index_range(0, judgements.size());
  std::erase_if(order, [&](std::size_t i) { return judgements[i].fails; });
  std::ranges::stable_sort(order, std::greater<>(),
                           [&](std::size_t i) { return judgements[i].loss; });
  // Taking only the least sure ones would give the same few seeds in every round.
  order.resize(std::min(order.size(), 2 * count));
  Genomes seeds;
  for (const std::size_t i :
       Random(stream.child("seeds")).sample(order, std::min(order.size(), count)))
    seeds.push_back(measured_.genomes[i]);
  const Genomes found = climb({&model, 1}, seeds, seconds, stream).at(0);

  std::vector<std::size_t> rows;
  std::vector<std::vector<float>> samples(measured_.spaces.size());
  for (std::size_t i = 0; i < found.size(); ++i) {
    if (found[i] == nullptr || (found[i] == seeds[i] && !reference_.confirms(*found[i]))) continue;
    rows.push_back(found[i]->seed);
    const std::vector<std::vector<float>> own = measured_.inputs_of(*found[i]);
    for (std::size_t input = 0; input < own.size(); ++input)
      std::ranges::copy(own[input], std::back_inserter(samples[input]));
  }
  if (rows.empty()) return {};
  const auto of_seeds = rows_of(*measured_.context.project.subject.sets[settings_.set].data, rows);
  std::vector<Input> inputs = of_seeds->inputs();
  for (std::size_t input = 0; input < inputs.size(); ++input) {
    inputs[input].values = measured_.spaces[input].to_array(samples[input]);
    inputs[input].picked.clear();
  }
  return {std::make_shared<Dataset>(std::move(inputs), of_seeds->targets()),
          digests_of_rows(*of_seeds)};
}

std::vector<std::vector<bool>> FailureSearch::withstood(
    std::span<const std::shared_ptr<const Model>> models, double seconds, Stream stream) const {
  // A set may be sorted by class, and the time may end before its seeds do.
  Genomes seeds = measured_.genomes;
  Random(stream.child("seeds")).shuffle(seeds);
  std::vector<std::vector<bool>> all;
  for (const Genomes& found : climb(models, seeds, seconds, stream)) {
    std::vector<bool>& own = all.emplace_back();
    for (const generation::GenomePtr& failure : found) own.push_back(failure == nullptr);
  }
  return all;
}

}  // namespace deepassay::repair
