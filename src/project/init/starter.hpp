#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>

#include "core/files.hpp"
#include "core/text.hpp"
#include "project/program/program.hpp"

namespace deepassay {

/// Where a set lies: in one file or folder, or with its labels in a second file.
struct SetFiles {
  Path inputs;
  std::optional<Path> labels;
};

struct StarterRequest {
  SetFiles train;
  /// Without test files, the fraction `split` of the training data is split off.
  SetFiles test;
  double split = 0.2;
  /// If this is set, there is no training set and `train` repeats `test`.
  bool test_only = false;
  /// The column, or the archive's array, to predict.
  std::optional<std::string> label;
  /// The columns or arrays for the model's inputs.
  Names inputs;
  /// These name the column that holds texts and the column that holds file names.
  std::optional<std::string> text;
  std::optional<std::string> files;
  std::optional<Path> vocabulary;
  /// The value for a table's key `missing`.
  std::optional<std::string> missing;
  /// Numbers the columns of `inputs` as ids, in this `order`.
  std::optional<std::string> id_order;
  /// Rows and columns to resize images to; by default, those of the model.
  std::vector<std::int64_t> size;
  /// "classification" or "regression"; by default, two different labels, or whole numbers from 0 or
  /// 1, are classes.
  std::optional<std::string> task;
  /// Further keys for each set, with their values in YAML. They replace those that would be
  /// written.
  std::map<std::string, std::string> data_keys;
  /// The labels in the order of the model's outputs.
  Names classes;

  /// Without a model file, the project gets a small default model.
  std::optional<Path> model;
  std::optional<Path> weights;
  std::optional<std::string> output;
  bool fine_tune = false;
  std::map<std::string, double> constants;
  /// Large sets of images or clips are decoded into its store.
  ProgramHost host;
};

struct StarterProject {
  std::string text;
  /// This is the task that was inferred from the labels, such as "regression".
  std::string task;
  /// These sentences list the guesses, so that the user can check them.
  Names guesses;
};

/// The data were read, but the project does not load until the user changes it.
class UnfinishedProject : public InputError {
 public:
  UnfinishedProject(const InputError& cause, const std::string& text)
      : InputError(cause), text_(std::make_shared<const std::string>(text)) {}

  /// The project file as far as it could be written.
  const std::string& text() const { return *text_; }

 private:
  std::shared_ptr<const std::string> text_;
};

/// Drafts a project file in `folder` for these data. Throws InputError if it would not load.
StarterProject starter_project(StarterRequest request, const Path& folder);

/// Returns the text of a project file to fill in.
std::string template_project();

}  // namespace deepassay
