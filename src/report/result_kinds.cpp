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

namespace deepassay::report {
namespace {

constexpr std::array kinds{
    ResultKind{"run", "report.html", overview_text, overview_html},
    ResultKind{"mutation", "report.html", mutation_text, mutation_html},
    ResultKind{"strengthening", "strengthening.html", improvement_text, improvement_html},
    ResultKind{"reduction", "reduction.html", improvement_text, improvement_html},
    ResultKind{"metamorphic", "metamorphic.html", metamorphic_text, metamorphic_html},
    ResultKind{"map", "map.html", map_text, map_html},
    ResultKind{"generation", "generation.html", generation_text, generation_html},
    ResultKind{"localization", "localization.html", localization_text, localization_html},
    ResultKind{"localization_experiment", "localization_experiment.html", experiment_text,
               experiment_html},
    ResultKind{"repair", "repair.html", improvement_text, improvement_html},
    ResultKind{"study", "study.html", study_text, study_html},
};

}  // namespace

std::span<const ResultKind> result_kinds() { return kinds; }

const ResultKind& kind_of(const Json& result) {
  return get_named(kinds, result.at("kind").get<std::string>(), "kind of result");
}

}  // namespace deepassay::report
