#pragma once

#include <optional>

#include "formats/setting.hpp"
#include "project/subject.hpp"

// These functions read values that several sections and flags share. The `read_` ones throw
// InputError for a value that is not valid.
namespace deepassay {

/// Finds a class by its name, or else by its index.
std::size_t read_class(const Setting& given, const Task& task);

/// Returns the index of a set, which is the test set if none is given.
std::size_t read_set(const Setting* given, const Subject& subject);

/// Returns the error above which a regression fails: the one given, or else the metric's tolerance.
std::optional<double> read_threshold(const Setting* given, const Subject& subject);

/// Reads a time such as 90s, 5m or 1h.
double read_seconds(const Setting& given);

/// Parses a number from 0 to 1, written as 0.8 or 80%. It returns nothing for any other text.
std::optional<double> parse_fraction(std::string_view text);

}  // namespace deepassay
