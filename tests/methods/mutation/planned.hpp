#pragma once

#include "core/registry.hpp"
#include "formats/yaml.hpp"
#include "methods/mutation/plan.hpp"
#include "support/subjects.hpp"

namespace deepassay::mutation {

/// A plan for the blobs, from the YAML of a `mutation:` section.
struct Planned {
  Scratch folder;
  Subject subject;
  Plan plan;

  explicit Planned(const std::string& section, const Json& changes = Json::object(),
                   std::string_view compat = "")
      : subject(load_blobs(folder, changes).subject),
        plan(subject,
             read_settings(parse_yaml(section, "mutation"), subject,
                           compat.empty() ? Conventions{}
                                          : get_named(published_conventions(), compat, "tool"))) {}

  Names ids() const {
    Names all;
    for (const Mutant& mutant : plan.mutants()) all.push_back(mutant.id);
    return all;
  }

  /// An instance of the first mutant.
  engine::Training training() const {
    return plan.mutants().at(0).variant->training(subject, Stream(1));
  }
};

/// A classifier with something for every operator to hit.
inline Json subject_for_all_operators() {
  return Json::parse(R"({
    "model": {"layers": [{"dense": {"name": "first", "units": 8, "use_bias": false, "kernel_regularizer": "l2"}},
                         {"dropout": 0.25}, {"dense": {"name": "last", "units": 3, "activation": "softmax"}}]},
    "training": {"epochs": 5, "clipnorm": 1, "validation_split": 0.2, "early_stopping": {"patience": 3}}})");
}

}  // namespace deepassay::mutation
