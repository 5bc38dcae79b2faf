// The domain `text`, for English.
#include <numeric>

#include "core/hash.hpp"
#include "core/not_applicable.hpp"
#include "data/view.hpp"
#include "formats/csv_output.hpp"
#include "methods/generation/text/doc2vec.hpp"
#include "methods/generation/text/passage.hpp"
#include "project/presentation.hpp"
#include "training/store/store.hpp"

namespace deepassay::generation {
namespace {

/// This limit keeps doc2vec, which trains on one core, cheap.
constexpr std::size_t most_training_texts = 10'000;
/// DeepAtash's guard allows this much change in the polarity of a text.
constexpr int most_sentiment_change = 5;

bool has_recorded_texts(const DomainContext& context) {
  const Subject& subject = context.project.subject;
  return subject.presentation &&
         subject.presentation->texts.contains(subject.sets[context.settings.set].name);
}

/// A text that is recorded as a single value is its number in the survey's list of strings.
bool takes_strings(const DomainContext& context) {
  return has_recorded_texts(context) && !context.project.subject.presentation->encoder &&
         context.input().sample_size() == 1;
}

std::vector<float> ended_bytes(const std::string& text) {
  constexpr float end_of_text = 256;
  std::vector<float> values(text.size() + 1, end_of_text);
  std::ranges::transform(text, values.begin(),
                         [](unsigned char byte) { return static_cast<float>(byte); });
  return values;
}

Names require_texts(const DomainContext& context) {
  if (has_recorded_texts(context)) require_text_tools(context);
  std::optional<Names> texts = texts_of(context.project, context.settings.set);
  if (texts) return std::move(*texts);
  throw InputError(
      "the domain 'text' needs a table with a 'text' column and the step 'tokenize', or a script "
      "whose tokenizer is known; word ids alone are not enough");
}

class Texts final : public Domain {
 public:
  explicit Texts(const DomainContext& context)
      : context_(context),
        texts_(require_texts(context)),
        takes_strings_(takes_strings(context)),
        encoder_(context.project),
        english_(find_wordnet(context.settings.wordnet), find_lexicon(context.settings.lexicon)) {}

  std::vector<Feature> features() const override {
    return {feature_of<Passage>("negative", {"neg"}, "how many words the lexicon lists as negative",
                                [](const Passage& passage) { return passage.sentiment.negative; })
                .called("the number of negative words"),
            feature_of<Passage>("positive", {"pos"}, "how many words the lexicon lists as positive",
                                [](const Passage& passage) { return passage.sentiment.positive; })
                .called("the number of positive words"),
            feature_of<Passage>("verbs", {"verb"}, "how many words are tagged as verbs",
                                &Passage::verbs)
                .called("the number of verbs"),
            feature_of<Passage>("words", {}, "the length in words", [](const Passage& passage) {
              return passage.tokens.size();
            }).called("length", "words", {"the text is short", "the text is long"})};
  }

  GenomePtr represent(std::size_t row) const override {
    const auto passage = std::make_shared<Passage>();
    passage->seed = row;
    passage->tokens = english_.tokens(texts_[row]);
    passage->origins.resize(passage->tokens.size());
    std::iota(passage->origins.begin(), passage->origins.end(), 0);
    passage->count();
    return passage;
  }

  GenomePtr mutate(const Genome& parent, const Genome& seed, int /*attempt*/,
                   Random& random) const override {
    const auto& origin = static_cast<const Passage&>(seed);
    const auto child = std::make_shared<Passage>(static_cast<const Passage&>(parent));
    if (!edit_passage(*child, english_, context_.settings.guards, random) ||
        child->tokens == origin.tokens || !reaches_model_whole(*child))
      return nullptr;
    child->count();
    const auto polarity = [](const Passage& passage) {
      return passage.sentiment.positive - passage.sentiment.negative;
    };
    // The paper sets no limit to growth; a search that drifts would then fill the memory.
    const double most_growth = context_.settings.guards == Guards::strict ? 0.5 : 19;
    const auto length = static_cast<double>(origin.tokens.size());
    child->change_used =
        (static_cast<double>(child->tokens.size()) - length) / (most_growth * length);
    return child->change_used > 1 ||
                   std::abs(polarity(*child) - polarity(origin)) > most_sentiment_change
               ? nullptr
               : child;
  }

