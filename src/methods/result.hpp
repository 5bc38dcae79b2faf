// What a command gives. A result is a struct that declares its fields once; its JSON, its entry in
// the reference and the reading of saved files come from that.
#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>

#include "core/exit.hpp"
#include "core/fields.hpp"
#include "core/files.hpp"
#include "report/document.hpp"

namespace deepassay {

inline constexpr int result_format_version = 1;

/// What `run` has decided by the time it asks its steps for their findings.
struct GateNames {
  Names applied;
  Names failed;
};

/// A file's content, by its path from the output folder.
using OutputFiles = std::map<Path, std::string>;

struct Result {
  Result() = default;
  virtual ~Result() = default;
  Result(const Result&) = default;
  Result(Result&&) = default;
  Result& operator=(const Result&) = default;
  Result& operator=(Result&&) = default;

  /// Declares `format_version` and `kind`, and then calls `declare_fields`.
  void declare(Fields& fields);

  virtual std::string kind() const = 0;
  virtual void declare_fields(Fields& fields) = 0;
  virtual report::Document document() const = 0;
  /// `findings` has those of the steps that rank before this one, whose advice it may change.
  virtual void add_findings(report::Findings& /*findings*/, const GateNames& /*gates*/) const {}
  /// Files beside the page that are made from the result alone, so that `report` writes them again.
  virtual OutputFiles files() const { return {}; }

  /// That of the deepassay which computed it.
  std::string version = DEEPASSAY_VERSION;

 protected:
  void declare_version(Fields& fields);
};

/// A result of any kind as JSON. Its kind's `read` is the inverse.
Json result_json(const Result& result);

struct Timing {
  double seconds = 0;

  void declare(Fields& fields);
};

/// How the subject is trained, under the project file's keys. What a program hides is empty.
struct TrainingSummary {
  std::optional<std::int64_t> epochs;
  std::optional<std::int64_t> batch_size;
  std::optional<std::string> optimizer;
  std::optional<double> learning_rate;
  std::optional<std::string> loss;
  bool early_stopping = false;

  void declare(Fields& fields);
};

struct SubjectSummary {
  enum class Task : std::uint8_t { classification, regression };

  Task task = Task::classification;
  std::string metric;
  std::string metric_label;
  bool lower_is_better = false;
  std::int64_t parameters = 0;
  TrainingSummary training;
  std::optional<std::string> program;
  std::optional<std::string> trainer;
  std::optional<std::string> model_file;
  bool file_saw_test_rows = false;
  Names retrained_as;
  std::uint64_t seed = 0;
  /// The digests of the user's Python functions, by their kind and name.
  std::optional<Keyed<Keyed<std::string>>> extensions;

  void declare(Fields& fields);

  /// Returns a sentence for methods that question the model about `set`, if the model file was
  /// trained on those rows.
  std::optional<std::string> seen_rows_caveat(std::string_view set) const;
};

inline Names enum_names(SubjectSummary::Task) { return {"classification", "regression"}; }

/// The result of a command on a project. `Context::finish` fills these fields in.
struct ProjectResult : Result {
  /// Declares the fields below, and then calls `declare_body`.
  void declare_fields(Fields& fields) final;
  virtual void declare_body(Fields& fields) = 0;

  /// It is false where a command can do without a project. The subject is then left out.
  bool has_project = false;
  std::size_t instances_trained = 0;
  std::size_t instances_reused = 0;
  Timing timing;
  SubjectSummary subject;
  /// The project's warnings are put before the method's own.
  Names warnings;
};

/// How a command ended.
struct Outcome {
  /// It is null if the command printed all that it had to say.
  std::shared_ptr<const Result> result;
  Exit exit = Exit::done;
  /// Says why the exit status is not 0, as in "failed: ...". It is printed after the result.
  std::string complaint;
};

/// Where the results of one kind are saved, and how they are read again.
struct ResultKind {
  /// A result that is saved goes into NAME.json in the output folder.
  enum class Kept : std::uint8_t { printed, saved };

  std::string name;
  Kept kept = Kept::printed;
  /// The file name of its HTML page, if it has one.
  std::string page;
  /// Heads its section in the report of `run`.
  std::string question;
  std::unique_ptr<Result> (*make)() = nullptr;

  /// Throws InputError.
  std::shared_ptr<const Result> read(const Json& json) const;
};

template <class Type>
ResultKind result_kind(ResultKind::Kept kept = ResultKind::Kept::printed, std::string page = {},
                       std::string question = {}) {
  return {Type().kind(), kept, std::move(page), std::move(question),
          []() -> std::unique_ptr<Result> { return std::make_unique<Type>(); }};
}

/// The usual kind for a method: NAME.json and NAME.html.
template <class Type>
ResultKind paged_kind(std::string question = {}) {
  return result_kind<Type>(ResultKind::Kept::saved, Type().kind() + ".html", std::move(question));
}

}  // namespace deepassay
