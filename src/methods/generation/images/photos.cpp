// The domain `photos`. A specimen is a setting of the dials, always applied to the seed itself, so
// changes never pile up.
#include <algorithm>
#include <cmath>

#include "methods/generation/images/image_domain.hpp"
#include "methods/generation/images/retouch.hpp"
#include "project/project.hpp"

namespace deepassay::generation {
namespace {

struct Photo : Specimen {
  Retouch dials{};
  Look look;
};

class Photos final : public ImageDomain {
 public:
  Photos(const Workshop& workshop, const SampleSpace& space)
      : ImageDomain(workshop, space, "photos") {}

  std::vector<Feature> features() const override {
    const auto of = [](const char* name, const char* meaning, double Look::* field) {
      return feature_of<Photo>(name, {}, meaning,
                               [field](const Photo& photo) { return photo.look.*field; });
    };
    return {of("brightness", "the mean grey level", &Look::brightness),
            of("contrast", "the deviation of the grey levels", &Look::contrast),
            of("sharpness", "the strength of fine detail", &Look::sharpness),
            of("saturation", "the mean difference between the colour channels", &Look::saturation)};
  }

  Form represent(std::size_t row) const override {
    const auto photo = std::make_shared<Photo>();
    photo->seed = row;
    photo->look = look_of(picture(), stored_pixels(workshop().input(), row));
    return photo;
  }

  Form mutate(const Specimen& parent, const Specimen& seed, int /*attempt*/,
              Random& random) const override {
    const auto child = std::make_shared<Photo>(static_cast<const Photo&>(parent));
    // A regression's target, such as a steering angle, may depend on the pose.
    const std::size_t usable = workshop().project.subject.task.is_classification()
                                   ? child->dials.size()
                                   : static_cast<std::size_t>(Dial::rotation);
    const double bound = workshop().settings.strength;
    double& dial = child->dials[random.below(usable)];
    const double before =
        std::exchange(dial, std::clamp(dial + (bound * random.between(-0.4, 0.4)), -bound, bound));
    if (dial == before) return nullptr;
    child->strain = 0;
    for (const double setting : child->dials)
      child->strain += std::pow(setting / bound, 2) / static_cast<double>(usable);
    child->look = look_of(picture(), as_stored(draw(*child)));
    const Look& origin = static_cast<const Photo&>(seed).look;
    const bool loses_detail =
        child->look.clipped > origin.clipped + 0.1 || child->look.contrast < 0.6 * origin.contrast;
    return loses_detail && workshop().settings.guards == Guards::strict ? nullptr : child;
  }

 protected:
  Pixels draw(const Specimen& specimen) const override {
    return retouch(picture(), stored_pixels(workshop().input(), specimen.seed),
                   static_cast<const Photo&>(specimen).dials, Stream(specimen.seed).child("grain"));
  }
};

bool suits_photos(const Workshop& /*workshop*/, const SampleSpace& space) {
  return space.picture.has_value();
}

std::unique_ptr<const Domain> open_photos(const Workshop& workshop, const SampleSpace& space) {
  return std::make_unique<Photos>(workshop, space);
}

}  // namespace

DomainType photo_domain() { return {"photos", suits_photos, open_photos, "input", 81}; }

}  // namespace deepassay::generation
