#include "report/document.hpp"

#include <array>

namespace deepassay::report {

std::string_view class_name(Style style) {
  constexpr std::array<std::string_view, 10> names{
      "", "strong", "faint", "code", "good", "bad", "better", "accent", "removed", "inserted"};
  return names.at(static_cast<std::size_t>(style));
}

std::string Text::plain() const {
  std::string text;
  for (const Span& span : spans) text += span.text;
  return text;
}

Document& Document::add(Content content) {
  blocks.push_back({std::move(content)});
  return *this;
}

Document& Document::add_detail(Content content) {
  blocks.push_back({std::move(content), Block::Shown::on_page});
  return *this;
}

Document& Document::add_summary(Content content) {
  blocks.push_back({std::move(content), Block::Shown::off_page});
  return *this;
}

Document& Document::say(Text text) { return add(Paragraph{std::move(text)}); }

Document& Document::explain(Text text) { return add_detail(Paragraph{std::move(text)}); }

Table HeatTable::without_heat() const {
  Table table({corner});
  table.header.insert(table.header.end(), column_names.begin(), column_names.end());
  for (std::size_t row = 0; row < cells.size(); ++row) {
    table.add({row_names.at(row)});
    for (const Cell& cell : cells[row]) table.rows.back().emplace_back(cell.text);
  }
  return table;
}

}  // namespace deepassay::report
