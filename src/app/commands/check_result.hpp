#pragma once

#include "app/commands/inspection.hpp"
#include "methods/availability.hpp"
#include "methods/result.hpp"

namespace deepassay::app {

/// What `check MODEL` gives, which has no project.
struct ModelCheckResult : Result {
  Names warnings;
  InspectedModel model;

  std::string kind() const override { return "check"; }
  void declare_fields(Fields& fields) override;
  report::Document document() const override;
};

struct ProjectCheckResult : ProjectResult {
  InspectedModel model;
  Names classes;
  Keyed<InspectedSet> sets;
  Availabilities commands;

  std::string kind() const override { return "check"; }
  void declare_body(Fields& fields) override;
  report::Document document() const override;
};

}  // namespace deepassay::app
