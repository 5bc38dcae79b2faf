#include "methods/acceptance/predictions.hpp"

#include <algorithm>
#include <cmath>
#include <map>
#include <set>

#include "formats/data_file.hpp"

namespace deepassay::acceptance {
namespace {

using Cells = std::vector<Names>;

Names names_of_classes(const Task& task) {
  Names names;
  for (std::size_t i = 0; i < task.named_classes(); ++i) names.push_back(task.class_name(i));
  return names;
}

[[noreturn]] void refuse_rows(std::size_t found, std::size_t wanted) {
  throw InputError("it has {}, but the limits hold for a test set of {}", count_of(found, "row"),
                   wanted);
}

bool is_whole(std::string_view cell) {
  return !cell.empty() && cell.find_first_not_of("-0123456789") == std::string_view::npos;
}

/// Reads the cells of a table of answers, which are numbers, truth values or the names of classes.
class AnswerCells {
 public:
  AnswerCells(const Csv& table, const Task& task) : table_(table) {
    for (const std::string& name : task.class_names) classes_.emplace(name, classes_.size());
  }

  bool is_class_word(const std::string& cell) const {
    return classes_.contains(cell) && !table_.number(cell);
  }

  std::optional<double> value_of(const std::string& cell) const {
    if (is_class_word(cell)) return classes_.at(cell);
    const std::string word = to_lower(cell);
    return word == "true" || word == "false" ? static_cast<double>(word == "true")
                                             : table_.number(cell);
  }

