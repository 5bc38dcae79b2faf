// These functions build data sets from the rows of other sets.
#pragma once

#include <set>

#include "core/text.hpp"
#include "data/dataset.hpp"

namespace deepassay {

/// Returns the input's rows as they are stored, in the set's order.
Array stored_rows(const Input& input);

/// Concatenates arrays whose rows have the same size. The result is float if their types differ.
Array joined(const Array& first, const Array& second);

/// Returns a data set of these rows, which may repeat.
std::shared_ptr<const Dataset> rows_of(const Dataset& data, std::span<const std::size_t> rows);

/// Whether the samples of both sets have the same size before preprocessing.
bool are_stored_alike(const Dataset& one, const Dataset& other);

/// Returns a copy of two sets that are stored alike, with the first one's preprocessing.
std::shared_ptr<const Dataset> joined(const Dataset& first, const Dataset& second);

/// Rows with equal stored inputs get equal digests, whatever their element type.
Names digests_of_rows(const Dataset& data);

/// Returns the first row with each digest that is not `known`.
std::vector<std::size_t> first_rows(const Dataset& data, std::set<std::string> known);

/// Samples at most `most` of `rows` row indices, and returns them in order.
std::vector<std::size_t> sampled_rows(std::size_t rows, std::size_t most, Stream stream);

}  // namespace deepassay
