#include "report/result_kinds.hpp"

#include <array>

#include "core/registry.hpp"
#include "report/generation.hpp"
#include "report/html.hpp"
#include "report/improvement.hpp"
#include "report/localization.hpp"
#include "report/metamorphic.hpp"
#include "report/overview.hpp"
#include "report/study.hpp"
#include "report/terminal.hpp"
#include "report/tested.hpp"

namespace deepassay::report {
namespace {

// These two are for the methods that question one model about the rows of one set.
template <auto Render>
std::string text_with_scope(const Json& result) {
  return Render(result) +
         (rests_on_seen_rows(result) ? std::string(seen_rows_sentence) + "\n" : "");
}

template <auto Render>
std::string html_with_scope(const Json& result) {
  constexpr std::string_view end_of_headline = "</h1>";
  std::string page = Render(result);
  if (rests_on_seen_rows(result))
    page.insert(page.find(end_of_headline) + end_of_headline.size(),
                "\n<p>" + std::string(seen_rows_sentence) + "</p>");
  return page;
}

constexpr std::array kinds{
    ResultKind{"run", "report.html", overview_text, overview_html},
    ResultKind{"mutation", "report.html", mutation_text, mutation_html},
    ResultKind{"strengthening", "strengthening.html", improvement_text, improvement_html},
    ResultKind{"reduction", "reduction.html", improvement_text, improvement_html},
    ResultKind{"metamorphic", "metamorphic.html", metamorphic_text, metamorphic_html},
    ResultKind{"map", "map.html", text_with_scope<map_text>, html_with_scope<map_html>},
    ResultKind{"generation", "generation.html", text_with_scope<generation_text>,
               html_with_scope<generation_html>},
    ResultKind{"localization", "localization.html", text_with_scope<localization_text>,
               html_with_scope<localization_html>},
    ResultKind{"localization_experiment", "localization_experiment.html",
               text_with_scope<experiment_text>, html_with_scope<experiment_html>},
    ResultKind{"repair", "repair.html", improvement_text, improvement_html},
    ResultKind{"study", "study.html", study_text, study_html},
};

}  // namespace

std::span<const ResultKind> result_kinds() { return kinds; }

const ResultKind& kind_of(const Json& result) {
  return get_named(kinds, result.at("kind").get<std::string>(), "kind of result");
}

}  // namespace deepassay::report
