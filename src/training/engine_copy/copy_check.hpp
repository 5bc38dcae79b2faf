#pragma once

#include "core/fields.hpp"

namespace deepassay {

/// One measure on the test set, for the script's own model and for the engine's instances.
struct Spread {
  std::string label;
  double script = 0;
  double lowest = 0;
  double highest = 0;

  void declare(Fields& fields) {
    fields("measure", label, "The metric, or the loss");
    fields("script", script, "Its value for the script's own model");
    fields("lowest", lowest, "The lower end of the range that the engine's trainings give");
    fields("highest", highest, "The upper end of that range");
  }
  bool holds() const { return lowest <= script && script <= highest; }
};

/// How far the engine is from the script's framework.
struct CopyCheck {
  double outputs = 0;
  std::size_t steps = 0;
  double loss = 0;
  double weights = 0;
  std::optional<std::vector<Spread>> final_scores;

  void declare(Fields& fields) {
    fields("outputs", outputs, "The largest relative difference of the trained model's outputs");
    fields("steps", steps, "How many of the script's first steps were repeated, without dropout");
    fields("loss", loss, "The relative difference of those steps' mean loss");
    fields("weights", weights,
           "The largest difference of a parameter after them, over how far it moved");
    fields.if_present("final", final_scores, "The test scores after training, if all else agreed");
  }
};

}  // namespace deepassay
