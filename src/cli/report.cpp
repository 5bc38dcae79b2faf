#include "cli/session.hpp"
#include "report/html.hpp"
#include "report/terminal.hpp"

namespace deepassay::cli {
namespace {

constexpr std::size_t max_result_bytes = 1'000'000'000;
constexpr int max_result_depth = 32;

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
  if (result.at("kind") != "mutation") {
    throw InputError("{}: is not the result of a mutation campaign; name a mutation.json",
                     path.string());
  }
  return result;
}

}  // namespace

Exit run_report(const CommonFlags& common, const std::optional<Path>& result_file) {
  const Path source = result_file.value_or(common.out_folder() / "mutation.json");
  const Path page = common.out.value_or(source.parent_path()) / "report.html";
  try {
    const Json result = read_result(source);
    const std::string text = report::mutation_text(result);
    write_atomically(page, report::mutation_html(result));
    print_result(common, result, fmt::format("{}Report: {}\n", text, page.string()));
  } catch (const Json::exception& error) {
    throw InputError(
        "{}: is damaged, or not a deepassay result ({}); run 'deepassay mutate' again, "
        "which trains nothing that is stored",
        source.string(), error.what());
  }
  return Exit::done;
}

}  // namespace deepassay::cli