  std::vector<float> sample(const Genome& genome) const override { return samples(genome)[0]; }
  std::vector<std::vector<float>> samples(const Genome& genome) const override {
    if (takes_strings_) return {ended_bytes(exported(genome))};
    const std::optional<Tokenizer>& own = context_.project.pipelines[0].tokenizer;
    if (own) return {own->encode({exported(genome)}).to_floats()};
    return encoder_.encode(exported(genome));
  }
  std::vector<float> blank() const override {
    return std::vector<float>(element_count(context_.input().values.row_shape()));
  }
  std::optional<std::string> text(const Genome& genome) const override { return exported(genome); }
  bool model_takes_strings() const override { return takes_strings_; }

  InputPreview show(const Genome& genome, const Genome& seed) const override {
    return {.difference = static_cast<const Passage&>(genome).difference_from(
                static_cast<const Passage&>(seed))};
  }

  Embedder latent() const override {
    const auto train = std::make_shared<const Names>(
        texts_of(context_.project, Subject::train_index).value_or(texts_));
    const Stream stream = Stream(0).child("doc2vec");
    std::vector<std::string_view> texts;
    std::string digests = "doc2vec 1";
    for (const std::size_t row :
         Random(stream.child("rows"))
             .sample(index_range(0, train->size()), std::min(train->size(), most_training_texts))) {
      texts.emplace_back((*train)[row]);
      digests += digest_of(texts.back());
    }
    const auto model = std::make_shared<const Doc2Vec>(std::move(texts));
    std::optional<Weights> weights = context_.store.load_weights(digest_of(digests));
    if (!weights) {
      context_.announce("training doc2vec on the training texts, once");
      weights = Weights{{"words", model->train(stream)}};
      context_.store.save_weights(digest_of(digests), *weights);
    }
    // The stored bytes need not be aligned, so they are copied. The model points into `train`.
    const Array& stored = weights->at("words");
    return [train, model, words = Array(stored.shape(), stored.to_floats())](const Genome& genome) {
      return model->embed(exported(genome), words);
    };
  }

 private:
  bool reaches_model_whole(const Passage& passage) const {
    const auto& presentation = context_.project.subject.presentation;
    if (!presentation || !presentation->known_words_only) return true;
    const std::vector<float> ids = sample(passage);
    return std::ssize(ids) - std::ranges::count(ids, 0.0F) ==
           std::ssize(words_of(exported(passage)));
  }

  /// The model judges the text as the CSV file will hold it.
  static std::string exported(const Genome& genome) {
    return inert_text(static_cast<const Passage&>(genome).text());
  }

  const DomainContext& context_;
  Names texts_;
  bool takes_strings_;
  TextEncoder encoder_;
  English english_;
};

bool suits(const DomainContext& context, const SampleSpace& /*space*/) {
  if (!has_recorded_texts(context)) {
    if (!context.project.pipelines[0].tokenizer) return false;
    // Features that are asked for may need the tools, and their user should learn how to get them.
    if (context.settings.section.find("features") != nullptr) return true;
  }
  // Texts are mapped by their length if no more can be done with them.
  try {
    require_text_tools(context);
    return true;
  } catch (const NotApplicable&) {
    return false;
  }
}

std::unique_ptr<const Domain> open(const DomainContext& context, const SampleSpace& /*space*/) {
  return std::make_unique<Texts>(context);
}

}  // namespace

void require_text_tools(const DomainContext& context) {
  if (has_recorded_texts(context) && !context.project.subject.presentation->encoder &&
      !takes_strings(context)) {
    throw NotApplicable(
        "new texts cannot be given to the model, since the script has no tokenizer of Hugging Face "
        "and no vocabulary that repeats its inputs. 'deepassay map' works without one");
  }
  find_wordnet(context.settings.wordnet);
  find_lexicon(context.settings.lexicon);
}

DomainType text_domain() { return {"text", suits, open, DistanceSpace::latent, 42}; }

}  // namespace deepassay::generation
