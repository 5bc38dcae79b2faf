// MR-3 and MR-4: a program that standardises each input cannot tell its scale or offset.
#include "methods/metamorphic/checks/standardization.hpp"

#include <algorithm>
#include <array>
#include <cmath>

#include "methods/metamorphic/checks/preconditions.hpp"
#include "stats/describe.hpp"

namespace deepassay::metamorphic {
namespace {

constexpr std::array published_factors{1.0 / 2, 1.0 / 3, 2.0, 3.0, 19.0, 30.0};

using Rewrite = std::function<void(std::span<double>, std::size_t row)>;

/// Samples whose deviation is under `floor` / sqrt(N) stay, since standardising has a floor.
Trial on_test_samples(std::string name, std::optional<DType> dtype, double floor,
                      const Rewrite& rewrite) {
  const auto change = [=](Table& table) {
    if (!table.is_test) return;
    const double least = floor / std::sqrt(table.sample_size());
    rewrite_samples(table, dtype.value_or(table.x.dtype()),
                    [&](std::span<double> sample, std::size_t row) {
                      if (stats::population_deviation(sample) >= least) rewrite(sample, row);
                    });
  };
  return {Length::none, std::move(name), change, true};
}

/// Whether that leaves a tenth of the test samples to be changed.
bool enough_reach(const Study& study, double floor) {
  std::size_t rows = 0;
  std::size_t reaching = 0;
  for (const Table& table : study.lab.tables()) {
    if (!table.is_test) continue;
    const std::vector<double> values = doubles_of(table.x);
    const std::size_t size = table.sample_size();
    for (std::size_t first = 0; first < values.size(); first += size, ++rows) {
      const double deviation = stats::population_deviation(std::span(values).subspan(first, size));
      reaching += deviation >= floor / std::sqrt(size) ? 1 : 0;
    }
  }
  return 10 * reaching >= rows;
}

/// Trials whose test losses must all be that of the first.
struct Route {
  std::vector<Trial> trials;
  std::string_view words;
  double floor;
};

Route in_floats(const Study& study, bool scales) {
  if (!scales) {
    return {{study.lab.trained_trial(), on_test_samples("standardised", DType::f32, 1,
                                                        [](std::span<double> sample, std::size_t) {
                                                          const double mean = stats::mean(sample);
                                                          const double deviation =
                                                              stats::population_deviation(sample);
                                                          for (double& value : sample)
                                                            value = (value - mean) / deviation;
                                                        })},
            "standardised beforehand",
            1};
  }
  Route route{{study.lab.trained_trial()}, "multiplied by factors from 1/3 to 30", 3};
  // Each image gets one of the factors, and with --full each of them in turn.
  for (std::size_t turn = 0; turn < (study.settings.full ? published_factors.size() : 1); ++turn) {
    route.trials.push_back(on_test_samples(fmt::format("scaled {}", turn), DType::f32, route.floor,
                                           [turn](std::span<double> sample, std::size_t row) {
                                             for (double& value : sample)
                                               value *= published_factors.at(
                                                   (row + turn) % published_factors.size());
                                           }));
  }
  return route;
}

/// A third of each byte, rounded once for all, can be multiplied and shifted without rounding.
Route in_bytes(const Study& study, bool scales) {
  // If it can, the floor holds also where the bytes are first divided by 255.
  const double floor = enough_reach(study, 4 * 255) ? 4 * 255 : 4;
  const auto thirds = [floor](std::string name, std::array<double, 2> factors, double offset) {
    return on_test_samples(std::move(name), std::nullopt, floor,
                           [=](std::span<double> sample, std::size_t row) {
                             for (double& value : sample)
                               value = (std::floor(value / 3) * factors.at(row % 2)) + offset;
                           });
  };
  return {{thirds("thirds", {1, 1}, 0),
           scales ? thirds("thirds scaled", {2, 3}, 0) : thirds("thirds shifted", {2, 2}, 40)},
          scales ? "darkened, and then doubled or tripled"
                 : "darkened, and then doubled and brightened",
          floor};
}

bool holds_bytes(const Study& study) {
  return std::ranges::all_of(study.lab.tables(), [](const Table& table) {
    return !table.is_test || table.x.dtype() == DType::u8 ||
           std::ranges::all_of(doubles_of(table.x), [](double value) {
             return value >= 0 && value <= 255 && value == std::floor(value);
           });
  });
}

Route first_route(const Study& study, bool scales) {
  return !study.lab.has_files() || study.lab.files().takes_any_type() ? in_floats(study, scales)
                                                                      : in_bytes(study, scales);
}

Finding judge(const Study& study, const Route& route) {
  if (!enough_reach(study, route.floor)) throw Undecided("nearly all test inputs are almost flat");
  const std::vector<const Observation*> seen = study.lab.observe_all(route.trials);
  const double source = seen[0]->test_loss();
  if (!std::isfinite(source)) throw Undecided("the test loss is not finite");
  double furthest = source;
  for (const Observation* follow_up : seen) {
    if (!std::isnan(furthest) &&
        !(std::abs(follow_up->test_loss() - source) <= std::abs(furthest - source)))
      furthest = follow_up->test_loss();
  }
  const bool is_identical = std::ranges::all_of(
      seen, [&](const Observation* other) { return other->test.outputs == seen[0]->test.outputs; });
  if (is_identical && study.is_script() && !follows_test_labels(study))
    throw Undecided("the last evaluation that was seen does not use the test files");
  return Finding::of(!has_moved(source, furthest),
                     fmt::format("With the test inputs {}, the loss goes from {:.6g} to {:.6g}.",
                                 route.words, source, furthest),
                     {{"source_loss", source}, {"loss", json_number(furthest)}});
}

Finding check(const Study& study, bool scales) {
  const Route route = first_route(study, scales);
  if (!study.lab.has_files() || !study.lab.files().takes_any_type() || !holds_bytes(study))
    return judge(study, route);
  // A script may rightly count on its file holding bytes, so an alarm must stand with bytes too.
  try {
    if (Finding finding = judge(study, route); finding.verdict == Verdict::pass) return finding;
  } catch (const Undecided&) {
    return judge(study, in_bytes(study, scales));
  }
  return judge(study, in_bytes(study, scales));
}

Obstacle unless_standardized(const Study& study) {
  if (!study.settings.intent.standardizes_each_input)
    return "It holds only if each input is standardised on its own; if so, declare "
           "'standardizes_each_input' under 'intent'.";
  if (Obstacle obstacle = unless_inputs_change(study)) return obstacle;
  if (study.lab.has_files() && !study.lab.files().takes_any_type() && !holds_bytes(study))
    return "The test files hold neither bytes nor, in their format, fractions.";
  return unless_test_changes(study);
}

Check relation(Claim claim, bool scales) {
  return {.claim = std::move(claim),
          .stage = Check::Stage::trained_model,
          .obstacle = unless_standardized,
          .trials =
              [scales](const Study& study) {
                std::vector<Trial> trials = first_route(study, scales).trials;
                trials.push_back(study.lab.trained_trial());
                return trials;
              },
          .run = [scales](const Study& study) { return check(study, scales); }};
}

}  // namespace

bool has_moved(double source_loss, double loss) {
  constexpr double relative = 1e-3;
  constexpr double absolute = 1e-6;
  return !(std::abs(loss - source_loss) <= std::max(absolute, relative * std::abs(source_loss)));
}

std::vector<Check> standardization_checks() {
  const std::string cause =
      "Standardisation that is missing, incomplete or taken over the wrong axes, or test inputs "
      "that are padded or augmented before it.";
  return {
      relation({"normalize", "relation",
                "MR-3: normalising the test inputs beforehand leaves the loss the same.", cause},
               false),
      relation({"scale", "relation",
                "MR-4: multiplying the test inputs by a constant leaves the loss the same.", cause},
               true)};
}

}  // namespace deepassay::metamorphic
