#include "methods/strengthening/strengthen.hpp"

#include <set>

#include "core/not_applicable.hpp"
#include "core/registry.hpp"
#include "data/derived_sets.hpp"
#include "methods/mutation/originals.hpp"
#include "methods/strengthening/candidates.hpp"
#include "methods/strengthening/choice.hpp"
#include "methods/strengthening/confirmation.hpp"
#include "project/choices.hpp"
#include "project/overrides.hpp"
#include "project/sets/split.hpp"

namespace deepassay::improve {
namespace {

using mutation::JudgedMutant;

constexpr std::size_t most_seeds = 1000;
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

/// What `strengthen` and `reduce` start from: a campaign's originals, and the set that they change.
class Start {
 public:
  Start(const Workplace& place, mutation::Settings settings)
      : section(place.project.section("strengthen")),
        most_inputs(read_count(section, "max_inputs", 1000)),
        subject(without_set(place.project.subject, section.find("pool"), settings)),
        plan(subject, plain_campaign(std::move(settings))) {
    if (plan.mutants().empty())
      throw NotApplicable("no chosen operator gives a grid mutant; choose others");
    const Setting* given = section.find("set");
    const Setting name = given != nullptr ? *given : Setting{Setting::Kind::scalar, "set", "test"};
    // The derived weak set is known only once the originals are.
    if (name.text() != "weak" && read_set(&name, subject) == Subject::train_index)
      name.fail("the training set is no test set; name another");
    const mutation::Campaign begun = mutation::start_campaign(plan, place.runner);
    const mutation::ScoredSet& scored = scored_set(begun, name);
    index = static_cast<std::size_t>(&scored - begun.sets.data());
    const std::vector<NamedSet>& sets = place.project.subject.sets;
    source =
        static_cast<std::size_t>(find_named(sets, subject.sets[scored.source].name) - sets.data());
    set = LabelledSet::of(place.project, source, rows_in_source(subject, scored));
    result = {{"set", scored.name},
              {"settings", {{"instances", plan.settings().instances}, {"max_inputs", most_inputs}}},
              {"warnings", Json::array()}};
    const Setting data = place.project.section("data");
    const Setting* origin = data.find(sets[source].name);
    result["keep_split_as"] = nullptr;
    if (origin == nullptr || !is_split(*origin)) return;
    std::string free_name = "held_out";
    while (data.find(free_name) != nullptr) free_name += "_again";
    result["keep_split_as"] = {{"old", origin->name}, {"new", free_name}};
  }

