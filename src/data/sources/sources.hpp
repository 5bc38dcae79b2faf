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

  bool is_train() const { return setting.name == "train"; }
  const Setting* option(std::string_view key) const {
    return setting.is_map() ? setting.find(key) : nullptr;
  }
  void allow_keys_of(std::string_view form) const { check_keys(setting, form); }
};

void read_array_files(const SetSource& source, RawSet& set);
void read_archive(const SetSource& source, const DataFile& file, RawSet& set);
void read_cifar(const SetSource& source, const std::vector<Path>& batches, RawSet& set);
void read_table_source(const SetSource& source, const DataFile& file, RawSet& set);
/// Reads a folder of CIFAR's batches or MNIST's files, or one with a folder of images or clips for
/// each class.
void read_folder(const SetSource& source, const Path& path, RawSet& set);

/// Whether a folder or an archive has a test set beside its training set.
bool holds_test_set(const Path& path);

CsvOptions csv_options(const SetSource& source);

}  // namespace deepassay
