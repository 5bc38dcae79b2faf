// What a result is about, and what it is not about.
#pragma once

#include "core/json.hpp"
#include "core/text.hpp"

namespace deepassay::report {

/// The sentences that open the report of a run: the model file's score, then what was tested.
Names tested_sentences(const Json& run);

/// Completes "No sign of a bug in ...", for a result's subject.
std::string tested_training(const Json& result);

/// Sentences on how the network that a result retrains differs from the one that was trained.
Names retrained_as(const Json& result);

/// Whether a method questioned the model file on test rows that the file was trained on.
bool rests_on_seen_rows(const Json& result);

inline constexpr std::string_view seen_rows_sentence =
    "The model file was trained on these test rows, so this describes it on training data, where "
    "it fails less often than on new data.";

}  // namespace deepassay::report
