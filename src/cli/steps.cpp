#include "cli/steps.hpp"

#include "methods/repair/vetted.hpp"

namespace deepassay::cli {
namespace {

constexpr std::string_view no_training_set = "The project has no training set.";

std::string unless_model(const StepContext& context) {
  return context.project.subject.program
             ? "It needs the model itself, and the project has only its program."
             : "";
}

Exit generate(const StepContext& context) {
  constexpr double usual_seconds = 60;
  const Setting section = context.project.section("generation");
  FlagValues flags;
  if (section.find("budget") == nullptr && section.find("evaluations") == nullptr)
    flags["budget"] = {
        fmt::format("{:.3f}", std::clamp(context.budget / 10, 0.001, usual_seconds))};
  return run_generate(context.common, flags);
}

bool names_failures(const StepContext& context) {
  return context.project.section("repair").find("failures") != nullptr;
}

std::string unless_repairable(const StepContext& context) {
  if (context.project.subject.program) return unless_model(context);
  if (!context.project.subject.has_training_set) return std::string(no_training_set);
  if (names_failures(context)) return "";
  // Nothing checks the labels of the inputs that 'localize' makes, and older files may be of other
  // data.
  const Json generation = context.results.value("generation", Json::object());
  return improve::vetted_rows(generation).empty()
             ? "No step made failing inputs whose labels were vetted."
             : "";
}

Exit repair(const StepContext& context) {
  Names files;
  if (!names_failures(context))
    files.push_back(improve::save_vetted_failures(context.results.at("generation")).string());
  return run_repair(context.common, {{"failures", files}});
}

Exit mutate(const StepContext& context) {
  MutateFlags flags = context.campaign;
  flags.quick = !context.project.subject.has_training_set;
  return run_mutate(context.common, flags);
}

std::string unless_campaign(const StepContext& context) {
  if (!context.project.subject.has_training_set) return std::string(no_training_set);
  if (!context.results.contains("mutation")) return "It needs a finished campaign.";
  if (context.results.at("mutation").at("settings").at("early_stop") == true)
    return "It needs a campaign without early stopping.";
  return "";
}

}  // namespace

const std::vector<Step>& steps() {
  const auto always = [](const StepContext&) { return std::string(); };
  static const std::vector<Step> all{
      {"localize", unless_model,
       [](const StepContext& context) { return run_localize(context.common, {}); }},
      {"map", unless_model,
       [](const StepContext& context) { return run_map(context.common, {}, false); }},
      {"metamorphic", always,
       [](const StepContext& context) { return run_metamorphic(context.common, {}); }},
      {"generate", unless_model, generate},
      {"repair", unless_repairable, repair},
      {"mutate", always, mutate},
      {"strengthen", unless_campaign,
       [](const StepContext& context) {
         return run_strengthen(context.common, context.campaign, {});
       }},
  };
  return all;
}

}  // namespace deepassay::cli
