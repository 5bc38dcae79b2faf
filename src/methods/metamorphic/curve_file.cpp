#include "methods/metamorphic/curve_file.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <set>

#include "formats/csv_output.hpp"
#include "formats/data_file.hpp"

namespace deepassay::metamorphic {
namespace {

/// The limit bounds the cost of the permutation test, which goes over all runs many times.
constexpr std::size_t most_runs = 10'000;

/// Recognises the columns that loggers write beside their losses.
bool is_other_measure(const std::string& column) {
  const std::string name = to_lower(column);
  const auto ends_it = [&](const char* end) { return name.ends_with(end); };
  return std::ranges::any_of(Names{"lr", "time", "acc", "accuracy", "learning_rate"},
                             [&](const std::string& word) {
                               return name == word || ends_it(("_" + word).c_str());
                             }) ||
         std::ranges::any_of(std::array{"wall time", "__min", "__max"}, ends_it);
}

class CurveReader {
 public:
  explicit CurveReader(const Csv& table)
      : table_(table),
        step_(first_of({"step", "epoch", "iteration"})),
        variant_(first_of({"variant"})),
        loss_(first_of({"test_loss", "val_loss", "validation_loss", "loss"})) {
    if (!step_ || (variant_ && !loss_) || (!variant_ && (loss_ || table.width() < 3))) {
      throw InputError(
          "it needs a header with the columns variant, step and loss, or with step and then a "
          "column for each variant; join the logs of several runs, with a column 'variant'");
    }
    std::set<std::string> names;
    for (const std::string& name : table.names()) {
      if (!name.empty() && !names.insert(to_lower(name)).second)
        throw InputError("two columns are called {}", quote(name));
      if (!variant_ && is_other_measure(name))
        throw InputError(
            "without a column 'variant', each column holds a variant's losses, and {} does not "
            "seem to; remove or rename it",
            quote(name));
    }
  }

  std::vector<CurveFamily> read() {
    table_.for_each_row([&](const CsvRow& row) {
      naming_errors(fmt::format("line {}", row.line), [&] { add_row(row); });
      return true;
    });
    if (families_.empty()) throw InputError("it has no losses");
    return families_;
  }

 private:
  std::optional<std::size_t> first_of(const Names& names) const {
    for (const std::string& name : names) {
      if (const std::optional<std::size_t> column = table_.named_column(name)) return column;
    }
    return std::nullopt;
  }

  std::string cell(const CsvRow& row, const char* name) const {
    const std::optional<std::size_t> column = table_.named_column(name);
    return column ? std::string(row.cells[*column]) : "";
  }

  double number(const CsvRow& row, std::size_t column) const {
    const std::optional<double> value = table_.number(row.cells[column]);
    if (!value) {
      throw InputError("{} has {}, not a number; {}", table_.describe_column(column),
                       quote(row.cells[column]),
                       column == step_ ? "write steps as plain digits"
                                       : "write nan for an aborted run, or remove a column that "
                                         "holds no losses");
    }
    return *value;
  }

  void add_row(const CsvRow& row) {
    if (variant_ && loss_) {
      if (row.cells[*variant_].empty()) throw InputError("its variant is empty");
      add(row, std::string(row.cells[*variant_]), *loss_);
      return;
    }
    const Names keys{"",         "step",    "epoch",        "iteration", "seed",
                     "relation", "program", "architecture", "dataset"};
    for (std::size_t column = 0; column < table_.width(); ++column) {
      const std::string& name = table_.names()[column];
      if (std::ranges::count(keys, to_lower(name)) == 0) add(row, name, column);
    }
  }

  void add(const CsvRow& row, const std::string& variant, std::size_t loss) {
    // Loggers leave the loss empty at the steps between evaluations.
    if (row.cells[loss].empty()) return;
    const double step = number(row, step_.value_or(0));
    if (!std::isfinite(step)) throw InputError("its step is not finite");
    Names parts{cell(row, "architecture"), cell(row, "dataset"), cell(row, "program")};
    std::erase(parts, "");
    const std::string program = fmt::format("{}", fmt::join(parts, "/"));
    const std::string relation = cell(row, "relation");
    const auto [place, is_new] = families_at_.emplace(Names{program, relation}, families_.size());
    if (is_new) families_.push_back({relation, program, {}});
    std::vector<LossRun>& runs = families_[place->second].runs;
    const std::string seed = cell(row, "seed");
    const auto [run, starts] =
        runs_at_.emplace(Names{program, relation, variant, seed}, runs.size());
    if (starts) runs.push_back({variant, seed, {}, {}});
    if (runs_at_.size() > most_runs) throw InputError("it has over {} runs, the limit", most_runs);
    if (!runs[run->second].held_out.emplace(step, number(row, loss)).second) {
      throw InputError(
          "{} has a second loss at step {}; tell runs apart by a column 'seed', "
          "'relation' or 'program'",
          quote(variant), format_number(step));
    }
  }

