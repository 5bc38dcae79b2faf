// In the domain `photos`, a genome holds the amount of each adjustment. Adjustments are always
// applied to the seed itself, so changes never pile up.
#include <algorithm>
#include <cmath>

#include "methods/generation/images/image_domain.hpp"
#include "methods/generation/images/retouch.hpp"

namespace deepassay::generation {
namespace {

struct Photo : Genome {
  Retouch amounts{};
  PhotoMeasures measures;
};

class Photos final : public ImageDomain {
 public:
  Photos(const DomainContext& context, const SampleSpace& space)
      : ImageDomain(context, space, "photos") {}

  std::vector<Feature> features() const override {
    const auto of = [](const char* name, const char* meaning, double PhotoMeasures::* field) {
      return feature_of<Photo>(name, {}, meaning,
                               [field](const Photo& photo) { return photo.measures.*field; });
    };
    return {of("brightness", "the mean grey level", &PhotoMeasures::brightness)
                .called("brightness", "of 255", {"the image is dark", "the image is bright"}),
            of("contrast", "the deviation of the grey levels", &PhotoMeasures::contrast)
                .called("contrast", "", {"the image is flat", "the image is harsh"}),
            of("sharpness", "the strength of fine detail", &PhotoMeasures::sharpness)
                .called("sharpness", "",
                        {"the image is blurred or plain", "the image is full of fine detail"}),
            of("saturation", "the mean difference between the colour channels",
               &PhotoMeasures::saturation)
                .called("saturation", "", {"the colours are dull", "the colours are vivid"})};
  }

  GenomePtr represent(std::size_t row) const override {
    const auto photo = std::make_shared<Photo>();
    photo->seed = row;
    photo->measures = measure_photo(picture(), stored_pixels(context().input(), row));
    return photo;
  }

  GenomePtr mutate(const Genome& parent, const Genome& seed, int /*attempt*/,
                   Random& random) const override {
    const auto child = std::make_shared<Photo>(static_cast<const Photo&>(parent));
    // A mask depends on the pose, and so may a regression's target, such as a steering angle.
    const Task& task = context().project.subject.task;
    const std::size_t usable = task.is_classification() || task.is_multilabel
                                   ? child->amounts.size()
                                   : static_cast<std::size_t>(Adjustment::rotation);
    const double bound = context().settings.strength;
    double& amount = child->amounts[random.below(usable)];
    const double before = std::exchange(
        amount, std::clamp(amount + (bound * random.between(-0.4, 0.4)), -bound, bound));
    if (amount == before) return nullptr;
    child->change_used = 0;
    for (const double setting : child->amounts)
      child->change_used += std::pow(setting / bound, 2) / static_cast<double>(usable);
    child->measures = measure_photo(picture(), as_stored(draw(*child)));
    const PhotoMeasures& origin = static_cast<const Photo&>(seed).measures;
    const bool loses_detail = child->measures.clipped > origin.clipped + 0.1 ||
                              child->measures.contrast < 0.6 * origin.contrast;
    return loses_detail && context().settings.guards == Guards::strict ? nullptr : child;
  }

 protected:
  Pixels draw(const Genome& genome) const override {
    return retouch(picture(), stored_pixels(context().input(), genome.seed),
                   static_cast<const Photo&>(genome).amounts, Stream(genome.seed).child("grain"));
  }
};

bool suits_photos(const DomainContext& /*context*/, const SampleSpace& space) {
  return space.picture.has_value();
}

std::unique_ptr<const Domain> open_photos(const DomainContext& context, const SampleSpace& space) {
  return std::make_unique<Photos>(context, space);
}

}  // namespace

DomainType photo_domain() {
  return {"photos", suits_photos, open_photos, DistanceSpace::input, 81};
}

}  // namespace deepassay::generation
