#pragma once

#include "project/subject.hpp"
#include "training/store/store.hpp"

namespace deepassay::mutation {

/// If the model starts with frozen layers whose output is the same in every training, runs them
/// once on every set, and makes the rest the model. Returns a note if there are such layers.
std::optional<std::string> replace_backbone(Subject& subject, Store& store,
                                            const engine::Device& device, int workers);

}  // namespace deepassay::mutation