 private:
  const Csv& table_;
  std::map<std::string, double> classes_;
};

/// A header such as "0,1,2" looks like data, so the number of rows and the next row help to tell.
bool has_header(const AnswerCells& reader, const Cells& cells, const Task& task, std::size_t rows) {
  if (cells.size() < 2) return false;
  const Names& first = cells[0];
  const auto is_name = [&](const std::string& cell) {
    return !reader.value_of(cell) || (first.size() > 1 && reader.is_class_word(cell));
  };
  for (std::size_t column = 0; column < first.size(); ++column) {
    if (is_name(first[column]) && !is_name(cells[1][column])) return true;
  }
  const bool has_fraction = !task.is_regression() && reader.value_of(cells[1].back()) &&
                            cells[1].back().find_first_of(".,") != std::string::npos;
  const bool are_names = first.back() == std::to_string(first.size() - 1) ||
                         (first.size() > 1 && first == task.class_names);
  return std::ranges::all_of(first, is_whole) && are_names &&
         (cells.size() == rows + 1 || has_fraction);
}

/// Leaves out the columns of remarks, and those of ids, whose whole numbers all differ.
std::vector<std::size_t> columns_of_values(const AnswerCells& reader, const Cells& cells,
                                           const Task& task) {
  std::vector<std::size_t> columns = index_range(0, cells[0].size());
  std::erase_if(columns, [&](std::size_t column) {
    return std::ranges::none_of(
        cells, [&](const Names& row) { return reader.value_of(row[column]).has_value(); });
  });
  // The answers themselves may look so, in a regression or with one input of each class.
  const std::size_t fewest =
      task.is_regression() ? task.outputs : static_cast<std::size_t>(cells.size() <= task.classes);
  for (auto column = columns.begin(); column != columns.end() && columns.size() > fewest;) {
    std::set<double> seen;
    const bool holds_ids = cells.size() > 2 && std::ranges::all_of(cells, [&](const Names& row) {
                             const double value = reader.value_of(row[*column]).value_or(0.5);
                             return value == std::floor(value) && seen.insert(value).second;
                           });
    column = holds_ids ? columns.erase(column) : std::next(column);
  }
  if (columns.empty()) throw InputError("none of its columns holds scores or classes");
  return columns;
}

/// Returns the columns that hold the answers.
std::vector<std::size_t> answer_columns(const Names& header, std::vector<std::size_t> of_values,
                                        const Task& task) {
  std::vector<std::size_t> columns;
  for (const std::string& name : names_of_classes(task)) {
    const auto found = std::ranges::find(header, name);
    if (found != header.end()) columns.push_back(found - header.begin());
  }
  if (columns.empty() || columns.size() != task.named_classes()) return of_values;
  if (const auto moved = std::ranges::is_sorted_until(columns); moved != columns.end()) {
    throw InputError(
        "its classes are in another order than those of the limits: {} comes before {}. Put the "
        "columns in the order of 'class_names' in the criteria",
        quote(header[*moved]), quote(header[*std::prev(moved)]));
  }
  return columns;
}

Array read_answer_table(const Csv& table, const Task& task, std::size_t rows) {
  Cells cells;
  table.for_each_row([&](const CsvRow& row) {
    Names& own = cells.emplace_back();
    for (const std::string_view cell : row.cells) own.emplace_back(trim(cell));
    return true;
  });
  const AnswerCells reader(table, task);
  Names header;
  if (has_header(reader, cells, task, rows)) {
    header = cells.front();
    cells.erase(cells.begin());
  }
  if (cells.size() != rows) refuse_rows(cells.size(), rows);
  const std::vector<std::size_t> columns =
      answer_columns(header, columns_of_values(reader, cells, task), task);
  std::vector<float> values;
  for (std::size_t row = 0; row < rows; ++row) {
    for (const std::size_t column : columns) {
      const std::string& cell = cells[row][column];
      const std::optional<double> value = reader.value_of(cell);
      if (!value) {
        throw InputError("row {} has {} in column {}, which is neither a number nor a class",
                         row + 1, quote(cell), column + 1);
      }
      if (columns.size() > 1 && reader.is_class_word(cell))
        throw InputError(
            "column {} holds classes, and others hold more; keep either the classes or the scores",
            column + 1);
      values.push_back(static_cast<float>(*value));
    }
  }
  return {{static_cast<std::int64_t>(rows), std::ssize(columns)}, std::move(values)};
}

bool is_class_index(const Task& task, float value) {
  return value >= 0 && value < static_cast<float>(task.named_classes()) &&
         value == std::floor(value);
}

/// Classes may be named by numbers, such as -1 and 1. Returns nothing unless all values are such.
std::optional<std::vector<float>> by_class_name(const Task& task, std::vector<float> values) {
  std::map<std::string, float> indices;
  for (const std::string& name : task.class_names) indices.emplace(name, indices.size());
  for (float& value : values) {
    const auto found = indices.find(format_number(value));
    if (found == indices.end()) return std::nullopt;
    value = found->second;
  }
  return values;
}

/// Converts the scores of one input or pixel between logits and probabilities, and between one
/// score for two classes and two.
class ScoreForm {
 public:
  ScoreForm(const assertions::Exam& exam, bool are_probabilities)
      : wants_probabilities_(exam.gives_probabilities), are_probabilities_(are_probabilities) {
    // A linear output that is fitted to 0 and 1 is read as a probability is, also beyond those.
    if (!wants_probabilities_ && !exam.has_log_loss() && exam.task.threshold != 0)
      wants_probabilities_ = are_probabilities_ = true;
    wants_logarithms_ = !wants_probabilities_ && exam.loss.name == "negative_log_likelihood";
    is_comparable_ = exam.has_log_loss() || wants_probabilities_ == are_probabilities_;
  }

  /// Only a loss of probabilities says how they correspond to logits.
  bool is_comparable() const { return is_comparable_; }

  void convert(std::vector<double> scores, std::span<float> out) const {
    if (are_probabilities_ != wants_probabilities_ || wants_logarithms_ ||
        scores.size() != out.size()) {
      if (!are_probabilities_) to_probabilities(scores);
      if (scores.size() != out.size())
        scores =
            scores.size() == 1 ? std::vector{1 - scores[0], scores[0]} : std::vector{scores[1]};
      if (!wants_probabilities_) to_logits(scores);
    }
    std::ranges::transform(scores, out.begin(), [](double x) { return static_cast<float>(x); });
  }

