#include "report/render.hpp"
#include "support/files.hpp"

namespace deepassay::report {
namespace {

Findings titled(const std::vector<std::pair<Level, std::string>>& entries) {
  Findings findings;
  for (const auto& [level, title] : entries) findings.push_back({.level = level, .title = title});
  return findings;
}

/// Puts `text` into every place where a user's words can stand.
Document filled_with(const std::string& text) {
  Table table({text});
  table.add({text});
  Document inner{.headline = text};
  inner.add(table).add(List({text})).add(Verbatim{text}).add(Heading{text});
  inner.add(HeatTable{text, text, {text}, {text}, {{{text, 1}}}});
  inner.add(Gallery{{{.pictures = {{text, text}}, .caption = text, .note = text}}});
  inner.add(
      Chart{.caption = text, .label = text, .drawing = Svg().add("text", {{"x", text}}, text)});
  Document document{.topic = text, .headline = text};
  document.say(text).add(Headline{}).add(Section{text, inner, Section::Fold::none, text});
  return document.add(
      Findings{{.title = text, .details = {text}, .next = text, .kind = text, .file = text}});
}

TEST(Ranking, PutsTheGravestFirstAndKeepsTheOrderWithinALevel) {
  Names titles;
  for (const Finding& finding : ranked(titled({{Level::note, "a"},
                                               {Level::weakness, "b."},
                                               {Level::fault, "c"},
                                               {Level::weakness, "d"},
                                               {Level::open, "e"}})))
    titles.push_back(finding.title);
  EXPECT_THAT(titles, ElementsAre("c.", "e.", "b.", "d.", "a."));
}

TEST(Ranking, CutsOnlyListsOfMoreThanFourDetails) {
  const Findings findings = ranked({{.details = Names(4, "x")}, {.details = Names(7, "x")}});
  EXPECT_EQ(findings[0].details, Names(4, "x"));
  EXPECT_THAT(findings[1].details, ElementsAre("x", "x", "x", "And 4 more."));
}

TEST(Findings, GetAdviceByTheirCheck) {
  Findings findings{{.check = "one", .next = "old"}, {.check = "other", .next = "old"}};
  advise(findings, "one", "new", std::nullopt);
  EXPECT_EQ(findings[0].next, "new");
  EXPECT_EQ(findings[1].next, "old");
}

TEST(Findings, NameTheirLineInEveryForm) {
  const Document document = Document().add(Findings{{.file = "train.py", .line = 12}});
  for (const std::string& text :
       {render_terminal(document), render_markdown(document), render_html(document, "1")})
    EXPECT_THAT(text, HasSubstr("train.py:12"));
}

TEST(Documents, AlignTablesByCharactersInTheTerminal) {
  Table table({"é", "1"});
  table.add({"abc", "22"});
  EXPECT_EQ(render_terminal(Document().add(table)), "  é     1\n  abc  22\n");
}

TEST(Documents, ShowDetailsOnlyOnThePageAndSummariesOnlyOffIt) {
  const Document document =
      Document().say("always").explain("at length").add_summary(Paragraph{"in brief"});
  EXPECT_EQ(render_terminal(document), "always\nin brief\n");
  EXPECT_EQ(render_markdown(document), "## deepassay: \n\nalways\n\nin brief\n");
  EXPECT_THAT(render_html(document, "1"), HasSubstr("<p>always</p>\n<p>at length</p>\n<script>"));
}

TEST(Documents, KeepUsersTextAsText) {
  const std::string page = render_html(filled_with("\"><blink>"), "\"><blink>");
  EXPECT_THAT(page, HasSubstr("&quot;&gt;&lt;blink&gt;"));
  EXPECT_THAT(page, Not(HasSubstr("<blink")));
  EXPECT_THAT(render_terminal(filled_with("\x1b[2J")), Not(HasSubstr("\x1b")));
  EXPECT_THAT(render_html(filled_with("\xff"), "1"), Not(HasSubstr("\xff")));
  // Only the verbatim block keeps it, where Markdown reads nothing as markup.
  const std::string markdown = render_markdown(filled_with("[a](b)"));
  EXPECT_EQ(markdown.find("[a](b)"), markdown.find("\n\n    [a](b)") + 6);
  EXPECT_EQ(markdown.find("[a](b)"), markdown.rfind("[a](b)"));
}

}  // namespace
TEST(Findings, TheFirstFiveAreGraveAndOfDifferentChecks) {
  Findings findings{{.title = "note"}};
  for (const char* title : {"slice 1", "slice 2", "slice 3", "slice 4"})
    findings.push_back({Level::weakness, "slice", title});
  findings.push_back({Level::weakness, "labels", "labels"});
  findings.push_back({Level::fault, "bug", "bug"});
  const auto [first, others] = first_findings(ranked(findings));
  Names titles;
  for (const Finding& finding : first) titles.push_back(finding.title);
  EXPECT_THAT(titles, ElementsAre("bug.", "slice 1.", "labels.", "slice 2.", "slice 3."));
  EXPECT_EQ(others.size(), 2U);
}

TEST(Findings, ExamplesAndCommandsStayTextAndMarkdownHasNoExamples) {
  Document document;
  document.add(Findings{{.command = "df[\"<i>\"]\n# x",
                         .examples = {{.row = 7, .caption = "<b>", .text = "<u>private"}}}});
  EXPECT_THAT(render_html(document, "1"), Not(testing::ContainsRegex("<[biu]>")));
  EXPECT_THAT(render_terminal(document), HasSubstr("Row 7 (<b>): <u>private"));
  EXPECT_THAT(render_markdown(document), Not(testing::ContainsRegex("private|\n# x")));
}

}  // namespace deepassay::report
