#include "app/gates/gate.hpp"

#include <algorithm>

namespace deepassay::gating {

void ScoreChange::declare(Fields& fields) {
  fields("before", before, "For a gate of a baseline, the baseline's score");
  fields("after", after, "The score that is compared with it");
}

void Gate::declare(Fields& fields) {
  fields("name", name,
         "`overlap` appears only if it fails, and `complete` only if a step did not finish or "
         "nothing gave a verdict");
  fields("verdict", verdict, "Whether it holds");
  fields("reason", reason, "The evidence, or why there is none");
  if (ScoreChange* scores = fields.group("before", change)) scores->declare(fields);
  fields.if_present("p", p, "Of Student's test between the two campaigns' originals");
  fields.if_present("interval", interval, "The 95% interval of the k-score's change");
  fields.if_present("shared_mutants", shared_mutants, "The mutants that both campaigns have");
  fields.if_present("no_longer_killed", no_longer_killed, "Those that only the baseline kills");
  fields.if_present("model_file", model_file, "The change in the model file's own score");
}

Gate Gate::of(std::string_view name, bool holds, std::string reason) {
  return {std::string(name), holds ? GateVerdict::pass : GateVerdict::fail, std::move(reason)};
}

Gate Gate::unanswered(std::string_view name, std::string reason) {
  return {std::string(name), GateVerdict::inconclusive, std::move(reason)};
}

Gate bound_gate(std::string_view name, const std::string& words, std::optional<double> value,
                double bound, bool is_upper) {
  if (!value) return Gate::unanswered(name, fmt::format("This campaign does not give {}.", words));
  return Gate::of(name, is_upper ? *value <= bound : *value >= bound,
                  fmt::format("It wants at {} {} for {}, which is {:.4g}.",
                              is_upper ? "most" : "least", format_number(bound), words, *value));
}

Gate both_gates(const Gate& on_file, Gate on_originals) {
  on_originals.verdict = std::max(on_file.verdict, on_originals.verdict);
  on_originals.reason = on_file.reason + " " + on_originals.reason;
  on_originals.model_file = on_file.model_file;
  return on_originals;
}

GateVerdict overall_verdict(const Gates& gates) {
  GateVerdict worst = GateVerdict::pass;
  for (const Gate& gate : gates) worst = std::max(worst, gate.verdict);
  return worst;
}

}  // namespace deepassay::gating
