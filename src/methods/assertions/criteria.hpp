// The content of acceptance.json. People read, commit and edit that file.
#pragma once

#include "core/files.hpp"
#include "methods/assertions/healthy.hpp"
#include "methods/assertions/resemblance.hpp"
#include "methods/assertions/test_set.hpp"

namespace deepassay::assertions {

inline constexpr std::string_view criteria_file_name = "acceptance.json";

struct WrittenAssertion {
  std::string name;
  std::optional<double> at_most;
  std::optional<double> at_least;
  std::array<double, 2> healthy{};

  void declare(Fields& fields);
};

/// The assertions of a family with many parts, which would make the file long to read.
struct WrittenFamily {
  std::string name;
  std::vector<std::optional<double>> limits;
  std::vector<double> healthy_from;
  std::vector<double> healthy_to;

  void declare(Fields& fields);
};

/// An exam without its targets tells what the healthy runs' outputs meant.
struct WrittenExam : Exam {
  void declare(Fields& fields);
};

struct Criteria {
  double false_alarms = 0;
  std::size_t healthy_runs = 0;
  bool excuses_better_models = true;
  std::vector<WrittenAssertion> assertions;
  std::optional<std::vector<WrittenFamily>> for_each_class;
  Names too_unsteady;
  std::vector<KnownFault> faults;
  TestSetIdentity test_set;
  WrittenExam exam;
  SymptomScale symptoms;
  /// A program's test set is known only by running it, so its classes are kept here.
  std::optional<std::string> labels;

  void declare(Fields& fields);

  void set_limits(std::span<const Family> families, const Limits& limits);
  /// Throws InputError if an assertion names no measure, or has no fitting limit.
  Limits limits_of(std::span<const Family> families) const;
  /// Keeps them only if they are classes, which give nothing away, and are few enough.
  void keep_labels(std::span<const float> targets);
  std::vector<float> kept_labels() const;
  Exam exam_on(std::vector<float> targets) const;

  std::string text() const;
  /// Throws InputError, which names the file, if it is unreadable or not such a file.
  static Criteria read(const Path& file);
};

}  // namespace deepassay::assertions
