#include "app/gates/settings.hpp"

#include <algorithm>

#include "project/choices.hpp"

namespace deepassay::gating {
namespace {

std::optional<double> read_score(const Setting* given) {
  if (given == nullptr) return std::nullopt;
  const std::optional<double> score = parse_fraction(given->text());
  if (!score) given->fail("give a score from 0 to 1, or a percentage such as 80%");
  return score;
}

}  // namespace

void GateSettings::tighten(const GateSettings& other, bool lower_is_better) {
  const auto keep_stricter = [](std::optional<double>& bound, std::optional<double> second,
                                bool is_upper) {
    if (bound && second) bound = is_upper ? std::min(*bound, *second) : std::max(*bound, *second);
  };
  keep_stricter(k_score, other.k_score, false);
  keep_stricter(d_score, other.d_score, false);
  keep_stricter(metric, other.metric, lower_is_better);
}

Options gate_options() {
  return {
      key_option("k_score", "The least k-score of the test set, such as 0.6 or 60%"),
      key_option("d_score", "The least corrected d-score of the test set"),
      key_option("metric",
                 "Neither the originals' mean on the test set nor the model file's score may be "
                 "worse than this"),
      key_option("metamorphic",
                 "Some check must pass, and none fail. With `true`, every check that applies must "
                 "give an answer; `false` drops the gate [wherever that step runs]"),
      key_option("baseline",
                 "A baseline.json, from which nothing may drop beyond the noise of seeds"),
      key_option("model_file",
                 "The model file must work. `false` leaves its weights out of all gates [true, "
                 "unless fine-tuning starts from it]"),
      key_option("acceptance",
                 "The model file must pass the assertions of acceptance.json. With `true`, that "
                 "needs an answer; `false` drops the gate [wherever that step runs]"),
      key_option("overlap",
                 "The test set must hold too few training rows to move the metric [true]")};
}

GateSettings read_gates(const Setting& section, const Path& folder) {
  check_keys(section, gate_options());
  GateSettings gates{read_score(section.find("k_score")), read_score(section.find("d_score"))};
  if (const Setting* metric = section.find("metric"))
    gates.metric = metric->text().ends_with('%') ? read_score(metric) : metric->number();
  if (const Setting* checks = section.find("metamorphic")) gates.metamorphic = checks->flag();
  if (const Setting* baseline = section.find("baseline"))
    gates.baseline = folder / baseline->text();
  if (const Setting* overlap = section.find("overlap")) gates.overlap = overlap->flag();
  // `model_file` is only validated here. It sets the file's role, which mutation::role_of_file
  // reads.
  if (const Setting* file = section.find("model_file")) file->flag();
  if (const Setting* accepts = section.find("acceptance")) gates.needs_acceptance = accepts->flag();
  return gates;
}

GateSettings read_gates(const Setting& section, const Path& folder, const Metric& metric) {
  GateSettings gates = read_gates(section, folder);
  if (gates.metric > 1 && !metric.type().lower_is_better && !metric.own_type)
    section.at("metric").fail("this metric is at most 1; give it as 0.9 or 90%");
  return gates;
}

}  // namespace deepassay::gating
