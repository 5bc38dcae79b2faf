#include "methods/probabilistic/metric_files.hpp"

#include <algorithm>
#include <set>

#include "core/error.hpp"
#include "core/folder.hpp"
#include "formats/metric_file.hpp"
#include "formats/metric_names.hpp"

namespace deepassay::probabilistic {
namespace {

constexpr std::string_view prefix = "results_";
constexpr std::string_view original_ending = "_original";
constexpr std::string_view mutant_mark = "_mutated0_MP";

/// Returns a file's name without the ending that marks DeepCrime's own instances.
std::string stem_of(const Path& file) {
  const std::string stem = file.stem().string();
  return stem.ends_with("_dc") ? stem.substr(0, stem.size() - 3) : stem;
}

/// Reads the subject from a name such as results_SUBJECT_original.
std::optional<std::string> subject_of(const Path& original) {
  const std::string stem = stem_of(original);
  const std::size_t fixed = prefix.size() + original_ending.size();
  if (!stem.starts_with(prefix) || !stem.ends_with(original_ending) || stem.size() <= fixed)
    return std::nullopt;
  return stem.substr(prefix.size(), stem.size() - fixed);
}

bool is_of_subject(const Path& file, const Path& original) {
  const std::optional<std::string> subject = subject_of(original);
  return subject && stem_of(file).starts_with(fmt::format("{}{}_", prefix, *subject));
}

/// Reads the parts of a name such as results_SUBJECT_OPERATOR_mutated0_MP_PARAMETER.
PoolPair name_pair(const Path& original, const Path& mutant) {
  const std::string subject = subject_of(original).value_or("model");
  PoolPair named{as_file_name(subject), "mutants", mutant.stem().string(), original, mutant};
  std::error_code ignored;
  if (equivalent(original, mutant, ignored)) return named.original_against_itself();
  if (!is_of_subject(mutant, original)) return named;
  const std::string rest = stem_of(mutant).substr(prefix.size() + subject.size() + 1);
  const std::size_t mark = rest.find(mutant_mark);
  if (mark == 0 || mark == std::string::npos) return named;
  named.operator_name = rest.substr(0, mark);
  named.parameter = rest.substr(std::min(rest.size(), mark + mutant_mark.size() + 1));
  return named;
}

std::vector<Path> metric_files_in(const Path& folder) {
  std::vector<Path> files = list_folder(folder);
  std::erase_if(files, [](const Path& file) {
    const Names endings{".csv", ".tsv", ".txt", ".npy", ".json"};
    return std::ranges::count(endings, to_lower(file.extension().string())) == 0 ||
           file.filename() == "stats.csv" ||
           (file.filename().string().starts_with("stats-") && file.extension() == ".json");
  });
  if (files.empty())
    throw InputError("{}: holds no csv, tsv, txt, npy or json file", folder.string());
  return files;
}

bool is_original(const Path& file) {
  return to_lower(file.stem().string()).find("original") != std::string::npos;
}

Path original_for(const Path& mutant, std::vector<Path> originals) {
  if (originals.size() == 1 && !subject_of(originals[0])) return originals[0];
  std::erase_if(originals, [&](const Path& original) {
    return !is_of_subject(mutant, original) ||
           original.stem().string().ends_with("_dc") != mutant.stem().string().ends_with("_dc");
  });
  if (originals.empty()) {
    throw InputError(
        "{}: its original cannot be told. Keep one file with 'original' in its name in the folder, "
        "or name the original's file before the folder",
        mutant.string());
  }
  return std::ranges::max(originals, {}, [](const Path& file) { return stem_of(file).size(); });
}

std::vector<PoolPair> name_folder(const Path& folder) {
  std::vector<Path> originals;
  std::vector<Path> mutants;
  for (const Path& file : metric_files_in(folder))
    (is_original(file) ? originals : mutants).push_back(file);
  std::vector<PoolPair> named;
  named.reserve(mutants.size());
  for (const Path& mutant : mutants)
    named.push_back(name_pair(original_for(mutant, originals), mutant));
  return named;
}

std::vector<PoolPair> name_files(const std::vector<Path>& paths) {
  if (paths.size() == 1 && is_directory(paths[0])) return name_folder(paths[0]);
  if (paths.size() == 1 || is_directory(paths[0]))
    throw InputError("give the original's metric file and then a mutant's, or one folder of them");
  std::vector<PoolPair> named;
  for (const Path& path : std::span(paths).subspan(1)) {
    const bool is_folder = is_directory(path);
    for (const Path& file : is_folder ? metric_files_in(path) : std::vector{path}) {
      const PoolPair pair = name_pair(paths[0], file);
      if (!is_folder || !pair.is_original()) named.push_back(pair);
    }
  }
  return named;
}

/// A word before the values is their name only if something else says so too.
void check_name(const MetricFile& file, const Path& path, const MetricFile& other) {
  const std::string name = to_lower(file.unusual_name);
  if (name.empty() || name == to_lower(other.name) || name == to_lower(path.stem().string()) ||
      (names_a_loss(name) && (other.lower_is_better || names_a_loss(other.name))))
    return;
  throw InputError(
      "{}: {} before its values may be their name, or an instance that failed. If it is a name, "
      "use it in all files or remove it; if not, write nan for an instance that diverged, or "
      "leave it out",
      path.string(), quote(file.unusual_name));
}

/// In a folder, a file that cannot be read does not stop the others.
std::optional<MetricFile> read_mutant(const Path& path, const MetricFile& original,
                                      const FileRequest& request, MetricFiles& found) {
  try {
    MetricFile file = read_metric_file(path, request.column);
    check_name(file, path, original);
    return file;
  } catch (const InputError& error) {
    if (!found.from_folder) throw;
    found.unread.emplace_back(error.what());
    return std::nullopt;
  }
}

void keep_operators(std::vector<PoolPair>& mutants, const Names& wanted) {
  std::set<std::string> found;
  for (const PoolPair& mutant : mutants) found.insert(mutant.operator_name);
  for (const std::string& name : wanted) {
    if (!found.contains(name))
      throw InputError("{}", unknown_name("operator", name, {found.begin(), found.end()}));
  }
  std::erase_if(mutants, [&](const PoolPair& mutant) {
    return !wanted.empty() && std::ranges::count(wanted, mutant.operator_name) == 0;
  });
}

}  // namespace

std::string PoolPair::id() const {
  if (is_original()) return subject + "_original";
  return fmt::format("{}_{}{}{}", subject, operator_name, parameter.empty() ? "" : "_", parameter);
}

std::string PoolPair::label() const {
  if (is_original()) return pools.same ? "original (same)" : "original";
  return operator_name == "mutants" ? parameter
                                    : std::string(trim(operator_name + " " + parameter));
}

PoolPair PoolPair::original_against_itself() const {
  return {subject,
          "",
          "",
          original_file,
          original_file,
          stats::Pools{pools.originals, pools.originals, pools.same}};
}

MetricFiles MetricFiles::read(const FileRequest& request) {
  MetricFiles found{name_files(request.paths), is_directory(request.paths.back())};
  keep_operators(found.mutants, request.operators);
  if (found.mutants.empty())
    throw InputError("{}: holds no mutant's metric file", request.paths.back().string());
  std::set<std::string> ids;
  for (PoolPair& mutant : found.mutants) {
    if (!ids.insert(mutant.id()).second) {
      throw InputError("{}: another file is also the mutant {}; rename or remove one",
                       mutant.mutant_file.string(), quote(mutant.label()));
    }
    const bool is_edited =
        mutant.operator_name == "neurons_freezing" || mutant.operator_name == "weights_fuzzing";
    mutant.pools.same = request.same || (is_edited && found.from_folder);
    const MetricFile original = read_metric_file(mutant.original_file, request.column);
    const bool is_doubtful = to_lower(original.unusual_name) == "error";
    if (is_doubtful) found.named_error = mutant.original_file;
    const bool lower_is_better =
        original.lower_is_better || (names_a_loss(original.name) && !is_doubtful);
    if (&mutant != found.mutants.data() && lower_is_better != found.lower_is_better)
      throw InputError("{}: its metric runs the other way than another's",
                       mutant.original_file.string());
    found.lower_is_better = lower_is_better;
    const std::optional<MetricFile> own = read_mutant(mutant.mutant_file, original, request, found);
    if (!own) continue;
    check_name(original, mutant.original_file, *own);
    mutant.pools.originals = original.values;
    mutant.pools.mutants = own->values;
    if (is_edited && !mutant.pools.same) {
      found.warnings.push_back(
          fmt::format("{} edits trained originals, so it probably needs --same", mutant.label()));
    }
  }
  std::erase_if(found.mutants,
                [](const PoolPair& mutant) { return mutant.pools.originals.empty(); });
  if (found.mutants.empty())
    throw InputError("{}", found.unread.empty() ? "the original has no values" : found.unread[0]);
  return found;
}

std::vector<PoolPair> MetricFiles::originals() const {
  std::vector<PoolPair> rows;
  std::set<std::pair<Path, bool>> seen;
  for (const PoolPair& mutant : mutants) {
    if (seen.emplace(mutant.original_file, mutant.pools.same).second)
      rows.push_back(mutant.original_against_itself());
  }
  return rows;
}

}  // namespace deepassay::probabilistic
