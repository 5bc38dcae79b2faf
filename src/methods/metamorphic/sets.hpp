#pragma once

#include "data/derived_sets.hpp"
#include "methods/metamorphic/table.hpp"
#include "project/subject.hpp"

// A subject's sets as tables, and new sets made from their rows.
namespace deepassay::metamorphic {

/// One for each set, with the set's index.
std::vector<Table> tables_of(const Subject& subject);

/// The subject with `changed` in place of `tables`, which are its own.
Subject with_tables(Subject subject, const std::vector<Table>& tables,
                    const std::vector<Table>& changed);

/// The set with other stored values for the first input, one sample after another.
std::shared_ptr<const Dataset> with_samples(const Dataset& data, std::vector<float> samples);

/// At most `count` rows, drawn at random but always the same.
std::vector<std::size_t> drawn_rows(const Dataset& data, std::size_t count);

/// About `count` rows, evenly spread and in their order, with every class among them.
std::vector<std::size_t> spread_rows(const Dataset& data, const Task& task, std::size_t count);

/// `variance` and `mean_square` of the preprocessed first input, as the hook gives them.
Json moments_of(const Dataset& data);

}  // namespace deepassay::metamorphic
