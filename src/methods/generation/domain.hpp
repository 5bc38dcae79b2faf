#pragma once

#include <functional>
#include <memory>

#include "methods/generation/result.hpp"

namespace deepassay {
class Store;
}  // namespace deepassay

namespace deepassay::generation {

/// An input in the representation that its domain mutates. Each domain derives its own.
struct Genome {
  virtual ~Genome() = default;

  /// The genome descends from this row of the set, and keeps that row's label.
  std::size_t seed = 0;
  /// The genome has used up this fraction of the change that the guards allow.
  double change_used = 0;
};

using GenomePtr = std::shared_ptr<const Genome>;

struct Feature {
  std::string name;
  /// Users may also name the feature by these spellings, such as the paper's.
  Names aliases;
  std::string meaning;
  /// The measure is not rounded, so that a search sees small steps. A missing value gives NaN.
  std::function<double(const Genome&)> measure;
  /// Whether the map cuts its values to whole numbers.
  bool whole = true;
  /// A categorical feature names its values 0, 1, ... here.
  Names levels;
  /// A feature sets this function if a batch costs less than its inputs would one by one.
  std::function<std::vector<double>(std::span<const Genome* const>)> measure_all;

  /// A feature is measured on the input itself, or else it belongs to the row, and a new input
  /// keeps its seed's value. A column is a named column of the user's table.
  enum class Source : std::uint8_t { input, row, column };
  Source source = Source::input;
  /// Findings call the feature by these words, such as "the stroke weight", or else by its name.
  std::string words;
  /// The unit follows a value, as in "3 pixels".
  std::string unit;
  /// These say what low and high values look like, as in "the strokes are thin".
  std::array<std::string, 2> ends;
  /// The values of a date are seconds since 1970.
  bool is_date = false;
  bool is_day_first = false;
  /// A column writes its missing values in these ways.
  Names blanks;
  /// A date or a place in a series is a time, in which a test set may simply follow the training.
  bool is_time = false;

  /// Returns the feature with the words that findings use.
  Feature called(std::string plain_words, std::string unit_words = {},
                 std::array<std::string, 2> end_words = {}) && {
    words = std::move(plain_words);
    unit = std::move(unit_words);
    ends = std::move(end_words);
    return std::move(*this);
  }
};

/// Makes a feature of one domain's genomes.
template <class Kind, class Measure>
Feature feature_of(std::string name, Names aliases, std::string meaning, Measure measure) {
  return {std::move(name), std::move(aliases), std::move(meaning), [measure](const Genome& genome) {
            return static_cast<double>(std::invoke(measure, static_cast<const Kind&>(genome)));
          }};
}

using Embedder = std::function<std::vector<float>(const Genome&)>;

/// Everything that the context refers to must outlive the domain.
struct DomainContext {
  const Project& project;
  const GenerationSettings& settings;
  Store& store;
  int workers = 1;
  /// Says what a long step is doing.
  std::function<void(std::string_view)> announce = [](std::string_view /*step*/) {};

  /// Returns the context for other settings, which must outlive it too.
  DomainContext with(const GenerationSettings& other) const {
    return {project, other, store, workers, announce};
  }
  /// Returns the first input of the studied set, which is the one that domains change.
  const Input& input() const { return project.subject.sets[settings.set].data->inputs()[0]; }
};

/// A kind of input: how it is represented, measured and changed. Threads may share one.
class Domain {
 public:
  virtual ~Domain() = default;

  /// The default map uses the first two features.
  virtual std::vector<Feature> features() const = 0;
  virtual GenomePtr represent(std::size_t row) const = 0;
  /// Makes one random change. Returns null if that does nothing or a guard refuses it. `attempt`
  /// counts from 1.
  virtual GenomePtr mutate(const Genome& parent, const Genome& seed, int attempt,
                           Random& random) const = 0;
  /// Returns the model's first input, exactly as the set would store it.
  virtual std::vector<float> sample(const Genome& genome) const = 0;
  /// Returns that input, followed by those that change with it, such as a text's attention mask.
  virtual std::vector<std::vector<float>> samples(const Genome& genome) const {
    return {sample(genome)};
  }
  /// Returns the sample of an empty input, which is the baseline of integrated gradients.
  virtual std::vector<float> blank() const = 0;
  virtual InputPreview show(const Genome& genome, const Genome& seed) const = 0;
  /// Returns nothing unless the inputs are texts.
  virtual std::optional<std::string> text(const Genome& /*genome*/) const { return std::nullopt; }
  /// Whether the model takes strings, of which its sets store only their numbers in a list. No set
  /// can then hold a new text, and sample() returns its bytes, followed by 256.
  virtual bool model_takes_strings() const { return false; }

  /// Trains a helper model, or finds it in the store.
  virtual Embedder latent() const = 0;
};

struct DomainType {
  std::string_view name;
  /// Without a setting, the first domain that suits the data is used.
  bool (*suits)(const DomainContext&, const SampleSpace&);
  /// Throws InputError if the data are not of its kind.
  std::unique_ptr<const Domain> (*open)(const DomainContext&, const SampleSpace&);
  /// The keys `space` and `archive` default to these values.
  DistanceSpace space;
  std::size_t archive;
  /// Whether the reference classifier is good enough here for the strict guards to obey it.
  bool enforces_reference_label = false;
};

/// Throws NotApplicable with what the domain `text` lacks for the set's texts, if anything.
void require_text_tools(const DomainContext& context);

DomainType text_domain();
DomainType outline_domain();
DomainType photo_domain();

}  // namespace deepassay::generation
