// The results of `strengthen` and `reduce`. result.cpp gives each field's meaning.
#pragma once

#include "methods/generation/result.hpp"
#include "methods/result.hpp"

namespace deepassay::strengthening {

struct ConfirmedSet {
  std::size_t inputs = 0;
  double original = 0;
  std::size_t killed = 0;
  std::size_t judged = 0;
  double k_score = 0;
  std::size_t d_distinct_corrected = 0;
  std::optional<double> d_score_corrected;

  void declare(Fields& fields);
};

struct ConfirmedKill {
  bool killed = false;
  double p = 1;
  double effect_size = 0;
  double mean = 0;

  void declare(Fields& fields);
};

struct ConfirmedMutant {
  std::string id;
  std::string description;
  bool target = false;
  ConfirmedKill before;
  ConfirmedKill after;

  void declare(Fields& fields);
};

/// Both the old and the new set are judged on instances that were not used to make the new one.
struct Confirmation {
  ConfirmedSet before;
  ConfirmedSet after;
  std::vector<ConfirmedMutant> mutants;
  ConfirmedMutant control;
};

struct BreedingSettings {
  std::size_t evaluations = 0;
  std::string seeds;
  generation::Guards guards = generation::Guards::strict;
};

struct ChoiceSettings {
  std::size_t instances = 0;
  std::size_t max_inputs = 0;
  std::optional<BreedingSettings> breeding;

  void declare(Fields& fields);
};

struct SplitRenaming {
  std::string old_name;
  std::string new_name;

  void declare(Fields& fields);
  /// Says how to use the saved set without training on its rows.
  std::string sentence() const;
};

/// The results of `strengthen` and `reduce` both start with these fields.
struct SetChangeResult : ProjectResult {
  void declare_body(Fields& fields) override;

  std::string set;
  ChoiceSettings settings;
  std::optional<SplitRenaming> keep_split_as;
};

struct AddedInput {
  std::size_t source_row = 0;
  std::string label;
  std::string mutant;
  std::optional<std::string> text;
  generation::InputPreview preview;

  void declare(Fields& fields);
};

enum class CandidateSource : std::uint8_t { pool, generated };

inline Names enum_names(CandidateSource) { return {"pool", "generated"}; }

struct StrengtheningResult : SetChangeResult {
  std::string kind() const override { return "strengthening"; }
  void declare_body(Fields& fields) override;
  report::Document document() const override;
  void add_findings(report::Findings& findings, const GateNames& gates) const override;

  std::string headline() const;
  /// Returns nothing if no input was added.
  std::optional<Confirmation> confirmation() const;
  /// Fills in the fields that follow from the confirmation.
  void set_confirmation(const Confirmation& confirmed);

  CandidateSource source = CandidateSource::pool;
  std::size_t targets = 0;
  Names noticed;
  std::size_t candidates = 0;
  std::optional<std::size_t> targets_killed_before;
  std::optional<std::size_t> targets_killed;
  std::optional<ConfirmedSet> before;
  std::optional<ConfirmedSet> after;
  std::optional<ConfirmedMutant> control;
  std::vector<ConfirmedMutant> mutants;
  std::vector<AddedInput> added;
  std::optional<Path> added_file;
  std::optional<Path> set_file;
};

struct ReductionResult : SetChangeResult {
  std::string kind() const override { return "reduction"; }
  void declare_body(Fields& fields) override;
  report::Document document() const override;

  Confirmation confirmation;
  std::vector<std::size_t> rows;
  Path set_file;
};

}  // namespace deepassay::strengthening
