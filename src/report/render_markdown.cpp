#include <fmt/ranges.h>

#include <ranges>

#include "report/render.hpp"

namespace deepassay::report {

std::string escape_markdown(std::string_view text) {
  std::string escaped;
  for (const char letter : legible(text)) {
    if (std::string_view("\\`*_[]<>|~&#$!").find(letter) != std::string_view::npos) escaped += '\\';
    const bool starts_link =
        (letter == '/' && escaped.ends_with(':')) || (letter == '.' && escaped.ends_with("www"));
    escaped += starts_link ? "&#8203;" : "";
    escaped += letter == '@' ? std::string("@&#8203;") : std::string(1, letter);
  }
  return escaped;
}

std::string markdown_table(const Table& table) {
  if (table.rows.empty()) return "";
  const std::size_t columns = std::max(table.header.size(), table.rows[0].size());
  std::string text;
  for (std::size_t i = 0; i < columns; ++i)
    text += fmt::format("| {} ", i < table.header.size() ? escape_markdown(table.header[i]) : "");
  text += fmt::format("|\n|{}|\n", fmt::join(Names(columns, "---"), "|"));
  for (const std::vector<Text>& row : table.rows) {
    for (const Text& cell : row) text += "| " + escape_markdown(cell.plain()) + " ";
    text += "|\n";
  }
  return text;
}

namespace {

struct MarkdownWriter {
  void write(const Document& document) {
    for (const Block& block : document.blocks) {
      if (block.shown == Block::Shown::on_page) continue;
      std::visit(*this, block.content);
      if (!text.ends_with("\n\n")) text += '\n';
    }
  }

  void operator()(const Heading& heading) {
    text += fmt::format("{:#<{}} {}\n", "", heading.level + 2, escape_markdown(heading.text));
  }

  void operator()(const Paragraph& paragraph) {
    if (const std::string words = paragraph.text.plain(); !words.empty())
      text += escape_markdown(words) + "\n";
  }

  void operator()(const List& list) {
    for (const Text& item : list.items) text += "- " + escape_markdown(item.plain()) + "\n";
  }

  void operator()(const Table& table) { text += markdown_table(table); }

  void operator()(const HeatTable& table) {
    text += escape_markdown(table.caption) + "\n\n";
    (*this)(table.without_heat());
  }

  void operator()(const Chart&) const {}
  void operator()(const Gallery&) const {}
  void operator()(const Examples&) const {}
  void operator()(const Headline&) const {}

  // The block is indented, because three backticks in the text would end a fenced block.
  void operator()(const Verbatim& verbatim) {
    for (const auto line : std::views::split(verbatim.text, '\n'))
      text += "    " + legible({line.begin(), line.end()}) + "\n";
  }

  void operator()(const Findings& findings) {
    for (const Finding& finding : findings) {
      text +=
          fmt::format("1. **{}** ({})\n", escape_markdown(finding.title), enum_name(finding.level));
      if (finding.file) text += fmt::format("   - At {}\n", escape_markdown(finding.place()));
      for (const std::string& detail : finding.details)
        text += fmt::format("   - {}\n", escape_markdown(detail));
      text += fmt::format("   - *Next:* {}\n", escape_markdown(finding.next));
      if (const auto command = finding.command) text += "\n         " + legible(*command) + "\n";
    }
  }

  void operator()(const Section& section) {
    (*this)(Heading{section.title});
    write(section.body);
  }

  std::string text;
};

}  // namespace

std::string render_markdown(const Document& document) {
  MarkdownWriter writer{fmt::format("## deepassay: {}\n\n", escape_markdown(document.headline))};
  writer.write(document);
  writer.text.pop_back();
  return writer.text;
}

}  // namespace deepassay::report
