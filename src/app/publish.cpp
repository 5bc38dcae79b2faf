#include "app/publish.hpp"

#include <iostream>

#include "app/registry.hpp"
#include "core/input_files.hpp"
#include "core/outputs.hpp"
#include "formats/bytes.hpp"
#include "report/render.hpp"

namespace deepassay::app {
namespace {

// These limits lie far above any real result, and keep a damaged file from exhausting the memory or
// the stack.
constexpr std::size_t max_result_bytes = 1'000'000'000;
constexpr int max_result_depth = 32;

/// An earlier result of this kind may have had tables that the new one lacks.
void remove_other_tables(std::string_view kind, const Path& folder, const OutputFiles& kept) {
  for (const Path& old : files_matching(folder, fmt::format("tables/{}.*.csv", kind))) {
    if (!kept.contains(folder / "tables" / old.filename())) remove_output(old);
  }
}

}  // namespace

void save_result(const Result& result, const Path& folder) {
  if (get_kind(result.kind()).kept != ResultKind::Kept::saved) return;
  require_inputs_unchanged();
  write_output(folder / (result.file_stem() + ".json"), to_text(result_json(result), 2) + "\n");
}

std::optional<Path> write_report(const Result& result, const Path& folder, OutputFiles tables) {
  const ResultKind& kind = get_kind(result.kind());
  const bool wants_tables = !tables.empty();
  OutputFiles own = result.files();
  // A result that always writes its tables, as that of `run` does, writes those of all its steps.
  const bool has_all_tables = own.contains(fmt::format("tables/{}.summary.csv", kind.name));
  if (!has_all_tables) own.merge(tables);
  if (!kind.page.empty()) own[kind.page] = report::render_html(result.document(), result.version);
  OutputFiles files;
  for (auto& [name, content] : own) files[folder / name] = std::move(content);
  write_outputs(files);
  for (const ResultKind& other : result_kinds()) {
    if (has_all_tables || (wants_tables && &other == &kind))
      remove_other_tables(other.name, folder, files);
  }
  return kind.page.empty() ? std::nullopt : std::optional(folder / kind.page);
}

void print_result(const Arguments& arguments, const Result& result,
                  const std::optional<Path>& page) {
  if (arguments.has("--json")) {
    std::cout << to_text(result_json(result), 2) << '\n';
  } else {
    std::cout << report::render_terminal(result.document());
    if (page) std::cout << "Report: " << page->string() << '\n';
  }
  if (!std::cout.flush()) throw RunError("standard output cannot be written");
}

void publish(const Context& context, const Result& result) {
  const Path& folder = context.options().out_folder;
  save_result(result, folder);
  print_result(context.arguments(), result, write_report(result, folder));
}

void reading_result(const Path& path, const std::function<void()>& read) {
  const auto damaged = [&](const std::exception& error) {
    return InputError(
        "{}: is damaged, or not a deepassay result ({}); run its command again, which trains "
        "nothing that is stored",
        path.string(), error.what());
  };
  try {
    read();
  } catch (const Json::exception& error) {
    throw damaged(error);
  } catch (const InputError& error) {
    throw damaged(error);
  } catch (const std::logic_error& error) {
    // The result's fields have the right types but are inconsistent, as when a list was cut short.
    throw damaged(error);
  }
}

Json read_result_file(const Path& path) {
  const auto limit_depth = [&](int depth, Json::parse_event_t /*event*/, Json& /*value*/) {
    if (depth <= max_result_depth) return true;
    throw InputError("it is nested deeper than the limit of {} levels", max_result_depth);
  };
  const std::string content = read_file(path, max_result_bytes);
  Json json;
  int version = 0;
  reading_result(path, [&] {
    json = Json::parse(decode_text(content), limit_depth);
    version = json.at("format_version");
  });
  if (version > result_format_version)
    throw InputError("{}: a newer deepassay wrote this result; upgrade to read it", path.string());
  return json;
}

}  // namespace deepassay::app
