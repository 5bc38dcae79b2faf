// These checks test whether every parameter learns, and whether the model is the declared one.
#include <fmt/ranges.h>

#include <algorithm>

#include "methods/metamorphic/checks/preconditions.hpp"

namespace deepassay::metamorphic {
namespace {

std::string some_of(Names names) {
  // A message names only the first few, so that it stays one readable sentence.
  constexpr std::size_t most = 5;
  if (const std::size_t count = names.size(); count > most) {
    names.resize(most - 1);
    names.push_back(fmt::format("{} others", count - names.size()));
  }
  return join_words(names);
}

/// A bias before a normalisation, or on an attention's keys, rightly has no gradient.
bool is_cancelled_bias(const std::string& name, const std::vector<InspectedParameter>& parameters) {
  const std::string layer = name.substr(0, name.find_last_of("./") + 1);
  return name.ends_with("bias") &&
         std::ranges::any_of(parameters, [&](const InspectedParameter& other) {
           return other.learns && other.name.starts_with(layer);
         });
}

Names idle_parameters(const CheckContext& context, TrialLength length) {
  const std::vector<InspectedParameter>& parameters = inspection(context, length).parameters;
  Names idle;
  for (const InspectedParameter& parameter : parameters) {
    const std::string& name = parameter.name;
    const bool is_declared =
        std::ranges::any_of(context.settings.intent.unused,
                            [&](const std::string& start) { return name.starts_with(start); });
    if (parameter.is_trained && !parameter.learns && !is_declared &&
        !is_cancelled_bias(name, parameters))
      idle.push_back(name);
  }
  return idle;
}

CheckAnswer check_gradients(const CheckContext& context) {
  // A branch may be taken too rarely for a few steps.
  const Names idle = idle_parameters(context, TrialLength::brief).empty()
                         ? Names()
                         : idle_parameters(context, TrialLength::epoch);
  const auto frozen = static_cast<std::size_t>(
      std::ranges::count(inspection(context).parameters, false, &InspectedParameter::is_trained));
  return CheckAnswer::of(
      idle.empty(),
      idle.empty()
          ? "Every parameter that is trained gets a gradient from the data."
          : fmt::format("In a whole epoch the data give no gradient to {}.", some_of(idle)),
      {.without_gradient = idle, .not_trained = frozen});
}

/// The points on which the model agrees and disagrees with the declared architecture.
struct ArchitectureMatch {
  Names matches;
  Names departures;

  void add(const std::string& what, std::size_t seen, std::size_t declared) {
    if (seen == declared) {
      matches.push_back(fmt::format("{} {}", seen, what));
    } else {
      departures.push_back(fmt::format("It has {} {}, not {}.", seen, what, declared));
    }
  }
};

void compare_parameters(const Inspection& inspected, std::size_t declared,
                        ArchitectureMatch& match) {
  std::size_t trained = 0;
  std::size_t all = 0;
  Names starved;
  for (const InspectedParameter& parameter : inspected.parameters) {
    all += parameter.size;
    if (parameter.is_trained) trained += parameter.size;
    if (parameter.learns && !parameter.idle_channels.empty()) starved.push_back(parameter.name);
  }
  // Frameworks differ in whether they count frozen values and running statistics.
  const bool counts_others = declared == all || declared == all + inspected.other_values;
  match.add("parameters", counts_others ? declared : trained, declared);
  if (!counts_others && trained > declared && !starved.empty())
    match.departures.push_back(
        fmt::format("Some input channels of {} got no gradient.", some_of(starved)));
}

void compare_shortcuts(const Keyed<double>& gains, std::size_t declared, ArchitectureMatch& match) {
  // Without its parameters, a block returns about its input if it has a shortcut, and else 0.
  constexpr double least_gain = 0.1;
  Names adding;
  Names subtracting;
  for (const auto& [name, gain] : gains) {
    const std::string inner = name + ".";
    const bool holds_another = std::ranges::any_of(gains, [&](const auto& other) {
      return other.first.starts_with(inner) && std::abs(other.second) > least_gain;
    });
    if (!holds_another && std::abs(gain) > least_gain)
      (gain > 0 ? adding : subtracting).push_back(name);
  }
  match.add("blocks that add their input to their result", adding.size(), declared);
  if (!subtracting.empty() && adding.size() != declared)
    match.departures.push_back(fmt::format("It is subtracted in {}.", some_of(subtracting)));
}

void compare_layers(const Graph& graph, const ArchitectureIntent& declared,
                    ArchitectureMatch& match) {
  std::map<std::string, std::size_t> counts;
  for (const Layer& layer : graph.layers)
    counts[to_lower(layer.type)] += layer.shares.empty() ? 1 : 0;
  Names types;
  for (const auto& [type, count] : counts) types.push_back(type);
  for (const auto& [type, count] : declared.layers) {
    match.add(fmt::format("layers of the type {}", type), counts[type], count);
    if (counts[type] == 0 && count > 0)
      match.departures.push_back(fmt::format("Its types are {}.", join_words(types)));
  }
}

CheckAnswer check_architecture(const CheckContext& context) {
  const ArchitectureIntent declared =
      context.settings.intent.architecture.value_or(ArchitectureIntent());
  const Inspection& inspected = inspection(context);
  ArchitectureMatch match;
  if (declared.parameters) compare_parameters(inspected, *declared.parameters, match);
  if (declared.shortcuts && inspected.block_gains)
    compare_shortcuts(*inspected.block_gains, *declared.shortcuts, match);
  compare_layers(context.subject.graph, declared, match);
  if (!match.departures.empty())
    return CheckAnswer::of(false, fmt::format("{}", fmt::join(match.departures, " ")));
  if (declared.shortcuts && !inspected.block_gains)
    throw Undecided(
        "shortcuts are measured only in PyTorch scripts; declare 'layers: {add: N}' in their "
        "place");
  return CheckAnswer::of(true, fmt::format("It has {}.", join_words(match.matches)));
}

}  // namespace

std::vector<Check> structure_checks() {
  return {
      {.claim = {"gradients", CheckKind::structure,
                 "Every parameter that is trained gets a gradient from the data.",
                 "A layer that is made but not used, a result that is detached or overwritten, a "
                 "layer whose units are all dead. If it is meant, list it under 'intent: unused'."},
       .obstacle = unless_steps,
       .trials = inspection_trials,
       .run = check_gradients},
      {.claim = {"architecture", CheckKind::structure, "The model has the declared architecture.",
                 "A wrong loop bound, width or padding, or a wrong operator where branches join. "
                 "The model may still learn well."},
       .obstacle =
           [](const CheckContext& context) {
             return context.settings.intent.architecture ? unless_steps(context)
                                                         : "Declare 'architecture' under 'intent'.";
           },
       .trials = inspection_trials,
       .run = check_architecture},
  };
}

}  // namespace deepassay::metamorphic
