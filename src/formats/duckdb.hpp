#pragma once

#include <functional>
#include <memory>
#include <span>
#include <string>
#include <string_view>

namespace deepassay {

/// An empty database in memory, which reads files for us. It never loads or fetches an extension.
class DuckDb {
 public:
  /// A cell is empty for NULL.
  using Row = std::span<const std::string_view>;

  /// Throws RunError if the library is not installed.
  DuckDb();
  ~DuckDb();
  DuckDb(const DuckDb&) = delete;
  DuckDb& operator=(const DuckDb&) = delete;

  /// Visits the rows of a query whose columns are all VARCHAR or BLOB, in order and without holding
  /// them all. Throws InputError with DuckDB's reason if the query fails.
  void for_each_row(const std::string& query, const std::function<void(Row)>& visit);

 private:
  struct Handles;
  std::unique_ptr<Handles> handles_;
};

}  // namespace deepassay
