#include "project/program/notebook.hpp"

#include <fmt/ranges.h>

#include <algorithm>

#include "core/text.hpp"
#include "formats/json_file.hpp"

namespace deepassay {
namespace {

using Notebook = nlohmann::json;

void require_python_kernel(const Notebook& notebook) {
  for (const char* key : {"/metadata/kernelspec/language", "/metadata/language_info/name"}) {
    const std::string language = notebook.value(Notebook::json_pointer(key), "python");
    if (to_lower(language).find("python") == std::string::npos)
      throw InputError("its language is {}, and only Python can be run", quote(language));
  }
}

/// The format allows a text or a list of its lines.
std::string source_of_cell(const Notebook& cell) {
  const Notebook& source = cell.at("source");
  if (source.is_string()) return source.get<std::string>();
  if (!source.is_array()) throw InputError("its source is neither a text nor a list of lines");
  return fmt::to_string(fmt::join(source.get<Names>(), ""));
}

Json code_cells_of(const Notebook& notebook) {
  if (const int format = notebook.at("nbformat").get<int>(); format != 4) {
    throw InputError("it has notebook format {}, and only 4 is read; open and save it in Jupyter",
                     format);
  }
  require_python_kernel(notebook);
  Json cells = Json::array();
  std::size_t number = 0;
  for (const Notebook& cell : notebook.at("cells")) {
    naming_errors(fmt::format("cell {}", ++number), [&] {
      expecting("a notebook's cell", [&] {
        const std::string type = cell.at("cell_type").get<std::string>();
        if (type == "markdown" || type == "raw") return;
        if (type != "code") throw InputError("it has the unknown type {}", quote(type));
        const std::string source = source_of_cell(cell);
        // Jupyter's own tools for running a whole notebook obey this tag too.
        const Names tags = cell.value(Notebook::json_pointer("/metadata/tags"), Names());
        if (!trim(source).empty() && std::ranges::count(tags, "skip-execution") == 0)
          cells.push_back({{"number", number}, {"source", source}});
      });
    });
  }
  if (cells.empty()) throw InputError("it has no cell with code");
  return cells;
}

}  // namespace

Json read_code_cells(const Path& notebook) {
  constexpr std::size_t most_bytes = 100'000'000;
  std::error_code unknown;
  if (file_size(notebook, unknown) > most_bytes && !unknown)
    throw InputError("{}: is over the limit of 100 MB; clear its outputs", notebook.string());
  const std::string text = read_file(notebook, most_bytes);
  return naming_errors(notebook.string(), [&] {
    return expecting("a Jupyter notebook",
                     [&] { return code_cells_of(parse_unordered_json(text)); });
  });
}

}  // namespace deepassay
