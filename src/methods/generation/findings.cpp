#include "methods/generation/result.hpp"

namespace deepassay::generation {
namespace {

/// The worst of many cells can get a few failures by luck, so fewer than this prove nothing.
constexpr std::size_t least_convincing_failures = 5;

bool may_be_chance(const CellSummary& cell, const MapSummary& map) {
  return cell.failures < least_convincing_failures ||
         cell.least_rate() <= static_cast<double>(map.failures) / static_cast<double>(map.inputs);
}

void add_with_caveat(const MappingResult& result, report::Finding finding,
                     report::Findings& findings) {
  finding.kind = result.kind();
  if (const auto caveat = result.subject.seen_rows_caveat(result.settings.set))
    finding.details.push_back(*caveat);
  findings.push_back(std::move(finding));
}

}  // namespace

std::string MapResult::headline() const {
  const std::vector<CellSummary> worst = map.worst_cells(1);
  if (worst.empty()) return "The model fails in none of the map's cells";
  return fmt::format("The clearest weak spot is {}, where the model fails on {} of {}{}",
                     cell_words(worst[0].cell), worst[0].failures,
                     count_of(worst[0].inputs, "input"),
                     may_be_chance(worst[0], map) ? ", which may be chance" : "");
}

void MapResult::add_findings(report::Findings& findings, const GateNames& /*gates*/) const {
  const std::vector<CellSummary> worst = map.worst_cells(1);
  if (worst.empty()) return;
  const bool is_unsure = may_be_chance(worst[0], map);
  add_with_caveat(*this,
                  {.level = is_unsure ? report::Level::note : report::Level::weakness,
                   .check = "weak_spot",
                   .title = headline(),
                   .next = is_unsure ? "More test inputs of that kind would tell."
                                     : "Collect more training inputs of that kind."},
                  findings);
}

void GenerationResult::add_findings(report::Findings& findings, const GateNames& /*gates*/) const {
  if (close == 0) return;
  report::Finding finding{
      .level = report::Level::weakness,
      .check = new_failures_check,
      .title = "Small changes to inputs that it got right make the model fail, in " +
               count_of(close, "new case"),
      .next = "See that their labels still hold, and then train on more inputs of that kind."};
  for (const TargetSummary& target : targets) {
    if (target.close > 0)
      finding.details.push_back(
          fmt::format("{} at or next to {}.", target.close, cell_words(target.cell)));
  }
  add_with_caveat(*this, std::move(finding), findings);
}

}  // namespace deepassay::generation
