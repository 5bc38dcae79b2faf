#pragma once

#include <functional>
#include <memory>

#include "data/sample_space.hpp"
#include "methods/generation/settings.hpp"

namespace deepassay {
struct Project;
class Store;
}  // namespace deepassay

namespace deepassay::generation {

/// An input in the form that its domain mutates. Each domain derives its own.
struct Genome {
  virtual ~Genome() = default;

  /// The row of the set that it descends from, whose label it keeps.
  std::size_t seed = 0;
  /// How much of the change that the guards allow is used up, from 0 to 1.
  double change_used = 0;
};

using GenomePtr = std::shared_ptr<const Genome>;

struct Feature {
  std::string name;
  /// Other spellings, such as the paper's.
  Names aliases;
  std::string meaning;
  /// Before any rounding, so that a search sees the small steps. NaN if the input has no value.
  std::function<double(const Genome&)> measure;
  /// Its values are cut to whole numbers.
  bool whole = true;
  /// For a category, the names of the values 0, 1, ...
  Names levels;
  /// Set where many at once cost less than each alone.
  std::function<std::vector<double>(std::span<const Genome* const>)> measure_all;
};

/// A feature of one domain's specimens.
template <class Kind, class Measure>
Feature feature_of(std::string name, Names aliases, std::string meaning, Measure measure) {
  return {std::move(name), std::move(aliases), std::move(meaning),
          [measure](const Genome& genome) {
            return static_cast<double>(std::invoke(measure, static_cast<const Kind&>(genome)));
          }};
}

using Embedder = std::function<std::vector<float>(const Genome&)>;
/// Sets those of the forms to null that are unlike real data.
using RealismFilter = std::function<void(std::span<GenomePtr>)>;

/// What a domain works with. All of it outlives the domain.
struct DomainContext {
  const Project& project;
  const GenerationSettings& settings;
  Store& store;
  int workers = 1;
  /// Says what a long step is doing.
  std::function<void(std::string_view)> announce = [](std::string_view /*step*/) {};

  /// The first input of the studied set.
  const Input& input() const;
};

/// A kind of input: how it is represented, measured and changed. Threads may share one.
class Domain {
 public:
  virtual ~Domain() = default;

  /// The first two are the default map's.
  virtual std::vector<Feature> features() const = 0;
  virtual GenomePtr represent(std::size_t row) const = 0;
  /// One random change. Null if it does nothing or a guard refuses it. `attempt` counts from 1.
  virtual GenomePtr mutate(const Genome& parent, const Genome& seed, int attempt,
                      Random& random) const = 0;
  /// The model's first input, exactly as the set would store it.
  virtual std::vector<float> sample(const Genome& genome) const = 0;
  /// What an input with nothing in it is stored as: the baseline of explanations.
  virtual std::vector<float> blank() const = 0;
  /// The fields that show it beside its seed in a gallery.
  virtual Json show(const Genome& genome, const Genome& seed) const = 0;
  /// Only texts have one.
  virtual std::optional<std::string> text(const Genome& /*genome*/) const {
    return std::nullopt;
  }

  // These two train a helper model, or find it in the store.
  virtual Embedder latent() const = 0;
  /// The guard that is too slow to apply to every mutation. Empty if there is none.
  virtual RealismFilter filter() const { return {}; }
};

struct DomainType {
  std::string_view name;
  /// Without a setting, the first domain that suits the data is used.
  bool (*suits)(const DomainContext&, const SampleSpace&);
  /// Throws InputError if the data are not of its kind.
  std::unique_ptr<const Domain> (*open)(const DomainContext&, const SampleSpace&);
  std::string_view space;
  std::size_t archive;
  /// Whether the second opinion is good enough for the strict guards to follow it.
  bool enforces_reference_label = false;
};

const std::vector<DomainType>& domain_types();

DomainType text_domain();
DomainType outline_domain();
DomainType photo_domain();

}  // namespace deepassay::generation