  const Csv& table_;
  std::optional<std::size_t> step_;
  std::optional<std::size_t> variant_;
  std::optional<std::size_t> loss_;
  std::vector<CurveFamily> families_;
  std::map<Names, std::size_t> families_at_;
  std::map<Names, std::size_t> runs_at_;
};

void warn_of_oddities(const CurveFamily& family, const std::string& name, Names& warnings) {
  std::set<std::size_t> lengths;
  std::map<std::string, std::string> spellings;
  for (const LossRun& run : family.runs) {
    lengths.insert(run.held_out.size());
    const std::string& first = spellings.emplace(to_lower(run.variant), run.variant).first->second;
    if (first != run.variant)
      warnings.push_back(fmt::format("{}: {} and {} count as two variants", name, quote(first),
                                     quote(run.variant)));
  }
  if (lengths.size() > 1) {
    warnings.push_back(fmt::format(
        "{}: its runs have {} to {} losses, and only the steps that all share are compared; write "
        "nan for a run that was aborted",
        name, *lengths.begin(), *lengths.rbegin()));
  }
}

}  // namespace

std::vector<CurveFamily> read_curves(const Path& path) {
  const DataFile file = DataFile::open(path);
  return naming_errors(path.string(), [&] {
    if (file.format != DataFile::Format::csv) throw InputError("it is not a CSV file");
    return CurveReader(file.table({.header = true})).read();
  });
}

std::string curves_csv(const std::map<std::string, CurveFamily>& families) {
  std::string text = "relation,variant,seed,step,loss\n";
  for (const auto& [name, family] : families) {
    for (const LossRun& run : family.runs) {
      for (const auto& [step, loss] : run.held_out) {
        text += fmt::format("{},{},{},{},{}\n", csv_text(family.relation), csv_text(run.variant),
                            csv_text(run.seed), format_number(step), csv_number(loss));
      }
    }
  }
  return text;
}

TrustedCurves::TrustedCurves(const std::optional<Path>& path) {
  if (!path) return;
  path_ = *path;
  families_ = read_curves(path_);
  for (const CurveFamily& family : families_) {
    if (family.program != families_[0].program)
      throw InputError("{}: has the curves of several programs; keep only the trusted one's",
                       path_.string());
  }
}

const CurveFamily* TrustedCurves::of(const std::string& relation) const {
  if (empty()) return nullptr;
  const auto found = std::ranges::find(families_, relation, &CurveFamily::relation);
  if (found == families_.end())
    throw InputError("{}: has no curves whose relation is {}", path_.string(), quote(relation));
  return &*found;
}

MetamorphicResult judge_curve_file(const Path& path, const CurveCriteria& criteria) {
  const std::vector<CurveFamily> families = read_curves(path);
  const TrustedCurves trusted(criteria.trusted);
  MetamorphicResult result;
  result.curves_read = path.string();
  for (const CurveFamily& family : families) {
    const auto relations = static_cast<std::size_t>(
        std::ranges::count(families, family.program, &CurveFamily::program));
    const std::string relation = family.relation.empty() ? "curves" : family.relation;
    const CheckClaim claim{
        family.program.empty() ? relation : fmt::format("{}/{}", family.program, relation),
        CheckKind::relation, "Trainings on equivalent data have like losses.",
        std::string(unstable_training_cause)};
    warn_of_oddities(family, claim.name, result.warnings);
    result.add({claim, judge_curves(family, trusted.of(family.relation), criteria,
                                    criteria.level(relations * (trusted.empty() ? 1 : 2)))});
  }
  return result;
}

}  // namespace deepassay::metamorphic
