// A Document holds a result's content without its formatting. A method builds one, and the
// renderers turn it into terminal text, HTML or Markdown. All text is plain: renderers escape it.
#pragma once

#include <cstdint>
#include <string>
#include <variant>
#include <vector>

#include "core/text.hpp"
#include "report/finding.hpp"
#include "report/svg.hpp"

namespace deepassay::report {

/// The page has a colour or a font for each, and the terminal ignores them. In a drawing, a class
/// of the same name sets `currentColor`, which shapes are filled with. Drawings have these classes
/// too: `ink`, `band` and `ground` fill; `grid`, `trend` and `outline` stroke; `hot`, `cool`,
/// `accent` and `pale` are further colours.
enum class Style : std::uint8_t {
  plain,
  strong,
  faint,
  code,
  good,
  bad,
  better,
  accent,
  removed,
  inserted
};

/// Returns the CSS class of this style.
std::string_view class_name(Style style);

struct Span {
  std::string text;
  Style style = Style::plain;
  /// If this is not empty, the text links to the section of the same page with this id.
  std::string link;
};

/// A run of text. A '\n' in a table's cell or a list's item starts a second line.
struct Text {
  Text() = default;
  Text(std::string text) : spans{{std::move(text)}} {}
  Text(const char* text) : spans{{text}} {}
  Text(std::string text, Style style) : spans{{std::move(text), style}} {}

  friend Text operator+(Text left, const Text& right) {
    left.spans.insert(left.spans.end(), right.spans.begin(), right.spans.end());
    return left;
  }

  std::string plain() const;

  std::vector<Span> spans;
};

struct Heading {
  std::string text;
  /// Level 1 heads a section of the document, and level 2 a subsection.
  int level = 1;
};

struct Paragraph {
  Text text;
};

struct List {
  List() = default;
  explicit List(const Names& sentences) : items(sentences.begin(), sentences.end()) {}

  std::vector<Text> items;
  /// The terminal shows at most this many items, and counts the rest.
  std::size_t most_in_terminal = 1000;
};

struct Table {
  /// `sides` has '<' or '>' for each column. By default the first is on the left, and the rest on
  /// the right. Long text in a left-aligned column wraps on the page.
  explicit Table(Names column_names, std::string sides = {})
      : header(std::move(column_names)), alignment(std::move(sides)) {}

  void add(std::vector<Text> row) { rows.push_back(std::move(row)); }
  void add_plain(const Names& row) { rows.emplace_back(row.begin(), row.end()); }

  bool is_on_the_left(std::size_t column) const {
    return column < alignment.size() ? alignment[column] == '<' : column == 0;
  }

  /// This is empty for a table without a header.
  Names header;
  std::string alignment;
  std::vector<std::vector<Text>> rows;
};

/// A matrix whose cells the page shades.
struct HeatTable {
  struct Cell {
    std::string text;
    /// The strength of the cell's shading runs from 0 to 1.
    double heat = 0;
  };

  Table without_heat() const;

  std::string caption;
  std::string corner;
  Names row_names;
  Names column_names;
  std::vector<std::vector<Cell>> cells;
};

/// A drawing, which only the page shows.
struct Chart {
  /// In a row, charts stand side by side. A wide one takes the page's width and scrolls on a phone.
  enum class Width : std::uint8_t { in_row, wide };

  Text caption;
  /// The label is the chart's text for screen readers, and its file name when it is saved.
  std::string label;
  /// The size of the drawing in its own units.
  double width = 0;
  double height = 0;
  Svg drawing;
  Width room = Width::in_row;
};

/// Pictures, which only the page shows.
struct Gallery {
  struct Picture {
    std::string png_base64;
    std::string description;
  };
  struct Item {
    std::vector<Picture> pictures;
    Text caption;
    std::string note;
  };

  std::vector<Item> items;
};

/// Inputs, which only the page shows.
struct Examples {
  std::vector<Example> items;
};

/// Text whose lines and spaces matter, such as a project file or a map drawn in characters.
struct Verbatim {
  std::string text;
};

/// Marks where the terminal and Markdown show the document's headline.
struct Headline {};

struct Section;
struct Block;

class Document {
 public:
  using Content = std::variant<Heading, Paragraph, List, Table, HeatTable, Chart, Gallery, Examples,
                               Verbatim, Findings, Headline, Section>;

  /// Adds a block that every renderer shows.
  Document& add(Content content);
  /// Adds a block that only the page shows, because the terminal should stay short.
  Document& add_detail(Content content);
  /// Adds a block that the page leaves out, because it shows the same in a better form.
  Document& add_summary(Content content);

  /// These are short for `add` and `add_detail` of a Paragraph.
  Document& say(Text text);
  Document& explain(Text text);

  /// The topic, such as "mutation testing", is the page's title. The terminal does not show it.
  std::string topic;
  /// The answer in one sentence, without its full stop. It heads the page.
  std::string headline;
  std::vector<Block> blocks;
};

/// A document within a document.
struct Section {
  /// On the page, a folded or unfolded section can be opened and closed by its title.
  enum class Fold : std::uint8_t { none, unfolded, folded };

  std::string title;
  Document body;
  Fold fold = Fold::none;
  /// Links refer to the section by this id.
  std::string id;
};

struct Block {
  enum class Shown : std::uint8_t { everywhere, on_page, off_page };

  Document::Content content;
  Shown shown = Shown::everywhere;
};

}  // namespace deepassay::report
