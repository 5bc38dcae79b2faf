#pragma once

#include <deque>
#include <string>
#include <string_view>
#include <vector>

namespace deepassay {

/// Steps through delimited text with RFC 4180's quoting. Lines may end in LF, CRLF or CR.
class CsvRecords {
 public:
  /// A space as the delimiter stands for any run of spaces.
  CsvRecords(std::string_view text, char delimiter, bool keeps_blank_records = false)
      : rest_(text), delimiter_(delimiter), keeps_blank_records_(keeps_blank_records) {}

  /// Moves to the next record. Throws InputError on a misplaced quote.
  bool next();

  /// The cells are trimmed, lack trailing empty ones, and are valid until next() is called again.
  const std::vector<std::string_view>& cells() const { return cells_; }
  /// The number of cells including the empty ones at the end.
  std::size_t written_cells() const { return written_cells_; }
  /// The line on which the record starts, from 1.
  std::size_t line() const { return line_; }

 private:
  std::string_view take_cell();
  std::string_view take_quoted();

  std::string_view rest_;
  char delimiter_;
  bool keeps_blank_records_;
  std::size_t written_cells_ = 0;
  std::size_t line_ = 0;
  std::size_t next_line_ = 1;
  std::vector<std::string_view> cells_;
  std::deque<std::string> unescaped_;
};

}  // namespace deepassay
