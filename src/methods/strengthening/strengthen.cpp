#include "methods/strengthening/strengthen.hpp"

#include "core/not_applicable.hpp"
#include "core/registry.hpp"
#include "data/derived_sets.hpp"
#include "methods/mutation/originals.hpp"
#include "methods/mutation/other_measures.hpp"
#include "methods/strengthening/candidates.hpp"
#include "methods/strengthening/choice.hpp"
#include "methods/strengthening/confirmation.hpp"
#include "project/choices.hpp"
#include "project/overrides.hpp"
#include "project/sets/split.hpp"

namespace deepassay::strengthening {
namespace {

using mutation::JudgedMutant;

/// Every seed is judged by several models for each survivor, so a large set is sampled.
constexpr std::size_t most_seeds = 1000;
/// Pictures are embedded in the result, so only the first inputs get one.
constexpr std::size_t most_shown = 60;

std::size_t read_count(const Setting& section, const char* key, std::size_t usual) {
  const Setting* given = section.find(key);
  return given != nullptr ? static_cast<std::size_t>(given->integer(1)) : usual;
}

mutation::Settings plain_campaign(mutation::Settings settings) {
  if (settings.instances < least_instances)
    throw NotApplicable(
        "inputs are chosen by two halves of the instances, so set at least {}; 20 is usual",
        least_instances);
  settings.early_stop = false;
  settings.pool.reset();
  return settings;
}

/// Scoring every instance on a large pool would take longer than all the rest.
Subject without_set(Subject subject, const Setting* name, const mutation::Settings& settings) {
  if (name == nullptr || name->text() == subject.recipe.validation_data ||
      name->text() == settings.weak.set)
    return subject;
  if (const std::size_t set = read_set(name, subject); set > Subject::test_index)
    subject.sets.erase(subject.sets.begin() + static_cast<std::ptrdiff_t>(set));
  return subject;
}

/// Returns how to rename the entry of a set that is split off the training set.
std::optional<SplitRenaming> renaming_of(const Setting& data, const std::string& name) {
  const Setting* origin = data.find(name);
  if (origin == nullptr || !is_split(*origin)) return std::nullopt;
  std::string free_name = "held_out";
  while (data.find(free_name) != nullptr) free_name += "_again";
  return SplitRenaming{origin->name, free_name};
}

/// The set that is changed, and the campaign that judges it. Making one trains the originals.
struct SetUnderTest {
  /// Also fills in the fields that both results have.
  SetUnderTest(const Context& context, const Setting& section, mutation::Settings settings,
               SetChangeResult& result)
      : most_inputs(read_count(section, "max_inputs", 1000)),
        subject(without_set(context.subject(), section.find("pool"), settings)),
        plan(subject, plain_campaign(std::move(settings))) {
    if (plan.mutants().empty())
      throw NotApplicable("no chosen operator gives a grid mutant; choose others");
    const Setting* given = section.find("set");
    const Setting name = given != nullptr ? *given : Setting{Setting::Kind::scalar, "set", "test"};
    // The derived weak set is known only once the originals are.
    if (name.text() != "weak" && read_set(&name, subject) == Subject::train_index)
      name.fail("the training set is no test set; name another");
    const mutation::Campaign begun = mutation::start_campaign(plan, context.runner());
    const mutation::ScoredSet& scored =
        *name.placing_errors([&] { return &get_named(begun.sets, name.text(), "set"); });
    index = static_cast<std::size_t>(&scored - begun.sets.data());
    const std::vector<NamedSet>& sets = context.subject().sets;
    source =
        static_cast<std::size_t>(find_named(sets, subject.sets[scored.source].name) - sets.data());
    set = LabelledSet::of(
        context.project(), source,
        scored.rows.empty() ? index_range(0, sets[source].data->rows()) : scored.rows);
    result.set = scored.name;
    result.settings = {plan.settings().instances, most_inputs};
    result.keep_split_as = renaming_of(context.section("data"), sets[source].name);
  }

