#pragma once

#include <optional>

#include "formats/setting.hpp"
#include "project/subject.hpp"

// Settings that pick a part of a subject. All throw InputError.
namespace deepassay {

/// By its name, or else by its index.
std::size_t read_class(const Setting& given, const Task& task);

/// The test set if none is given.
std::size_t read_set(const Setting* given, const Subject& subject);

/// The error above which a regression fails: the one given, or else the metric's tolerance.
std::optional<double> read_threshold(const Setting* given, const Subject& subject);

/// Such as 90s, 5m or 1h.
double read_seconds(const Setting& given);

}  // namespace deepassay
