#include "methods/generation/result.hpp"
#include "methods/localization/result.hpp"
#include "methods/repair/result.hpp"
#include "report/numbers.hpp"

namespace deepassay::repair {

std::string RepairResult::headline() const {
  return fmt::format("The repaired model passes {} of {}, {} on the test set",
                     report::format_percent(repaired.held_out_accuracy),
                     count_of(failures.held_out, "held-out failure"),
                     regressed ? "but is worse" : "with no significant loss");
}

void RepairResult::add_findings(report::Findings& findings, const GateNames& /*gates*/) const {
  report::advise(findings, localization::suspects_check,
                 "'deepassay repair --layers blamed' changes only the layers of the neurons that "
                 "are to blame.");
  std::string next = "More epochs alone do about as well. It needs more failures to learn from.";
  if (regressed) {
    next = "Do not use it. Run 'deepassay repair' with a lower --learning-rate.";
  } else if (against_control.held_out.better) {
    next = fmt::format("Try {} in place of your model.", saved_file_words(model_file));
    report::advise(findings, generation::new_failures_check,
                   "See that their labels still hold, and then try the repaired model.");
  }
  findings.push_back({.level = regressed ? report::Level::weakness : report::Level::note,
                      .check = "repair",
                      .title = headline(),
                      .details = {fmt::format("The same training without the failures passes {}.",
                                              report::format_percent(control.held_out_accuracy))},
                      .next = next,
                      .kind = kind()});
}

}  // namespace deepassay::repair
