// What the hook saw as it watched a script's own run. These checks cost no further training.
#include "methods/metamorphic/checks/watched.hpp"

#include <algorithm>

namespace deepassay::metamorphic {
namespace {

Check watched_check(Claim claim, const char* watched, std::string if_sound) {
  return {.claim = std::move(claim),
          .obstacle = [watched](const Study& study) -> Obstacle {
            if (!study.is_script()) return "It needs a script whose steps can be watched.";
            if (was_watched(study, watched)) return std::nullopt;
            return "The hook could not judge this in the script's run.";
          },
          .trials = [](const Study&) { return std::vector<Trial>(); },
          .run =
              [watched, if_sound = std::move(if_sound)](const Study& study) {
                return seen_fault(study, watched).value_or(Finding::of(true, if_sound));
              }};
}

/// Where the project gives another test set, the script's own is free to steer its training.
bool is_about_other_set(const Study& study, std::string_view check) {
  return check == "test_data" && study.is_script() &&
         std::ranges::count(study.subject.program->recorded_sets, "test") == 0;
}

}  // namespace

std::optional<Finding> seen_fault(const Study& study, const char* check) {
  std::optional<Finding> fault;
  if (is_about_other_set(study, check)) return fault;
  for (const Json& seen : study.surveyed("findings")) {
    if (seen.at("check") != check) continue;
    if (fault) {
      fault->reason += " " + describe_seen_fault(seen);
    } else {
      fault = Finding::of(false, describe_seen_fault(seen),
                          {{"file", seen.at("file")}, {"line", seen.at("line")}});
    }
  }
  return fault;
}

std::string describe_seen_fault(const Json& seen) {
  std::string reason = seen.at("reason");
  if (seen.at("file").is_null() || seen.at("line").is_null()) return reason;
  return fmt::format("{}:{}: {}", seen.at("file").get<std::string>(), seen.at("line").get<int>(),
                     reason);
}

bool was_watched(const Study& study, const char* check) {
  if (is_about_other_set(study, check)) return false;
  const Json watched = study.surveyed("watched");
  return std::ranges::any_of(watched, [&](const Json& name) { return name == check; }) ||
         seen_fault(study, check).has_value();
}

std::vector<Check> watched_checks() {
  return {
      watched_check(
          {"loss_function", "behaviour", "The loss gets outputs and targets that fit it.",
           "A softmax before a cross-entropy that applies its own, or outputs and "
           "targets whose shapes broadcast. The model then learns slowly, or not at all."},
          "loss_function", "In the script's run, the outputs and targets fit the loss."),
      watched_check({"optimizer_step", "behaviour", "Each step uses the gradient of its loss.",
                     "Gradients that are never cleared, or are cleared between backward and step."},
                    "gradients", "In the script's run, the steps use the gradients of the loss."),
  };
}

}  // namespace deepassay::metamorphic
