#include <fmt/ranges.h>

#include "embedded/overview_page.hpp"
#include "report/findings.hpp"
#include "report/overview.hpp"
#include "report/page.hpp"
#include "report/result_kinds.hpp"

namespace deepassay::report {
namespace {

std::string question_of(std::string_view kind) {
  static const std::map<std::string_view, std::string> questions{
      {"mutation", "Would the tests notice a fault?"},
      {"strengthening", "Which tests are missing?"},
      {"metamorphic", "Is the training right?"},
      {"map", "Where does the model fail?"},
      {"generation", "What else makes it fail?"},
      {"localization", "Which neurons are to blame?"},
      {"repair", "Can it be repaired?"}};
  return questions.contains(kind) ? questions.at(kind) : std::string(kind);
}

std::string settings_line(const Json& settings) {
  Names parts;
  for (const auto& [key, value] : settings.items()) {
    if (!value.is_null()) parts.push_back(fmt::format("{} {}", key, text_of(value)));
  }
  return fmt::format("{}", fmt::join(parts, ", "));
}

}  // namespace

std::string overview_html(const Json& run) {
  const Json& repeat = run.at("repeat");
  Json page{{"version", run.at("deepassay_version")}, {"headline", overview_headline(run)},
            {"findings", run.at("findings")},         {"steps", step_table(run)},
            {"gates", gate_table(run.at("gates"))},   {"sections", Json::array()},
            {"warnings", run.at("warnings")},         {"project", repeat.at("project_text")}};
  page["tested"] = run.value("tested", Names());
  std::vector<Names> facts{{"What", "Value"},
                           {"Command", text_of(repeat.at("command"))},
                           {"deepassay", text_of(run.at("deepassay_version"))},
                           {"Numerics version", text_of(repeat.at("numerics_version"))},
                           {"Device", text_of(repeat.at("device"))},
                           {"Processor", text_of(repeat.at("cpu"))},
                           {"Seed", text_of(run.at("subject").at("seed"))},
                           {"Training", settings_line(run.at("subject").at("training"))},
                           {"Checksums", settings_line(repeat.at("digests"))}};
  if (!repeat.at("framework").is_null())
    facts.push_back({"Framework", text_of(repeat.at("framework"))});
  for (const ResultKind& kind : result_kinds().subspan(1)) {
    if (!run.at("results").contains(kind.name)) continue;
    const Json& result = run.at("results").at(kind.name);
    page["sections"].push_back({{"kind", kind.name}, {"question", question_of(kind.name)}});
    facts.push_back(
        {fmt::format("Settings of {}", kind.name), settings_line(result.at("settings"))});
    for (const Json& note : result.value("profile", Json::array()))
      facts.push_back({"--pull-request", text_of(note)});
  }
  page["facts"] = facts;
  const Json sections = page.at("sections");
  std::string html = render_page("report", embedded::overview_page, std::move(page));
  // The template would escape a section's markup, so it only marks the place.
  for (const Json& section : sections) {
    const std::string kind = section.at("kind");
    const Json& result = run.at("results").at(kind);
    const std::string place = fmt::format("<!--{}-->", kind);
    html.replace(html.find(place), place.size(), as_section(kind_of(result).html(result), kind));
  }
  return html;
}

}  // namespace deepassay::report
