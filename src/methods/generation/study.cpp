#include "methods/generation/study.hpp"

#include <algorithm>
#include <cmath>

#include "core/not_applicable.hpp"
#include "core/parallel.hpp"
#include "core/registry.hpp"
#include "methods/common/new_inputs.hpp"
#include "methods/generation/features.hpp"
#include "project/project.hpp"

namespace deepassay::generation {
namespace {

const DomainType* choose_domain(const Workshop& workshop, const SampleSpace& space) {
  if (const Setting* given = workshop.settings.section.find("domain")) {
    Names words = names_of(domain_types());
    words.emplace_back("none");
    return find_named(domain_types(), given->word(words));
  }
  for (const DomainType& type : domain_types()) {
    if (type.suits(workshop, space)) return &type;
  }
  return nullptr;
}

std::vector<std::size_t> studied_rows(const Subject& subject, const Settings& settings) {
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

Form bare_form(std::size_t row) {
  const auto form = std::make_shared<Specimen>();
  form->seed = row;
  return form;
}

}  // namespace

Survey::Survey(Workshop tools)
    : workshop(std::move(tools)),
      spaces(sample_spaces(workshop.project.subject, workshop.settings.set)),
      type(choose_domain(workshop, spaces[0])),
      domain(type != nullptr ? type->open(workshop, spaces[0]) : nullptr),
      features(choose_features(workshop, domain.get(), spaces[0])),
      rows(studied_rows(workshop.project.subject, workshop.settings)),
      forms(rows.size()),
      measures(rows.size()) {
  // Fixed, so that an extension gets the same batches on any number of threads.
  constexpr std::size_t batch = 64;
  for_each_index((rows.size() + batch - 1) / batch, workshop.workers, [&](std::size_t part) {
    std::vector<const Specimen*> specimens;
    for (std::size_t i = part * batch; i < std::min(rows.size(), (part + 1) * batch); ++i) {
      forms[i] = domain != nullptr ? domain->represent(rows[i]) : bare_form(rows[i]);
      specimens.push_back(forms[i].get());
    }
    std::ranges::copy(measure(specimens), &measures[part * batch]);
  });
  for (std::size_t axis = 0; axis < 2; ++axis) {
    std::vector<double> column(rows.size());
    std::ranges::transform(measures, column.begin(),
                           [&](const Values& both) { return both[axis]; });
    grid.scales[axis] =
        scale_of(features[axis], column, workshop.settings, domain != nullptr ? 25 : 10);
  }
}

void Survey::require_domain() const {
  if (domain != nullptr) return;
  throw NotApplicable(
      "new inputs can be made only of images and texts, and the model's first input, of shape {}, "
      "is not taken for either; give images an axis of channels. 'deepassay map' works on any data",
      to_text(spaces[0].shape));
}

std::optional<Cell> Survey::given_target() const {
  const Setting* given = workshop.settings.section.find("target");
  if (given == nullptr) return std::nullopt;
  if (given->items().size() != axes())
    given->fail("give one cell index for each feature, such as {}", axes() == 1 ? "3" : "3,12");
  Cell cell{};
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
  if (std::ranges::all_of(measures, [&](const Values& both) {
        return grid.bearing(both, cell).gap == out_of_reach.gap;
      }))
    given->fail("no studied input is in this cell's category, and a new input keeps its seed's");
  return cell;
}

Values Survey::measure(const Specimen& specimen) const {
  return {features[0].measure(specimen), features[1].measure(specimen)};
}

std::vector<Values> Survey::measure(std::span<const Specimen* const> specimens) const {
  std::vector<Values> all(specimens.size());
  for (std::size_t axis = 0; axis < 2; ++axis) {
    const Feature& feature = features[axis];
    const auto batch = feature.measure_all ? feature.measure_all(specimens) : std::vector<double>();
    for (std::size_t i = 0; i < all.size(); ++i)
      all[i][axis] = batch.empty() ? feature.measure(*specimens[i]) : batch[i];
  }
  return all;
}

Study::Study(const Survey& surveyed, const Weights& weights, const engine::Device& device)
    : survey(surveyed),
      examiner(surveyed.workshop.project.subject, weights,
               {surveyed.workshop.settings.set,
                surveyed.workshop.settings.threshold,
                {},
                device,
                surveyed.workshop.workers}),
      map{surveyed.grid} {
  const std::vector<Judgement> judgements = examiner.judge_rows(survey.rows);
  for (std::size_t i = 0; i < judgements.size(); ++i) {
    const Values& measures = survey.measures[i];
    map.add(measures, judgements[i].fails);
    if (judgements[i].fails || std::isnan(measures[0] + measures[1])) continue;
    const double odds = -std::log(std::expm1(std::max(judgements[i].loss, 1e-15)));
    seeds.push_back({survey.forms[i], measures, examiner.task().is_classification() ? odds : 0});
  }
}

const Specimen& Study::origin(const Specimen& specimen) const {
  return *survey.forms[std::ranges::lower_bound(survey.rows, specimen.seed) - survey.rows.begin()];
}

engine::Batch Study::batch(std::span<const std::size_t> seed_rows,
                           std::span<const float> samples) const {
  engine::Batch arrays;
  for (const Input& input : examiner.data().inputs()) {
    arrays.push_back(arrays.empty() ? preprocess_samples(input, samples)
                                    : preprocess_samples(input, stored_samples(input, seed_rows)));
  }
  return arrays;
}

}  // namespace deepassay::generation
