#include <gtest/gtest.h>
#include <rapidcheck/gtest.h>

#include <numeric>

#include "methods/generation/images/outline_edits.hpp"
#include "methods/generation/images/retouch.hpp"
#include "methods/generation/images/strokes.hpp"
#include "support/files.hpp"

namespace deepassay::generation {
namespace {

Outline polygon(const std::vector<Vertex>& corners) {
  Outline outline{corners[0]};
  for (std::size_t i = 1; i < corners.size(); ++i) outline.segments.push_back({corners[i]});
  return outline;
}

double ink_of(const Bitmap& bitmap) {
  return std::accumulate(bitmap.pixels.begin(), bitmap.pixels.end(), 0.0) / 255;
}

}  // namespace

TEST(Outlines, AFillCoversItsShareOfEachPixelAndIsCutAtTheEdges) {
  EXPECT_THAT(fill({polygon({{-5, 0.5}, {1.25, 0.5}, {1.25, 9}, {-5, 9}})}, 2, 3).pixels,
              ElementsAre(128, 32, 0, 255, 64, 0));
  const Outline square = polygon({{0, 0}, {3, 0}, {3, 1}, {0, 1}});
  EXPECT_THAT(fill({square, polygon({{1, 0}, {1, 1}, {2, 1}, {2, 0}})}, 1, 3).pixels,
              ElementsAre(255, 0, 255));
  EXPECT_THAT(fill({square, square}, 1, 3).pixels, ElementsAre(255, 255, 255));
}

RC_GTEST_PROP(Outlines, ATrianglesInkIsItsArea, (std::uint64_t seed)) {
  Random random{Stream(seed)};
  std::vector<Vertex> corners(3);
  for (Vertex& corner : corners) corner = Vertex(10, 10) + std::polar(9.9, random.between(0, 7));
  const double area =
      std::abs((std::conj(corners[1] - corners[0]) * (corners[2] - corners[0])).imag()) / 2;
  RC_ASSERT(std::abs(ink_of(fill({polygon(corners)}, 20, 20)) - area) < 0.1);
}

TEST(Outlines, TracingKeepsHolesAndPartsAndDropsSpecks) {
  const Bitmap bitmap = fill(
      {polygon({{2, 2}, {14, 2}, {14, 14}, {2, 14}}), polygon({{6, 6}, {6, 10}, {10, 10}, {10, 6}}),
       polygon({{20, 20}, {28, 20}, {28, 28}, {20, 28}}),
       polygon({{22, 3}, {23, 3}, {23, 4}, {22, 4}})},
      28, 28);
  const Drawing drawing = trace(bitmap);
  ASSERT_EQ(drawing.size(), 3U);
  EXPECT_NEAR(drawing[0].start.imag(), 28, 1e-9);
  EXPECT_NEAR(drawing[2].start.imag(), 10, 1e-9);
  EXPECT_NEAR(luminosity(fill(drawing, 28, 28)), 144 - 16 + 64, 4);
  EXPECT_TRUE(trace(fill({}, 28, 28)).empty());
}

RC_GTEST_PROP(Outlines, AnyBitmapCanBeTracedAndEdited, (std::uint64_t seed)) {
  Random random{Stream(seed)};
  Bitmap bitmap{9, 12, std::vector<std::uint8_t>(108)};
  for (std::uint8_t& pixel : bitmap.pixels)
    pixel = static_cast<std::uint8_t>(seed % 2 == 0 ? 255 * random.below(2) : random.below(256));
  Drawing drawing = trace(bitmap);
  RC_ASSERT(std::abs(luminosity(fill(drawing, 9, 12)) - luminosity(bitmap)) < 30);
  for (int step = 0; step < 200; ++step) edit_drawing(drawing, 1, random);
  RC_ASSERT(std::isfinite(moves(drawing) + orientation(fill(drawing, 9, 12))));
}

TEST(Photos, EachDialMovesItsOwnFeature) {
  const Picture picture{12, 10, 3};
  Random random{Stream(1)};
  std::vector<std::uint8_t> pixels(360);
  for (std::uint8_t& pixel : pixels) pixel = static_cast<std::uint8_t>(60 + random.below(80));
  const auto turned = [&](Adjustment amount, double setting) {
    Retouch amounts{};
    amounts[static_cast<std::size_t>(amount)] = setting;
    return retouch(picture, pixels, amounts, Stream(0));
  };
  const PhotoMeasures before = measure_photo(picture, pixels);
  EXPECT_EQ(turned(Adjustment::blur, 0), pixels);
  EXPECT_NEAR(measure_photo(picture, turned(Adjustment::exposure, 1)).brightness,
              1.35 * before.brightness, 0.1);
  EXPECT_NEAR(measure_photo(picture, turned(Adjustment::contrast, -1)).contrast,
              before.contrast / 1.35, 0.1);
  EXPECT_LT(measure_photo(picture, turned(Adjustment::blur, 1)).sharpness, before.sharpness / 2);
  EXPECT_GT(measure_photo(picture, turned(Adjustment::blur, -1)).sharpness, before.sharpness);
  EXPECT_THAT(Array({360}, turned(Adjustment::noise, 1)).to_floats(),
              testing::Pointwise(testing::FloatNear(11), Array({360}, pixels).to_floats()));
  const std::vector<std::uint8_t> shifted = turned(Adjustment::across, 1 / (0.06 * 9));
  EXPECT_TRUE(std::equal(shifted.begin(), shifted.begin() + 27, pixels.begin() + 3));
}

TEST(Photos, TheFeaturesOfStripes) {
  std::vector<std::uint8_t> pixels(64);
  for (std::size_t i = 0; i < pixels.size(); i += 2) pixels[i] = 100;
  const PhotoMeasures measures = measure_photo({8, 8}, pixels);
  EXPECT_THAT((std::array{measures.brightness, measures.contrast, measures.sharpness,
                          measures.saturation, measures.clipped}),
              ElementsAre(50, 50, 200, 0, 0.5));
}

TEST(Strokes, ABarHasItsOwnSlantAndWeight) {
  // It is 4 pixels across and 40 high, and moves one pixel to the right for every two upwards.
  const Outline bar{{10, 50}, {{{14, 50}}, {{34, 10}}, {{30, 10}}}};
  const Bitmap bitmap = fill({bar}, 60, 60);
  EXPECT_NEAR(slant(bitmap), 26.57, 0.1);
  // Twice the area of 160, over two sides of 44.7 and two of 4.
  EXPECT_NEAR(stroke_weight(bitmap), 3.28, 0.1);
  EXPECT_EQ(ink_extent(bitmap).imag(), 40);
  const Bitmap empty = fill({}, 9, 9);
  EXPECT_EQ(slant(empty) + stroke_weight(empty) + std::abs(ink_extent(empty)), 0);
}

}  // namespace deepassay::generation
