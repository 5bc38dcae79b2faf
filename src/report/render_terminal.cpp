#include <fmt/format.h>

#include <algorithm>
#include <ranges>

#include "report/render.hpp"

namespace deepassay::report {
namespace {

std::size_t count_characters(std::string_view text) {
  return static_cast<std::size_t>(
      std::ranges::count_if(text, [](unsigned char byte) { return (byte & 0xC0U) != 0x80; }));
}

class TerminalWriter {
 public:
  void write(const Document& document) {
    for (const Block& block : document.blocks) {
      if (block.shown == Block::Shown::on_page) continue;
      headline_ = document.headline;
      std::visit(*this, block.content);
    }
  }

  void operator()(const Heading& heading) {
    line("");
    line(heading.text.ends_with('?') ? heading.text : heading.text + ":");
  }

  void operator()(const Paragraph& paragraph) { line(paragraph.text.plain()); }

  void operator()(const List& list) {
    for (const Text& item : list.items | std::views::take(list.most_in_terminal))
      lines(item.plain(), "  - ");
    if (list.items.size() > list.most_in_terminal)
      line(fmt::format("  ... and {} more in the report.",
                       list.items.size() - list.most_in_terminal));
    if (!list.items.empty()) line("");
  }

  void operator()(const Table& table) {
    std::vector<Names> rows;
    if (!table.header.empty()) rows.push_back(table.header);
    for (const std::vector<Text>& row : table.rows) {
      rows.emplace_back();
      for (const Text& cell : row) rows.back().push_back(cell.plain());
    }
    std::vector<std::size_t> widths;
    for (Names& row : rows) {
      widths.resize(std::max(widths.size(), row.size()));
      for (std::size_t i = 0; i < row.size(); ++i) {
        std::ranges::replace(row[i], '\n', ' ');
        widths[i] = std::max(widths[i], count_characters(row[i]));
      }
    }
    for (const Names& row : rows) {
      std::string cells;
      for (std::size_t i = 0; i < row.size(); ++i) {
        const std::string padding(widths[i] - count_characters(row[i]), ' ');
        cells += "  " + (table.is_on_the_left(i) ? row[i] + padding : padding + row[i]);
      }
      line(cells.erase(cells.find_last_not_of(' ') + 1));
    }
    line("");
  }

  void operator()(const HeatTable& table) {
    line(table.caption);
    (*this)(table.without_heat());
  }

  void operator()(const Chart&) const {}
  void operator()(const Gallery&) const {}
  void operator()(const Examples&) const {}
  void operator()(const Verbatim& verbatim) { lines(verbatim.text, ""); }

  void operator()(const Findings& findings) {
    std::size_t rank = 0;
    for (const Finding& finding : findings) {
      line(fmt::format("{:>2}. [{}] {}", ++rank, enum_name(finding.level), finding.title));
      if (finding.file) line("    At " + finding.place());
      if (finding.code) line("        " + *finding.code);
      for (const std::string& detail : finding.details) line("    - " + detail);
      examples(finding.examples);
      line("    Next: " + finding.next);
      if (const auto command = finding.command) line("        " + *command);
    }
  }

  void operator()(const Headline&) {
    line("");
    line(headline_ + ".");
  }

  void operator()(const Section& section) {
    (*this)(Heading{section.title});
    write(section.body);
  }

  std::string text() && {
    if (text_.ends_with("\n\n")) text_.pop_back();
    return std::move(text_);
  }

 private:
  /// Pictures cannot be shown, so their rows are named.
  void examples(const std::vector<Example>& all) {
    constexpr std::size_t most_texts = 2;
    Names rows;
    for (const Example& example : all) {
      if (!example.text) rows.push_back(std::to_string(example.row));
    }
    if (!rows.empty())
      line(fmt::format("    - See {} {}.", rows.size() > 1 ? "rows" : "row", join_words(rows)));
    for (const Example& example : all | std::views::take(most_texts)) {
      if (example.text)
        line(fmt::format("    - Row {} ({}): {}", example.row, example.caption, *example.text));
    }
  }

  /// Blank lines never come first, nor two together.
  void line(std::string_view text) {
    if (!text.empty() || (!text_.empty() && !text_.ends_with("\n\n")))
      text_ += printable(text) + "\n";
  }

  /// The lines after the first are indented as far as `mark` reaches.
  void lines(std::string_view text, std::string mark) {
    if (text.ends_with('\n')) text.remove_suffix(1);
    for (const auto part : std::views::split(text, '\n')) {
      text_ += mark + printable({part.begin(), part.end()}) + "\n";
      std::ranges::fill(mark, ' ');
    }
  }

  std::string headline_;
  std::string text_;
};

}  // namespace

std::string render_terminal(const Document& document) {
  TerminalWriter writer;
  writer.write(document);
  return std::move(writer).text();
}

}  // namespace deepassay::report
