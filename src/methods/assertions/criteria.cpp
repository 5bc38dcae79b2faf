#include "methods/assertions/criteria.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <iterator>
#include <map>
#include <sstream>

#include "core/registry.hpp"
#include "formats/bytes.hpp"
#include "formats/json_file.hpp"

namespace deepassay::assertions {
namespace {

constexpr int criteria_version = 1;

/// Only the file has these fields, and not a campaign's result, which holds the criteria too.
struct CriteriaHeading {
  int version = criteria_version;
  std::string kind = "acceptance";

  void declare(Fields& fields) {
    fields("format_version", version, "");
    fields.added("kind", kind, "");
  }
};

struct CriteriaFile {
  CriteriaHeading heading;
  Criteria criteria;

  void declare(Fields& fields) {
    heading.declare(fields);
    criteria.declare(fields);
  }
};

void require_consistent(const Criteria& criteria) {
  const Task& task = criteria.exam.task;
  const auto require = [](bool holds, std::string_view part) {
    if (!holds) throw InputError("its {} is damaged; take the file from a campaign again", part);
  };
  const std::size_t scores = task.is_segmentation() ? task.masks.classes : task.classes;
  const std::size_t pixels = task.is_segmentation() ? task.masks.pixels() : 1;
  const bool has_outputs =
      task.outputs == scores * pixels || (scores == 2 && task.outputs == pixels);
  require(task.outputs > 0 && pixels > 0 && scores != 1 && scores <= max_classes &&
              (scores == 0 || has_outputs) && (task.steps == 0 || task.outputs % task.steps == 0),
          "'exam'");
  const Metric& metric = criteria.exam.metric;
  const std::string_view parameter = metric.type().parameter;
  const bool is_step = parameter == "step";
  const auto parts = static_cast<double>(is_step ? task.steps + 1 : task.named_classes());
  require(metric.type().is_for(task.kind()) &&
              ((parameter != "class" && !is_step) ||
               (metric.parameter >= (is_step ? 1 : 0) && metric.parameter < parts)),
          "'exam'");
  require(criteria.test_set.inputs > 0, "'test_set'");
  require(!criteria.labels ||
              criteria.test_set.difference_of(criteria.kept_labels(), task.target_width()).empty(),
          "'labels'");
  if (criteria.assertions.empty() && !criteria.for_each_class)
    throw InputError("it has no assertion, so every model would pass");
}

Limit limit_of(const WrittenAssertion& written, const Family& family) {
  const std::optional<double>& own = family.lower_is_better ? written.at_most : written.at_least;
  if (!own || std::isnan(*own) || (written.at_most && written.at_least)) {
    throw InputError("the assertion {} needs a number as '{}', and no other limit",
                     quote(written.name), family.lower_is_better ? "at_most" : "at_least");
  }
  return {*own, written.healthy};
}

void read_family(const WrittenFamily& written, std::vector<std::optional<Limit>>& limits) {
  for (const std::size_t size :
       {written.limits.size(), written.healthy_from.size(), written.healthy_to.size()}) {
    if (size != limits.size()) {
      throw InputError("each list of {} needs {} entries; null leaves a limit out",
                       quote(written.name), limits.size());
    }
  }
  for (std::size_t part = 0; part < limits.size(); ++part) {
    if (const std::optional<double>& limit = written.limits[part])
      limits[part] = {*limit, {written.healthy_from[part], written.healthy_to[part]}};
  }
}

}  // namespace

void WrittenAssertion::declare(Fields& fields) {
  fields("name", name, "The measure");
  fields.if_present("at_most", at_most, "The limit of an error");
  fields.if_present("at_least", at_least, "The limit of a score");
  fields("healthy", healthy, "The least and the largest value of a healthy run");
}

void WrittenFamily::declare(Fields& fields) {
  fields("name", name, "Such as \"each class's loss\"");
  fields("limits", limits, "One for each class that the test set has; null asserts nothing");
  fields("healthy_from", healthy_from, "The least value of a healthy run in each");
  fields("healthy_to", healthy_to, "The largest");
}

void WrittenExam::declare(Fields& fields) {
  fields("metric", metric.name, "The project's, or the usual one if that is your own");
  fields("metric_parameter", metric.parameter, "Its class, step or tolerance");
  fields("loss", loss.name, "The original's");
  fields("from_logits", loss.from_logits, "Whether that loss takes logits");
  fields("has_scores", has_scores, "False if the runs gave only decisions, and so have no loss");
  fields("gives_probabilities", gives_probabilities, "Whether their outputs lie from 0 to 1");
  fields("has_own_decisions", has_own_decisions, "Whether a program decides by a rule of its own");
  fields("outputs", task.outputs, "How many numbers a model gives for one input");
  fields("threshold", task.threshold, "0.5 for probabilities, and 0 for logits");
  fields("classes", task.classes, "0 unless each input has one class");
  fields("class_names", task.class_names, "Empty if they are numbered");
  fields("multilabel", task.is_multilabel, "Whether each output is a label");
  fields("steps", task.steps, "Of a forecast");
  bool has_masks = task.is_segmentation();
  if (!fields.has("mask_shape", has_masks)) return;
  fields("mask_shape", task.masks.shape, "Of a segmentation");
  fields("mask_classes", task.masks.classes, "How many a pixel can have");
  fields("channels_first", task.masks.channels_first, "Whether each class has a plane of scores");
  fields("ignored_label", task.masks.ignored_label, "Pixels with it do not count");
}

void Criteria::declare(Fields& fields) {
  fields("false_alarms", false_alarms, "At most this fraction of healthy runs should fail");
  fields("healthy_runs", healthy_runs, "How many the limits come from");
  fields("excuses_better_models", excuses_better_models,
         "Whether a model that is clearly better in the metric may break the limits on its losses");
  fields("assertions", assertions, "A model must pass all");
  fields.if_present("for_each_class", for_each_class, "The assertions on more than 50 classes");
  fields("too_unsteady", too_unsteady,
         "Measures in which healthy runs vary too much for any limit");
  fields("faults", faults, "The mutants, with the chance that one run of each is caught");
  fields("test_set", test_set, "The limits hold only for this set");
  fields("exam", exam, "How outputs are read and scored");
  fields("symptoms", symptoms, "These serve to tell which fault a model resembles");
  fields.if_present("labels", labels,
                    "The classes of a script's or a command's test set, up to 50,000");
}

void Criteria::set_limits(std::span<const Family> families, const Limits& limits) {
  for (std::size_t index = 0; index < families.size(); ++index) {
    const Family& family = families[index];
    WrittenFamily lists{family.name};
    for (std::size_t part = 0; part < family.parts.size(); ++part) {
      const std::optional<Limit>& limit = limits[index][part];
      if (!limit && family.parts.size() <= many_parts && !family.may_be_unknown)
        too_unsteady.push_back(family.parts[part]);
      if (family.parts.size() > many_parts) {
        lists.limits.push_back(limit ? std::optional(limit->value) : std::nullopt);
        lists.healthy_from.push_back(limit.value_or(Limit()).healthy[0]);
        lists.healthy_to.push_back(limit.value_or(Limit()).healthy[1]);
      } else if (limit) {
        WrittenAssertion& line = assertions.emplace_back(family.parts[part]);
        (family.lower_is_better ? line.at_most : line.at_least) = limit->value;
        line.healthy = limit->healthy;
      }
    }
    if (lists.limits.empty()) continue;
    (for_each_class ? *for_each_class : for_each_class.emplace()).push_back(std::move(lists));
  }
}

Limits Criteria::limits_of(std::span<const Family> families) const {
  Limits limits;
  Names known;
  std::map<std::string_view, std::pair<std::size_t, std::size_t>> places;
  for (const Family& family : families) {
    for (std::size_t part = 0; part < family.parts.size(); ++part) {
      places[family.parts[part]] = {limits.size(), part};
      known.push_back(family.parts[part]);
    }
    limits.emplace_back(family.parts.size());
  }
  for (const WrittenFamily& written : for_each_class.value_or(std::vector<WrittenFamily>()))
    read_family(written, limits[&get_named(families, written.name, "measure") - families.data()]);
  for (const WrittenAssertion& written : assertions) {
    const auto place = places.find(written.name);
    if (place == places.end()) throw InputError("{}", unknown_name("measure", written.name, known));
    const auto [index, part] = place->second;
    if (std::ranges::count(assertions, written.name, &WrittenAssertion::name) > 1)
      throw InputError("the assertion {} is listed twice; keep one", quote(written.name));
    limits[index][part] = limit_of(written, families[index]);
  }
  return limits;
}

void Criteria::keep_labels(std::span<const float> targets) {
  constexpr std::size_t most = 50'000;
  if (!exam.task.has_error_threshold() && targets.size() <= most)
    labels = fmt::format("{}", fmt::join(targets, " "));
}

std::vector<float> Criteria::kept_labels() const {
  std::istringstream words(labels.value_or(""));
  return {std::istream_iterator<float>(words), std::istream_iterator<float>()};
}

Exam Criteria::exam_on(std::vector<float> targets) const {
  Exam whole = exam;
  whole.targets = std::move(targets);
  return whole;
}

std::string Criteria::text() const { return to_lines(write_json(CriteriaFile{{}, *this})); }

Criteria Criteria::read(const Path& file) {
  constexpr std::size_t most_bytes = 100'000'000;
  const std::string content = read_file(file, most_bytes);
  return naming_errors(file.string(), [&] {
    const auto document = parse_json(decode_text(content));
    if (!document.contains("kind") || document.at("kind") != CriteriaHeading().kind)
      throw InputError("it is not the acceptance.json that 'deepassay mutate' writes");
    if (read_json<CriteriaHeading>(document).version > criteria_version)
      throw InputError("a newer deepassay wrote it; upgrade to read it");
    auto criteria = read_json<Criteria>(document);
    require_consistent(criteria);
    return criteria;
  });
}

}  // namespace deepassay::assertions
