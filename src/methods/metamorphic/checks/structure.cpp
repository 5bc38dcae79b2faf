// Whether every parameter learns, and whether the model is the declared one.
#include <fmt/ranges.h>

#include <algorithm>

#include "methods/metamorphic/checks/preconditions.hpp"

namespace deepassay::metamorphic {
namespace {

std::string some_of(Names names) {
  constexpr std::size_t most = 5;
  if (const std::size_t count = names.size(); count > most) {
    names.resize(most - 1);
    names.push_back(fmt::format("{} others", count - names.size()));
  }
  return join_words(names);
}

/// A bias before a normalisation, or on an attention's keys, rightly has no gradient.
bool is_cancelled_bias(const std::string& name, const Json& parameters) {
  const std::string layer = name.substr(0, name.find_last_of("./") + 1);
  return name.ends_with("bias") && std::ranges::any_of(parameters, [&](const Json& other) {
           return other.at("learns") == true &&
                  other.at("name").get<std::string>().starts_with(layer);
         });
}

Names idle_parameters(const Study& study, Length length) {
  const Json& parameters = inspection(study, length).at("parameters");
  Names idle;
  for (const Json& parameter : parameters) {
    const std::string name = parameter.at("name");
    const bool is_declared =
        std::ranges::any_of(study.settings.intent.unused,
                            [&](const std::string& start) { return name.starts_with(start); });
    if (parameter.at("is_trained") == true && parameter.at("learns") == false && !is_declared &&
        !is_cancelled_bias(name, parameters))
      idle.push_back(name);
  }
  return idle;
}

Finding check_gradients(const Study& study) {
  // A branch may be taken too rarely for a few steps.
  const Names idle = idle_parameters(study, Length::brief).empty()
                         ? Names()
                         : idle_parameters(study, Length::epoch);
  const auto frozen = static_cast<std::size_t>(std::ranges::count_if(
      inspection(study).at("parameters"),
      [](const Json& parameter) { return parameter.at("is_trained") == false; }));
  return Finding::of(idle.empty(),
                     idle.empty() ? "Every parameter that is trained gets a gradient from the data."
                                  : fmt::format("In a whole epoch the data give no gradient to {}.",
                                                some_of(idle)),
                     {{"without_gradient", idle}, {"not_trained", frozen}});
}

/// What was compared with the declaration.
struct Comparison {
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

void compare_parameters(const Json& inspected, std::size_t declared, Comparison& comparison) {
  std::size_t trained = 0;
  std::size_t all = 0;
  Names starved;
  for (const Json& parameter : inspected.at("parameters")) {
    all += parameter.at("size").get<std::size_t>();
    if (parameter.at("is_trained") == true) trained += parameter.at("size").get<std::size_t>();
    if (parameter.at("learns") == true && !parameter.at("idle_channels").empty())
      starved.push_back(parameter.at("name"));
  }
  // Frameworks differ in whether they count frozen values and running statistics.
  const bool counts_others =
      declared == all || declared == all + inspected.value("other_values", std::size_t{0});
  comparison.add("parameters", counts_others ? declared : trained, declared);
  if (!counts_others && trained > declared && !starved.empty())
    comparison.departures.push_back(
        fmt::format("Some input channels of {} got no gradient.", some_of(starved)));
}

void compare_shortcuts(const Json& gains, std::size_t declared, Comparison& comparison) {
  constexpr double least_gain = 0.1;
  Names adding;
  Names subtracting;
  for (const auto& [name, gain] : gains.items()) {
    const bool holds_another = std::ranges::any_of(gains.items(), [&](const auto& other) {
      return other.key().starts_with(name + ".") &&
             std::abs(number_from(other.value())) > least_gain;
    });
    if (!holds_another && std::abs(number_from(gain)) > least_gain)
      (number_from(gain) > 0 ? adding : subtracting).push_back(name);
  }
  comparison.add("blocks that add their input to their result", adding.size(), declared);
  if (!subtracting.empty() && adding.size() != declared)
    comparison.departures.push_back(fmt::format("It is subtracted in {}.", some_of(subtracting)));
}

void compare_layers(const Graph& graph, const Architecture& declared, Comparison& comparison) {
  std::map<std::string, std::size_t> counts;
  for (const Layer& layer : graph.layers)
    counts[to_lower(layer.type)] += layer.shares.empty() ? 1 : 0;
  Names types;
  for (const auto& [type, count] : counts) types.push_back(type);
  for (const auto& [type, count] : declared.layers) {
    comparison.add(fmt::format("layers of the type {}", type), counts[type], count);
    if (counts[type] == 0 && count > 0)
      comparison.departures.push_back(fmt::format("Its types are {}.", join_words(types)));
  }
}

Finding check_architecture(const Study& study) {
  const Architecture declared = study.settings.intent.architecture.value_or(Architecture());
  const Json& inspected = inspection(study);
  Comparison comparison;
  if (declared.parameters) compare_parameters(inspected, *declared.parameters, comparison);
  if (declared.shortcuts && inspected.contains("blocks"))
    compare_shortcuts(inspected.at("blocks"), *declared.shortcuts, comparison);
  compare_layers(study.subject.graph, declared, comparison);
  if (!comparison.departures.empty())
    return Finding::of(false, fmt::format("{}", fmt::join(comparison.departures, " ")));
  if (declared.shortcuts && !inspected.contains("blocks"))
    throw Undecided(
        "shortcuts are measured only in PyTorch scripts; declare 'layers: {add: N}' in their "
        "place");
  return Finding::of(true, fmt::format("It has {}.", join_words(comparison.matches)));
}

}  // namespace

std::vector<Check> structure_checks() {
  return {
      {.claim = {"gradients", "structure",
                 "Every parameter that is trained gets a gradient from the data.",
                 "A layer that is made but not used, a result that is detached or overwritten, a "
                 "layer whose units are all dead. If it is meant, list it under 'intent: unused'."},
       .obstacle = unless_steps,
       .trials = inspection_trials,
       .run = check_gradients},
      {.claim = {"architecture", "structure", "The model has the declared architecture.",
                 "A wrong loop bound, width or padding, or a wrong operator where branches join. "
                 "The model may still learn well."},
       .obstacle =
           [](const Study& study) {
             return study.settings.intent.architecture ? unless_steps(study)
                                                       : "Declare 'architecture' under 'intent'.";
           },
       .trials = inspection_trials,
       .run = check_architecture},
  };
}

}  // namespace deepassay::metamorphic
