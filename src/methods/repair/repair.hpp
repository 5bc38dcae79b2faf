// Fine-tuning on failures, after DeepAtash (Zohdinasab, Riccio and Tonella, ISSTA 2023).
#pragma once

#include <set>

#include "methods/repair/failures.hpp"
#include "methods/strengthening/workplace.hpp"

namespace deepassay::improve {

/// The section `repair:`. docs/repair.md has the meanings.
struct RepairSettings {
  std::vector<Path> files;
  std::int64_t epochs = 1;
  double learning_rate = 0;
  double held_out = 0.5;
  double share = 0.05;
  bool varies = false;
  /// Those that may change; empty for all that the project trains.
  std::set<std::string> layers;
  bool only_blamed_layers = false;
  std::optional<double> threshold;
};

/// Throws InputError for an unknown key.
void check_repair_keys(const Setting& section);

/// Without the key `failures`, the files are those that other commands left. Throws InputError.
RepairSettings read_repair_settings(const Workplace& place);

struct Repaired {
  Weights weights;
  /// The JSON of docs/results.md, without the model's file.
  Json result;
};

/// `weights` are those of the model under test. Throws InputError and RunError.
Repaired repair(const Workplace& place, RepairSettings settings, const Failures& given,
                const Weights& weights);

}  // namespace deepassay::improve
