#include "methods/generation/mapped_model.hpp"

#include <algorithm>
#include <cmath>

#include "core/not_applicable.hpp"
#include "core/parallel.hpp"
#include "core/registry.hpp"
#include "data/derived_sets.hpp"
#include "methods/generation/features.hpp"
#include "project/overrides.hpp"
#include "project/presentation.hpp"

namespace deepassay::generation {
namespace {

const DomainType* choose_domain(const DomainContext& context, const SampleSpace& space) {
  static const std::array types{text_domain(), outline_domain(), photo_domain()};
  if (const Setting* given = context.settings.section.find("domain")) {
    Names words = names_of(types);
    words.emplace_back("none");
    return find_named(types, given->word(words));
  }
  for (const DomainType& type : types) {
    if (type.suits(context, space)) return &type;
  }
  return nullptr;
}

std::vector<std::size_t> studied_rows(const Subject& subject, const GenerationSettings& settings) {
  if (!settings.rows.empty()) return settings.rows;
  const NamedSet& set = subject.sets[settings.set];
  std::vector<std::size_t> rows;
  for (std::size_t row = 0; row < set.data->rows(); ++row) {
    if (!settings.label || set.data->targets()[row] == static_cast<float>(*settings.label))
      rows.push_back(row);
  }
  if (rows.empty())
    settings.section.at("class").fail("the set {} has no input of this class", quote(set.name));
  return rows;
}

GenomePtr bare_genome(std::size_t row) {
  const auto genome = std::make_shared<Genome>();
  genome->seed = row;
  return genome;
}

/// The worker finds the texts in one more array, after a stand-in for the model's input.
engine::Batch batch_of_strings(std::span<const std::vector<std::vector<float>>> inputs) {
  std::vector<float> bytes;
  for (const auto& own : inputs) bytes.insert(bytes.end(), own[0].begin(), own[0].end());
  const Shape shape{std::ssize(bytes)};
  return {Array({std::ssize(inputs), 1}, std::vector<float>(inputs.size())),
          Array(shape, std::move(bytes))};
}

}  // namespace

MeasuredSet::MeasuredSet(DomainContext given)
    : context(std::move(given)),
      spaces(sample_spaces(context.project.subject, context.settings.set)),
      type(choose_domain(context, spaces[0])),
      domain(type != nullptr ? type->open(context, spaces[0]) : nullptr),
      of_input(input_features(context, domain.get(), spaces[0])),
      columns(context.project, context.settings.set, domain.get()),
      features(choose_features(context.settings, domain != nullptr, of_input, columns)),
      rows(studied_rows(context.project.subject, context.settings)),
      genomes(rows.size()),
      measures(rows.size()) {
  constexpr std::size_t batch = batch_size;
  for_each_index((rows.size() + batch - 1) / batch, context.workers, [&](std::size_t part) {
    std::vector<const Genome*> made;
    for (std::size_t i = part * batch; i < std::min(rows.size(), (part + 1) * batch); ++i) {
      genomes[i] = domain != nullptr ? domain->represent(rows[i]) : bare_genome(rows[i]);
      made.push_back(genomes[i].get());
    }
    std::ranges::copy(measure(made), &measures[part * batch]);
  });
  for (std::size_t axis = 0; axis < 2; ++axis) {
    std::vector<double> column(rows.size());
    std::ranges::transform(measures, column.begin(),
                           [&](const FeatureValues& both) { return both[axis]; });
    grid.scales[axis] =
        scale_of(features[axis], column, context.settings, domain != nullptr ? 25 : 10);
  }
}

void MeasuredSet::require_domain() const {
  if (domain != nullptr) return;
  if (texts_of(context.project, context.settings.set)) require_text_tools(context);
  if (context.project.stored_sets[context.settings.set].table != nullptr)
    throw NotApplicable(
        "new inputs can be made only of images and texts, and not of a table's rows");
  throw NotApplicable(
      "new inputs can be made only of images and texts, and the model's first input, of shape {}, "
      "is not taken for either; give images an axis of channels. 'deepassay map' works on any data",
      to_text(spaces[0].shape));
}

bool MeasuredSet::can_measure_training_set() const {
  const Project& project = context.project;
  const Subject& subject = project.subject;
  const std::size_t set = context.settings.set;
  return subject.has_training_set && set != Subject::train_index &&
         subject.train()->inputs()[0].values.row_shape() == spaces[0].shape &&
         texts_of(project, set).has_value() == texts_of(project, Subject::train_index).has_value();
}

GenerationSettings MeasuredSet::settings_for(std::size_t set, std::size_t most_rows) const {
  GenerationSettings settings = context.settings;
  const Dataset& data = *context.project.subject.sets[set].data;
  settings.set = set;
  settings.rows = sampled_rows(data.rows(), most_rows, Stream(0).child("measured rows"));
  const auto is_other_class = [&](std::size_t row) {
    return settings.label && data.targets()[row] != static_cast<float>(*settings.label);
  };
  if (!std::ranges::all_of(settings.rows, is_other_class))
    std::erase_if(settings.rows, is_other_class);
  // That set may lack the columns of the map.
  settings.section.children.clear();
  settings.section.kind = Setting::Kind::map;
  entry_of(settings.section, "domain") = {Setting::Kind::scalar, "domain",
                                          std::string(type != nullptr ? type->name : "none")};
  return settings;
}

std::optional<MapCell> MeasuredSet::given_target() const {
  const Setting* given = context.settings.section.find("target");
  if (given == nullptr) return std::nullopt;
  if (given->items().size() != axes())
    given->fail("give one cell index for each feature, such as {}", axes() == 1 ? "3" : "3,12");
  MapCell cell{};
  for (std::size_t axis = 0; axis < axes(); ++axis) {
    cell[axis] = static_cast<int>(given->items()[axis].integer(0));
    if (cell[axis] < grid.scales[axis].cells) {
      if (grid.scales[axis].can_hold(cell[axis])) continue;
      given->fail("no whole number lies in cell {} of {}; choose another, or fewer cells",
                  cell[axis], quote(features[axis].name));
    }
    given->fail("{} is outside the map: the cells of {} are 0 to {}; see 'deepassay map'",
                cell[axis], quote(features[axis].name), grid.scales[axis].cells - 1);
  }
  if (std::ranges::all_of(measures, [&](const FeatureValues& both) {
        return grid.to_target(both, cell).gap == out_of_reach.gap;
      }))
    given->fail("no studied input is in this cell's category, and a new input keeps its seed's");
  return cell;
}

FeatureValues MeasuredSet::measure(const Genome& genome) const {
  return {features[0].measure(genome), features[1].measure(genome)};
}

std::vector<FeatureValues> MeasuredSet::measure(std::span<const Genome* const> batch) const {
  std::vector<FeatureValues> all(batch.size());
  for (std::size_t axis = 0; axis < 2; ++axis) {
    const Feature& feature = features[axis];
    const auto values = feature.measure_all ? feature.measure_all(batch) : std::vector<double>();
    for (std::size_t i = 0; i < all.size(); ++i)
      all[i][axis] = values.empty() ? feature.measure(*batch[i]) : values[i];
  }
  return all;
}

std::vector<std::vector<float>> MeasuredSet::inputs_of(const Genome& genome) const {
  const std::vector<Input>& stored =
      context.project.subject.sets[context.settings.set].data->inputs();
  std::vector<std::vector<float>> inputs = domain->samples(genome);
  while (inputs.size() < stored.size())
    inputs.push_back(stored_samples(stored[inputs.size()], {&genome.seed, 1}));
  return inputs;
}

engine::Batch MeasuredSet::batch(std::span<const std::vector<std::vector<float>>> inputs) const {
  if (domain->model_takes_strings()) return batch_of_strings(inputs);
  engine::Batch arrays;
  for (const Input& input : context.project.subject.sets[context.settings.set].data->inputs()) {
    std::vector<float> samples;
    for (const auto& own : inputs)
      samples.insert(samples.end(), own[arrays.size()].begin(), own[arrays.size()].end());
    arrays.push_back(preprocess_samples(input, samples));
  }
  return arrays;
}

engine::Batch MeasuredSet::batch(std::span<const Genome* const> some) const {
  std::vector<std::vector<std::vector<float>>> inputs;
  for (const Genome* genome : some) inputs.push_back(inputs_of(*genome));
  return batch(inputs);
}

MappedSet::MappedSet(const MeasuredSet& set, const Outcomes& outcomes) : MappedSet(set) {
  const Task& task = subject().task;
  if (!outcomes.finite) {
    throw RunError("an output of the model for the set {} is not finite; see 'deepassay train'",
                   quote(subject().sets[settings().set].name));
  }
  std::vector<double> errors(outcomes.losses.size());
  for (std::size_t row = 0; row < errors.size(); ++row)
    errors[row] = outcomes.error(task, row, target(row));
  if (task.has_error_threshold()) threshold = failure_threshold(settings().threshold, errors);
  for (std::size_t i = 0; i < measured.rows.size(); ++i) {
    const std::size_t row = measured.rows[i];
    const bool fails = errors[row] > threshold.value_or(0);
    map.add(measured.measures[i], fails);
    if (!fails) continue;
    Failure& failure = failures.emplace_back(i, errors[row]);
    // A program's own decisions, which made the row fail, need not follow its scores.
    if (task.is_classification() || task.is_multilabel) {
      const std::size_t width = task.target_width();
      for (const std::uint16_t label : std::span(outcomes.classes).subspan(row * width, width))
        failure.prediction.push_back(label);
    } else if (!task.is_segmentation()) {
      failure.prediction = task.prediction(outcomes.output(row));
    }
  }
}

std::span<const float> MappedSet::target(std::size_t row) const {
  const Dataset& data = *subject().sets[settings().set].data;
  return std::span(data.targets()).subspan(row * data.target_width(), data.target_width());
}

MappedModel::MappedModel(const MeasuredSet& set, std::shared_ptr<const Model> model)
    : MappedSet(set),
      evaluator(subject(), std::move(model),
                {settings().set, settings().threshold, set.context.workers}) {
  threshold = evaluator.threshold();
  const Task& task = evaluator.task();
  const std::vector<Judgement> judgements = evaluator.judge_rows(measured.rows);
  std::vector<std::size_t> failing_rows;
  for (std::size_t i = 0; i < judgements.size(); ++i) {
    const FeatureValues& measures = measured.measures[i];
    map.add(measures, judgements[i].fails);
    if (judgements[i].fails) {
      failures.emplace_back(i, judgements[i].error);
      failing_rows.push_back(measured.rows[i]);
      if (task.is_classification())
        failures.back().prediction = {static_cast<float>(judgements[i].predicted)};
      continue;
    }
    if (std::isnan(measures[0] + measures[1])) continue;
    const double odds = -std::log(std::expm1(std::max(judgements[i].loss, 1e-15)));
    seeds.push_back({measured.genomes[i], measures, task.is_classification() ? odds : 0});
  }
  if (task.is_classification() || task.is_segmentation()) return;
  auto failure = failures.begin();
  for (const std::span<const std::size_t> part : evaluator.parts(failing_rows)) {
    const engine::ProbeOutputs answers = evaluator.model().answer(evaluator.batch(part));
    for (std::size_t i = 0; i < part.size(); ++i)
      (failure++)->prediction = evaluator.prediction(answers, i);
  }
}

const Genome& MappedModel::origin(const Genome& genome) const {
  return *measured.genomes[std::ranges::lower_bound(measured.rows, genome.seed) -
                           measured.rows.begin()];
}

void require_seeds(const MappedModel& mapped) {
  if (!mapped.seeds.empty()) return;
  throw NotApplicable(
      "the model fails on all of the {}, so there is no seed to start from; see 'deepassay check'",
      count_of(mapped.measured.rows.size(), "studied input"));
}

}  // namespace deepassay::generation
