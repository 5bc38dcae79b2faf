#pragma once

#include "core/error.hpp"

namespace deepassay {

/// The project is sound, but a method cannot work on it. `run` skips such a step, where any other
/// error leaves it inconclusive.
class NotApplicable : public InputError {
 public:
  using InputError::InputError;
};

}  // namespace deepassay
