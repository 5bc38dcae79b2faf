#include "methods/metamorphic/checks/watched.hpp"

#include <algorithm>

#include "methods/metamorphic/checks/preconditions.hpp"

namespace deepassay::metamorphic {
namespace {

Check watched_check(const CheckClaim& claim, const std::string& if_sound) {
  return {.claim = claim,
          .obstacle = [name = claim.name](const CheckContext& context) -> Obstacle {
            if (Obstacle obstacle = unless_met(context, {.watched_run = true})) return obstacle;
            if (was_watched(context, name)) return std::nullopt;
            return "The hook could not judge this in the script's run.";
          },
          .trials = [](const CheckContext&) { return std::vector<Trial>(); },
          .run =
              [name = claim.name, if_sound](const CheckContext& context) {
                return seen_fault(context, name).value_or(CheckAnswer::of(true, if_sound));
              }};
}

/// Where the project gives another test set, the script's own is free to steer its training.
bool is_about_other_set(const CheckContext& context, std::string_view check) {
  return check == "test_data" && !context.trainer.owns_set("test");
}

}  // namespace

std::string check_name_for(const std::string& hook_check) {
  return hook_check == "gradients" ? "optimizer_step" : hook_check;
}

std::optional<CheckAnswer> seen_fault(const CheckContext& context, std::string_view check) {
  std::optional<CheckAnswer> answer;
  if (is_about_other_set(context, check)) return answer;
  for (const SeenFault& fault : context.script.faults) {
    if (check_name_for(fault.check) != check) continue;
    if (answer) {
      answer->reason += " " + fault.describe();
    } else {
      answer = CheckAnswer::of(false, fault.describe(),
                               {.place = FaultPlace{fault.file, fault.line, fault.cell}});
    }
  }
  return answer;
}

bool was_watched(const CheckContext& context, std::string_view check) {
  return !is_about_other_set(context, check) &&
         (std::ranges::count(context.script.watched, check, check_name_for) > 0 ||
          seen_fault(context, check));
}

std::vector<Check> watched_checks() {
  return {
      watched_check(
          {"loss_function", CheckKind::behaviour, "The loss gets outputs and targets that fit it.",
           "A softmax before a cross-entropy that applies its own, or outputs and "
           "targets whose shapes broadcast. The model then learns slowly, or not at all."},
          "In the script's run, the outputs and targets fit the loss."),
      watched_check(
          {"optimizer_step", CheckKind::behaviour, "Each step uses the gradient of its loss.",
           "Gradients that are never cleared, or are cleared between backward and step."},
          "In the script's run, the steps use the gradients of the loss."),
  };
}

}  // namespace deepassay::metamorphic
