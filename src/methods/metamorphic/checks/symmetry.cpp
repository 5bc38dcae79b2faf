// MR-1 and MR-2 test that training goes equally well with the images' channels or axes permuted.
#include <algorithm>
#include <array>

#include "methods/metamorphic/changes.hpp"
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

std::optional<Picture> stored_picture(const CheckContext& context) {
  const std::vector<DataTable>& tables = context.data.tables();
  const Array& x = tables[0].x;
  if (std::ranges::any_of(
          tables, [&](const DataTable& table) { return table.x.row_shape() != x.row_shape(); }))
    return std::nullopt;
  const Shape& model_input = context.subject.graph.inputs[0].shape;
  const std::optional<Picture> picture = SampleSpace::of({x}, model_input).picture;
  // A flat row does not tell where its channels are, nor, for a flat model, that it is an image.
  if (picture && x.shape().size() == 2 && (picture->channels > 1 || model_input.size() < 2))
    return std::nullopt;
  return picture;
}

std::vector<Arrangement> channel_orders(const CheckContext& /*context*/) {
  std::vector<Arrangement> all;
  std::array<std::size_t, 3> channels{0, 1, 2};
  for (bool has_more = true; has_more; has_more = std::ranges::next_permutation(channels).found) {
    std::string name;
    for (const std::size_t channel : channels) name += std::string_view("RGB")[channel];
    all.push_back({name, channels});
  }
  return all;
}

bool has_oblong_windows(const CheckContext& context) {
  for (const Layer& layer : context.subject.graph.layers) {
    for (const char* key : {"kernel_size", "pool_size", "strides"}) {
      const Json sizes = layer.fields.value(key, Json());
      if (sizes.is_array() && sizes.size() == 2 && sizes[0] != sizes[1]) return true;
    }
  }
  return context.script.has_oblong_windows;
}

std::vector<Arrangement> directions(const CheckContext& context) {
  std::vector<Arrangement> all{
      {"unchanged"},
      {.name = "mirrored", .flips_columns = true},
      {.name = "upside down", .flips_rows = true},
      {.name = "turned by 180", .flips_rows = true, .flips_columns = true}};
  // Mirroring left and right, the usual augmentation, tells the two axes apart.
  const bool augments =
      context.subject.augmentation || context.script.augments || !context.trainer.is_described;
  const Picture picture = stored_picture(context).value_or(Picture());
  if (context.settings.intent.mirrors.value_or(augments) || picture.rows != picture.columns ||
      has_oblong_windows(context))
    return all;
  for (const char* name : {"transposed", "turned right", "turned left", "transposed, 180"}) {
    Arrangement turned = all[all.size() - 4];
    turned.name = name;
    turned.transposes = true;
    all.push_back(turned);
  }
  return all;
}

using Arrangements = std::vector<Arrangement> (*)(const CheckContext&);

/// The first arrangement must be the data as they are.
std::vector<Trial> trials_of(const CheckContext& context, const std::vector<Arrangement>& all,
                             TrialLength length, std::size_t seeds) {
  const Picture picture = stored_picture(context).value_or(Picture());
  std::vector<Trial> trials;
  for (std::size_t i = 0; i < all.size(); ++i) {
    Trial trial{.length = length, .evaluates = true};
    if (i > 0) {
      trial.name = all[i].name;
      trial.change = {.kind = TableChange::Kind::reorder_elements, .order = all[i].order(picture)};
    }
    // The variants share their first seed, as sigma_max requires. The others are each variant's
    // own, since there are at most 8 variants.
    for (std::size_t seed = 0; seed < seeds; ++seed) {
      trial.seed = seed == 0 ? 0 : (seed * 8) + i;
      trials.push_back(trial);
    }
  }
  return trials;
}

std::vector<Trial> preparation_trials(const CheckContext& context,
                                      const std::vector<Arrangement>& all) {
  return context.settings.intent.is_symmetric ? std::vector<Trial>()
                                              : trials_of(context, all, TrialLength::brief, 1);
}

LossRun run_of(const std::string& variant, const Trial& trial, const Observation& seen) {
  LossRun run{variant, std::to_string(trial.seed), seen.held_out_loss, seen.training_loss};
  const double last = run.training.empty() ? 1 : run.training.rbegin()->first;
  if (seen.divergence) {
    run.held_out[last + 1] = NAN;
  } else if (run.held_out.empty()) {
    run.held_out[last] = seen.test_loss();
  }
  return run;
}

