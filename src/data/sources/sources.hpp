#pragma once

#include <optional>

#include "data/sources/media.hpp"
#include "data/sources/raw_set.hpp"
#include "formats/data_file.hpp"
#include "formats/table.hpp"

// These functions read a set from each kind of source, and throw InputError for bad data or keys.
namespace deepassay {

/// Holds the settings inferred from the training set, which all other sets must follow.
struct TrainingSetForm {
  std::optional<TableSchema> schema;
  /// These are the project file's keys for the training table.
  Setting table;
  MediaForm media;
  Names class_names;
};

struct SetSource {
  /// The set's entry under `data:`.
  const Setting& setting;
  const Path& folder;
  TrainingSetForm& training_form;
  Names& warnings;
  /// Refuses the keys that a form of set, such as "a table", does not have in project/keys.cpp.
  void (*check_keys)(const Setting& setting, std::string_view form);
  MediaReading& media;
  /// Returns the rising rows that the set's key `take` chooses, given the labels of all. Images and
  /// clips are chosen with it before any is decoded.
  std::function<std::vector<std::size_t>(const Array& labels)> taken_rows;
  /// This set is read first and gives the form to the others: it is the training set, or the test
  /// set of a project without one.
  bool is_first = false;

  bool is_train() const { return setting.name == "train"; }
  const Setting* option(std::string_view key) const {
    return setting.is_map() ? setting.find(key) : nullptr;
  }
  void allow_keys_of(std::string_view form) const { check_keys(setting, form); }
};

void read_array_files(const SetSource& source, RawSet& set);
void read_archive(const SetSource& source, const DataFile& file, RawSet& set);
void read_cifar(const SetSource& source, const std::vector<Path>& batches, RawSet& set);
/// Several `parts` make one table, and must be Parquet or JSON records.
void read_table_source(const SetSource& source, std::span<const DataFile> parts, RawSet& set);
/// Reads a folder of CIFAR's batches, MNIST's files or a table's parts, or one with a folder of
/// images or clips for each class.
void read_folder(const SetSource& source, const Path& path, RawSet& set);

/// Returns the Parquet files of a folder that holds a table in parts. Where they are named after
/// sets, as in train-00000-of-00002.parquet, it returns only those of `set`.
std::vector<Path> table_parts(const Path& folder, const std::string& set);

/// Whether a folder or an archive has a test set beside its training set.
bool holds_test_set(const Path& path);

CsvOptions csv_options(const SetSource& source);

}  // namespace deepassay
