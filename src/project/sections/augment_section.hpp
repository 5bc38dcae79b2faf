#pragma once

#include <memory>

#include "data/augment.hpp"
#include "data/sources/raw_set.hpp"
#include "data/task.hpp"
#include "model/vocabulary.hpp"

namespace deepassay {

/// Reads the `augment:` section; null if it is empty. Throws InputError.
std::shared_ptr<const Augmentation> read_augmentation(const Setting& section, const RawSet& train,
                                                      const Task& task, const Path& folder,
                                                      Names& warnings);

/// Returns the names of its steps, for the reference.
std::vector<Term> augment_terms();

}  // namespace deepassay
