#pragma once

#include "project/options.hpp"
#include "project/program/program.hpp"
#include "training/trials/editable_file.hpp"
#include "training/trials/table.hpp"

namespace deepassay {

/// The keys of `metamorphic: files`, and those of one file in its lists.
Options data_files_keys();
Options data_file_keys();

/// The files that a script is declared to train and test on.
class DataFiles {
 public:
  DataFiles() = default;
  /// Reads the key `files`. Throws InputError for an unknown key, or a missing or unusable file.
  DataFiles(const Setting& section, const Program& program);

  const std::vector<DataTable>& tables() const { return tables_; }
  /// Whether the inputs of every file may change their type, as from bytes to floats. That holds
  /// too if there are no files.
  bool takes_any_type() const;
  /// The files that the script was not seen to open.
  const Names& unread() const { return unread_; }
  /// Identifies the declaration. The program's own digest covers the contents.
  const std::string& description() const { return description_; }

  /// Writes every file into `folder` with these tables in it, and returns the copies by the files'
  /// names. Throws RunError if one cannot be written.
  std::map<std::string, Path> write_copies(const std::vector<DataTable>& tables,
                                           const Path& folder) const;

 private:
  struct ArrayPlace {
    std::string file;
    std::string array;
  };

  void add(const Setting& entry, bool is_test, const Program& program);
  std::string open(const Setting& name, const CsvColumns& columns, const Program& program);
  ArrayPlace array_in(const std::string& file, const Setting& entry, const std::string& part,
                      bool is_test) const;
  const Array& array_at(const ArrayPlace& place) const;

  std::map<std::string, EditableFile> files_;
  std::vector<DataTable> tables_;
  /// The locations of each table's inputs and labels.
  std::vector<std::pair<ArrayPlace, ArrayPlace>> places_;
  std::string description_;
  Names unread_;
};

}  // namespace deepassay
