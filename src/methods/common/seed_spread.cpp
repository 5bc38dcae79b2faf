#include "methods/common/seed_spread.hpp"

#include <algorithm>
#include <cmath>

#include "report/numbers.hpp"
#include "stats/describe.hpp"

namespace deepassay {

std::optional<std::string> spread_sentence(const SubjectSummary& subject,
                                           std::span<const double> scores) {
  std::vector<double> finite(scores.begin(), scores.end());
  std::erase_if(finite, [](double score) { return !std::isfinite(score); });
  if (finite.size() < 2) return std::nullopt;
  const auto [least, most] = std::ranges::minmax(finite);
  const std::string opening =
      fmt::format("Over {} {} with different seeds, the {} is {}", finite.size(),
                  subject.model_file ? "of our trainings" : "trainings", subject.metric_label,
                  report::format_metric(stats::mean(finite)));
  if (least == most) return opening + " each time.";
  return fmt::format("{} ± {:.2g}, from {} to {}.", opening,
                     std::sqrt(stats::sample_variance(finite)), report::format_metric(least),
                     report::format_metric(most));
}

}  // namespace deepassay
