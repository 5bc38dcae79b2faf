#pragma once

#include "app/commands/inspection.hpp"
#include "methods/availability.hpp"
#include "methods/result.hpp"

namespace deepassay::app {

/// The result of `check MODEL`, which runs without a project.
struct ModelCheckResult : Result {
  Names warnings;
  InspectedModel model;

  std::string kind() const override { return "check"; }
  void declare_fields(Fields& fields) override {
    fields("warnings", warnings, "Remarks on the model file");
    fields("model", model, "Its layers");
  }
  report::Document document() const override;
};

struct ProjectCheckResult : ProjectResult {
  InspectedModel model;
  Names classes;
  Keyed<InspectedSet> sets;
  Availabilities commands;

  std::string kind() const override { return "check"; }
  void declare_body(Fields& fields) override {
    fields("model", model, "Its layers; `check MODEL` gives only this and `warnings`");
    fields("classes", classes, "Their names; empty for a regression");
    fields("sets", sets, "The project's sets, by name");
    fields("commands", commands, "What each command can do for the project");
  }
  report::Document document() const override;
};

}  // namespace deepassay::app
