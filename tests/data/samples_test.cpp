#include <cmath>

#include "data/preprocess_gradient.hpp"
#include "data/sample_space.hpp"
#include "support/files.hpp"

namespace deepassay {
namespace {

using Kind = PreprocessStep::Kind;

std::vector<float> normal_values(std::size_t count, std::uint64_t seed) {
  Random random{Stream(seed)};
  std::vector<float> values(count);
  for (float& value : values) value = random.normal();
  return values;
}

SampleSpace space_of(const Array& values, const Shape& model_input = {}) {
  return SampleSpace::of({values}, model_input);
}

Array ramp(Shape shape, float largest) {
  std::vector<float> values(element_count(shape));
  for (std::size_t i = 0; i < values.size(); ++i)
    values[i] = static_cast<float>(i % 256) * largest / 255;
  return {std::move(shape), std::move(values)};
}

}  // namespace

TEST(Preprocessing, EveryStepsGradientMatchesDifferences) {
  const Shape image{6, 5, 3};
  const std::vector<std::vector<PreprocessStep>> pipelines{
      {{Kind::subtract, {3}}, {Kind::divide, {4}}, {Kind::multiply, normal_values(90, 1)}},
      {{Kind::standardize_sample}},
      {{Kind::divide, {100}}, {Kind::standardize_sample}},
      {{Kind::crop, {1, 2}, image, {4, 2, 3}}},
      {PreprocessStep::resizing(image, {3, 8}, ResizeMethod::antialias)},
      {PreprocessStep::recoloring(image, "gray")},
      {PreprocessStep::recoloring(image, "bgr"), {Kind::channels_first, {}, image, {3, 6, 5}}},
      {{Kind::fft_magnitude, {}, {90}, {46}}, {Kind::standardize_sample}}};
  const std::vector<float> sample = normal_values(90, 2);
  for (const std::vector<PreprocessStep>& steps : pipelines) {
    const auto moved = [&](std::size_t element, float change) {
      std::vector<float> values = sample;
      values[element] += change;
      preprocess(steps, values);
      return values;
    };
    const std::vector<float> weights = normal_values(moved(0, 0).size(), 3);
    const std::vector<float> gradient = gradient_before_preprocessing(steps, sample, weights);
    ASSERT_EQ(gradient.size(), sample.size());
    for (std::size_t i = 0; i < sample.size(); ++i) {
      const std::vector<float> above = moved(i, 0.01F);
      const std::vector<float> below = moved(i, -0.01F);
      double slope = 0;
      for (std::size_t j = 0; j < weights.size(); ++j)
        slope += weights[j] * (above[j] - below[j]) / 0.02;
      EXPECT_NEAR(gradient[i], slope, 2e-3) << &steps - pipelines.data();
    }
  }
}

TEST(SampleSpace, TellsImagesFromTablesAndSequences) {
  const auto white_of = [](const SampleSpace& space) {
    return space.picture ? space.picture->white[0] : 0;
  };
  EXPECT_EQ(white_of(space_of(ramp({4, 8, 8, 3}, 255))), 255);
  EXPECT_EQ(white_of(space_of(ramp({4, 3, 8, 9}, 1))), 1);
  EXPECT_EQ(white_of(space_of(ramp({4, 64}, 255))), 255);
  EXPECT_EQ(white_of(space_of(ramp({4, 72}, 1), {8, 9, 1})), 1);
  EXPECT_EQ(white_of(space_of(ramp({4, 64}, 1))), 0);
  EXPECT_EQ(white_of(space_of(Array({4, 20, 9}, normal_values(720, 4)))), 0);
}

TEST(SampleSpace, ColumnsKeepTheirOwnRangeAndWholeness) {
  const SampleSpace space = space_of(Array({2, 2}, std::vector<float>{18, 0.5, 90, -2}));
  EXPECT_THAT(space.low, ElementsAre(18, -2));
  EXPECT_THAT(space.high, ElementsAre(90, 0.5));
  EXPECT_EQ(space.storable(0, 30.6F, 18, 90), 31);
  EXPECT_EQ(space.storable(0, 30.6F, 18, 30.7F), 30);
  EXPECT_EQ(space.storable(1, 0.3F, -2, 0.5), 0.3F);
}

TEST(SampleSpace, AStorableImageSurvivesItsBytes) {
  for (const Shape& shape : {Shape{4, 3, 8, 9}, Shape{4, 9, 8}}) {
    const SampleSpace space = space_of(ramp(shape, 1));
    const Picture picture = space.picture.value_or(Picture());
    std::vector<float> sample = normal_values(space.low.size(), 5);
    for (std::size_t i = 0; i < sample.size(); ++i)
      sample[i] = space.storable(i, sample[i], 0.1F, 0.9F);
    EXPECT_GE(std::ranges::min(sample), 0.1F);
    EXPECT_LE(std::ranges::max(sample), 0.9F);
    EXPECT_EQ(picture.sample(picture.pixels(sample).values<std::uint8_t>()), sample);
  }
}

}  // namespace deepassay
