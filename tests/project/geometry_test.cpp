// The geometric steps of `augment`. Expected values are those of torchvision 0.25.
#include "data/geometry.hpp"

#include <gmock/gmock.h>

#include <numeric>

#include "formats/npy.hpp"
#include "formats/yaml.hpp"
#include "project/sections/augment_section.hpp"
#include "support/files.hpp"

namespace deepassay {
namespace {

class Geometry : public testing::Test {
 protected:
  std::shared_ptr<const Augmentation> read(const std::string& section, const Array& images) {
    RawSet set;
    set.inputs.push_back({images});
    return read_augmentation(parse_yaml(section, "augment"), set, {}, folder.path(), warnings);
  }

  static Array counting(const Shape& shape) {
    std::vector<float> values(element_count(shape));
    std::iota(values.begin(), values.end(), 1.0F);
    return {shape, values};
  }

  static std::vector<float> applied(const AugmentStep& step, GeometricDraw drawn,
                                    const Array& image) {
    geometry::Image changed{image.shape(), image.to_floats()};
    geometry::apply(step, drawn, 0, changed);
    return changed.values;
  }

  Scratch folder;
  Names warnings;
};

}  // namespace

TEST_F(Geometry, PadsAsTorchvisionDoes) {
  const auto cropped = [](geometry::PaddingMode mode, std::int64_t top, std::int64_t left) {
    return applied(geometry::random_crop({2, 8}, {{2, 1, 3, 2}, mode, {-1}}), {top, left, 2, 8},
                   counting({3, 4, 1}));
  };
  using enum geometry::PaddingMode;
  using testing::ElementsAre;
  EXPECT_THAT(cropped(constant, 0, 1),
              ElementsAre(-1, -1, -1, -1, -1, -1, -1, -1, -1, 1, 2, 3, 4, -1, -1, -1));
  EXPECT_THAT(cropped(edge, 0, 1), ElementsAre(1, 1, 2, 3, 4, 4, 4, 4, 1, 1, 2, 3, 4, 4, 4, 4));
  EXPECT_THAT(cropped(reflect, 0, 1), ElementsAre(6, 5, 6, 7, 8, 7, 6, 5, 2, 1, 2, 3, 4, 3, 2, 1));
  EXPECT_THAT(cropped(reflect, 4, 0), ElementsAre(7, 6, 5, 6, 7, 8, 7, 6, 3, 2, 1, 2, 3, 4, 3, 2));
  EXPECT_THAT(cropped(symmetric, 4, 0),
              ElementsAre(10, 9, 9, 10, 11, 12, 12, 11, 6, 5, 5, 6, 7, 8, 8, 7));
}

TEST_F(Geometry, ResizesAndCentresAsTorchvisionDoes) {
  std::vector<float> values(42);
  for (std::size_t i = 0; i < values.size(); ++i) values[i] = static_cast<float>(i * i % 17);
  const Array image({6, 7, 1}, values);
  const auto resized = [&](ResizeMethod method) {
    return applied(geometry::random_resized_crop({2, 4}, method, {0.5, 1}, {1, 1}), {1, 2, 5, 3},
                   image);
  };
  EXPECT_THAT(
      resized(ResizeMethod::antialias),
      testing::Pointwise(testing::FloatNear(1e-3F), {5.7273F, 7.517F, 6.9375F, 4.1818F, 9.9091F,
                                                     11.3295F, 10.3068F, 7.1818F}));
  EXPECT_THAT(resized(ResizeMethod::bilinear),
              testing::Pointwise(testing::FloatNear(1e-3F),
                                 {4.0F, 3.8438F, 2.8125F, 1.25F, 14.25F, 12.0625F, 8.5938F, 5.0F}));
  EXPECT_THAT(applied(geometry::center_crop({1, 2}), {}, image), testing::ElementsAre(1, 0));
}

TEST_F(Geometry, DrawsResizedCropsAsTorchvisionDoes) {
  const auto step = [](double least) {
    return geometry::random_resized_crop({8, 8}, ResizeMethod::antialias, {least, 1},
                                         {0.75, 4.0 / 3});
  };
  Random random(Stream(0));
  constexpr int draws = 30'000;
  std::array<double, 4> means{};
  for (int i = 0; i < draws; ++i) {
    const GeometricDraw drawn = geometry::draw(step(0.08), {30, 40, 1}, random);
    const std::array window{drawn.top, drawn.left, drawn.rows, drawn.columns};
    for (std::size_t k = 0; k < 4; ++k) means.at(k) += static_cast<double>(window.at(k)) / draws;
  }
  // The standard error of each difference is at most 0.06.
  EXPECT_THAT(means, testing::Pointwise(testing::DoubleNear(0.2), {4.07, 8.54, 21.88, 22.82}));
  // No crop of this area and ratio fits, so the centre is taken.
  const GeometricDraw centre = geometry::draw(step(0.9), {10, 40, 1}, random);
  EXPECT_THAT((std::array{centre.top, centre.left, centre.rows, centre.columns}),
              testing::ElementsAre(0, 13, 10, 13));
}

TEST_F(Geometry, CropsAndFlipsAreDrawnEvenly) {
  const auto augmentation = read(
      "{channels_first: true, steps: [{random_crop: {padding: [1, 0], fill: [-1, -2]}}, "
      "{horizontal_flip: {probability: 0.25}}]}",
      counting({1, 2, 1, 2}));
  std::map<std::vector<float>, double> shares;
  constexpr int draws = 12'000;
  for (std::uint64_t i = 0; i < draws; ++i) {
    std::vector<float> sample{1, 2, 3, 4};
    augmentation->apply(Stream(0).child(i), 0, sample, {});
    shares[sample] += 1.0 / draws;
  }
  EXPECT_EQ(shares.size(), 6U);
  for (const std::vector<float>& crop :
       {std::vector<float>{-1, 1, -2, 3}, {1, 2, 3, 4}, {2, -1, 4, -2}}) {
    EXPECT_NEAR(shares[crop], 0.75 / 3, 0.015);
    const std::vector flipped{crop[1], crop[0], crop[3], crop[2]};
    EXPECT_NEAR(shares[flipped], 0.25 / 3, 0.015);
  }
}

TEST_F(Geometry, OriginalsMayHaveAnySize) {
  write_atomically(folder / "pixels.npy", to_npy(counting({13})));
  write_atomically(folder / "sizes.npy",
                   to_npy(Array({2, 2}, std::vector<std::int64_t>{1, 4, 3, 3})));
  const std::string originals =
      "{originals: {pixels: pixels.npy, sizes: sizes.npy, scale: 2, offset: 1}}";
  const auto augmentation = read("[" + originals + ", center_crop]", counting({2, 1, 1}));
  std::vector<float> sample(1);
  augmentation->apply(Stream(0), 1, sample, {});
  EXPECT_EQ(sample[0], (2 * 9) + 1);
  EXPECT_TRUE(augmentation->swaps_views());

  const auto refusal = [&](const std::string& steps, const Shape& shape) {
    return input_error([&] { read("[" + steps + "]", counting(shape)); });
  };
  using testing::HasSubstr;
  EXPECT_THAT(refusal(originals, {2, 1, 1}), HasSubstr("crop or resize them"));
  EXPECT_THAT(refusal(originals + ", random_crop", {2, 2, 2}), HasSubstr("does not fit"));
  EXPECT_THAT(refusal(originals, {3, 1, 1}), HasSubstr("each of 3 samples"));
  EXPECT_THAT(refusal(originals, {2, 1, 1, 3}), HasSubstr("it has 13 values"));
  EXPECT_THAT(refusal("vertical_flip, " + originals, {2, 1, 1}), HasSubstr("put it first"));
  EXPECT_THAT(refusal("{random_crop: {padding: [1, 2, 3]}}", {2, 4, 4}), HasSubstr("one width"));
  EXPECT_THAT(refusal("horizontal_flip", {2, 4}), HasSubstr("it needs images"));
}

}  // namespace deepassay
