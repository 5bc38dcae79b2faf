#include "methods/generation/settings.hpp"

#include <algorithm>

#include "core/registry.hpp"
#include "methods/generation/searches.hpp"
#include "project/choices.hpp"

namespace deepassay::generation {
namespace {

Options common_map_options() {
  using enum Option::Count;
  return {
      shared_option("class", "CLASS", "Only the inputs of this class, by name or index [all]"),
      shared_option("features", "A,B", "The domain's features, columns of the table, x[I] or label")
          .takes(commas),
      key_option("bounds", "The range of each feature, as {moves: [0, 33]} [that of the inputs]"),
      shared_option("set", "NAME", "The project's set to study [test]"),
      shared_option("threshold", "ERROR", "A regression fails above it [the worst tenth fail]"),
      shared_option("domain", "NAME",
                    "outlines, photos, text or none [the one that suits the data]"),
      shared_option("cells", "N",
                    "Cells for each feature, or fewer if it has fewer whole values [25; 10 without "
                    "a domain]"),
      shared_option("edges", "even|deepatash",
                    "With deepatash, the last cell holds only the bound [even]"),
      shared_option("budget", "TIME", "For searching, such as 90s or 5m [60s]"),
      shared_option("evaluations", "N",
                    "A budget in new inputs that the model sees, which repeats exactly"),
      shared_option("search", "NAME,...",
                    "steered, nsga2, ga, map-elites or map-elites-cs; more are rivals")
          .takes(commas),
      key_option("population", "Children in each generation, from 10 to 2,000 [100]"),
      shared_option("guards", "strict|paper", "How far an input may move from its seed [strict]"),
      shared_option("strength", "X", "Scales the bounds on changes to photographs, up to 2 [1]"),
      key_option(
          "ramp",
          "Multiplies an outline's steps by the attempt's number over 20, as in DeepAtash [false]"),
      shared_option("wordnet", "PATH",
                    "For texts: WordNet's folder or zip file [where packages put it]")
          .path(),
      shared_option("lexicon", "PATH",
                    "For texts: the lists of opinion words [where packages put them]")
          .path()};
}

template <class Enum>
std::optional<Enum> read_choice(const Setting* given) {
  if (given == nullptr) return std::nullopt;
  const Names names = enum_names(Enum{});
  return static_cast<Enum>(std::ranges::find(names, given->word(names)) - names.begin());
}

SearchBudget read_budget(const Setting& section) {
  SearchBudget budget;
  if (const Setting* time = section.find("budget")) budget.seconds = read_seconds(*time);
  if (const Setting* count = section.find("evaluations"))
    budget.evaluations = static_cast<std::size_t>(count->integer(1));
  if (!budget.seconds && !budget.evaluations) budget.seconds = default_budget_seconds;
  return budget;
}

void read_search(const Setting& section, GenerationSettings& settings) {
  if (const Setting* given = section.find("search"); given != nullptr && !given->items().empty()) {
    settings.searches.clear();
    for (const Setting& item : given->items()) {
      const std::string name = item.word(names_of(search_types));
      if (std::ranges::count(settings.searches, name) == 0) settings.searches.push_back(name);
    }
  }
  settings.space = read_choice<DistanceSpace>(section.find("space"));
  if (const Setting* size = section.find("archive"))
    settings.archive = static_cast<std::size_t>(size->integer(1, 1000));
  if (const Setting* size = section.find("population"))
    settings.population = static_cast<std::size_t>(size->integer(10, 2000));
  if (const Setting* stop = section.find("until_full")) settings.until_full = stop->flag();
}

void read_aim(const Setting& section, GenerationSettings& settings) {
  const auto is_set = [&](const char* key) { return section.find(key) != nullptr; };
  settings.has_own_map =
      std::ranges::any_of(std::array{"features", "bounds", "cells", "edges"}, is_set);
  settings.aim = read_choice<Aim>(section.find("aim"))
                     .value_or(settings.has_own_map ? Aim::cells : Aim::slices);
  if (const Setting* slice = section.find("slice")) {
    if (is_set("target")) slice->fail("give a slice or a target, not both");
    settings.slice = static_cast<std::size_t>(slice->integer(1));
    settings.aim = Aim::slices;
  }
}

void read_mutation(const Setting& section, const Path& folder, GenerationSettings& settings) {
  settings.guards = read_choice<Guards>(section.find("guards")).value_or(settings.guards);
  if (const Setting* ramp = section.find("ramp")) settings.ramp = ramp->flag();
  if (const Setting* strength = section.find("strength")) {
    settings.strength = strength->positive();
    if (settings.strength > 2) strength->fail("must be at most 2");
  }
  if (const Setting* path = section.find("wordnet")) settings.wordnet = folder / path->text();
  if (const Setting* path = section.find("lexicon")) settings.lexicon = folder / path->text();
}

}  // namespace

Options map_options() {
  return common_map_options() +
         Options{
             flag_option("--explore", "", "Also fill the map with new inputs, by MAP-Elites"),
             flag_option(
                 "--instances", "N",
                 "Ask this many trainings, and train those that the store lacks [the stored ones]")
                 .between(1, 1000)};
}

Options generate_options() {
  return Options{shared_option("aim", "slices|cells",
                               "Up to three weak slices, or a dark, a grey and a white cell "
                               "[slices; cells if the map is set up]"),
                 shared_option("slice", "N", "Only this one of the slices that 'map' lists"),
                 shared_option("target", "I,J", "Only this cell of the map")
                     .takes(Option::Count::commas)} +
         common_map_options() +
         Options{shared_option("space", "NAME",
                               "Where failures are kept apart: input, latent or explanation"),
                 shared_option("archive", "N", "Most failures for each target [81; 42 for texts]"),
                 shared_option("until_full", "", "End a search once that many lie on its target")};
}

GenerationSettings read_settings(const Setting& section, const Subject& subject,
                                 const Path& folder) {
  check_keys(section, generate_options());
  GenerationSettings settings{.set = read_set(section.find("set"), subject),
                              .threshold = read_threshold(section.find("threshold"), subject),
                              .budget = read_budget(section),
                              .section = section};
  if (const Setting* label = section.find("class")) {
    if (!label->is("all") || std::ranges::count(subject.task.class_names, label->text()) > 0)
      settings.label = read_class(*label, subject.task);
  }
  if (const Setting* cells = section.find("cells"))
    settings.cells = static_cast<int>(cells->integer(2, 100));
  settings.edges = read_choice<CellEdges>(section.find("edges")).value_or(settings.edges);
  read_aim(section, settings);
  read_search(section, settings);
  read_mutation(section, folder, settings);
  return settings;
}

}  // namespace deepassay::generation
