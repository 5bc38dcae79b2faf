// Each command returns a result, a struct that declares its fields once. Its JSON, its entry in the
// reference and the reading of saved files all follow from that declaration.
#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>

#include "core/exit.hpp"
#include "core/fields.hpp"
#include "core/files.hpp"
#include "methods/subject_summary.hpp"
#include "report/document.hpp"

namespace deepassay {

inline constexpr int result_format_version = 1;

/// What `run` has decided by the time it asks its steps for their findings.
struct GateNames {
  Names applied;
  Names failed;
};

/// Maps each file's path, relative to the output folder, to its content.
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
  /// Returns the name of the result's JSON file, without the extension.
  virtual std::string file_stem() const { return kind(); }
  virtual void declare_fields(Fields& fields) = 0;
  virtual report::Document document() const = 0;
  /// `findings` holds the findings of the steps that rank earlier, whose advice this may change.
  virtual void add_findings(report::Findings& /*findings*/, const GateNames& /*gates*/) const {}
  /// Files beside the page that are made from the result alone, so that `report` writes them again.
  virtual OutputFiles files() const { return {}; }

  /// The version of deepassay that computed the result.
  std::string version = DEEPASSAY_VERSION;

 protected:
  void declare_version(Fields& fields);
};

/// Writes a result of any kind as JSON. `ResultKind::read` is the inverse.
Json result_json(const Result& result);

struct Timing {
  double seconds = 0;

  void declare(Fields& fields);
};

/// The result of a command on a project. `Context::finish` fills these fields in.
struct ProjectResult : Result {
  /// Declares the fields below, and then calls `declare_body`.
  void declare_fields(Fields& fields) final;
  virtual void declare_body(Fields& fields) = 0;

  /// Returns a sentence such as "Trained 20 instances and reused 5, in 3 s."
  std::string work_done() const;

  /// A command that ran without a project leaves this false, and the subject is then left out.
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
  /// The result is null if the command has already printed all of its output.
  std::shared_ptr<const Result> result;
  Exit exit = Exit::done;
  /// Says why the exit status is not 0, as in "failed: ...". It is printed after the result.
  std::string complaint;
  /// The budget ended first, so the result is the best answer so far.
  bool is_partial = false;
};

/// Describes where the results of one kind are saved, and how they are read again.
struct ResultKind {
  /// A result that is saved goes into NAME.json in the output folder.
  enum class Kept : std::uint8_t { printed, saved };

  std::string name;
  Kept kept = Kept::printed;
  /// The file name of its HTML page, if it has one.
  std::string page;
  /// This question heads the result's section in the report of `run`.
  std::string question;
  std::unique_ptr<Result> (*make)() = nullptr;

  /// Throws InputError if the JSON does not have the fields of this kind of result.
  std::shared_ptr<const Result> read(const Json& json) const;
};

template <class Type>
ResultKind result_kind(ResultKind::Kept kept = ResultKind::Kept::printed, std::string page = {},
                       std::string question = {}) {
  return {Type().kind(), kept, std::move(page), std::move(question),
          []() -> std::unique_ptr<Result> { return std::make_unique<Type>(); }};
}

/// A method's result is usually saved as NAME.json and NAME.html.
template <class Type>
ResultKind paged_kind(std::string question = {}) {
  return result_kind<Type>(ResultKind::Kept::saved, Type().kind() + ".html", std::move(question));
}

}  // namespace deepassay
