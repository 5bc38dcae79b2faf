#include "project/program/local_code.hpp"

#include <unistd.h>

#include <algorithm>
#include <map>
#include <set>
#include <sstream>
#include <utility>

#include "core/interrupt.hpp"
#include "core/mapping.hpp"
#include "core/process/write_policy.hpp"
#include "project/program/variables.hpp"

namespace deepassay {
namespace {

namespace fs = std::filesystem;
using Words = std::set<std::string>;

/// A larger file is taken for data, so it is not worth scanning for imports and file names.
constexpr std::uintmax_t largest_read_file = 2'000'000;

bool has_ending(const Path& file, const Words& endings) {
  return endings.contains(to_lower(file.extension().string()));
}

bool is_module(const Path& file) {
  static const Words endings{".py",  ".pyx", ".so", ".r",  ".jl", ".m",    ".lua",   ".sh", ".js",
                             ".mjs", ".ts",  ".rb", ".pl", ".pm", ".java", ".class", ".jar"};
  return has_ending(file, endings);
}

/// Configuration files are scanned too, since they may name further modules, files and variables.
bool is_settings(const Path& file) {
  static const Words endings{".yaml", ".yml", ".toml", ".ini", ".cfg", ".gin"};
  return has_ending(file, endings) || file.filename() == "Makefile";
}

/// Splits text into words made of letters, digits, underscores and the characters in `also`.
Words words_in(std::string_view text, std::string_view also = "") {
  Words words;
  std::string word;
  for (const char letter : std::string(text) + " ") {
    const auto code = static_cast<unsigned char>(letter);
    if (std::isalnum(code) != 0 || code > 127 || letter == '_' ||
        also.find(letter) != std::string_view::npos) {
      word += letter;
    } else if (!word.empty()) {
      words.insert(std::exchange(word, ""));
    }
  }
  return words;
}

/// In Python only import statements load a module, unless the code imports by computed names.
Words python_imports(const std::string& text) {
  Words all = words_in(text);
  for (const char* loader : {"import_module", "__import__", "runpy", "subprocess"}) {
    if (all.contains(loader)) return all;
  }
  Words imported;
  std::istringstream lines(text);
  std::string statement;
  for (std::string line; std::getline(lines, line);) {
    if (statement.empty() && !words_in(line).contains("import")) continue;
    statement += line + " ";
    if (trim(line).ends_with('\\') ||
        std::ranges::count(statement, '(') > std::ranges::count(statement, ')'))
      continue;
    imported.merge(words_in(std::exchange(statement, "")));
  }
  imported.merge(words_in(statement));
  return imported;
}

class LocalCodeFinder {
 public:
  explicit LocalCodeFinder(const CodeSearch& search) : search_(search) {
    look_in(search.folder);
    look_in(search.folder / "src");
    std::istringstream places(search.module_path);
    for (std::string place; std::getline(places, place, ':');) look_in(search.folder / place);
    for (const std::string& word : search.words) learn(word, false);
    for (const Path& file : search.files) add(file, true);
  }

  LocalCode find() {
    for (std::size_t known = 0; known != files_.size() + folders_.size();) {
      known = files_.size() + folders_.size();
      for (const auto& [folder, entries] : folders_) {
        throw_if_interrupted();
        const bool is_imported_package =
            modules_.contains(folder.filename().string()) && exists(folder / "__init__.py");
        for (const fs::directory_entry& entry : entries) consider(entry, is_imported_package);
      }
    }
    for (const Path& file : search_.files) files_.erase(file.lexically_normal());
    LocalCode code{.files = {files_.begin(), files_.end()}};
    for (const std::string& name : variable_names()) {
      if (is_incidental(name) ? quoted_.contains(name) : names_.contains(name))
        code.variables.push_back(name);
    }
    return code;
  }

 private:
  void look_in(const Path& given) {
    std::error_code ignored;
    const Path folder = canonical(given, ignored);
    const bool is_installation = exists(folder / "pyvenv.cfg", ignored) ||
                                 exists(folder / "conda-meta", ignored) ||
                                 folder.filename() == "site-packages";
    if (folder.empty() || folder == "/" || is_installation || folders_.contains(folder)) return;
    folders_[folder] = {fs::directory_iterator(folder, ignored), {}};
  }

  void learn(const std::string& text, bool is_python) {
    names_.merge(words_in(text));
    names_.merge(words_in(text, ".-"));
    for (const std::string& word : words_in(text, "\"'")) {
      if (word.size() > 2 && word.front() == word.back() && std::ispunct(word.front()) != 0)
        quoted_.insert(word.substr(1, word.size() - 2));
    }
    modules_.merge(is_python ? python_imports(text) : words_in(text));
  }

  void add(const Path& file, bool is_given) {
    std::error_code ignored;
    if (!files_.insert(file.lexically_normal()).second) return;
    const bool is_code =
        is_module(file) || is_settings(file) || (is_given && !file.has_extension());
    if (!is_code || file_size(file, ignored) > largest_read_file) return;
    const std::string text(map_file(file).view());
    if (text.find('\0') != std::string::npos) return;
    learn(text, file.extension() == ".py");
    look_in(file.parent_path());
    const bool looks_upwards =
        text.find("../") != std::string::npos || text.find("sys.path") != std::string::npos;
    if (!looks_upwards) return;
    look_in(file.parent_path().parent_path());
    look_in(search_.folder / "..");
  }

  void consider(const fs::directory_entry& entry, bool is_in_imported_package) {
    const Path& path = entry.path();
    const std::string name = path.filename().string();
    const bool is_wanted = names_.contains(name) || (name == ".env" && names_.contains("dotenv")) ||
                           (is_module(path) && (is_in_imported_package ||
                                                modules_.contains(name.substr(0, name.find('.')))));
    if (!is_wanted || name.starts_with("deepassay") ||
        std::ranges::any_of(search_.written,
                            [&](const Path& folder) { return is_within(path, folder); }))
      return;
    std::error_code ignored;
    if (entry.is_directory(ignored)) look_in(path);
    const bool counts = is_module(path) || is_settings(path) || name == ".env" ||
                        (search_.counts_data && path.has_extension());
    if (counts && entry.is_regular_file(ignored) && access(path.c_str(), R_OK) == 0)
      add(path, false);
  }

  const CodeSearch& search_;
  std::map<Path, std::vector<fs::directory_entry>> folders_;
  std::set<Path> files_;
  /// These hold all words of the code, its quoted words, and its possible module names.
  Words names_;
  Words quoted_;
  Words modules_;
};

}  // namespace

LocalCode find_local_code(const CodeSearch& search) { return LocalCodeFinder(search).find(); }

}  // namespace deepassay
