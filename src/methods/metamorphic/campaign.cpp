#include "methods/metamorphic/campaign.hpp"

#include <algorithm>
#include <cmath>
#include <set>

#include "core/outputs.hpp"
#include "core/parallel.hpp"
#include "training/runners/cost_model.hpp"

namespace deepassay::metamorphic {
namespace {

bool is_wanted(const Settings& settings, const std::string& name) {
  return std::ranges::count(settings.skipped, name) == 0 &&
         (settings.only.empty() || std::ranges::count(settings.only, name) > 0);
}

Obstacle obstacle_to(const Check& check, const Study& study) {
  if (Obstacle obstacle = check.obstacle(study)) return obstacle;
  if (check.stage == Check::Stage::retraining && !study.settings.full)
    return "It retrains the model; add --full.";
  return std::nullopt;
}

Finding finding_of(const Check& check, const Study& study) {
  try {
    return check.run(study);
  } catch (const Undecided& undecided) {
    return Finding::inconclusive(fmt::format("There is no answer, because {}.", undecided.what()));
  }
}

/// The trials that are not stored, each counted once.
class Cost {
 public:
  explicit Cost(const Study& study) : study_(study) {}

  void add(const std::vector<Trial>& trials) {
    for (const Trial& trial : trials) {
      if (!keys_.insert(study_.lab.key(trial)).second || study_.lab.is_stored(trial)) continue;
      const Length length = study_.lab.settled(trial).length;
      const auto epochs = static_cast<double>(study_.subject.recipe.epochs);
      if (length == Length::whole) trainings_ += 1;
      if (length == Length::five_epochs) trainings_ += 5 / epochs;
      if (length == Length::epoch) trainings_ += 1 / epochs;
      short_runs_ += length == Length::brief || length == Length::none ? 1 : 0;
    }
  }

  double trainings() const { return trainings_; }
  Json json() const { return {{"trainings", trainings_}, {"short_runs", short_runs_}}; }

 private:
  const Study& study_;
  std::set<std::string> keys_;
  double trainings_ = 0;
  std::size_t short_runs_ = 0;
};

std::optional<double> training_seconds(const Study& study, const engine::Device& device) {
  const Subject& subject = study.subject;
  if (study.is_script()) return number_from(study.surveyed("seconds"));
  if (subject.program || !subject.has_training_set) return std::nullopt;
  return CostModel(subject, device).training_seconds(Variant::of(subject, {}));
}

}  // namespace

Campaign::Campaign(const Project& project, const Settings& settings, Venue venue)
    : venue_(std::move(venue)),
      trusted_(settings.criteria.trusted),
      lab_(project.subject, settings.files, venue_.store, venue_.device, venue_.workers),
      study_{project, project.subject, settings, trusted_, lab_, venue_.out / "metamorphic"} {
  study_.keep_curves = [this](const Family& family) {
    const std::scoped_lock lock(mutex_);
    families_[family.relation] = family;
  };
  std::vector<Check> all = checks();
  std::ranges::copy(read_relations(study_), std::back_inserter(all));
  std::size_t tests = 0;
  for (const Check& check : all) {
    if (!is_wanted(settings, check.claim.name)) continue;
    if (planned_.emplace_back(check, obstacle_to(check, study_)).obstacle) continue;
    check.trials(study_);
    if (check.queries) lab_.expect(check.queries(study_));
    if (check.is_statistical)
      tests += check.stage == Check::Stage::retraining && !trusted_.empty() ? 2 : 1;
  }
  if (planned_.empty()) throw InputError("every check is skipped");
  study_.level = settings.criteria.level(std::max<std::size_t>(1, tests));
}

Json Campaign::describe_settings() const {
  const Settings& settings = study_.settings;
  return {{"full", settings.full},
          {"alpha", settings.criteria.alpha},
          {"level", study_.level},
          {"seeds", settings.criteria.seeds}};
}

Json Campaign::plan() const {
  Cost all(study_);
  Json checks = Json::array();
  for (const auto& [check, obstacle, result] : planned_) {
    Cost own(study_);
    if (!obstacle) {
      own.add(check.trials(study_));
      all.add(check.trials(study_));
    }
    checks.push_back({{"name", check.claim.name},
                      {"applies", !obstacle},
                      {"reason", obstacle ? Json(*obstacle) : Json()}});
    checks.back().update(own.json());
  }
  const std::optional<double> seconds = training_seconds(study_, venue_.device);
  Json estimate = all.json();
  const double rounds = std::max(std::min(1.0, all.trainings()), all.trainings() / lab_.workers());
  estimate.update({{"seconds_per_training", json_number(seconds)},
                   {"workers", lab_.workers()},
                   {"seconds", seconds ? json_number(*seconds * rounds) : Json()}});
  return {{"settings", describe_settings()}, {"checks", checks}, {"estimate", estimate}};
}

bool Campaign::needs_training() const {
  return std::ranges::any_of(planned_, [&](const Planned& planned) {
    return !planned.obstacle &&
           std::ranges::any_of(planned.check.trials(study_),
                               [&](const Trial& trial) { return lab_.key(trial) == lab_.key({}); });
  });
}

// Each check has a thread, which mostly waits: the lab decides how many trials run at once.
void Campaign::run_stages(Check::Stage first, Check::Stage last) {
  for_each_index(planned_.size(), static_cast<int>(planned_.size()), [&](std::size_t index) {
    auto& [check, obstacle, result] = planned_[index];
    if (check.stage < first || check.stage > last) return;
    result =
        check.claim.with(obstacle ? Finding::not_applicable(*obstacle) : finding_of(check, study_));
    const std::scoped_lock lock(mutex_);
    if (!obstacle) venue_.on_verdict(result);
  });
}

Json Campaign::run() {
  if (std::ranges::all_of(planned_, [](const Planned& one) { return one.obstacle.has_value(); }))
    throw InputError("none of the chosen checks applies. {}: {}", planned_[0].check.claim.name,
                     planned_[0].obstacle.value_or(""));
  const auto train = [this] {
    try {
      if (needs_training()) lab_.observe({});
    } catch (const Undecided& undecided) {
      throw RunError("with unchanged data, {}", undecided.what());
    }
  };
  // The one long run starts at once, unless it would keep the cheap checks waiting.
  std::future<void> training =
      std::async(lab_.workers() > 1 ? std::launch::async : std::launch::deferred, train);
  run_stages(Check::Stage::short_runs, Check::Stage::short_runs);
  if (!study_.settings.full || lab_.workers() == 1) training.wait();
  run_stages(Check::Stage::trained_model, Check::Stage::retraining);
  training.get();

  Json results = Json::array();
  for (const Planned& planned : planned_) results.push_back(planned.result);
  std::vector<Family> families;
  families.reserve(families_.size());
  for (const auto& [name, family] : families_) families.push_back(family);
  if (!families.empty()) write_output(curves_file(venue_.out), curves_csv(families));
  Json body{{"instances_trained", lab_.trials_run()},
            {"instances_reused", lab_.trials_reused()},
            {"settings", describe_settings()},
            {"curves_file", families.empty() ? Json() : Json(curves_file(venue_.out).string())}};
  body.update(describe_checks(results));
  return body;
}

}  // namespace deepassay::metamorphic
