#include "formats/csv_records.hpp"

#include <algorithm>

#include "core/error.hpp"
#include "core/text.hpp"

namespace deepassay {

bool CsvRecords::next() {
  cells_.clear();
  unescaped_.clear();
  while (cells_.empty() && !rest_.empty()) {
    line_ = next_line_;
    cells_.push_back(take_cell());
    while (rest_.starts_with(delimiter_)) {
      rest_.remove_prefix(1);
      cells_.push_back(take_cell());
    }
    rest_.remove_prefix(rest_.starts_with("\r\n") ? 2 : std::min<std::size_t>(1, rest_.size()));
    ++next_line_;
    written_cells_ = cells_.size();
    while (!keeps_blank_records_ && !cells_.empty() && cells_.back().empty()) cells_.pop_back();
  }
  return !cells_.empty();
}

std::string_view CsvRecords::take_cell() {
  while (rest_.starts_with(' ')) rest_.remove_prefix(1);
  const bool quoted = rest_.starts_with('"');
  const std::string_view inside = quoted ? take_quoted() : "";
  const auto ends_cell = [this](char c) { return c == delimiter_ || c == '\n' || c == '\r'; };
  const std::string_view plain(rest_.begin(), std::ranges::find_if(rest_, ends_cell));
  rest_.remove_prefix(plain.size());
  if (quoted && !trim(plain).empty()) {
    throw InputError("line {}: {} follows a closing quote; a quote inside quotes is written twice",
                     next_line_, quote(plain));
  }
  return trim(quoted ? inside : plain);
}

std::string_view CsvRecords::take_quoted() {
  std::string& text = unescaped_.emplace_back();
  while (rest_.starts_with('"')) {
    const std::size_t closing = rest_.find('"', 1);
    if (closing == std::string_view::npos) {
      throw InputError("line {}: a quote is never closed; the file may be truncated", next_line_);
    }
    text += rest_.substr(1, closing - 1);
    rest_.remove_prefix(closing + 1);
    if (rest_.starts_with('"')) text += '"';
  }
  next_line_ += static_cast<std::size_t>(std::ranges::count(text, '\n'));
  return text;
}

}  // namespace deepassay