 private:
  static void to_probabilities(std::vector<double>& scores) {
    const double top = scores.size() == 1 ? std::max(0.0, scores[0]) : std::ranges::max(scores);
    double sum = scores.size() == 1 ? std::exp(-top) : 0;
    for (double& score : scores) sum += score = std::exp(score - top);
    for (double& score : scores) score /= sum;
  }

  static void to_logits(std::vector<double>& scores) {
    // Keras clips probabilities to this too.
    const auto logarithm = [](double x) { return std::log(std::max(x, 1e-7)); };
    for (double& score : scores)
      score = logarithm(score) - (scores.size() == 1 ? logarithm(1 - score) : 0);
  }

  bool wants_probabilities_;
  bool are_probabilities_;
  bool wants_logarithms_ = false;
  bool is_comparable_ = false;
};

/// An input has one decision, or one for each label or pixel, and each has some scores.
struct ScoreLayout {
  std::size_t decisions = 1;
  std::size_t scores = 1;
  bool is_by_score = false;

  static ScoreLayout of(const Task& task) {
    return {task.target_width(), task.outputs / task.target_width(), task.masks.channels_first};
  }
  std::size_t index(std::size_t decision, std::size_t score) const {
    const std::size_t own = decision % decisions;
    return ((decision - own) * scores) +
           (is_by_score ? (score * decisions) + own : (own * scores) + score);
  }
};

/// Turns one class for each decision into scores that are sure of it.
std::vector<float> sure_scores(const Task& task, std::vector<float> classes, ScoreLayout& layout) {
  const auto is_index = [&](float value) { return is_class_index(task, value); };
  classes = by_class_name(task, classes).value_or(classes);
  if (!std::ranges::all_of(classes, is_index)) {
    throw InputError(
        "it has one number where there are {} classes, and {} is none of them; give a score for "
        "each class",
        task.named_classes(), format_number(*std::ranges::find_if_not(classes, is_index)));
  }
  layout.scores = task.named_classes();
  std::vector<float> scores(classes.size() * layout.scores);
  for (std::size_t i = 0; i < classes.size(); ++i)
    scores[layout.index(i, static_cast<std::size_t>(classes[i]))] = 1;
  return scores;
}

ScoreLayout layout_of(const Array& predictions, const Task& task) {
  ScoreLayout given = ScoreLayout::of(task);
  const std::size_t width = predictions.size() / predictions.rows();
  given.scores = width / given.decisions;
  const std::size_t classes = task.is_multilabel ? 1 : task.named_classes();
  if (width % given.decisions != 0 || (given.scores != 1 && given.scores != classes)) {
    throw InputError("it has {} for each input, but the limits are for {} with {}",
                     count_of(width, "number"), task.summary(), count_of(task.outputs, "output"));
  }
  const Shape& shape = predictions.shape();
  if (task.is_segmentation() && shape.size() > 2 && shape[1] != shape.back())
    given.is_by_score = std::cmp_equal(shape[1], given.scores);
  return given;
}

}  // namespace

Array read_rows(const Path& file, const Task& task, std::size_t rows) {
  const DataFile opened = DataFile::open(file);
  if (opened.format == DataFile::Format::csv) {
    return naming_errors(file.string(), [&] {
      return read_answer_table(opened.table({.header = false}), task, rows);
    });
  }
  Array values = read_array(file);
  if (values.rows() != rows)
    naming_errors(file.string(), [&] { refuse_rows(values.rows(), rows); });
  return values;
}

std::vector<float> targets_from(const Array& labels, const assertions::Criteria& criteria) {
  const Task& task = criteria.exam.task;
  std::vector<float> targets = labels.to_floats();
  if (task.is_classification() && targets.size() == labels.rows() * task.classes) {
    std::vector<float> classes;
    for (std::size_t first = 0; first < targets.size(); first += task.classes) {
      classes.push_back(static_cast<float>(
          task.predicted_class(std::span(targets).subspan(first, task.classes))));
    }
    targets = std::move(classes);
  }
  const auto difference = [&](const std::vector<float>& own) {
    return criteria.test_set.difference_of(own, task.target_width());
  };
  if (difference(targets).empty()) return targets;
  if (auto named = by_class_name(task, targets); named && difference(*named).empty()) return *named;
  throw InputError(
      "these are not the labels of the test set that the limits hold for: {}. Give that set's "
      "exact labels, and do not shuffle it",
      difference(targets));
}

Answers answers_from(const Array& predictions, const assertions::Exam& exam) {
  const Task& task = exam.task;
  std::vector<float> values = predictions.to_floats();
  if (task.is_regression()) {
    if (values.size() == exam.targets.size()) return {std::move(values)};
    throw InputError("it has {} for each input, but the limits are for {}",
                     count_of(values.size() / exam.rows(), "number"),
                     count_of(task.outputs, "output"));
  }
  ScoreLayout given = layout_of(predictions, task);
  const bool has_many_classes = !task.is_multilabel && task.named_classes() > 2;
  const bool is_named = !task.is_multilabel && by_class_name(task, values).has_value();
  if (given.scores == 1 && (has_many_classes || is_named))
    values = sure_scores(task, std::move(values), given);
  const bool are_probabilities =
      std::ranges::all_of(values, [](float x) { return x >= 0 && x <= 1 + 1e-4; });
  const ScoreForm form(exam, are_probabilities);
  Answers answers{std::vector<float>(exam.rows() * task.outputs),
                  form.is_comparable() &&
                      std::ranges::any_of(values, [](float x) { return x != 0 && x != 1; })};
  const ScoreLayout wanted = ScoreLayout::of(task);

  std::vector<double> scores(given.scores);
  std::vector<float> converted(wanted.scores);
  for (std::size_t decision = 0; decision < exam.targets.size(); ++decision) {
    for (std::size_t i = 0; i < scores.size(); ++i) scores[i] = values[given.index(decision, i)];
    form.convert(scores, converted);
    for (std::size_t i = 0; i < converted.size(); ++i)
      answers.outputs[wanted.index(decision, i)] = converted[i];
  }
  return answers;
}

void require_class_order(const assertions::Exam& exam, const Outcomes& outcomes) {
  // Two small classes that are alike can be taken for each other by chance.
  constexpr std::size_t fewest_rows = 20;
  if (!exam.task.is_classification() || !outcomes.finite) return;
  std::map<std::size_t, std::map<std::size_t, std::size_t>> counts;
  std::vector<std::size_t> sizes(exam.task.classes);
  for (std::size_t row = 0; row < exam.rows(); ++row) {
    const auto label = static_cast<std::size_t>(exam.targets[row]);
    ++counts[label][outcomes.classes[row]];
    ++sizes[label];
  }
  std::map<std::size_t, std::size_t> taken_for;
  std::vector<std::size_t> claims(sizes.size());
  for (const auto& [label, answers] : counts) {
    for (const auto& [answer, count] : answers) {
      if (2 * count <= sizes[label]) continue;
      ++claims[answer];
      if (answer != label) taken_for[label] = answer;
    }
  }
  Names examples;
  std::size_t rows = 0;
  for (const auto& [label, answer] : taken_for) {
    if (claims[answer] > 1 || !taken_for.contains(answer)) continue;
    rows += sizes[label];
    examples.push_back(fmt::format("{} for {}", quote(exam.task.class_name(label)),
                                   quote(exam.task.class_name(answer))));
  }
  if (rows < fewest_rows || examples.size() < 2 || 2 * examples.size() < taken_for.size()) return;
  examples.resize(std::min<std::size_t>(examples.size(), 3));
  throw InputError(
      "its classes are in another order than those of the limits: it mostly takes {}. Put its "
      "outputs in the test set's order, or see whether it was trained on swapped labels",
      join_words(examples));
}

}  // namespace deepassay::acceptance
