// MR-1 and MR-2: training on images with their channels or directions exchanged goes as well.
#include <algorithm>
#include <array>

#include "methods/metamorphic/checks/preconditions.hpp"

namespace deepassay::metamorphic {
namespace {

/// An equivalent way to store a picture.
struct Arrangement {
  std::string name;
  std::array<std::size_t, 3> channels{0, 1, 2};
  bool flips_rows = false;
  bool flips_columns = false;
  bool transposes = false;

  std::vector<std::size_t> order(const Picture& picture) const {
    std::vector<std::size_t> sources(picture.rows * picture.columns * picture.channels);
    for (std::size_t pixel = 0; pixel < picture.rows * picture.columns; ++pixel) {
      const std::size_t row = pixel / picture.columns;
      const std::size_t column = pixel % picture.columns;
      std::size_t down = flips_rows ? picture.rows - 1 - row : row;
      std::size_t across = flips_columns ? picture.columns - 1 - column : column;
      if (transposes) std::swap(down, across);
      for (std::size_t channel = 0; channel < picture.channels; ++channel)
        sources[element_at(picture, row, column, channel)] =
            element_at(picture, down, across, channels.at(channel));
    }
    return sources;
  }
};

std::optional<Picture> stored_picture(const Study& study) {
  const std::vector<Table>& tables = study.lab.tables();
  const Array& x = tables[0].x;
  if (std::ranges::any_of(tables,
                          [&](const Table& table) { return table.x.row_shape() != x.row_shape(); }))
    return std::nullopt;
  const Shape& model_input = study.subject.graph.inputs[0].shape;
  const std::optional<Picture> picture = SampleSpace::of({x}, model_input).picture;
  // A flat row does not tell where its channels are, nor, for a flat model, that it is an image.
  if (picture && x.shape().size() == 2 && (picture->channels > 1 || model_input.size() < 2))
    return std::nullopt;
  return picture;
}

std::vector<Arrangement> channel_orders(const Study& /*study*/) {
  std::vector<Arrangement> all;
  std::array<std::size_t, 3> channels{0, 1, 2};
  for (bool has_more = true; has_more; has_more = std::ranges::next_permutation(channels).found) {
    std::string name;
    for (const std::size_t channel : channels) name += std::string_view("RGB")[channel];
    all.push_back({name, channels});
  }
  return all;
}

bool has_oblong_windows(const Study& study) {
  for (const Layer& layer : study.subject.graph.layers) {
    for (const char* key : {"kernel_size", "pool_size", "strides"}) {
      const Json sizes = layer.fields.value(key, Json());
      if (sizes.is_array() && sizes.size() == 2 && sizes[0] != sizes[1]) return true;
    }
  }
  return study.surveyed("has_oblong_windows") == true;
}

std::vector<Arrangement> directions(const Study& study) {
  std::vector<Arrangement> all{
      {"unchanged"},
      {.name = "mirrored", .flips_columns = true},
      {.name = "upside down", .flips_rows = true},
      {.name = "turned by 180", .flips_rows = true, .flips_columns = true}};
  // Mirroring left and right, the usual augmentation, tells the two axes apart.
  const bool augments = study.subject.augmentation || study.surveyed("augments") == true ||
                        (study.subject.program && !study.is_script());
  const Picture picture = stored_picture(study).value_or(Picture());
  if (study.settings.intent.mirrors.value_or(augments) || picture.rows != picture.columns ||
      has_oblong_windows(study))
    return all;
  for (const char* name : {"transposed", "turned right", "turned left", "transposed, 180"}) {
    Arrangement turned = all[all.size() - 4];
    turned.name = name;
    turned.transposes = true;
    all.push_back(turned);
  }
  return all;
}

using Arrangements = std::vector<Arrangement> (*)(const Study&);

/// The first of each kind is the data as they are.
std::vector<Trial> trials_of(const Study& study, const std::vector<Arrangement>& all, Length length,
                             std::size_t seeds) {
  const Picture picture = stored_picture(study).value_or(Picture());
  std::vector<Trial> trials;
  for (std::size_t i = 0; i < all.size(); ++i) {
    Trial trial{.length = length, .evaluates = true};
    if (i > 0) {
      trial.name = all[i].name;
      trial.change = [order = all[i].order(picture)](Table& table) {
        reorder_elements(table, order);
      };
    }
    // The variants share their first seed, as sigma_max wants, and have the others to themselves.
    for (std::size_t seed = 0; seed < seeds; ++seed) {
      trial.seed = seed == 0 ? 0 : (seed * 8) + i;
      trials.push_back(trial);
    }
  }
  return trials;
}

std::vector<Trial> preparation_trials(const Study& study, const std::vector<Arrangement>& all) {
  return study.settings.intent.is_symmetric ? std::vector<Trial>()
                                            : trials_of(study, all, Length::brief, 1);
}

Run run_of(const std::string& variant, const Trial& trial, const Observation& seen) {
  Run run{variant, std::to_string(trial.seed), seen.held_out_loss, seen.training_loss};
  const double last = run.training.empty() ? 1 : run.training.rbegin()->first;
  if (seen.divergence) {
    run.held_out[last + 1] = NAN;
  } else if (run.held_out.empty()) {
    run.held_out[last] = seen.test_loss();
  }
  return run;
}

Finding check(const Study& study, const std::string& relation,
              const std::vector<Arrangement>& all) {
  const std::vector<const Observation*> prepared =
      study.lab.observe_all(preparation_trials(study, all));
  for (std::size_t i = 1; i < prepared.size(); ++i) {
    if (!are_prepared_alike(*prepared[0], *prepared[i], "mean_square")) {
      return Finding::not_applicable(fmt::format(
          "The program prepares the variant {} differently, as by constants for each channel or a "
          "crop off the centre. If it should not, declare 'symmetric' under 'intent'.",
          quote(all[i].name)));
    }
  }
  const Criteria& criteria = study.settings.criteria;
  if (criteria.rule == Criteria::Rule::sigma_max) require_determinism(study);
  const std::vector<Trial> trials = trials_of(study, all, Length::whole, criteria.seeds);
  const std::vector<const Observation*> seen = study.lab.observe_all(trials);
  Family family{relation};
  for (std::size_t i = 0; i < trials.size(); ++i)
    family.runs.push_back(run_of(all[i / criteria.seeds].name, trials[i], *seen[i]));
  study.keep_curves(family);
  return judge_curves(family, study.trusted.of(relation), criteria, study.level);
}

Obstacle unless_from_scratch_on_images(const Study& study) {
  const Subject& subject = study.subject;
  if (Obstacle obstacle = unless_trained(study)) return obstacle;
  if (!subject.task.is_classification()) return "It is for classifiers.";
  if (study.is_script() && !has_steps(subject)) return "It is for neural networks.";
  if (Obstacle obstacle = unless_inputs_change(study)) return obstacle;
  if (!stored_picture(study)) return "The inputs are not images of one size.";
  if (std::ranges::any_of(subject.graph.layers, &Layer::pretrained))
    return "Pretrained weights know the channels and directions apart.";
  return std::nullopt;
}

Obstacle unless_coloured(const Study& study) {
  if (Obstacle obstacle = unless_from_scratch_on_images(study)) return obstacle;
  if (stored_picture(study).value_or(Picture()).channels != 3)
    return "The images have one channel.";
  return std::nullopt;
}

Obstacle unless_without_direction(const Study& study) {
  if (Obstacle obstacle = unless_from_scratch_on_images(study)) return obstacle;
  for (const Layer& layer : study.subject.graph.layers) {
    for (const char* word : {"lstm", "gru", "rnn", "bidirectional", "conv1d"}) {
      if (to_lower(layer.type).find(word) != std::string::npos)
        return fmt::format("The layer {} reads an image in one direction.", quote(layer.name));
    }
  }
  return std::nullopt;
}

Check relation(const std::string& name, const std::string& expected,
               Obstacle (*obstacle)(const Study&), Arrangements arrangements) {
  return {.claim = {name, "relation", expected, std::string(unstable_training_cause)},
          .stage = Check::Stage::retraining,
          .obstacle = obstacle,
          .trials =
              [=](const Study& study) {
                study.trusted.of(name);  // Refused before any training.
                std::vector<Trial> trials = preparation_trials(study, arrangements(study));
                std::ranges::copy(trials_of(study, arrangements(study), Length::whole,
                                            study.settings.criteria.seeds),
                                  std::back_inserter(trials));
                return trials;
              },
          .run = [=](const Study& study) { return check(study, name, arrangements(study)); },
          .is_statistical = true};
}

}  // namespace

std::vector<Check> symmetry_checks() {
  return {relation("channel_order",
                   "MR-1: training goes as well with the colour channels in any order.",
                   unless_coloured, channel_orders),
          relation("orientation",
                   "MR-2: training goes as well with all images turned or mirrored alike.",
                   unless_without_direction, directions)};
}

}  // namespace deepassay::metamorphic
