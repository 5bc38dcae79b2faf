#pragma once

#include "core/text.hpp"

// These functions list the classes of Keras' layers that can be imported.
namespace deepassay::keras {

/// Returns the classes that match one of our layer types under the same name.
Names plain_classes();
Names activation_classes();
/// Returns the classes that change images only in training, and that we cannot repeat there.
Names unrepeated_augmentations();

/// Returns today's name of a class that earlier versions saved under another.
std::string current_class_name(const std::string& saved);

}  // namespace deepassay::keras
