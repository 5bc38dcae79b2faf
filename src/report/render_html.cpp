#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <ranges>
#include <span>

#include "embedded/page_script.hpp"
#include "embedded/page_style.hpp"
#include "report/render.hpp"

namespace deepassay::report {
namespace {

/// The page's policy allows one script, by its digest. After a change to page_script.js, this is
/// what `openssl dgst -sha256 -binary page_script.js | base64` prints.
constexpr std::string_view script_digest = "KYA5tREZWZIXVntVGkjg2ywfAgCltPVGDI6wB1TidwY=";

std::string html_lines(std::string_view text, std::string_view separator) {
  std::string html;
  std::string_view between;
  for (const auto line : std::views::split(text, '\n'))
    html.append(std::exchange(between, separator))
        .append(escape_markup({line.begin(), line.end()}));
  return html;
}

std::string html_text(const Text& text) {
  std::string html;
  for (const Span& span : text.spans) {
    std::string part = html_lines(span.text, "<br>");
    if (span.style != Style::plain) {
      part = fmt::format(R"(<span class="{}">{}</span>)", class_name(span.style), part);
    }
    if (!span.link.empty())
      part = fmt::format(R"(<a href="#{}">{}</a>)", escape_markup(span.link), part);
    html += part;
  }
  return html;
}

std::string html_gallery_item(const Gallery::Item& item) {
  std::string html = "<figure>";
  for (const auto& [png, description] : item.pictures) {
    html += fmt::format(R"(<img alt="{}" src="data:image/png;base64,{}">)",
                        escape_markup(description), escape_markup(png));
  }
  return fmt::format("{}<figcaption>{}</figcaption><small>{}</small></figure>\n", html,
                     html_text(item.caption), escape_markup(item.note));
}

/// Shows the first `most` items between `open` and `close`, and folds the rest away.
std::string first_and_folded(std::span<const std::string> items, std::size_t most,
                             std::string_view open, std::string_view close) {
  std::string html(open);
  for (const std::string& item : items.first(std::min(most, items.size()))) html += item;
  html += close;
  if (items.size() <= most) return html;
  return fmt::format("{}<details><summary>And {} more</summary>{}</details>\n", html,
                     items.size() - most,
                     first_and_folded(items.subspan(most), items.size(), open, close));
}

/// Shows that many pictures, or that many texts, and folds the rest away.
std::string examples_html(const std::vector<Example>& examples, std::size_t most_pictures,
                          std::size_t most_texts) {
  if (examples.empty()) return "";
  Names items;
  for (const Example& example : examples) {
    const Text caption(example.caption, Style::bad);
    const std::string row = fmt::format("row {}", example.row);
    if (!example.png) {
      items.push_back("<li>" +
                      html_text(Text(row + " ", Style::faint) + caption +
                                (example.text ? ": " + *example.text : "")) +
                      "</li>\n");
      continue;
    }
    Gallery::Item item{{{*example.png, "The input"}}, caption, row};
    if (example.seed_png)
      item.pictures.insert(item.pictures.begin(), {*example.seed_png, "The seed"});
    items.push_back(html_gallery_item(item));
  }
  return examples[0].png
             ? first_and_folded(items, most_pictures, R"(<div class="gallery examples">)", "</div>")
             : first_and_folded(items, most_texts, R"(<ul class="examples">)", "</ul>");
}

class HtmlWriter {
 public:
  /// `depth` is the level of the heading that this document stands under.
  explicit HtmlWriter(int depth) : depth_(depth) {}

  std::string write(const Document& document) const {
    std::string html;
    std::string_view open_row;
    for (const Block& block : document.blocks) {
      if (block.shown == Block::Shown::off_page) continue;
      const std::string_view row = row_of(block.content);
      if (row != open_row && !open_row.empty()) html += "</div>\n";
      if (row != open_row && !row.empty()) html += fmt::format(R"(<div class="{}">)", row);
      open_row = row;
      html += std::visit(*this, block.content);
    }
    return open_row.empty() ? html : html + "</div>\n";
  }

  std::string operator()(const Heading& heading) const {
    return fmt::format("<h{0}>{1}</h{0}>\n", std::min(depth_ + heading.level, 6),
                       escape_markup(heading.text));
  }

  std::string operator()(const Paragraph& paragraph) const {
    const std::string html = html_text(paragraph.text);
    return html.empty() ? "" : "<p>" + html + "</p>\n";
  }

  std::string operator()(const List& list) const {
    Names items;
    for (const Text& item : list.items) items.push_back("<li>" + html_text(item) + "</li>\n");
    return items.empty() ? "" : first_and_folded(items, 20, "<ul>", "</ul>");
  }

  std::string operator()(const Table& table) const {
    const auto side = [&](std::size_t i) { return table.is_on_the_left(i) ? " class=left" : ""; };
    std::string html = R"(<div class="scroll"><table><tr>)";
    for (std::size_t i = 0; i < table.header.size(); ++i)
      html += fmt::format("<th{}>{}</th>", side(i), escape_markup(table.header[i]));
    for (const std::vector<Text>& row : table.rows) {
      html += "</tr>\n<tr>";
      for (std::size_t i = 0; i < row.size(); ++i)
        html += fmt::format("<td{}>{}</td>", side(i), html_text(row[i]));
    }
    return html + "</tr></table></div>\n";
  }

  std::string operator()(const HeatTable& table) const {
    std::string html = fmt::format(
        R"(<figure class="scroll"><figcaption>{}</figcaption><table class="heat"><tr><th>{}</th>)",
        escape_markup(table.caption), escape_markup(table.corner));
    for (const std::string& name : table.column_names)
      html += "<th>" + escape_markup(name) + "</th>";
    for (std::size_t row = 0; row < table.cells.size(); ++row) {
      html += "</tr>\n<tr><th>" + escape_markup(table.row_names.at(row)) + "</th>";
      for (const auto& [text, heat] : table.cells[row]) {
        html += fmt::format(R"(<td style="--heat:{:.2g}">{}</td>)",
                            heat > 0 ? std::min(heat, 1.0) : 0.0, escape_markup(text));
      }
    }
    return html + "</tr></table></figure>\n";
  }

  std::string operator()(const Chart& chart) const {
    const bool is_wide = chart.room == Chart::Width::wide;
    Svg svg;
    svg.wrap("svg",
             {{"class", is_wide ? "wide" : "in-row"},
              {"viewBox", fmt::format("0 0 {} {}", chart.width, chart.height)},
              {"role", "img"},
              {"aria-label", chart.label}},
             chart.drawing);
    return fmt::format("<figure{}><figcaption>{}</figcaption>{}</figure>\n",
                       is_wide ? " class=scroll" : "", html_text(chart.caption), svg.markup());
  }

  std::string operator()(const Gallery& gallery) const {
    Names items;
    for (const Gallery::Item& item : gallery.items) items.push_back(html_gallery_item(item));
    return items.empty() ? "" : first_and_folded(items, 10, R"(<div class="gallery">)", "</div>");
  }

  std::string operator()(const Examples& examples) const {
    return examples_html(examples.items, 20, 10);
  }

  std::string operator()(const Verbatim& verbatim) const {
    return "<pre>" + html_lines(verbatim.text, "\n") + "</pre>\n";
  }

  std::string operator()(const Findings& findings) const {
    if (findings.empty()) return "";
    std::string html = R"(<ol class="findings">)";
    for (const Finding& finding : findings) {
      Text title(finding.title, Style::strong);
      if (finding.file) title = title + " " + Text(finding.place(), Style::code);
      if (finding.kind)
        title.spans.insert(title.spans.end(), {{" "}, {"Details", {}, *finding.kind}});
      const std::string code = finding.code ? (*this)(Verbatim{*finding.code}) : "";
      const std::string command =
          finding.command ? "<pre class=command>" + escape_markup(*finding.command) + "</pre>" : "";
      html +=
          fmt::format(R"(<li class="{0}"><span class="level">{0}</span> {1}{2}{3}{4}{5}{6}</li>)",
                      enum_name(finding.level), html_text(title), code,
                      (*this)(List(finding.details)), examples_html(finding.examples, 8, 2),
                      (*this)(Paragraph{Text("Next: ", Style::faint) + finding.next}), command);
    }
    return html + "</ol>\n";
  }

  std::string operator()(const Headline&) const { return ""; }

  std::string operator()(const Section& section) const {
    const std::string title = escape_markup(section.title);
    const std::string& headline = section.body.headline;
    const char* open = section.fold == Section::Fold::unfolded ? " open" : "";
    if (section.fold != Section::Fold::none && section.id.empty()) {
      return fmt::format("<details{}><summary>{}</summary>\n{}</details>\n", open, title,
                         write(section.body));
    }
    const std::string heading = (*this)(Heading{headline.empty() ? section.title : headline});
    const std::string body = HtmlWriter(depth_ + 1).write(section.body);
    if (section.id.empty()) return heading + body;
    const std::string question =
        headline.empty() ? "" : R"(<span class="question">)" + title + "</span>";
    // A browser opens the fold when a link leads to something within it.
    return fmt::format(
        "<details class=method{}><summary>{}{}</summary><section "
        "id=\"{}\">{}</section></details>\n",
        section.fold == Section::Fold::folded ? "" : " open", question, heading,
        escape_markup(section.id), body);
  }

 private:
  /// Neighbours of one kind stand side by side, in an element of this class.
  static std::string_view row_of(const Document::Content& content) {
    if (std::holds_alternative<HeatTable>(content)) return "side";
    const auto* chart = std::get_if<Chart>(&content);
    return chart != nullptr && chart->room == Chart::Width::in_row ? "charts" : "";
  }

  int depth_;
};

}  // namespace

std::string render_html(const Document& document, std::string_view version) {
  return fmt::format(R"(<!doctype html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; script-src 'sha256-{0}'; style-src 'unsafe-inline'; img-src data:">
<title>deepassay: {1}</title>
<style>
{2}</style>
</head>
<body>
<p class="faint">deepassay {3} · {1}</p>
<h1>{4}</h1>
{5}<script>{6}</script></body>
</html>
)",
                     script_digest, escape_markup(document.topic), embedded::page_style,
                     escape_markup(version), escape_markup(document.headline),
                     HtmlWriter(1).write(document), embedded::page_script);
}

}  // namespace deepassay::report
