#pragma once

#include <string>
#include <vector>

#include "core/json.hpp"

namespace deepassay {

/// One of Keras' learning-rate schedules, as a factor on the optimiser's learning rate.
struct LearningRateSchedule {
  /// The name is empty for a constant learning rate.
  std::string name;
  /// This holds every setting that the named schedule takes.
  Json settings = Json::object();

  /// Returns the factor after this many batches.
  double at(double step) const;
};

struct LearningRateScheduleKind {
  std::string name;
  /// This maps each setting to its default, or to null if the setting is required.
  Json defaults;
  double (*factor)(const Json& settings, double step);
};

struct RateScheduleSetting {
  std::string name;
  std::string meaning;
  /// The default is null where the setting must be given.
  Json fallback;
};

/// The kinds take their settings from this list, so the reference cannot miss one.
const std::vector<RateScheduleSetting>& rate_schedule_settings();
const std::vector<LearningRateScheduleKind>& rate_schedule_kinds();

/// The settings stand beside the name, as in a project file.
void to_json(Json& json, const LearningRateSchedule& schedule);
void from_json(const Json& json, LearningRateSchedule& schedule);

}  // namespace deepassay
