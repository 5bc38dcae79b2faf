#pragma once

#include "methods/metamorphic/stored_file.hpp"
#include "methods/metamorphic/table.hpp"
#include "project/program/program.hpp"

namespace deepassay::metamorphic {

/// The files that a script is declared to train and test on.
class DataFiles {
 public:
  DataFiles() = default;
  /// Reads the key `files`. Throws InputError.
  DataFiles(const Setting& section, const Program& program);

  const std::vector<Table>& tables() const { return tables_; }
  bool takes_any_type() const;
  /// Those that the script was not seen to open.
  const Names& unread() const { return unread_; }
  /// Identifies the declaration. The program's own digest covers the contents.
  const std::string& description() const { return description_; }

  /// Writes every file into `folder` with these tables in it, and returns the copies by the
  /// files' names. Throws RunError.
  std::map<std::string, Path> write_copies(const std::vector<Table>& tables,
                                           const Path& folder) const;

 private:
  struct Place {
    std::string file;
    std::string array;
  };

  void add(const Setting& entry, bool is_test, const Program& program);
  std::string open(const Setting& name, const Columns& columns, const Program& program);
  Place array_in(const std::string& file, const Setting& entry, const std::string& part,
                 bool is_test) const;
  const Array& array_at(const Place& place) const;

  std::map<std::string, StoredFile> files_;
  std::vector<Table> tables_;
  /// For each table, of its inputs and its labels.
  std::vector<std::pair<Place, Place>> places_;
  std::string description_;
  Names unread_;
};

}  // namespace deepassay::metamorphic
