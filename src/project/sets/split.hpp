#pragma once

#include "data/sources/raw_set.hpp"

// These functions choose rows by the labels and the set's own `seed` alone, so that a test set
// stays the same under every --seed. They throw InputError for a setting that is not valid.
namespace deepassay {

/// Returns whether a set is written as {split: FRACTION, ...}.
bool is_split(const Setting& set);

/// Returns whether a set is split off and lacks `unseen: true`, by which the user states that no
/// model file was trained on its rows.
bool may_be_seen(const Setting& set);

/// Moves that fraction of `source_rows` from `train` into a new set.
RawSet split_off(const Setting& setting, std::size_t source_rows, RawSet& train);

/// Returns the rising rows that a set's key `take` chooses, or all rows if it has none.
std::vector<std::size_t> taken_rows(const RawSet& set, const Setting& setting);

/// Applies a set's keys `take` and `shuffle`.
RawSet thin_and_shuffle(const RawSet& set, const Setting& setting);

/// Chooses `count` rows, in their order, with each class or range of targets in its proportion.
std::vector<std::size_t> stratified_rows(const RawSet& set, std::size_t count, std::uint64_t seed);

}  // namespace deepassay
