#include "methods/generation/labels/review.hpp"

#include <algorithm>

#include "core/outputs.hpp"
#include "formats/csv_output.hpp"
#include "formats/image.hpp"
#include "methods/output_plan.hpp"

namespace deepassay::generation {
namespace {

// The table has all doubtful labels. These limits keep the page, the folder and the result small.
constexpr std::size_t most_labels_shown = 60;
constexpr std::size_t most_label_pictures = 500;
constexpr std::size_t most_labels_listed = 10'000;

/// Writes the table, and a picture of each image that has no file of its own. Returns the table's
/// path.
Path save_doubtful_labels(const MappedSet& mapped, std::span<const DoubtfulLabel> labels,
                          const RowExamples& examples, const Path& out_folder) {
  const MeasuredSet& measured = mapped.measured;
  const Task& task = mapped.subject().task;
  std::optional<Picture> picture = measured.spaces[0].picture;
  if (measured.context.project.stored_sets[mapped.settings().set].inputs[0].files) picture.reset();
  // A table that was reviewed stays as it is, with its pictures.
  const Path stem = free_stem(out_folder / "map/doubtful-labels", {".csv"});
  std::map<Path, std::string> files;
  std::string table = "row,label,suggested,agreement,confidence" + examples.origin_header() +
                      (picture ? ",picture\n" : "\n");
  for (const DoubtfulLabel& one : labels) {
    table +=
        fmt::format("{},{},{},{:.3g},{:.4f}{}{}", one.row, csv_text(task.class_name(one.label)),
                    csv_text(task.class_name(one.suggested)), one.agreement, one.confidence,
                    examples.origin_cells(one.row), picture ? "," : "");
    if (picture && files.size() < most_label_pictures) {
      const Path name = stem.filename() / fmt::format("row-{}.png", one.row);
      files[stem.parent_path() / name] =
          to_png(picture->pixels(stored_samples(measured.context.input(), {&one.row, 1})));
      table += name.string();
    }
    table += '\n';
  }
  for (const Path& earlier : files_matching(stem, "row-*.png")) {
    if (!files.contains(earlier)) remove_output(earlier);
  }
  std::erase_if(files, [](const auto& file) { return !is_replaceable(file.first); });
  files[Path(stem).concat(".csv")] = std::move(table);
  write_outputs(files);
  return Path(stem).concat(".csv");
}

}  // namespace

void review_labels(const MappedSet& mapped, const Outcomes& studied, const Consensus& consensus,
                   const RowExamples& examples, const Path& out_folder, MapResult& result) {
  const Subject& subject = mapped.subject();
  const Task& task = subject.task;
  const std::vector<std::size_t>& rows = mapped.measured.rows;
  std::vector<float> targets = subject.sets[mapped.settings().set].data->targets();
  Consensus::Doubts doubts = consensus.doubts(targets, rows);
  // The stored losses are those of the labels as they are.
  const Metric metric = subject.metric.name == "loss" ? Metric() : subject.metric;
  LabelReview& review = result.label_review.emplace(consensus.trainings(), doubts.labels.size(),
                                                    doubts.sure, doubts.sure_by_chance);
  review.metric_label = metric.label(task);
  review.metric = metric.of(task, targets, studied);
  for (const DoubtfulLabel& one : doubts.labels) {
    targets[one.row] = static_cast<float>(one.suggested);
    if (review.examples.size() == most_labels_shown) continue;
    review.examples.push_back(
        examples.at(std::ranges::lower_bound(rows, one.row) - rows.begin(),
                    fmt::format("labelled {}, suggested {}", task.class_name(one.label),
                                task.class_name(one.suggested))));
  }
  review.metric_if_changed = metric.of(task, targets, studied);
  review.file = save_doubtful_labels(mapped, doubts.labels, examples, out_folder);
  doubts.labels.resize(std::min(doubts.labels.size(), most_labels_listed));
  result.doubtful_labels = std::move(doubts.labels);
}

}  // namespace deepassay::generation
