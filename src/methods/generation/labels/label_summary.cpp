#include "methods/generation/labels/label_summary.hpp"

#include <cmath>

namespace deepassay::generation {

void DoubtfulLabel::declare(Fields& fields) {
  fields("row", row, "Its row of the set");
  fields("label", label, "The index of the class that the set gives it");
  fields("suggested", suggested, "The index of the class that the trainings agree on");
  fields("agreement", agreement, "The fraction of the trainings that answer so");
  fields("confidence", confidence, "Their mean probability of it, with 0 for those that do not");
}

void LabelReview::declare(Fields& fields) {
  fields("trainings", trainings, "The stored instances that were asked");
  fields("doubted", doubted, "The inputs on which they confidently agree, against the label");
  fields("sure", sure, "Those with a confidence of at least 0.9");
  fields("sure_by_chance", sure_by_chance,
         "How many such mistakes their confidence allows for; null without probabilities");
  fields("metric_label", metric_label,
         "The project's metric, or accuracy in the place of the loss");
  fields("metric", metric, "The studied model's value of it");
  fields("metric_if_changed", metric_if_changed, "Its value if every suggestion is right");
  fields("examples", examples, "The first 60 of `doubtful_labels`");
  fields("file", file, "All of them as a CSV table");
}

bool LabelReview::is_beyond_chance() const {
  const auto count = static_cast<double>(sure);
  return sure_by_chance && sure >= 5 && count > 2 * *sure_by_chance &&
         count > *sure_by_chance + (3 * std::sqrt(*sure_by_chance));
}

}  // namespace deepassay::generation
