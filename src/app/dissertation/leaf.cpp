#include "app/dissertation/leaf.hpp"

#include <algorithm>
#include <cmath>

#include "core/error.hpp"
#include "core/folder.hpp"
#include "core/interrupt.hpp"
#include "formats/bytes.hpp"
#include "formats/csv_output.hpp"
#include "formats/csv_records.hpp"
#include "formats/metric_file.hpp"
#include "stats/describe.hpp"

namespace deepassay::dissertation {
namespace {

// The limit lies far above a real stats.csv, and only keeps a wrong file from filling the memory.
constexpr std::size_t max_stats_bytes = 1'000'000'000;

LeafVerdicts judge_kills(const Path& original_file, const std::vector<Path>& mutants,
                         const stats::KillRule& rule, Names& warnings) {
  const std::vector<double> originals = read_metric_file(original_file).values;
  LeafVerdicts leaf;
  for (const Path& file : mutants) {
    const std::vector<double> values = read_metric_file(file).values;
    const stats::KillOutcome verdict =
        naming_errors(file.string(), [&] { return stats::judge(originals, values, rule); });
    if (std::ranges::count(values, 0.0) > 0 && std::ranges::count(originals, 0.0) == 0) {
      warnings.push_back(
          fmt::format("{} has a metric of 0, which is how the tool records a crash; if it is one, "
                      "remove that row",
                      file.string()));
    }
    const double p =
        rule.test == stats::Test::glm ? stats::round_decimals(verdict.p, 3) : verdict.p;
    leaf.killed.push_back(verdict.killed);
    leaf.stats += fmt::format("{},{},{},{:d}\n", csv_text(file.stem().string()), csv_number(p),
                              csv_number(std::abs(verdict.effect_size)), verdict.killed);
  }
  return leaf;
}

LeafVerdicts judge_inputs(const Path& original_file, const std::vector<Path>& mutants,
                          const stats::KillRule& rule) {
  std::vector<std::vector<double>> scores = read_input_scores(original_file);
  if (!std::ranges::all_of(scores, stats::all_finite))
    throw InputError("{}: a score of the original is not finite", original_file.string());
  const stats::InputSamples originals(std::move(scores));
  LeafVerdicts leaf;
  for (const Path& file : mutants) {
    throw_if_interrupted();
    const stats::InputSamples mutant(read_input_scores(file));
    if (mutant.inputs() != originals.inputs() ||
        std::min(mutant.instances(), originals.instances()) < 2) {
      throw InputError(
          "{}: has {} on {} inputs, and the original {} on {}; both need two or more, on the same "
          "inputs",
          file.string(), count_of(mutant.instances(), "instance"), mutant.inputs(),
          originals.instances(), originals.inputs());
    }
    auto [published, corrected] =
        naming_errors(file.string(), [&] { return stats::d_vectors(originals, mutant, rule); });
    leaf.stats += csv_text(file.stem().string()) + ",\"[";
    for (const bool bit : published) leaf.stats += bit ? "1, " : "0, ";
    leaf.stats.replace(leaf.stats.size() - 2, 2, "]\"\n");
    leaf.vectors.push_back(std::move(published));
    leaf.corrected.push_back(std::move(corrected));
  }
  return leaf;
}

LeafVerdicts parse_stats(const std::string& text, bool has_vectors) {
  LeafVerdicts leaf;
  for (CsvRecords records(text, ','); records.next();) {
    const std::string_view last = records.cells().back();
    const bool is_vector = last.starts_with('[') && last.ends_with(']') &&
                           last.find_first_not_of("[01, ]") == std::string_view::npos;
    if (records.cells().size() != (has_vectors ? 2U : 4U) ||
        (has_vectors ? !is_vector : last != "0" && last != "1")) {
      throw InputError("line {} is not {}", records.line(),
                       has_vectors ? "a name and a list of bits" : "a name, p, d and 0 or 1");
    }
    stats::DVector bits;
    for (const char letter : last) {
      if (letter == '0' || letter == '1') bits.push_back(letter == '1');
    }
    leaf.append(has_vectors ? LeafVerdicts{.vectors = {bits}} : LeafVerdicts{.killed = bits});
  }
  return leaf;
}

}  // namespace

void LeafVerdicts::append(const LeafVerdicts& other) {
  if (!vectors.empty() && !other.vectors.empty() && vectors[0].size() != other.vectors[0].size()) {
    throw InputError("its d-vectors have {} bits, but earlier ones {}; score both on one set",
                     other.vectors[0].size(), vectors[0].size());
  }
  killed.insert(killed.end(), other.killed.begin(), other.killed.end());
  vectors.insert(vectors.end(), other.vectors.begin(), other.vectors.end());
  corrected.insert(corrected.end(), other.corrected.begin(), other.corrected.end());
}

LeafVerdicts judge_leaf(const Path& folder, std::string_view criterion, const stats::KillRule& rule,
                        Names& warnings) {
  const std::string extension(extension_for(criterion));
  std::vector<Path> mutants = list_folder(folder);
  std::erase_if(mutants, [&](const Path& file) {
    return file.extension() != extension || !file.filename().string().starts_with(mutant_stem);
  });
  if (!mutants.empty()) {
    const Path original = folder / (std::string(original_stem) + extension);
    return criterion == "k_score" ? judge_kills(original, mutants, rule, warnings)
                                  : judge_inputs(original, mutants, rule);
  }
  const Path stats_file = folder / "stats.csv";
  if (!exists(stats_file)) {
    warnings.push_back(fmt::format("{} holds no mutant's scores", folder.string()));
    return {};
  }
  warnings.push_back(fmt::format("{} has only a stats.csv, whose verdicts are taken as they are",
                                 folder.string()));
  std::string text = read_file(stats_file, max_stats_bytes);
  return naming_errors(stats_file.string(), [&] {
    return parse_stats(decode_text(std::move(text)), criterion == "d_score");
  });
}

}  // namespace deepassay::dissertation
