#pragma once

#include "methods/metamorphic/check.hpp"

namespace deepassay::metamorphic {

struct Venue {
  Store& store;
  engine::Device device;
  int workers = 1;
  /// For the curves and the inputs that violate a relation.
  Path out;
  /// Told of each verdict as it comes, by any thread but one at a time.
  std::function<void(const Json& check)> on_verdict = [](const Json&) {};
};

/// All the checks of one project.
class Campaign {
 public:
  /// Trains nothing. Throws InputError.
  Campaign(const Project& project, const Settings& settings, Venue venue);

  /// What would run, and what it costs.
  Json plan() const;

  /// The body of a result. Throws Interrupted or RunError.
  Json run();

  static Path curves_file(const Path& out) { return out / "metamorphic_curves.csv"; }

 private:
  struct Planned {
    Check check;
    Obstacle obstacle;
    Json result;
  };

  bool needs_training() const;
  void run_stages(Check::Stage first, Check::Stage last);
  Json describe_settings() const;

  Venue venue_;
  TrustedCurves trusted_;
  Lab lab_;
  Study study_;
  std::vector<Planned> planned_;
  std::mutex mutex_;
  std::map<std::string, Family> families_;
};

}  // namespace deepassay::metamorphic
