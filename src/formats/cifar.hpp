#pragma once

#include <span>
#include <string_view>

#include "core/array.hpp"

// The binary version of CIFAR-10 and CIFAR-100: records of a label, or a coarse and a fine one,
// and then the red, green and blue planes of 32 x 32 pixels.
namespace deepassay {

/// The format has no signature, so this looks at the size and the labels.
bool is_cifar(std::string_view file);

struct LabelledImages {
  /// The images are bytes of shape [count, 32, 32, 3].
  Array images;
  /// For CIFAR-100, these are the fine labels.
  Array labels;
};

/// Concatenates the batches. Throws InputError if one is not in CIFAR's format.
LabelledImages parse_cifar(std::span<const Bytes> batches);

/// Returns the batch with its images and labels replaced by equally many others, given as bytes.
std::string refill_cifar(std::string_view batch, const LabelledImages& content);

}  // namespace deepassay
