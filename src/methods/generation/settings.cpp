#include "methods/generation/settings.hpp"

#include <algorithm>

#include "core/registry.hpp"
#include "methods/generation/searches.hpp"
#include "project/choices.hpp"

namespace deepassay::generation {
namespace {

Budget read_budget(const Setting& section) {
  Budget budget;
  if (const Setting* time = section.find("budget")) budget.seconds = read_seconds(*time);
  if (const Setting* count = section.find("evaluations"))
    budget.evaluations = static_cast<std::size_t>(count->integer(1));
  if (!budget.seconds && !budget.evaluations) budget.seconds = 60;
  return budget;
}

void read_search(const Setting& section, Settings& settings) {
  if (const Setting* given = section.find("search"); given != nullptr && !given->items().empty()) {
    settings.searches.clear();
    for (const Setting& item : given->items()) {
      const std::string name = item.word(names_of(searches()));
      if (std::ranges::count(settings.searches, name) == 0) settings.searches.push_back(name);
    }
  }
  if (const Setting* space = section.find("space"))
    settings.space = space->word({"input", "latent", "explanation"});
  if (const Setting* size = section.find("archive"))
    settings.archive = static_cast<std::size_t>(size->integer(1, 1000));
  if (const Setting* size = section.find("population"))
    settings.population = static_cast<std::size_t>(size->integer(10, 2000));
  if (const Setting* stop = section.find("until_full")) settings.until_full = stop->flag();
}

void read_mutation(const Setting& section, const Path& folder, Settings& settings) {
  const Setting* guards = section.find("guards");
  if (guards != nullptr && guards->word({"strict", "paper"}) == "paper")
    settings.guards = Guards::paper;
  if (const Setting* ramp = section.find("ramp")) settings.ramp = ramp->flag();
  if (const Setting* strength = section.find("strength")) {
    settings.strength = strength->positive();
    if (settings.strength > 2) strength->fail("must be at most 2");
  }
  if (const Setting* path = section.find("wordnet")) settings.wordnet = folder / path->text();
  if (const Setting* path = section.find("lexicon")) settings.lexicon = folder / path->text();
}

}  // namespace

void check_keys(const Setting& section) {
  section.allow_only({"set",      "class",   "threshold",  "domain",     "features",    "bounds",
                      "cells",    "edges",   "target",     "budget",     "evaluations", "search",
                      "space",    "archive", "population", "until_full", "guards",      "ramp",
                      "strength", "wordnet", "lexicon"});
}

Settings read_settings(const Setting& section, const Subject& subject, const Path& folder) {
  check_keys(section);
  Settings settings{.set = read_set(section.find("set"), subject),
                    .threshold = read_threshold(section.find("threshold"), subject),
                    .budget = read_budget(section),
                    .section = section};
  if (const Setting* label = section.find("class")) {
    if (!label->is("all") || std::ranges::count(subject.task.class_names, label->text()) > 0)
      settings.label = read_class(*label, subject.task);
  }
  if (const Setting* cells = section.find("cells"))
    settings.cells = static_cast<int>(cells->integer(2, 100));
  if (const Setting* edges = section.find("edges"))
    settings.published_edges = edges->word({"even", "deepatash"}) == "deepatash";
  read_search(section, settings);
  read_mutation(section, folder, settings);
  return settings;
}

}  // namespace deepassay::generation