  std::size_t most_inputs;
  Subject subject;
  mutation::Plan plan;
  /// The set's index among the campaign's sets, and its source's index among the project's.
  std::size_t index = 0;
  std::size_t source = 0;
  LabelledSet set;
};

Path save_set(const Context& context, const LabelledSet& set, const Path& name) {
  const CommonOptions& options = context.options();
  return set.save(context.subject().task, stem_unread_by(context.project(), options.project_folder,
                                                         options.out_folder / name));
}

std::vector<const mutation::Mutant*> mutants_where(
    const mutation::Campaign& campaign, const std::function<bool(const JudgedMutant&)>& holds) {
  std::vector<const mutation::Mutant*> found;
  for (const JudgedMutant& judged : campaign.mutants) {
    if (judged.has_failed())
      throw RunError("{}: {}; the same command tries again", judged.mutant.id, judged.reason);
    if (judged.is_scored() && holds(judged)) found.push_back(&judged.mutant);
  }
  return found;
}

generation::GenerationSettings breeding_settings(const Context& context, const Setting& section,
                                                 const SetUnderTest& tested) {
  const Subject& subject = context.subject();
  Setting keys = context.section("generation");
  if (const Setting* guards = section.find("guards")) entry_of(keys, "guards") = *guards;
  generation::GenerationSettings settings =
      generation::read_settings(keys, subject, context.options().project_folder);
  const Setting* seeds = section.find("seeds");
  settings.set = seeds != nullptr ? read_set(seeds, subject) : tested.source;
  const std::size_t rows =
      seeds != nullptr ? subject.sets[settings.set].data->rows() : tested.set.rows.size();
  for (const std::size_t row : sampled_rows(rows, most_seeds, Stream(subject.seed).child("seeds")))
    settings.rows.push_back(seeds != nullptr ? row : tested.set.rows[row]);
  return settings;
}

void add_inputs(const Context& context, const SetUnderTest& tested,
                const mutation::Campaign& campaign,
                const std::vector<const mutation::Mutant*>& targets,
                const CandidateInputs& candidates, StrengtheningResult& result) {
  const std::vector<PickedInput> picks = choose_inputs(
      tested.plan, context.runner(),
      {tested.set.data, candidates.set.data, targets, candidates.first_unseen, tested.most_inputs});
  if (picks.empty()) return;
  std::vector<std::size_t> positions(picks.size());
  std::ranges::transform(picks, positions.begin(), &PickedInput::candidate);
  const LabelledSet added = candidates.set.select(positions);
  result.set_confirmation(confirm(tested.plan, context.runner(), campaign,
                                  {{tested.set.data, added.data}, {0}, {0, 1}, targets}));
  for (std::size_t i = 0; i < picks.size(); ++i) {
    AddedInput input{added.rows[i], added.label(tested.subject.task, i),
                     targets[picks[i].mutant]->id};
    if (!added.texts.empty()) input.text = added.texts[i];
    if (i < most_shown) input.preview = candidates.preview(picks[i].candidate);
    result.added.push_back(std::move(input));
  }
  result.added_file = save_set(context, added, "strengthening/added");
  if (const std::optional<LabelledSet> both = joined(tested.set, added))
    result.set_file = save_set(context, *both, "strengthening/strengthened");
}

/// Greedily picks few inputs that tell apart all the mutants that the whole set tells apart.
std::vector<std::size_t> diverse_inputs(const mutation::Campaign& campaign, std::size_t set,
                                        std::size_t most) {
  std::vector<const stats::DVector*> vectors;
  for (const JudgedMutant& judged : campaign.mutants) {
    if (!judged.is_scored()) continue;
    if (const std::optional<stats::DVectors>& own = judged.sets[set].vectors)
      vectors.push_back(&own->corrected);
  }
  std::vector<std::size_t> positions;
  for (const stats::TellingInput& telling : stats::most_telling_inputs(vectors, most))
    positions.push_back(telling.input);
  if (positions.empty()) positions.push_back(0);
  return positions;
}

}  // namespace

StrengtheningResult strengthen(const Context& context, const Setting& section,
                               mutation::Settings settings) {
  const Setting* pool = section.find("pool");
  const std::size_t evaluations = read_count(section, "evaluations", 8000);
  if (const std::string unmet = unmet_need(context.subject(), {.answers = true});
      pool == nullptr && !unmet.empty()) {
    throw NotApplicable(
        "no inputs can be made: {}; name labelled inputs with --pool or 'strengthen: pool'", unmet);
  }
  StrengtheningResult result;
  SetUnderTest tested(context, section, std::move(settings), result);
  CandidateInputs candidates;
  generation::GenerationSettings breeding;
  std::optional<generation::MeasuredSet> measured;
  if (pool != nullptr) {
    candidates = pool_candidates(context.project(), *pool, *tested.set.data, result.warnings);
  } else {
    breeding = breeding_settings(context, section, tested);
    measured.emplace(generation::DomainContext{context.project(), breeding, context.store(),
                                               context.options().workers(), Context::announce});
    if (measured->domain == nullptr) {
      throw NotApplicable(
          "new inputs can be made only of images and texts; name labelled inputs with --pool or "
          "'strengthen: pool'");
    }
    if (measured->domain->model_takes_strings()) {
      throw NotApplicable(
          "the sets of a script that gives strings to scikit-learn cannot hold new texts; "
          "'deepassay generate' writes failing ones to a table");
    }
    result.source = CandidateSource::generated;
    result.settings.breeding = {evaluations, context.subject().sets[breeding.set].name,
                                breeding.guards};
  }
  mutation::Campaign campaign = mutation::run_campaign(tested.plan, context.runner());
  const Setting* takes_all = section.find("all_survivors");
  const bool is_as_published = !tested.plan.settings().conventions.name.empty();
  if (takes_all != nullptr ? !takes_all->flag() : !is_as_published)
    mutation::add_notices(tested.plan, context.runner(), campaign, tested.index);
  const std::vector<const mutation::Mutant*> targets =
      mutants_where(campaign, [&](const JudgedMutant& judged) {
        if (!judged.sets[Subject::train_index].verdict.killed ||
            judged.sets[tested.index].verdict.killed)
          return false;
        if (!judged.notices.empty()) result.noticed.push_back(judged.mutant.id);
        return judged.notices.empty();
      });
  if (measured && !targets.empty())
    candidates = bred_candidates(context, *measured, tested.plan, targets, evaluations);
  result.targets = targets.size();
  result.candidates = candidates.set.rows.size();
  if (!targets.empty() && candidates.set.data)
    add_inputs(context, tested, campaign, targets, candidates, result);
  return result;
}

ReductionResult reduce(const Context& context, const Setting& section,
                       mutation::Settings settings) {
  ReductionResult result;
  SetUnderTest tested(context, section, std::move(settings), result);
  const mutation::Campaign campaign = mutation::run_campaign(tested.plan, context.runner());
  // Any input kills a mutant that diverges.
  const std::vector<const mutation::Mutant*> killed =
      mutants_where(campaign, [&](const JudgedMutant& judged) {
        return judged.sets[tested.index].verdict.killed &&
               !judged.sets[tested.index].verdict.diverged;
      });
  std::vector<std::size_t> kept = diverse_inputs(campaign, tested.index, tested.most_inputs);
  std::vector<std::size_t> others = index_range(0, tested.set.rows.size());
  std::erase_if(others,
                [&](std::size_t position) { return std::ranges::count(kept, position) > 0; });
  if (!others.empty()) {
    for (const PickedInput& pick :
         choose_inputs(tested.plan, context.runner(),
                       {tested.set.select(kept).data, tested.set.select(others).data, killed, 0,
                        tested.most_inputs - kept.size()}))
      kept.push_back(others[pick.candidate]);
  }
  std::ranges::sort(kept);
  const LabelledSet reduced = tested.set.select(kept);
  // The d-vectors of every mutant influenced the choice, so all mutants are trained anew.
  const std::vector<const mutation::Mutant*> all =
      mutants_where(campaign, [](const JudgedMutant&) { return true; });
  result.confirmation = confirm(tested.plan, context.runner(), campaign,
                                {{tested.set.data, reduced.data}, {0}, {1}, all});
  result.rows = reduced.rows;
  result.set_file = save_set(context, reduced, "reduction/reduced");
  return result;
}

}  // namespace deepassay::strengthening
