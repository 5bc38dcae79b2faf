#pragma once

#include "data/derived_sets.hpp"
#include "project/subject.hpp"
#include "training/trials/observation.hpp"
#include "training/trials/table.hpp"

// A subject's sets as tables, and new sets made from their rows.
namespace deepassay {

/// Returns one table for each set, with the set's index.
std::vector<DataTable> tables_of(const Subject& subject);

/// Returns the subject with `changed` in the place of `tables`, which are its own.
Subject with_tables(Subject subject, const std::vector<DataTable>& tables,
                    const std::vector<DataTable>& changed);

/// Returns the set with other stored values for the first input, one sample after another.
std::shared_ptr<const Dataset> with_samples(const Dataset& data, std::vector<float> samples);

/// Returns at most `count` rows, drawn at random but always the same.
std::vector<std::size_t> drawn_rows(const Dataset& data, std::size_t count);

/// Returns about `count` rows, evenly spread and in their order, with every class among them.
std::vector<std::size_t> spread_rows(const Dataset& data, const Task& task, std::size_t count);

InputMoments input_moments(const Dataset& data);

}  // namespace deepassay
