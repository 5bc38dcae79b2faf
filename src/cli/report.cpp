#include "cli/earlier_results.hpp"
#include "cli/pages.hpp"
#include "cli/session.hpp"
#include "core/folder.hpp"
#include "core/input_files.hpp"
#include "core/outputs.hpp"
#include "core/registry.hpp"
#include "formats/bytes.hpp"
#include "report/ci_files.hpp"
#include "report/result_kinds.hpp"
#include "report/study.hpp"

namespace deepassay::cli {
namespace {

using report::kind_of;
using report::result_kinds;

constexpr std::size_t max_result_bytes = 1'000'000'000;
constexpr int max_result_depth = 32;

Path result_path(const CommonFlags& common, const report::ResultKind& kind) {
  return common.out_folder() / fmt::format("{}.json", kind.name);
}

/// Of `run` and `mutate`, which share a page, the later one. A command that has not finished counts
/// too, or an older result would be shown in its place.
Path first_result(const CommonFlags& common) {
  Path campaign = result_path(common, result_kinds()[1]);
  for (const report::ResultKind& kind : result_kinds()) {
    Path path = result_path(common, kind);
    if (const auto time = last_attempt_at(path); time && time >= last_attempt_at(campaign))
      return path;
  }
  return campaign;
}

using Files = std::map<Path, std::string>;

void add_tables(const Json& result, const Path& folder, Files& files) {
  for (auto& [name, table] : report::csv_tables(result)) {
    files[folder / "tables" / fmt::format("{}.{}.csv", kind_of(result).name, as_file_name(name))] =
        std::move(table);
  }
}

void remove_other_tables(std::string_view kind, const Path& folder, const Files& kept) {
  for (const Path& old : files_matching(folder, fmt::format("tables/{}.*.csv", kind))) {
    if (!kept.contains(folder / "tables" / old.filename())) remove_output(old);
  }
}

void add_run_files(Json run, const Path& folder, Files& files) {
  files[folder / "junit.xml"] = report::junit_xml(run);
  files[folder / "summary.md"] = report::markdown_summary(run);
  for (const Json& result : run.at("results")) add_tables(result, folder, files);
  run.erase("results");
  add_tables(run, folder, files);
}

/// The page, and all else that is made from a result.
Files rendered_files(const Json& result, const Path& folder, bool wants_tables) {
  const report::ResultKind& kind = kind_of(result);
  Files files{{folder / kind.page, kind.html(result)}};
  if (kind.name == "run") {
    add_run_files(result, folder, files);
  } else if (wants_tables) {
    add_tables(result, folder, files);
  }
  if (kind.name == "study") {
    for (auto& [path, content] : report::study_files(result))
      files[folder / path] = std::move(content);
  }
  return files;
}

void show(const CommonFlags& common, const Json& result, const Path& folder, bool wants_tables) {
  if (common.collect) {
    common.collect(result);
    return;
  }
  const report::ResultKind& kind = kind_of(result);
  const std::string text = kind.text(result);
  const Files files = rendered_files(result, folder, wants_tables);
  write_outputs(files);
  for (const report::ResultKind& other : result_kinds()) {
    if (kind.name == "run" || (wants_tables && other.name == kind.name))
      remove_other_tables(other.name, folder, files);
  }
  print_result(common, result, fmt::format("{}Report: {}\n", text, (folder / kind.page).string()));
}

}  // namespace

Json read_result_file(const Path& path) {
  const auto limit_depth = [&](int depth, Json::parse_event_t /*event*/, Json& /*value*/) {
    if (depth <= max_result_depth) return true;
    throw InputError("it is nested deeper than the limit of {} levels", max_result_depth);
  };
  const std::string content = read_file(path, max_result_bytes);
  return naming_errors(path.string(), [&] {
    try {
      Json result = Json::parse(decode_text(content), limit_depth);
      if (result.at("format_version") > result_format_version)
        throw InputError("a newer deepassay wrote this result; upgrade to read it");
      return result;
    } catch (const Json::exception& error) {
      throw InputError(
          "is damaged, or not a deepassay result ({}); run its command again, which trains nothing "
          "that is stored",
          error.what());
    }
  });
}

std::string result_text(const Json& result) { return kind_of(result).text(result); }

void save_result(const Path& file, const Json& result) {
  require_inputs_unchanged();
  write_output(file, to_text(result, 2) + "\n");
}

void publish(const CommonFlags& common, const Json& result) {
  save_result(result_path(common, kind_of(result)), result);
  show(common, result, common.out_folder(), false);
}

Exit run_report(const CommonFlags& common, const std::optional<Path>& result_file,
                bool wants_tables) {
  const Path source = result_file.value_or(first_result(common));
  require_finished(source);
  if (!exists(source))
    throw InputError(
        "{}: there is no such result; run 'deepassay mutate' first, or name its JSON file",
        source.string());
  const Json result = read_result_file(source);
  try {
    const std::span<const report::ResultKind> kinds = result_kinds();
    if (find_named(kinds, result.at("kind").get<std::string>()) == nullptr)
      throw InputError("{}: is not the result of a {} run, which have pages", source.string(),
                       join_words(names_of(kinds.subspan(1)), " or "));
    show(common, result, common.out.value_or(source.parent_path()), wants_tables);
  } catch (const Json::exception& error) {
    throw InputError(
        "{}: is damaged, or not a deepassay result ({}); run its command again, which trains "
        "nothing that is stored",
        source.string(), error.what());
  }
  return Exit::done;
}

}  // namespace deepassay::cli
