#include "methods/generation/weak_spots_document.hpp"

#include <algorithm>

#include "methods/common/seed_spread.hpp"
#include "methods/generation/charts.hpp"
#include "report/numbers.hpp"

namespace deepassay::generation {
namespace {

report::Table slice_table(const MapResult& result) {
  report::Table table({"Slice", "Where", "Inputs", "Failures", "Rate", "Elsewhere", "Accounts for",
                       "Other trainings that have it"},
                      "><");
  for (const SliceSummary& slice : result.slices) {
    table.add_plain(
        {std::to_string(table.rows.size() + 1), slice.description, std::to_string(slice.inputs),
         std::to_string(slice.failures), rate_text(slice.rate), rate_text(slice.rate_elsewhere),
         fmt::format("{:.0f}", slice.excess_failures),
         slice.other_trainings > 0 ? fmt::format("{} of {}", slice.weak_in, slice.other_trainings)
                                   : "-"});
    report::Text& place = table.rows.back()[1];
    for (const std::string& other : slice.overlapping)
      place = std::move(place) + report::Text("\nAlso where " + other, report::Style::faint);
  }
  return table;
}

void describe_labels(const MapResult& result, report::Document& document) {
  if (!result.label_review) {
    if (result.can_train && result.instance_scores.size() < 2)
      document.say("").say(fmt::format(
          "With --instances 5, it also tells whether other trainings are alike{}.",
          result.subject.task == TaskKind::classification ? ", and which labels are doubtful"
                                                          : ""));
    return;
  }
  const LabelReview& review = *result.label_review;
  if (review.doubted == 0) {
    document.say("").say(fmt::format("The {} trainings doubt no label.", review.trainings));
    return;
  }
  document.add_detail(report::Heading{"Doubtful labels"})
      .explain(fmt::format(
          "On {} the {} trainings confidently agree on another class. The likeliest come first. "
          "Some will only be hard inputs, so look before you change a label.",
          count_of(review.doubted, "input"), review.trainings))
      .add_detail(report::Examples{review.examples});
}

}  // namespace

void describe_weak_spots(const MapResult& result, report::Document& document) {
  if (result.score) {
    document.say(fmt::format("The model scores {} {} on the set {}.", result.subject.metric_label,
                             report::format_metric(result.score), quote(result.settings.set)));
  }
  if (const auto spread = spread_sentence(result.subject, result.instance_scores))
    document.say(*spread);
  const report::FirstFindings findings =
      report::first_findings(report::ranked(result.all_findings()));
  report::Findings shown = findings.first;
  std::ranges::copy_if(findings.others, std::back_inserter(shown),
                       [](const report::Finding& one) { return one.level == report::Level::note; });
  document.say("").add(std::move(shown));
  if (!result.slices.empty()) {
    document.add_detail(report::Heading{"All weak slices"})
        .explain(
            "A slice accounts for the failures that it has beyond the rate elsewhere, without "
            "those "
            "of a clearer slice that it overlaps. If the failures were spread at random, the "
            "chance "
            "of finding any slice would be under 5%.")
        .add_detail(slice_table(result));
  }
  describe_labels(result, document);
}

}  // namespace deepassay::generation
