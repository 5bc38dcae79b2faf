// A survey records a script's inputs as its model gets them. This has what they were made from, so
// that methods can show and change them as their user knows them.
#pragma once

#include <mutex>

#include "data/sample_space.hpp"
#include "project/program/python_worker.hpp"
#include "project/project.hpp"

namespace deepassay {

/// Tells where the steps of the first series lie in a sample.
struct SeriesLayout {
  std::size_t steps = 0;
  std::size_t stride = 1;
};

/// It describes the model's first input, and knows it as at most one kind of data.
struct Presentation {
  std::optional<Picture> picture;
  std::optional<SeriesLayout> series;
  /// These files are listed by the name of their set. A set that the project file gives has none.
  std::map<std::string, Path> texts;
  std::map<std::string, Path> tables;
  /// The saved tokenizer or vocabulary, if it was seen to repeat the script's inputs.
  std::optional<Path> encoder;
  /// The encoder only carries whole texts to a model that takes strings, and knows no new words.
  bool known_words_only = false;
};

/// Sets the subject's presentation from the survey of the project's script, if it has one.
void present(Project& project);

/// Returns the text of each row of a set, or nothing if its inputs are not known as texts. Throws
/// InputError if a survey's file is damaged.
std::optional<Names> texts_of(const Project& project, std::size_t set);

struct RecordedColumn {
  std::string name;
  /// There is one cell for each row of the set. A missing one is empty.
  Names cells;
};

/// This recorded column has each row's index in the script's own table.
inline constexpr std::string_view recorded_index = "(index)";

/// Returns the columns that a script made a set from. Throws InputError if their file is damaged.
std::vector<RecordedColumn> recorded_columns(const Project& project, std::size_t set);

/// Applies a script's own tokenizer, in the script's Python. Threads may share one.
class TextEncoder {
 public:
  /// The project's presentation must have an encoder.
  explicit TextEncoder(const Project& project) : project_(project) {}

  /// Returns the model's first inputs for this text: its ids, and any masks. Python starts at the
  /// first call. Throws ExtensionError if it fails.
  std::vector<std::vector<float>> encode(const std::string& text) const;

 private:
  const Project& project_;
  mutable std::mutex mutex_;
  mutable std::unique_ptr<PythonWorker> worker_;
};

}  // namespace deepassay
