#include "app/study/run_folders.hpp"

#include <algorithm>
#include <fstream>

#include "app/study/read_inputs.hpp"
#include "core/folder.hpp"
#include "core/hash.hpp"
#include "core/process/tool.hpp"
#include "formats/yaml.hpp"
#include "project/program/program.hpp"

namespace deepassay::study {
namespace {

constexpr std::string_view script_start = "#!/bin/sh\ncd ";

Path unused_name(const Path& path) {
  for (std::size_t number = 1;; ++number) {
    if (Path name = fmt::format("{}-{}", path.string(), number); !exists(name)) return name;
  }
}

std::string text_in(const Path& path) {
  std::ifstream file(path, std::ios::binary);
  return {std::istreambuf_iterator<char>(file), {}};
}

Path input_list(const StudyRun& run) { return run.folder / ".inputs.json"; }

bool runs_users_code(const StudyRun& run) {
  if (!run.project_folder) return false;
  const Setting project = parse_yaml(run.files.at("deepassay.yaml"), "its project");
  return project.find("program") != nullptr || project.find("extensions") != nullptr;
}

/// A folder of data often holds the project too, with its notes and logs.
bool is_no_data(const Path& entry) {
  const Names endings{".yaml", ".yml", ".py", ".sh", ".md", ".log", ".out"};
  return std::ranges::count(endings, entry.extension().string()) > 0 ||
         entry.filename() == "deepassay-out" || entry.filename() == "__pycache__";
}

}  // namespace

Names RunFolders::words(const StudyRun& run) const {
  Names all = run.words;
  for (const Names* flags : {&options_.flags, &options_.neutral_flags}) {
    for (const std::string& flag : *flags) {
      const std::string name = flag.substr(0, flag.find('='));
      const auto gives_it = [&](const std::string& word) {
        return word.substr(0, word.find('=')) == name;
      };
      if (std::ranges::none_of(run.words, gives_it)) all.push_back(flag);
    }
  }
  if (run.project_folder) {
    all.push_back("--project=" + (run.folder / "deepassay.yaml").string());
    all.push_back("--project-folder=" + run.project_folder->string());
  }
  if (runs_users_code(run))
    all.push_back(fmt::format("{}={}", list_inputs_flag, input_list(run).string()));
  all.insert(all.end(),
             {"--out=" + run.folder.string(), "--store=" + options_.store.string(), "--json"});
  return all;
}

std::string RunFolders::digest_of_input(const Path& path, int depth) {
  // The limit ends the recursion on a folder that is nested far deeper than real data are.
  constexpr int max_depth = 30;
  if (const auto known = digests_.find(path); known != digests_.end()) return known->second;
  if (depth == max_depth)
    throw InputError("{}: is nested deeper than the limit of {} folders", path.string(), max_depth);
  std::error_code ignored;
  std::string parts;
  if (!is_directory(path, ignored)) {
    parts = digest_of_path(path);
    // A model's weights lie beside its architecture.
    for (const char* ending : {".safetensors", ".h5", ".weights.h5"}) {
      if (path.extension() == ".json")
        parts += digest_of_path(Path(path).replace_extension(ending));
    }
  } else {
    for (const Path& entry : list_folder(path)) {
      if (is_no_data(entry) || equivalent(entry, options_.out, ignored) ||
          equivalent(entry, options_.store, ignored))
        continue;
      parts += entry.filename().string() + digest_of_input(entry, depth + 1);
    }
  }
  const std::string digest = digest_of(parts);
  if (depth == 0) digests_[path] = digest;
  return digest;
}

std::string RunFolders::key(const StudyRun& run) {
  Json parts = Json::array({options_.version, run.name, run.words, options_.flags, run.files});
  for (const auto& [path, is_listed] : run.inputs) {
    std::error_code ignored;
    const bool is_output = std::ranges::mismatch(run.folder, path).in1 == run.folder.end();
    if (!is_output && exists(path, ignored))
      parts.push_back(is_listed ? digest_of_path(path) : digest_of_input(path, 0));
  }
  return digest_of(to_text(parts));
}

bool RunFolders::prepare(const StudyRun& run, const std::string& key) const {
  Names command = words(run);
  command.insert(command.begin(), options_.program.string());
  const std::string text = fmt::format(
      "{}{} || exit 3\nrm -f status\n{} > result.json 2> log.txt\n"
      "status=$?\necho {} $status > status\nexit $status\n",
      script_start, shell_words({run.folder.string()}), shell_words(command), key);
  if (text_in(script(run)) == text) return true;
  const Path shelf = options_.out / "superseded";
  const std::string earlier = text_in(run.folder / "status").substr(0, key.size());
  // A later part must not take an outdated run's files for this one's.
  if (exists(script(run))) {
    const bool is_done = earlier.size() == key.size() && !outcome(run, earlier).result.is_null();
    const Path place = shelf / (is_done ? as_file_name(earlier) : "unfinished");
    create_directories(shelf);
    if (exists(place)) rename(place, unused_name(place));
    rename(run.folder, place);
  }
  if (exists(shelf / key)) {
    create_directories(run.folder.parent_path());
    rename(shelf / key, run.folder);
    if (is_up_to_date(run, key)) return false;
  }
  // This stub marks the folder as ours, but as unprepared, in case we are stopped in between.
  write_atomically(script(run), script_start);
  for (const auto& [name, content] : run.files) write_atomically(run.folder / name, content);
  write_atomically(script(run), text);
  return true;
}

void RunFolders::require_own_folder(const StudyRun& run) {
  std::error_code ignored;
  const std::string text = text_in(script(run));
  const bool is_ours = text == script_start || (text.starts_with(script_start) &&
                                                text.ends_with("> status\nexit $status\n"));
  if (is_ours || !exists(run.folder, ignored) ||
      (is_directory(run.folder, ignored) && list_folder(run.folder).empty()))
    return;
  throw InputError(
      "{}: holds files that no study wrote, which would be lost; move it away, or choose another "
      "--out",
      run.folder.string());
}

bool RunFolders::is_up_to_date(const StudyRun& run, const std::string& key) {
  if (outcome(run, key).result.is_null()) return false;
  if (!runs_users_code(run) || are_listed_inputs_unchanged(input_list(run))) return true;
  // Otherwise the old result would still count if the next attempt were lost before it began.
  remove(run.folder / "status");
  return false;
}

RunEnding RunFolders::outcome(const StudyRun& run, const std::string& key) {
  const std::string status = text_in(run.folder / "status");
  if (!status.starts_with(key)) return {.failure = "it did not end"};
  const Json result = Json::parse(text_in(run.folder / "result.json"), nullptr, false);
  if (result.is_object() && (status == key + " 0\n" || status == key + " 1\n")) return {result};
  if (result.contains("error")) return {.failure = result.at("error")};
  return {.failure = fmt::format("exit status {}: {}", last_line(status.substr(key.size())),
                                 last_line(text_in(run.folder / "log.txt")))};
}

}  // namespace deepassay::study