  Setting section;
  std::size_t most_inputs;
  Subject subject;
  mutation::Plan plan;
  /// Of the set: among the campaign's, and its source among the project's.
  std::size_t index = 0;
  std::size_t source = 0;
  LabelledSet set;
  Json result;
};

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

generation::Settings breeding_settings(const Workplace& place, const Start& start) {
  const Subject& subject = place.project.subject;
  Setting section = place.project.section("generation");
  if (const Setting* guards = start.section.find("guards")) entry_of(section, "guards") = *guards;
  generation::Settings settings = generation::read_settings(section, subject, place.project_folder);
  const Setting* seeds = start.section.find("seeds");
  settings.set = seeds != nullptr ? read_set(seeds, subject) : start.source;
  const std::size_t rows =
      seeds != nullptr ? subject.sets[settings.set].data->rows() : start.set.rows.size();
  for (const std::size_t row : sampled_rows(rows, most_seeds, Stream(subject.seed).child("seeds")))
    settings.rows.push_back(seeds != nullptr ? row : start.set.rows[row]);
  return settings;
}

/// Such a pool is usually not preprocessed as the project's other files are.
void check_scale(const Dataset& pool, const Dataset& train, Json& warnings) {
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

std::vector<std::size_t> positions_of(const std::vector<Pick>& picks) {
  std::vector<std::size_t> positions(picks.size());
  std::ranges::transform(picks, positions.begin(), &Pick::candidate);
  return positions;
}

void count_targets(Json& result) {
  const auto count = [&](const char* side) {
    return std::ranges::count_if(result.at("mutants"), [&](const Json& mutant) {
      return mutant.at("target") == true && mutant.at(side).at("killed") == true;
    });
  };
  const auto before = count("before");
  const auto after = count("after");
  result["targets_killed_before"] = before;
  result["targets_killed"] = after;
}

Json add_inputs(const Workplace& place, Start& start, const mutation::Campaign& campaign,
                const std::vector<const mutation::Mutant*>& targets, const Candidates& candidates) {
  const Task& task = start.subject.task;
  Json& result = start.result;
  result.update({{"targets", targets.size()},
                 {"candidates", candidates.set.rows.size()},
                 {"targets_killed_before", nullptr},
                 {"targets_killed", nullptr},
                 {"before", nullptr},
                 {"after", nullptr},
                 {"control", nullptr},
                 {"mutants", Json::array()},
                 {"added", Json::array()},
                 {"added_file", nullptr},
                 {"set_file", nullptr}});
  if (targets.empty() || !candidates.set.data) return result;
  const std::vector<Pick> picks = choose_inputs(
      start.plan, place.runner,
      {start.set.data, candidates.set.data, targets, candidates.first_unseen, start.most_inputs});
  if (picks.empty()) return result;
  const LabelledSet added = candidates.set.select(positions_of(picks));
  result.update(confirm(start.plan, place.runner, campaign,
                        {{start.set.data, added.data}, {0}, {0, 1}, targets}));
  count_targets(result);
  for (std::size_t i = 0; i < picks.size(); ++i) {
    Json input{{"source_row", added.rows[i]},
               {"label", added.label(task, i)},
               {"mutant", targets[picks[i].mutant]->id}};
    if (!added.texts.empty()) input["text"] = added.texts[i];
    if (i < most_shown) input.update(candidates.show(picks[i].candidate));
    result["added"].push_back(std::move(input));
  }
  result["added_file"] = added.save(task, place.free_stem("strengthening/added")).string();
  if (const std::optional<LabelledSet> both = joined(start.set, added))
    result["set_file"] = both->save(task, place.free_stem("strengthening/strengthened")).string();
  return result;
}

/// The fewest that greedy choice finds to tell apart all mutants that the whole set does.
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

void check_strengthen_keys(const Setting& section) {
  section.allow_only({"set", "pool", "seeds", "guards", "evaluations", "max_inputs"});
}

Setting with_pool(Setting file) {
  const Setting* section = file.find("strengthen");
  const Setting* given = section != nullptr ? section->find("pool") : nullptr;
  if (given == nullptr) return file;
  Setting pool = *given;
  if (is_split(pool))
    pool.fail(
        "every other command would train on these rows; put the split under 'data', and give its "
        "name here");
  Setting& data = entry_of(file, "data");
  const bool is_usual = pool.is("train") || pool.is("test");
  if (is_usual || (pool.is_scalar() && data.find(pool.text()) != nullptr)) return file;
  pool.name = "given pool";
  entry_of(data, pool.name) = pool;
  set_text(entry_of(file, "strengthen"), "pool", pool.name);
  return file;
}

Json strengthen(const Workplace& place, mutation::Settings settings) {
  const Project& project = place.project;
  const Setting section = project.section("strengthen");
  const Setting* pool = section.find("pool");
  const std::size_t evaluations = read_count(section, "evaluations", 8000);
  if (pool == nullptr && project.subject.program)
    throw NotApplicable(
        "making inputs needs the model itself, not only its program; name labelled inputs with "
        "--pool or 'strengthen: pool'");
  Start start(place, std::move(settings));
  start.result["source"] = pool != nullptr ? "pool" : "generated";
  Candidates candidates;
  generation::Settings breeding;
  std::unique_ptr<generation::Survey> survey;
  if (pool != nullptr) {
    std::vector<Data> known{project.subject.train(), start.set.data};
    // Training stops by these rows, so they join the tests only if the user names their set.
    if (const std::string& watched = project.subject.recipe.validation_data;
        !watched.empty() && watched != pool->text())
      known.push_back(get_named(project.subject.sets, watched, "set").data);
    candidates = pool_candidates(project, read_set(pool, project.subject), known);
    check_scale(*candidates.set.data, *project.subject.train(), start.result["warnings"]);
  } else {
    breeding = breeding_settings(place, start);
    survey = std::make_unique<generation::Survey>(
        generation::Workshop{project, breeding, place.store, place.workers, place.announce});
    if (survey->domain == nullptr)
      throw NotApplicable(
          "new inputs can be made only of images and texts; name labelled inputs with --pool or "
          "'strengthen: pool'");
    start.result["settings"].update(
        {{"evaluations", evaluations},
         {"seeds", project.subject.sets[breeding.set].name},
         {"guards", breeding.guards == generation::Guards::strict ? "strict" : "paper"}});
  }
  const mutation::Campaign campaign = mutation::run_campaign(start.plan, place.runner);
  const std::vector<const mutation::Mutant*> targets =
      mutants_where(campaign, [&](const JudgedMutant& judged) {
        return judged.sets[Subject::train_index].verdict.killed &&
               !judged.sets[start.index].verdict.killed;
      });
  if (survey && !targets.empty())
    candidates = bred_candidates(place, *survey, start.plan, targets, evaluations);
  return add_inputs(place, start, campaign, targets, candidates);
}

Json reduce(const Workplace& place, mutation::Settings settings) {
  Start start(place, std::move(settings));
  const mutation::Campaign campaign = mutation::run_campaign(start.plan, place.runner);
  // Any input kills a mutant that diverges.
  const std::vector<const mutation::Mutant*> killed =
      mutants_where(campaign, [&](const JudgedMutant& judged) {
        return judged.sets[start.index].verdict.killed &&
               !judged.sets[start.index].verdict.diverged;
      });
  std::vector<std::size_t> kept = diverse_inputs(campaign, start.index, start.most_inputs);
  std::vector<std::size_t> others = index_range(0, start.set.rows.size());
  std::erase_if(others,
                [&](std::size_t position) { return std::ranges::count(kept, position) > 0; });
  if (!others.empty()) {
    for (const Pick& pick :
         choose_inputs(start.plan, place.runner,
                       {start.set.select(kept).data, start.set.select(others).data, killed, 0,
                        start.most_inputs - kept.size()}))
      kept.push_back(others[pick.candidate]);
  }
  std::ranges::sort(kept);
  const LabelledSet reduced = start.set.select(kept);
  // The d-vectors of every mutant had a say.
  const std::vector<const mutation::Mutant*> all =
      mutants_where(campaign, [](const JudgedMutant&) { return true; });
  Json& result = start.result;
  result.update(
      confirm(start.plan, place.runner, campaign, {{start.set.data, reduced.data}, {0}, {1}, all}));
  result["rows"] = reduced.rows;
  result["set_file"] =
      reduced.save(start.subject.task, place.free_stem("reduction/reduced")).string();
  return result;
}

}  // namespace deepassay::improve
