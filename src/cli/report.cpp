#include <array>

#include "cli/pages.hpp"
#include "core/registry.hpp"
#include "report/generation.hpp"
#include "report/html.hpp"
#include "report/localization.hpp"
#include "report/metamorphic.hpp"
#include "report/terminal.hpp"

namespace deepassay::cli {
namespace {

constexpr std::size_t max_result_bytes = 1'000'000'000;
constexpr int max_result_depth = 32;

struct ResultKind {
  /// Also the stem of its JSON file.
  std::string_view name;
  std::string_view page;
  std::string (*text)(const Json&);
  std::string (*html)(const Json&);
};

constexpr std::array kinds{
    ResultKind{"mutation", "report.html", report::mutation_text, report::mutation_html},
    ResultKind{"localization", "localization.html", report::localization_text,
               report::localization_html},
    ResultKind{"localization_experiment", "localization_experiment.html", report::experiment_text,
               report::experiment_html},
    ResultKind{"generation", "generation.html", report::generation_text, report::generation_html},
    ResultKind{"map", "map.html", report::map_text, report::map_html},
    ResultKind{"metamorphic", "metamorphic.html", report::metamorphic_text,
               report::metamorphic_html},
};

const ResultKind& kind_of(const Json& result) {
  return get_named(kinds, result.at("kind").get<std::string>(), "kind of result");
}

Path result_path(const CommonFlags& common, const ResultKind& kind) {
  return common.out_folder() / fmt::format("{}.json", kind.name);
}

Path first_result(const CommonFlags& common) {
  for (const ResultKind& kind : kinds) {
    if (exists(result_path(common, kind))) return result_path(common, kind);
  }
  return result_path(common, kinds[0]);
}

void show(const CommonFlags& common, const Json& result, const Path& folder) {
  const ResultKind& kind = kind_of(result);
  const std::string text = kind.text(result);
  const Path page = folder / kind.page;
  write_atomically(page, kind.html(result));
  print_result(common, result, fmt::format("{}Report: {}\n", text, page.string()));
}

Json read_result(const Path& path) {
  if (!std::filesystem::exists(path)) {
    throw InputError(
        "{}: there is no such result; run 'deepassay mutate' first, or name its JSON file",
        path.string());
  }
  const auto limit_depth = [&](int depth, Json::parse_event_t /*event*/, Json& /*value*/) {
    if (depth <= max_result_depth) return true;
    throw InputError("{}: is nested deeper than the limit of {} levels", path.string(),
                     max_result_depth);
  };
  Json result = Json::parse(read_file(path, max_result_bytes), limit_depth);
  if (result.at("format_version") > result_format_version) {
    throw InputError("{}: a newer deepassay wrote this result; upgrade to read it", path.string());
  }
  if (find_named(kinds, result.at("kind").get<std::string>()) == nullptr) {
    throw InputError("{}: is not the result of a {} run, which have pages", path.string(),
                     join_words(names_of(kinds), " or "));
  }
  return result;
}

}  // namespace

std::string result_text(const Json& result) { return kind_of(result).text(result); }

void publish(const CommonFlags& common, const Json& result) {
  write_atomically(result_path(common, kind_of(result)), to_text(result, 2) + "\n");
  show(common, result, common.out_folder());
}

Exit run_report(const CommonFlags& common, const std::optional<Path>& result_file) {
  const Path source = result_file.value_or(first_result(common));
  try {
    show(common, read_result(source), common.out.value_or(source.parent_path()));
  } catch (const Json::exception& error) {
    throw InputError(
        "{}: is damaged, or not a deepassay result ({}); run its command again, "
        "which trains nothing that is stored",
        source.string(), error.what());
  }
  return Exit::done;
}

}  // namespace deepassay::cli
