// DuckDB is reached through ADBC, Arrow's interface to databases, which loads it on first use.
#include "formats/duckdb.hpp"

#include <arrow-adbc/adbc.h>

#include "core/error.hpp"
#include "core/interrupt.hpp"
#include "core/text.hpp"

namespace deepassay {
namespace {

/// Releases one of Arrow's or ADBC's structures at the end of its scope.
template <class Structure>
struct Released : Structure {
  Released() : Structure{} {}
  ~Released() {
    if (this->release != nullptr) this->release(this);
  }
  Released(const Released&) = delete;
  Released& operator=(const Released&) = delete;
};

/// The lines after the first quote our query, or advise on options that a user cannot set.
[[noreturn]] void refuse_query(const char* message) {
  std::string_view cause = message != nullptr ? message : "";
  cause = cause.substr(0, cause.find('\n'));
  if (const std::size_t kind = cause.find("Error: "); kind != std::string_view::npos)
    cause.remove_prefix(kind + 7);
  throw InputError("{}", printable(cause.substr(0, 300)));
}

/// Arrow keeps a column of texts as a bit for each that is not NULL, their offsets, and their
/// bytes.
std::string_view cell_of(const ArrowArray& column, std::int64_t row) {
  const std::int64_t at = column.offset + row;
  const auto* present = static_cast<const std::uint8_t*>(column.buffers[0]);
  if (present != nullptr && (present[at / 8] & (1U << (at % 8))) == 0) return {};
  const auto* offsets = static_cast<const std::int64_t*>(column.buffers[1]);
  return {static_cast<const char*>(column.buffers[2]) + offsets[at],
          static_cast<std::size_t>(offsets[at + 1] - offsets[at])};
}

}  // namespace

struct DuckDb::Handles {
  AdbcDatabase database{};
  AdbcConnection connection{};

  Handles() = default;
  ~Handles() {
    AdbcConnectionRelease(&connection, nullptr);
    AdbcDatabaseRelease(&database, nullptr);
  }
  Handles(const Handles&) = delete;
  Handles& operator=(const Handles&) = delete;
};

DuckDb::DuckDb() : handles_(std::make_unique<Handles>()) {
  Released<AdbcError> error;
  const auto check = [&](AdbcStatusCode status) {
    if (status == ADBC_STATUS_OK) return;
    throw RunError("DuckDB, which reads Parquet and JSON tables, cannot be started: {}",
                   error.message != nullptr ? error.message : "");
  };
  AdbcDatabase* database = &handles_->database;
  check(AdbcDatabaseNew(database, &error));
  for (const auto& [key, value] : {std::pair{"driver", "libduckdb.so"},
                                   {"entrypoint", "duckdb_adbc_init"},
                                   {"autoinstall_known_extensions", "false"},
                                   {"autoload_known_extensions", "false"}})
    check(AdbcDatabaseSetOption(database, key, value, &error));
  check(AdbcDatabaseInit(database, &error));
  check(AdbcConnectionNew(&handles_->connection, &error));
  check(AdbcConnectionInit(&handles_->connection, database, &error));
  // One thread and no cache keep the memory small, and cell_of() expects offsets of 64 bits.
  for (const std::string setting :
       {"threads = 1", "enable_external_file_cache = false", "memory_limit = '4GB'",
        "temp_directory = ''", "arrow_large_buffer_size = true", "TimeZone = 'UTC'"})
    for_each_row("SET " + setting, [](Row) {});
}

DuckDb::~DuckDb() = default;

void DuckDb::for_each_row(const std::string& query, const std::function<void(Row)>& visit) {
  Released<AdbcError> error;
  const auto check = [&](AdbcStatusCode status) {
    if (status != ADBC_STATUS_OK) refuse_query(error.message);
  };
  AdbcStatement statement{};
  check(AdbcStatementNew(&handles_->connection, &statement, &error));
  const auto release = [](AdbcStatement* done) { AdbcStatementRelease(done, nullptr); };
  const std::unique_ptr<AdbcStatement, decltype(release)> owner(&statement);
  check(AdbcStatementSetSqlQuery(&statement, query.c_str(), &error));
  Released<ArrowArrayStream> stream;
  check(AdbcStatementExecuteQuery(&statement, &stream, nullptr, &error));
  while (true) {
    throw_if_interrupted();
    Released<ArrowArray> batch;
    if (stream.get_next(&stream, &batch) != 0) refuse_query(stream.get_last_error(&stream));
    if (batch.release == nullptr) return;
    std::vector<std::string_view> cells(batch.n_children);
    for (std::int64_t row = 0; row < batch.length; ++row) {
      for (std::size_t i = 0; i < cells.size(); ++i) cells[i] = cell_of(*batch.children[i], row);
      visit(cells);
    }
  }
}

}  // namespace deepassay
