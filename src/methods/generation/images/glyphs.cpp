// The domain `outlines`: digits, letters and other shapes in one colour.
#include <algorithm>
#include <numeric>

#include "methods/generation/images/image_domain.hpp"
#include "methods/generation/images/outline_edits.hpp"
#include "methods/generation/images/strokes.hpp"

namespace deepassay::generation {
namespace {

/// A thin stroke covers its pixels only partly, so ink counts from well below half of 255.
constexpr int faint_ink = 80;

struct Glyph : Genome {
  Drawing drawing;
  Bitmap bitmap;
  double lit = 0;
  /// The guards allow at most this squared distance from the seed, in grey levels.
  double allowance = 0;
  /// The background pixels that the seed encloses.
  std::shared_ptr<const std::vector<bool>> enclosed;
};

/// Returns the fractions of sampled pixels in the darkest and in the lightest quarter of the range.
std::array<double, 2> extreme_fractions(const Input& input, const Picture& picture) {
  const std::size_t images = std::min<std::size_t>(input.rows(), 200);
  const auto all = static_cast<double>(images * picture.rows * picture.columns * picture.channels);
  std::array<double, 2> fractions{};
  for (std::size_t i = 0; i < images; ++i) {
    const std::size_t row = i * input.rows() / images;
    const Array pixels = picture.pixels(stored_samples(input, {&row, 1}));
    for (const std::uint8_t value : pixels.values<std::uint8_t>()) {
      if (value < 64 || value >= 192) fractions[value / 128] += 1 / all;
    }
  }
  return fractions;
}

double squared_change(const Bitmap& left, const Bitmap& right) {
  std::int64_t sum = 0;
  for (std::size_t i = 0; i < left.pixels.size(); ++i) {
    const std::int64_t change = left.pixels[i] - right.pixels[i];
    sum += change * change;
  }
  return static_cast<double>(sum);
}

/// Whether `other` has ink, even faint, within `reach` pixels of every lit pixel of `one`.
bool is_traced_by(const Bitmap& one, const Bitmap& other, std::size_t reach) {
  const auto has_ink_near = [&](std::size_t row, std::size_t column) {
    for (std::size_t y = row - std::min(row, reach); y <= row + reach && y < one.rows; ++y) {
      for (std::size_t x = column - std::min(column, reach); x <= column + reach && x < one.columns;
           ++x) {
        if (other.pixels[(y * one.columns) + x] >= faint_ink) return true;
      }
    }
    return false;
  };
  for (std::size_t i = 0; i < one.pixels.size(); ++i) {
    if (one.pixels[i] >= 128 && other.pixels[i] < 128 &&
        !has_ink_near(i / one.columns, i % one.columns))
      return false;
  }
  return true;
}

/// Marks the background that ink, even faint, shuts off from the border.
std::vector<bool> enclosed_paper(const Bitmap& bitmap) {
  std::vector<bool> enclosed(bitmap.pixels.size());
  for (std::size_t i = 0; i < enclosed.size(); ++i) enclosed[i] = bitmap.pixels[i] < faint_ink;
  std::vector<std::size_t> open;
  const auto reach = [&](std::size_t i) {
    if (enclosed[i]) open.push_back(i);
    enclosed[i] = false;
  };
  const std::size_t width = bitmap.columns;
  for (std::size_t i = 0; i < width; ++i) {
    reach(i);
    reach(enclosed.size() - 1 - i);
  }
  for (std::size_t i = 0; i < enclosed.size(); i += width) {
    reach(i);
    reach(i + width - 1);
  }
  while (!open.empty()) {
    const std::size_t i = open.back();
    open.pop_back();
    // Wrapping round a row only joins two cells of the border.
    for (const std::size_t next : {i - 1, i + 1, i - width, i + width}) {
      if (next < enclosed.size()) reach(next);
    }
  }
  return enclosed;
}

/// Whether `child` encloses background that is open in `seed`, which makes a 6 or a 9 of a 5.
bool closes_a_loop(const Bitmap& child, const Glyph& seed) {
  const std::vector<bool> enclosed = enclosed_paper(child);
  std::size_t shut_in = 0;
  for (std::size_t i = 0; i < enclosed.size(); ++i)
    shut_in += enclosed[i] && !(*seed.enclosed)[i] && seed.bitmap.pixels[i] < faint_ink ? 1 : 0;
  return shut_in > 1;
}

class Glyphs final : public ImageDomain {
 public:
  Glyphs(const DomainContext& context, const SampleSpace& space)
      : ImageDomain(context, space, "outlines"),
        is_strict_(context.settings.guards == Guards::strict),
        scale_(static_cast<double>(std::max(picture().rows, picture().columns)) / 28) {
    const auto [dark, light] = extreme_fractions(context.input(), picture());
    paper_ = light > dark ? 255 : 0;
  }

