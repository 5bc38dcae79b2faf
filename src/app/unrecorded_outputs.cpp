#include "app/unrecorded_outputs.hpp"

#include <algorithm>
#include <array>
#include <set>

#include "app/commands/commands.hpp"
#include "app/publish.hpp"
#include "app/registry.hpp"
#include "core/outputs.hpp"
#include "methods/localization/deepfault_tool.hpp"
#include "methods/mutation/result.hpp"
#include "methods/probabilistic/method.hpp"
#include "training/runners/slurm/ledger.hpp"

namespace deepassay::app {
namespace {

/// Files that are ours if the result of this kind lies beside them.
struct Companion {
  std::string_view kind;
  std::string_view pattern;
  std::string_view start;
  /// If this is set, the folder's usual name proves the files ours even without the result.
  bool stands_alone = false;
};

constexpr std::string_view any_kind = "any";
constexpr std::string_view zip_start = "PK";
constexpr std::string_view png_start = "\x89PNG";

constexpr std::array companions{
    Companion{"run", "junit.xml",
              "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<testsuites name=\"deepassay\">", true},
    Companion{"run", "summary.md", "## deepassay: ", true},
    Companion{"run", "baseline.json", "{\n \"format_version\": 1,\n \"kind\": \"baseline\"", true},
    Companion{"mutation", "metrics/results_model_*.csv", "metric,better\n", true},
    Companion{any_kind, "metrics.csv", evaluation_header, true},
    Companion{"metamorphic", "metamorphic_curves.csv", "relation,variant,seed,step,loss\n", true},
    Companion{"localization_experiment", "localization_experiment.csv", localization::runs_header},
    Companion{"localization", "experiment_results/*/SN*/*_SN*.csv", ""},
    Companion{"localization", "experiment_results/selected_inputs/*_SN*.txt", ""},
    Companion{"strengthening", "strengthening/*.npz", zip_start},
    Companion{"strengthening", "strengthening/*.csv", "source_row,label"},
    Companion{"reduction", "reduction/reduced*.npz", zip_start},
    Companion{"reduction", "reduction/reduced*.csv", "source_row,label"},
    Companion{"repair", "repair/repaired*", ""},
    Companion{"dissertation", "results/*/*/?_score/*/original_scores.*", "", true},
    Companion{"dissertation", "results/*/*/?_score/*/mutant_score_mutated0*", "", true},
    Companion{"dissertation", "results/*/*/?_score/*/stats.csv", "", true},
    Companion{"dissertation", "results/analysis/*/?_score/mutation_scores_*.csv", "Mutation,Test",
              true}};

/// Pairs each kind of result with the folder that holds its failing inputs.
constexpr std::array<std::pair<std::string_view, std::string_view>, 4> failure_folders{
    {{"generation", "generation"},
     {"map", "exploration"},
     {"localization", "localization"},
     {"metamorphic", "metamorphic/*"}}};

bool is_page(const Path& file) {
  return is_unrecorded_like(file, "<!doctype html>") &&
         start_of(file).find("<title>deepassay: ") != std::string::npos;
}

bool is_result(const Path& file, std::string_view kind) {
  return is_unrecorded_like(file,
                            fmt::format("{{\n  \"format_version\": 1,\n  \"kind\": \"{}\"", kind));
}

class UnrecordedFinder {
 public:
  explicit UnrecordedFinder(const Path& folder)
      : folder_(folder),
        has_usual_name_((absolute(folder / ".") / "").lexically_normal().parent_path().filename() ==
                        "deepassay-out") {}

  /// The results come last, so that a command which is killed halfway finds the rest again.
  std::vector<Path> find() && {
    for (const ResultKind& kind : result_kinds()) {
      if (!kind.page.empty()) find_result(kind);
    }
    if (is_result(folder_ / "training.json", "training")) add_result("training");
    for (const Path& result : files_matching(folder_, "stats-*.json")) {
      if (!is_result(result, "stats")) continue;
      results_.push_back(result);
      for (const Path& file : probabilistic::files_of_stats(result))
        add(file, file.extension() == ".svg" ? "<svg" : npy_start);
    }
    for (const Companion& companion : companions) {
      if (kinds_.contains(companion.kind) || (companion.stands_alone && has_usual_name_))
        add_matches(companion.pattern, companion.start);
    }
    for (const auto& [kind, place] : failure_folders) {
      if (!kinds_.contains(kind)) continue;
      add_matches(Path(place) / "failures.npz", zip_start);
      add_matches(Path(place) / "failures.csv", "seed_row,label,predicted");
      add_matches(Path(place) / "png/failure_*_from_*.png", png_start);
      add_matches(Path(place) / "png/*/failure_*_from_*.png", png_start);
    }
    files_.insert(files_.end(), results_.begin(), results_.end());
    return std::move(files_);
  }

 private:
  void add(const Path& file, std::string_view start) {
    if (is_unrecorded_like(file, start)) files_.push_back(file);
  }

  void add_matches(const Path& pattern, std::string_view start) {
    for (const Path& file : files_matching(folder_, pattern)) add(file, start);
  }

  void add_result(std::string_view kind) {
    kinds_.insert({kind, any_kind});
    // The working folder may hold the dissertation tool's results, which look like our exports.
    std::error_code ignored;
    if (kind == "mutation" && !equivalent(folder_ / ".", Path("."), ignored))
      kinds_.insert("dissertation");
    results_.push_back(folder_ / fmt::format("{}.json", kind));
  }

  void find_result(const ResultKind& kind) {
    const Path file = folder_ / fmt::format("{}.json", kind.name);
    const bool has_page = is_page(folder_ / kind.page);
    // People copy a campaign elsewhere to keep it as a baseline, and then it comes alone.
    const bool may_be_a_copy = kind.page == "report.html" && !has_page && !has_usual_name_;
    const bool has_result = is_result(file, kind.name) && !may_be_a_copy;
    if (has_page && (has_result || has_usual_name_)) files_.push_back(folder_ / kind.page);
    if (!has_result) return;
    add_result(kind.name);
    try {
      reading_result(file, [&] { find_rendered_files(kind, cluster::read_record(file)); });
    } catch (const InputError&) {
      return;  // A damaged result cannot show that any table is ours.
    }
  }

  void find_rendered_files(const ResultKind& kind, const Json& json) {
    const std::shared_ptr<const Result> result = kind.read(json);
    OutputFiles rendered = result->files();
    rendered.merge(table_files(kind.name, json));
    for (const auto& [name, content] : rendered) {
      // The companions have stricter tests for the files whose names other tools use too.
      if (std::ranges::count(companions, name.string(), &Companion::pattern) > 0) continue;
      const std::size_t known =
          name.extension() == ".csv" ? std::min<std::size_t>(content.find('\n'), 100) : 4;
      add(folder_ / name, std::string_view(content).substr(0, known));
    }
    const auto* campaign = dynamic_cast<const mutation::MutationResult*>(result.get());
    if (campaign != nullptr && campaign->settings.compat == "dissertation")
      kinds_.insert("dissertation");
  }

  Path folder_;
  bool has_usual_name_;
  std::set<std::string_view> kinds_;
  std::vector<Path> files_;
  std::vector<Path> results_;
};

}  // namespace

bool is_unrecorded_like(const Path& file, std::string_view start) {
  std::error_code ignored;
  return is_regular_file(file, ignored) && !was_output(file) && start_of(file).starts_with(start);
}

void adopt_unrecorded_outputs(const Path& folder) {
  for (const Path& file : UnrecordedFinder(folder).find()) adopt_output(file);
}

}  // namespace deepassay::app
