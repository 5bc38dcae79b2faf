#include "methods/strengthening/candidates.hpp"

#include <set>

#include "data/derived_sets.hpp"
#include "methods/common/new_inputs.hpp"
#include "methods/generation/campaign.hpp"
#include "methods/strengthening/breeding.hpp"
#include "methods/strengthening/choice.hpp"
#include "training/trainers/executor.hpp"

namespace deepassay::improve {
namespace {

/// DeepMetis did best with five.
constexpr std::size_t most_seen_instances = 5;

LabelledSet set_of(const generation::Survey& survey, const std::vector<generation::Form>& forms) {
  std::vector<std::size_t> seeds;
  std::vector<float> samples;
  Names texts;
  for (const generation::Form& form : forms) {
    seeds.push_back(form->seed);
    std::ranges::copy(survey.domain->sample(*form), std::back_inserter(samples));
    if (const std::optional<std::string> text = survey.domain->text(*form)) texts.push_back(*text);
  }
  LabelledSet set = LabelledSet::of(survey.workshop.project, survey.workshop.settings.set, seeds);
  std::vector<Input> inputs = set.data->inputs();
  inputs[0].values = survey.spaces[0].to_array(samples);
  inputs[0].picked.clear();
  set.data = std::make_shared<Dataset>(std::move(inputs), set.data->targets());
  set.texts = std::move(texts);
  return set;
}

}  // namespace

Candidates pool_candidates(const Project& project, std::size_t pool,
                           const std::vector<Data>& known) {
  std::set<std::string> digests;
  for (const Data& data : known)
    std::ranges::copy(digests_of_rows(*data), std::inserter(digests, digests.end()));
  const std::vector<std::size_t> rows =
      first_rows(*project.subject.sets[pool].data, std::move(digests));
  if (rows.empty())
    project.stored_sets[pool].fail(
        "all inputs of this pool are in the training set or in the set itself; name one with "
        "others");
  const LabelledSet set = LabelledSet::of(project, pool, rows);
  const auto show =
      [set, picture = sample_spaces(project.subject, pool)[0].picture](std::size_t position) {
        if (!picture) return Json::object();
        return Json{
            {"png", thumbnail(*picture, stored_samples(set.data->inputs()[0], {&position, 1}))}};
      };
  return {set, 0, show};
}

Candidates bred_candidates(const Workplace& place, const generation::Survey& survey,
                           const mutation::Plan& plan,
                           const std::vector<const mutation::Mutant*>& mutants,
                           std::size_t evaluations) {
  const std::size_t count = plan.settings().instances;
  const std::size_t seen = std::min(most_seen_instances, count / 4);
  const std::vector<std::vector<Job>> groups = search_groups(plan, mutants);
  const Jury trained(plan, place.runner, {}, groups, "models for the search");
  const Executor executor(plan.subject(), place.store, place.device, KeepWeights::all);
  const auto models_of = [&](std::size_t group) {
    std::vector<TrainedModel> models;
    for (const Job& job : std::span(groups[group]).first(seen)) {
      TrainedModel model{job.variant->graph, executor.weights(job)};
      models.push_back(job.after ? apply_edit(*job.after->edit, std::move(model), job.after->stream)
                                 : model);
    }
    return models;
  };
  const std::vector<TrainedModel> originals = models_of(0);
  const generation::Study study(survey, originals[0].weights, place.device);
  require_seeds(study);
  const Breeder breeder(study, originals, place.device);
  std::vector<generation::Form> forms;
  for (std::size_t i = 0; i < mutants.size(); ++i) {
    place.announce(fmt::format("making inputs for survivor {} of {}", i + 1, mutants.size()));
    std::ranges::copy(
        breeder.breed(models_of(i + 1), evaluations, study.stream().child(mutants[i]->id)),
        std::back_inserter(forms));
  }
  if (forms.empty()) return {};
  const LabelledSet all = set_of(survey, forms);
  const Names trained_on = digests_of_rows(*plan.subject().train());
  const std::vector<std::size_t> distinct =
      first_rows(*all.data, {trained_on.begin(), trained_on.end()});
  if (distinct.empty()) return {};
  const auto show = [&survey, forms, distinct](std::size_t position) {
    const generation::Specimen& form = *forms[distinct[position]];
    return survey.domain->show(form, *survey.domain->represent(form.seed));
  };
  return {all.select(distinct), count - seen < least_instances ? 0 : seen, show};
}

}  // namespace deepassay::improve
