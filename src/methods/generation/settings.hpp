#pragma once

#include <cstdint>
#include <optional>

#include "project/options.hpp"
#include "project/subject.hpp"

namespace deepassay::generation {

/// Guards limit how far a new input may move from its seed.
enum class Guards : std::uint8_t { strict, paper };
enum class CellEdges : std::uint8_t { even, deepatash };
/// The space in which the distance between two failures is measured.
enum class DistanceSpace : std::uint8_t { input, latent, explanation };

/// What `generate` searches in, unless it is given a cell.
enum class Aim : std::uint8_t { slices, cells };

inline Names enum_names(Aim) { return {"slices", "cells"}; }
inline Names enum_names(Guards) { return {"strict", "paper"}; }
inline Names enum_names(CellEdges) { return {"even", "deepatash"}; }
inline Names enum_names(DistanceSpace) { return {"input", "latent", "explanation"}; }

/// A search ends at whichever limit it meets first.
struct SearchBudget {
  std::optional<double> seconds;
  std::optional<std::size_t> evaluations;
};

/// A search has no natural end, so by default it stops after a wait that suits a terminal.
inline constexpr double default_budget_seconds = 60;

/// Holds the section `generation:`. The help text of each option explains its field.
struct GenerationSettings {
  std::size_t set = Subject::test_index;
  std::optional<std::size_t> label;
  /// If this list is not empty, only these rows are studied. It must be sorted, and no key sets it.
  std::vector<std::size_t> rows;
  std::optional<double> threshold;
  std::optional<int> cells;
  CellEdges edges = CellEdges::even;
  /// Whether any key sets up the map, whose cells are then aimed at by default.
  bool has_own_map = false;
  Aim aim = Aim::slices;
  /// Slices count from 1, as `map` lists them.
  std::optional<std::size_t> slice;
  SearchBudget budget;
  Names searches{"steered"};
  std::optional<DistanceSpace> space;
  std::optional<std::size_t> archive;
  std::size_t population = 100;
  bool until_full = false;
  Guards guards = Guards::strict;
  bool ramp = false;
  double strength = 1;
  std::optional<Path> wordnet;
  std::optional<Path> lexicon;
  /// The section is kept for domain, features, bounds and target, which only the data can check.
  Setting section;
};

Options map_options();
/// These options include every key of the section.
Options generate_options();

/// Paths are relative to `folder`. Throws InputError for an invalid value.
GenerationSettings read_settings(const Setting& section, const Subject& subject,
                                 const Path& folder);

}  // namespace deepassay::generation
