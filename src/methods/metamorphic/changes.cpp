#include "methods/metamorphic/changes.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>

#include "core/registry.hpp"
#include "formats/bytes.hpp"

namespace deepassay::metamorphic {
namespace {

using StoredSample = std::vector<float>;

struct PixelPosition {
  double row;
  double column;
};

Picture picture_of(const SampleSpace& space) { return space.picture.value_or(Picture()); }

/// Interpolates bilinearly between pixels, and repeats the edge beyond the picture.
float value_at(const Picture& picture, const StoredSample& sample, PixelPosition at,
               std::size_t channel) {
  const Interpolation linear;
  float sum = 0;
  for (const Tap& row : linear.at(at.row, static_cast<std::int64_t>(picture.rows))) {
    for (const Tap& column : linear.at(at.column, static_cast<std::int64_t>(picture.columns))) {
      sum += row.weight * column.weight *
             sample[element_at(picture, static_cast<std::size_t>(row.index),
                               static_cast<std::size_t>(column.index), channel)];
    }
  }
  return sum;
}

/// `source` gives where a pixel comes from. Both positions count from the centre.
SampleChange moving(const SampleSpace& space,
                    const std::function<PixelPosition(PixelPosition)>& source) {
  return [picture = picture_of(space), source](StoredSample& sample, Random&) {
    const StoredSample before = sample;
    const PixelPosition centre{static_cast<double>(picture.rows - 1) / 2,
                               static_cast<double>(picture.columns - 1) / 2};
    for (std::size_t row = 0; row < picture.rows; ++row) {
      for (std::size_t column = 0; column < picture.columns; ++column) {
        const PixelPosition from = source(
            {static_cast<double>(row) - centre.row, static_cast<double>(column) - centre.column});
        for (std::size_t channel = 0; channel < picture.channels; ++channel) {
          sample[element_at(picture, row, column, channel)] = value_at(
              picture, before, {from.row + centre.row, from.column + centre.column}, channel);
        }
      }
    }
  };
}

double bounded(const Setting& argument, double most) {
  if (std::abs(argument.number()) > most) argument.fail("it must be between -{0} and {0}", most);
  return argument.number();
}

SampleChange flip(const Setting& argument, const SampleSpace& space, PixelPosition signs) {
  if (!argument.is_null()) argument.fail("it takes no argument");
  return moving(space, [signs](PixelPosition at) {
    return PixelPosition{signs.row * at.row, signs.column * at.column};
  });
}

SampleChange shift(const Setting& argument, const SampleSpace& space) {
  if (argument.items().size() != 2) argument.fail("write [DOWN, RIGHT], in pixels");
  const PixelPosition by{bounded(argument.items()[0], 10'000),
                         bounded(argument.items()[1], 10'000)};
  return moving(space, [by](PixelPosition at) {
    return PixelPosition{at.row - by.row, at.column - by.column};
  });
}

SampleChange rotate(const Setting& argument, const SampleSpace& space) {
  const double angle = bounded(argument, 360) * std::numbers::pi / 180;
  return moving(space, [sine = std::sin(angle), cosine = std::cos(angle)](PixelPosition at) {
    return PixelPosition{(cosine * at.row) + (sine * at.column),
                         (cosine * at.column) - (sine * at.row)};
  });
}

SampleChange brightness(const Setting& argument, const SampleSpace& space) {
  return [picture = picture_of(space), fraction = static_cast<float>(bounded(argument, 1))](
             StoredSample& sample, Random&) {
    for (std::size_t i = 0; i < sample.size(); ++i)
      sample[i] += fraction * (picture.value_of(i, 255) - picture.value_of(i, 0));
  };
}

SampleChange contrast(const Setting& argument, const SampleSpace& space) {
  argument.non_negative();
  return [picture = picture_of(space), factor = static_cast<float>(bounded(argument, 100))](
             StoredSample& sample, Random&) {
    double levels = 0;
    for (std::size_t i = 0; i < sample.size(); ++i) levels += picture.level_of(i, sample[i]);
    const auto mean_level = static_cast<float>(levels / static_cast<double>(sample.size()));
    for (std::size_t i = 0; i < sample.size(); ++i) {
      const float mean = picture.value_of(i, mean_level);
      sample[i] = mean + (factor * (sample[i] - mean));
    }
  };
}

SampleChange noise(const Setting& argument, const SampleSpace& space) {
  argument.non_negative();
  return [fraction = static_cast<float>(bounded(argument, 1)), space](StoredSample& sample,
                                                                      Random& random) {
    for (std::size_t i = 0; i < sample.size(); ++i) {
      if (!space.fixed[i]) sample[i] += fraction * (space.high[i] - space.low[i]) * random.normal();
    }
  };
}

/// The change's argument is one number for all elements, or {INDEX: NUMBER, ...}.
template <class Operation>
SampleChange arithmetic(const Setting& argument, const SampleSpace& space) {
  std::vector<std::pair<std::size_t, float>> operands;
  for (std::size_t i = 0; i < space.low.size() && !argument.is_map(); ++i) {
    if (!space.fixed[i]) operands.emplace_back(i, bounded(argument, 1e9));
  }
  for (const Setting& entry : argument.is_map() ? argument.entries() : std::span<const Setting>()) {
    if (!parse_number(entry.name)) entry.fail("give the element's index, from 0, not its name");
    const Setting index{Setting::Kind::scalar, entry.name, entry.name, {}, entry.place};
    const auto element = static_cast<std::size_t>(index.integer(0, std::ssize(space.low) - 1));
    if (space.fixed[element]) entry.fail("that element holds an id or a category");
    operands.emplace_back(element, bounded(entry, 1e9));
  }
  return [operands](StoredSample& sample, Random&) {
    for (const auto& [element, operand] : operands)
      sample[element] = Operation()(sample[element], operand);
  };
}

BatchChange extension_change(const std::shared_ptr<const Extension>& extension,
                             const Setting& argument, const SampleSpace& space) {
  if (find_named(change_kinds(), extension->name) != nullptr)
    extension->entry.fail("a built-in change has this name; choose another");
  return [extension, value = plain_value(argument), shape = space.shape](std::span<Draft> drafts) {
    StoredSample all;
    for (const Draft& draft : drafts)
      all.insert(all.end(), draft.sample.begin(), draft.sample.end());
    Shape whole = shape;
    whole.insert(whole.begin(), std::ssize(drafts));
    Message request;
    request.fields["value"] = value;
    request.arrays.emplace_back(whole, std::move(all));
    const Array changed =
        extension->call(std::move(request), Stream(drafts[0].random.bits())).at(0);
    for (std::size_t i = 0; i < drafts.size(); ++i)
      changed.copy_as_float(i * element_count(shape), drafts[i].sample);
  };
}

BatchChange read_change(const Setting& item, const SampleSpace& space,
                        const Extensions& extensions) {
  if (!item.is_scalar() && (!item.is_map() || item.children.size() != 1))
    item.fail("write a change as NAME or as {{NAME: ARGUMENT}}, and several as a list");
  const Setting argument = item.is_map() ? item.children[0] : Setting{.place = item.place};
  const std::string name = item.is_map() ? argument.name : item.text();
  if (const auto own = find_extension(extensions, "change", name))
    return extension_change(own, argument, space);
  const ChangeKind& kind = item.placing_errors(
      [&]() -> const ChangeKind& { return get_named(change_kinds(), name, "change"); });
  if (kind.needs_picture && !space.picture)
    item.fail("{} needs images, and the inputs have the shape {}", kind.name, to_text(space.shape));
  if (std::ranges::count(space.fixed, false) == 0)
    item.fail("the inputs are ids or categories, which have no neighbouring values");
  return [change = kind.make(argument, space)](std::span<Draft> drafts) {
    for (auto& [sample, random] : drafts) change(sample, random);
  };
}

}  // namespace

std::size_t element_at(const Picture& picture, std::size_t row, std::size_t column,
                       std::size_t channel) {
  const std::size_t pixel = (row * picture.columns) + column;
  return picture.channels_first ? (channel * picture.rows * picture.columns) + pixel
                                : (pixel * picture.channels) + channel;
}

const std::vector<ChangeKind>& change_kinds() {
  static const std::vector<ChangeKind> kinds{
      {"flip_horizontal", "Mirrors left and right", true,
       [](const Setting& argument, const SampleSpace& space) {
         return flip(argument, space, {1, -1});
       }},
      {"flip_vertical", "Mirrors top and bottom", true,
       [](const Setting& argument, const SampleSpace& space) {
         return flip(argument, space, {-1, 1});
       }},
      {"shift", "By `[DOWN, RIGHT]` pixels, repeating the edge", true, shift},
      {"rotate", "By degrees, anticlockwise, repeating the edge", true, rotate},
      {"brightness", "Adds this fraction of the range from black to white", true, brightness},
      {"contrast", "Multiplies the distance from the image's mean", true, contrast},
      {"noise", "Gaussian, with this fraction of each value's range as its deviation", false,
       noise},
      {"add", "A number to every element, or `{INDEX: NUMBER}` to some, counted from 0", false,
       arithmetic<std::plus<>>},
      {"multiply", "In the same way", false, arithmetic<std::multiplies<>>},
  };
  return kinds;
}

BatchChange read_changes(const Setting& setting, const SampleSpace& space,
                         const Extensions& extensions) {
  std::vector<BatchChange> changes;
  for (const Setting& item : setting.items())
    changes.push_back(read_change(item, space, extensions));
  if (changes.empty()) setting.fail("name at least one change");
  const std::pair<float, float> limits = visit_dtype(space.dtype, [](auto zero) {
    using Limits = std::numeric_limits<decltype(zero)>;
    return std::pair(static_cast<float>(std::max<double>(Limits::lowest(), -1e9)),
                     static_cast<float>(std::min<double>(static_cast<double>(Limits::max()), 1e9)));
  });
  const bool is_integral = space.dtype != DType::f32 && space.dtype != DType::f64;
  return [=](std::span<Draft> drafts) {
    for (const BatchChange& change : changes) change(drafts);
    for (Draft& draft : drafts) {
      for (std::size_t i = 0; i < draft.sample.size(); ++i) {
        float& value = draft.sample[i];
        if (space.picture)
          value = std::clamp(value, space.picture->value_of(i, 0), space.picture->value_of(i, 255));
        if (is_integral) value = std::clamp(std::round(value), limits.first, limits.second);
      }
    }
  };
}

}  // namespace deepassay::metamorphic