  std::vector<Feature> features() const override {
    const auto of_ink = [](const char* name, Names aliases, const char* meaning, auto measure) {
      return feature_of<Glyph>(name, std::move(aliases), meaning,
                               [measure](const Glyph& glyph) { return measure(glyph.bitmap); });
    };
    Feature weight =
        of_ink("stroke_weight", {}, "the mean width of the strokes, in pixels", stroke_weight)
            .called("stroke weight", "pixels", {"the strokes are thin", "the strokes are thick"});
    weight.whole = false;
    return {of_ink("orientation", {"or"}, "how steeply the ink rises to the right", orientation)
                .called("the ink's rise to the right", "percent"),
            feature_of<Glyph>("luminosity", {"lum", "bitmaps"}, "the pixels that are mostly ink",
                              &Glyph::lit)
                .called("inked area", "pixels", {"there is little ink", "there is much ink"}),
            feature_of<Glyph>("moves", {"mov"}, "the distance between separate outlines",
                              [](const Glyph& glyph) { return moves(glyph.drawing); })
                .called("the distance between loops or separate strokes", "pixels"),
            of_ink("slant", {}, "how far the shape leans to the right, in degrees", slant)
                .called("the slant to the right", "degrees"),
            std::move(weight),
            of_ink("ink_width", {}, "the columns that the ink spans",
                   [](const Bitmap& bitmap) { return ink_extent(bitmap).real(); })
                .called("width", "pixels", {"the shape is narrow", "the shape is wide"}),
            of_ink("ink_height", {}, "the rows that the ink spans", [](const Bitmap& bitmap) {
              return ink_extent(bitmap).imag();
            }).called("height", "pixels", {"the shape is short", "the shape is tall"})};
  }

  GenomePtr represent(std::size_t row) const override {
    const auto glyph = std::make_shared<Glyph>();
    glyph->seed = row;
    glyph->drawing = trace(ink_of(stored_pixels(context().input(), row)));
    glyph->bitmap = filled(glyph->drawing);
    glyph->lit = luminosity(glyph->bitmap);
    glyph->enclosed = std::make_shared<std::vector<bool>>(enclosed_paper(glyph->bitmap));
    glyph->allowance = std::pow(5 * scale_ * 255, 2);
    if (is_strict_)
      glyph->allowance = std::min(glyph->allowance, squared_change(glyph->bitmap, filled({})) / 4);
    return glyph;
  }

  GenomePtr mutate(const Genome& parent, const Genome& seed, int attempt,
                   Random& random) const override {
    const auto& before = static_cast<const Glyph&>(parent);
    const auto& origin = static_cast<const Glyph&>(seed);
    const auto child = std::make_shared<Glyph>(before);
    if (!edit_drawing(child->drawing, context().settings.ramp ? scale_ * attempt / 20 : scale_,
                      random))
      return nullptr;
    child->bitmap = filled(child->drawing);
    const double change = squared_change(child->bitmap, origin.bitmap);
    if (change == 0 || change > origin.allowance || child->bitmap.pixels == before.bitmap.pixels)
      return nullptr;
    child->change_used = change / origin.allowance;
    child->lit = luminosity(child->bitmap);
    if (!is_strict_) return child;
    // A stroke that is lost or gained, or a new loop, makes another glyph, however small it is.
    const auto reach = static_cast<std::size_t>(std::max(1.0, std::round(scale_)));
    const bool keeps_strokes = is_traced_by(origin.bitmap, child->bitmap, reach) &&
                               is_traced_by(child->bitmap, origin.bitmap, reach) &&
                               !closes_a_loop(child->bitmap, origin);
    return keeps_strokes && std::abs(child->lit - origin.lit) <= origin.lit / 2 ? child : nullptr;
  }

  std::vector<float> blank() const override { return sample_of(pixels_of(filled({}))); }

 protected:
  Pixels draw(const Genome& genome) const override {
    return pixels_of(static_cast<const Glyph&>(genome).bitmap);
  }
  Pixels redraw(Pixels pixels) const override { return pixels_of(filled(trace(ink_of(pixels)))); }

 private:
  Bitmap filled(const Drawing& drawing) const {
    Bitmap bitmap = fill(drawing, picture().rows, picture().columns);
    if (is_coarse()) bitmap = ink_of(as_stored(pixels_of(bitmap)));
    return bitmap;
  }

  Bitmap ink_of(const Pixels& pixels) const {
    const std::size_t channels = picture().channels;
    Bitmap bitmap{picture().rows, picture().columns, Pixels(pixels.size() / channels)};
    for (std::size_t i = 0; i < bitmap.pixels.size(); ++i) {
      const std::span<const std::uint8_t> own = std::span(pixels).subspan(i * channels, channels);
      bitmap.pixels[i] = static_cast<std::uint8_t>(std::abs(
          paper_ - (std::accumulate(own.begin(), own.end(), 0) / static_cast<int>(channels))));
    }
    return bitmap;
  }

  Pixels pixels_of(const Bitmap& bitmap) const {
    Pixels pixels(bitmap.pixels.size() * picture().channels);
    for (std::size_t i = 0; i < pixels.size(); ++i)
      pixels[i] =
          static_cast<std::uint8_t>(std::abs(paper_ - bitmap.pixels[i / picture().channels]));
    return pixels;
  }

  bool is_strict_;
  /// The published sizes are for 28 pixels.
  double scale_;
  /// The grey level of the background, which is black or white.
  int paper_ = 0;
};

bool suits_outlines(const DomainContext& context, const SampleSpace& space) {
  if (!space.picture || context.project.subject.task.is_segmentation()) return false;
  const auto [dark, light] = extreme_fractions(context.input(), *space.picture);
  return dark + light > 0.85 && std::min(dark, light) > 0.01 && space.picture->channels == 1;
}

std::unique_ptr<const Domain> open_outlines(const DomainContext& context,
                                            const SampleSpace& space) {
  if (context.project.subject.task.is_segmentation())
    throw InputError("the domain 'outlines' moves strokes away from their mask; use 'photos'");
  return std::make_unique<Glyphs>(context, space);
}

}  // namespace

DomainType outline_domain() {
  return {"outlines", suits_outlines, open_outlines, DistanceSpace::latent, 81, true};
}

}  // namespace deepassay::generation
