// What the hook reports of one run. hook/diagnosis/conclusion.py writes it.
#pragma once

#include "core/fields.hpp"

namespace deepassay::diagnosis {

/// A line of the user's code.
struct Location {
  std::optional<std::string> file;
  std::optional<std::int64_t> line;
  std::optional<std::int64_t> cell;
  std::optional<std::string> code;

  void declare(Fields& fields);
  /// Returns "train.py:12" or "train.ipynb:cell 3:12".
  std::string name() const;
};

/// A change that the hook can make in a later run of the script.
struct Remedy {
  std::string name;
  std::string description;
  Json value;
  Location place;
  /// The training then takes this many times as long.
  double cost = 1;
  /// Whether it goes further than the remedy before it, and is tried only if that one helps.
  bool is_stronger = false;

  void declare(Fields& fields);
  bool is_same_edit(const Remedy& other) const {
    return name == other.name && value == other.value;
  }
};

using Remedies = std::vector<Remedy>;

struct SetScore {
  /// This is the accuracy or the RMSE, and is missing if the outputs were not finite.
  std::optional<double> value;
  /// This is the value of the best constant answer.
  double guess = 0;
  /// This is the model's error over that of a constant guess.
  double error = 0;

  void declare(Fields& fields);
};

struct Scores {
  std::optional<SetScore> train;
  std::optional<SetScore> validation;
  std::optional<SetScore> test;

  void declare(Fields& fields);
  /// Fixes are chosen by this score, which is never the test set's.
  SetScore for_choosing() const { return validation.value_or(train.value_or(SetScore())); }
  SetScore for_reporting() const { return test.value_or(train.value_or(SetScore())); }
};

struct SeenFinding {
  std::string level;
  std::string check;
  std::string title;
  std::string evidence;
  std::string advice;
  std::vector<Location> places;
  bool is_silenced = false;
  std::optional<Remedy> fix;

  void declare(Fields& fields);
};

/// The hook gives this if the model learns badly.
struct PoorLearning {
  /// This is to be told if nothing else explains it.
  SeenFinding finding;
  /// A fix that brings the error down to this has done all that can be expected.
  double target = 0;
  bool is_guessing = false;
  /// Whether another finding tells why, and is as grave.
  bool is_explained = false;
  /// These checks have found a fault that must be mended, whatever else is changed.
  Names faults;
  Remedies remedies;

  void declare(Fields& fields);
};

struct WatchedRun {
  std::string framework;
  std::size_t steps = 0;
  bool is_complete = true;
  std::optional<std::string> metric;
  Scores scores;
  std::size_t test_rows = 0;
  bool test_is_validation = false;
  std::vector<SeenFinding> findings;
  std::optional<PoorLearning> learning;
  Names notes;
  Names failed_checks;
  /// This is an open question if test scores may decide something, which the survey can settle.
  std::optional<SeenFinding> test_may_steer;

  void declare(Fields& fields);
};

}  // namespace deepassay::diagnosis