CheckAnswer check_symmetry(const CheckContext& context, const std::string& relation,
                           const std::vector<Arrangement>& all) {
  const std::vector<const Observation*> prepared =
      context.trials.observe_all(preparation_trials(context, all));
  for (std::size_t i = 1; i < prepared.size(); ++i) {
    if (!are_prepared_alike(*prepared[0], *prepared[i], "test", &InputMoments::mean_square)
             .value_or(false)) {
      return CheckAnswer(
          CheckVerdict::not_applicable,
          fmt::format("The program prepares the variant {} differently, as by constants for each "
                      "channel or a "
                      "crop off the centre. If it should not, declare 'symmetric' under 'intent'.",
                      quote(all[i].name)));
    }
  }
  const CurveCriteria& criteria = context.settings.criteria;
  if (criteria.rule == CurveCriteria::Rule::sigma_max) require_determinism(context);
  const std::vector<Trial> trials = trials_of(context, all, TrialLength::whole, criteria.seeds);
  const std::vector<const Observation*> seen = context.trials.observe_all(trials);
  CurveFamily family{relation};
  for (std::size_t i = 0; i < trials.size(); ++i)
    family.runs.push_back(run_of(all[i / criteria.seeds].name, trials[i], *seen[i]));
  context.curves[relation] = family;
  return judge_curves(family, context.trusted.of(relation), criteria, context.level);
}

Obstacle unless_from_scratch_on_images(const CheckContext& context) {
  const Subject& subject = context.subject;
  if (Obstacle obstacle = unless_trained(context)) return obstacle;
  if (subject.task.is_segmentation())
    return "It is for classifiers, whose labels need not move with the pixels.";
  if (subject.task.is_regression()) return "It is for classifiers.";
  if (context.trainer.is_described && !context.trainer.has_steps)
    return "It is for neural networks.";
  if (Obstacle obstacle = unless_inputs_change(context)) return obstacle;
  if (!stored_picture(context)) return "The inputs are not images of one size.";
  if (std::ranges::any_of(subject.graph.layers, &Layer::pretrained))
    return "Pretrained weights know the channels and directions apart.";
  return std::nullopt;
}

Obstacle unless_coloured(const CheckContext& context) {
  if (Obstacle obstacle = unless_from_scratch_on_images(context)) return obstacle;
  if (stored_picture(context).value_or(Picture()).channels != 3)
    return "The images have one channel.";
  return std::nullopt;
}

Obstacle unless_without_direction(const CheckContext& context) {
  if (Obstacle obstacle = unless_from_scratch_on_images(context)) return obstacle;
  for (const Layer& layer : context.subject.graph.layers) {
    if (layer.traits().reads_sequences())
      return fmt::format("The layer {} reads an image in one direction.", quote(layer.name));
  }
  return std::nullopt;
}

Check symmetry_relation(const std::string& name, const std::string& expected,
                        Obstacle (*obstacle)(const CheckContext&), Arrangements arrangements) {
  return {.claim = {name, CheckKind::relation, expected, std::string(unstable_training_cause)},
          .obstacle = obstacle,
          .trials =
              [=](const CheckContext& context) {
                context.trusted.of(name);  // It throws if the trusted file lacks this relation.
                std::vector<Trial> trials = preparation_trials(context, arrangements(context));
                std::ranges::copy(trials_of(context, arrangements(context), TrialLength::whole,
                                            context.settings.criteria.seeds),
                                  std::back_inserter(trials));
                return trials;
              },
          .run =
              [=](const CheckContext& context) {
                return check_symmetry(context, name, arrangements(context));
              },
          .is_statistical = true,
          .retrains = true};
}

}  // namespace

std::vector<Check> symmetry_checks() {
  return {symmetry_relation("channel_order",
                            "MR-1: training goes as well with the colour channels in any order.",
                            unless_coloured, channel_orders),
          symmetry_relation("orientation",
                            "MR-2: training goes as well with all images turned or mirrored alike.",
                            unless_without_direction, directions)};
}

}  // namespace deepassay::metamorphic
