#include "methods/generation/text/doc2vec.hpp"

#include <Eigen/Core>
#include <cmath>
#include <map>

#include "core/hash.hpp"
#include "core/interrupt.hpp"
#include "methods/generation/text/resources.hpp"

namespace deepassay::generation {
namespace {

using DocumentVector = Eigen::Matrix<float, Doc2Vec::size, 1>;

/// Training makes half of DeepAtash's 20 passes, since it runs on one core. Embedding makes all 20.
constexpr int training_epochs = 10;
constexpr int embedding_epochs = 20;

std::vector<float> small_vector(Random& random) {
  std::vector<float> vector(Doc2Vec::size);
  for (float& value : vector) value = static_cast<float>(random.between(-0.5, 0.5) / Doc2Vec::size);
  return vector;
}

}  // namespace

Doc2Vec::Doc2Vec(std::vector<std::string_view> texts) : texts_(std::move(texts)) {
  std::unordered_map<std::string_view, double> counts;
  for (const std::string_view text : texts_) {
    for (const std::string_view word : words_of(text)) ++counts[word];
  }
  for (const auto& [word, count] : std::map(counts.begin(), counts.end())) {
    if (count < 2) continue;
    negatives_.insert(negatives_.end(), std::lround(std::pow(count, 0.75)),
                      static_cast<std::uint32_t>(ids_.size()));
    ids_.emplace(word, ids_.size());
  }
}

std::vector<std::size_t> Doc2Vec::ids_of(std::string_view text) const {
  std::vector<std::size_t> ids;
  for (const std::string_view word : words_of(text)) {
    if (const auto found = ids_.find(word); found != ids_.end()) ids.push_back(found->second);
  }
  return ids;
}

/// Makes one pass over a text. Weights that are not const learn too.
template <class Weight>
void Doc2Vec::fit(std::span<const std::size_t> ids, std::span<float> vector,
                  std::span<Weight> weights, double progress, Random& random) const {
  const auto learning_rate = static_cast<float>(std::lerp(0.025, 0.0001, progress));
  Eigen::Map<DocumentVector> own(vector.data());
  for (const std::size_t id : ids) {
    DocumentVector change = DocumentVector::Zero();
    for (int draw = 0; draw <= 5; ++draw) {
      const std::size_t word = draw == 0 ? id : negatives_[random.below(negatives_.size())];
      if (draw > 0 && word == id) continue;
      const Eigen::Map<const DocumentVector> output(&weights[word * size]);
      const float step =
          learning_rate * ((draw == 0 ? 1.0F : 0.0F) - (1 / (1 + std::exp(-own.dot(output)))));
      change += step * output;
      if constexpr (!std::is_const_v<Weight>)
        Eigen::Map<DocumentVector>(weights.subspan(word * size).data()) += step * own;
    }
    own += change;
  }
}

Array Doc2Vec::train(Stream stream) const {
  Random random(stream);
  std::vector<float> weights(ids_.size() * size);
  std::vector<std::pair<std::vector<std::size_t>, std::vector<float>>> documents;
  documents.reserve(texts_.size());
  for (const std::string_view text : texts_)
    documents.emplace_back(ids_of(text), small_vector(random));
  double done = 0;
  for (int epoch = 0; epoch < training_epochs; ++epoch) {
    for (auto& [ids, vector] : documents) {
      throw_if_interrupted();
      fit(ids, vector, std::span(weights),
          done++ / static_cast<double>(training_epochs * documents.size()), random);
    }
  }
  return {{std::ssize(ids_), size}, std::move(weights)};
}

std::vector<float> Doc2Vec::embed(std::string_view text, const Array& weights) const {
  Random random{Stream(hash64(text, 0))};
  std::vector<float> vector = small_vector(random);
  const std::vector<std::size_t> ids = ids_of(text);
  for (int epoch = 0; epoch < embedding_epochs; ++epoch)
    fit(ids, vector, weights.values<float>(), static_cast<double>(epoch) / (embedding_epochs - 1),
        random);
  return vector;
}

}  // namespace deepassay::generation
