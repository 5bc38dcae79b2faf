// `map` and `generate`.
#include "cli/pages.hpp"
#include "methods/generation/results.hpp"

namespace deepassay::cli {
namespace {

/// A flag's path is relative to the working folder, and a key's to the project file.
FlagValues with_absolute_paths(FlagValues flags) {
  for (const char* key : {"wordnet", "lexicon"}) {
    for (std::string& path : flags[key])
      path = absolute(Path(".") / path).lexically_normal().string();
  }
  return flags;
}

/// A budget on the command line replaces both of the project file's.
Setting section_of(const Project& project, FlagValues flags) {
  Setting section = project.section("generation");
  if (!flags["budget"].empty() || !flags["evaluations"].empty())
    std::erase_if(section.children, [](const Setting& entry) {
      return entry.name == "budget" || entry.name == "evaluations";
    });
  return with_flags(std::move(section), with_absolute_paths(std::move(flags)));
}

struct Surveyed {
  Surveyed(const CommonFlags& common, const FlagValues& flags)
      : session(common, Purpose::evaluation),
        settings(generation::read_settings(section_of(session.project(), flags), session.subject(),
                                           common.project_folder())),
        survey({session.project(), settings, session.store(), common.workers(),
                [](std::string_view step) { std::cerr << step << '\n'; }}) {}

  generation::Study study() { return {survey, session.studied_weights(), session.device()}; }

  Session session;
  generation::Settings settings;
  generation::Survey survey;
};

}  // namespace

Exit run_map(const CommonFlags& common, const FlagValues& settings, bool explore) {
  Surveyed surveyed(common, settings);
  if (explore) surveyed.survey.require_domain();
  const generation::Study study = surveyed.study();
  if (!explore) {
    publish(common, surveyed.session.result("map", map_result(study, nullptr)));
    return Exit::done;
  }
  require_seeds(study);
  const generation::Instruments instruments(study);
  const std::string& chosen = surveyed.settings.searches[0];
  generation::Trial explorer(
      study, instruments,
      {chosen.starts_with("map-elites") ? chosen : "map-elites", {}, surveyed.settings.budget});
  surveyed.survey.workshop.announce("exploring with " + explorer.plan.search);
  explorer.run();
  std::vector<const generation::Candidate*> failures;
  failures.reserve(explorer.failing_elites.size());
  for (const generation::Candidate& elite : explorer.failing_elites) failures.push_back(&elite);
  const Json files = export_failures(study, failures, common.out_folder() / "exploration");
  Json body = map_result(study, &explorer);
  body.update(files);
  publish(common, surveyed.session.result("map", body));
  return explorer.ending() == "interrupted" ? Exit::interrupted : Exit::done;
}

Exit run_generate(const CommonFlags& common, const FlagValues& settings) {
  Surveyed surveyed(common, settings);
  surveyed.survey.require_domain();
  const std::optional<generation::Cell> target = surveyed.survey.given_target();
  const generation::Study study = surveyed.study();
  require_seeds(study);
  const generation::Campaign campaign(study, target);
  const Json files =
      export_failures(study, campaign.failures(), common.out_folder() / "generation");
  Json body = generation_result(campaign);
  body.update(files);
  publish(common, surveyed.session.result("generation", body));
  return campaign.was_interrupted() ? Exit::interrupted : Exit::done;
}

}  // namespace deepassay::cli
