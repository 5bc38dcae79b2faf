#pragma once

#include <functional>
#include <memory>
#include <span>
#include <vector>

#include "formats/data_file.hpp"

namespace deepassay {

/// The images or clips of a set's rows, still encoded. Any number of threads may read them.
struct MediaFiles {
  std::size_t count = 0;
  /// Names a row's file in messages.
  std::function<std::string(std::size_t)> name;
  /// Throws InputError, with the file's name, if it cannot be read.
  std::function<Bytes(std::size_t)> read;
  /// Does what all reads need, so that a failure of that is not blamed on each file.
  std::function<void()> prepare = [] {};
  /// This changes whenever a file does, and is found without reading any.
  std::string identity;
  double total_bytes = 0;
  /// Counts the files as the command's inputs, for when their rows come from the cache instead.
  std::function<void()> count_as_read = [] {};
  /// This is null if the files are held in a table.
  std::shared_ptr<const std::vector<Path>> paths;
};

MediaFiles files_on_disk(std::vector<Path> paths);

/// Returns the files that a Parquet table holds in a column, at these rising row numbers from 1.
MediaFiles files_in_table(std::span<const DataFile> parts, const std::string& column,
                          std::vector<std::size_t> rows);

}  // namespace deepassay
