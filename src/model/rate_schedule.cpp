#include "model/rate_schedule.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>

#include "core/registry.hpp"

namespace deepassay {
namespace {

double number(const Json& settings, const char* key) { return settings.at(key).get<double>(); }

double periods(const Json& settings, double step) {
  const double passed = step / number(settings, "decay_steps");
  return settings.at("staircase").get<bool>() ? std::floor(passed) : passed;
}

double exponential(const Json& settings, double step) {
  return std::pow(number(settings, "decay_rate"), periods(settings, step));
}

double inverse_time(const Json& settings, double step) {
  return 1 / (1 + (number(settings, "decay_rate") * periods(settings, step)));
}

double piecewise_constant(const Json& settings, double step) {
  const auto is_passed = [&](const Json& boundary) { return step > boundary.get<double>(); };
  const auto piece = std::ranges::count_if(settings.at("boundaries"), is_passed);
  return settings.at("factors").at(static_cast<std::size_t>(piece)).get<double>();
}

double polynomial(const Json& settings, double step) {
  double length = number(settings, "decay_steps");
  if (settings.at("cycle").get<bool>()) length *= std::max(1.0, std::ceil(step / length));
  const double left = 1 - std::min(1.0, step / length);
  return std::lerp(number(settings, "end_factor"), 1, std::pow(left, number(settings, "power")));
}

double half_cosine(double fraction) { return (1 + std::cos(std::numbers::pi * fraction)) / 2; }

double cosine(const Json& settings, double step) {
  const double warmup = number(settings, "warmup_steps");
  if (step < warmup) return std::lerp(number(settings, "start_factor"), 1, step / warmup);
  const double fraction = std::min(1.0, (step - warmup) / number(settings, "decay_steps"));
  return std::lerp(number(settings, "alpha"), 1, half_cosine(fraction));
}

double cosine_restarts(const Json& settings, double step) {
  const double growth = number(settings, "t_mul");
  const double passed = step / number(settings, "first_decay_steps");
  double restarts = std::floor(passed);
  double fraction = passed - restarts;
  if (growth != 1) {
    // Rounding in the logarithms must not put a restart one step late.
    restarts = std::floor((std::log(1 - (passed * (1 - growth))) / std::log(growth)) + 1e-12);
    const double length = std::pow(growth, restarts);
    fraction = (passed - ((1 - length) / (1 - growth))) / length;
  }
  return std::lerp(number(settings, "alpha"), 1,
                   std::pow(number(settings, "m_mul"), restarts) * half_cosine(fraction));
}

Json schedule_defaults(std::initializer_list<const char*> keys) {
  Json defaults;
  for (const char* key : keys)
    defaults[key] = get_named(rate_schedule_settings(), key, "setting").fallback;
  return defaults;
}

}  // namespace

const std::vector<RateScheduleSetting>& rate_schedule_settings() {
  static const std::vector<RateScheduleSetting> settings{
      {"decay_steps", "The batches in one period of decay"},
      {"decay_rate", "After n periods the factor is rate^n, or 1 / (1 + rate n) for inverse time"},
      {"staircase", "Only whole periods count, so the factor changes in jumps", false},
      {"boundaries", "A rising list of the batches after which the next factor applies"},
      {"factors", "A list of factors, one more than there are boundaries"},
      {"end_factor", "The factor at the end of the decay", 0.0},
      {"power", "The exponent on the fraction of the decay that is left", 1.0},
      {"cycle", "Each time the decay ends, it is stretched by another period", false},
      {"first_decay_steps", "The batches before the first restart"},
      {"t_mul", "Each restart multiplies the length of the period by this", 2.0},
      {"m_mul", "Each restart multiplies the height of the cosine by this", 1.0},
      {"alpha", "The factor at the bottom of the cosine", 0.0},
      {"warmup_steps", "The batches in which the factor rises to 1 before the decay", 0.0},
      {"start_factor", "The factor at the start of the warm-up", 0.0}};
  return settings;
}

const std::vector<LearningRateScheduleKind>& rate_schedule_kinds() {
  static const Json by_periods = schedule_defaults({"decay_steps", "decay_rate", "staircase"});
  static const std::vector<LearningRateScheduleKind> kinds{
      {"exponential_decay", by_periods, exponential},
      {"inverse_time_decay", by_periods, inverse_time},
      {"piecewise_constant_decay", schedule_defaults({"boundaries", "factors"}),
       piecewise_constant},
      {"polynomial_decay", schedule_defaults({"decay_steps", "end_factor", "power", "cycle"}),
       polynomial},
      {"cosine_decay", schedule_defaults({"decay_steps", "alpha", "warmup_steps", "start_factor"}),
       cosine},
      {"cosine_decay_restarts", schedule_defaults({"first_decay_steps", "t_mul", "m_mul", "alpha"}),
       cosine_restarts},
  };
  return kinds;
}

double LearningRateSchedule::at(double step) const {
  if (name.empty()) return 1;
  return get_named(rate_schedule_kinds(), name, "schedule").factor(settings, step);
}

void to_json(Json& json, const LearningRateSchedule& schedule) {
  json = {{"name", schedule.name}};
  json.update(schedule.settings);
}

void from_json(const Json& json, LearningRateSchedule& schedule) {
  schedule = {json.at("name").get<std::string>(), json};
  schedule.settings.erase("name");
}

}  // namespace deepassay
