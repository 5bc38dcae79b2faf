#include "engine/network/plan/plain_losses.hpp"

#include <algorithm>
#include <cmath>

namespace deepassay::engine {
namespace {

float plain_softmax_loss(std::span<float> scores, std::span<const float> target, float weight) {
  const float largest = std::ranges::max(scores);
  float sum = 0;
  float mass = 0;
  float loss = 0;
  for (std::size_t i = 0; i < scores.size(); ++i) {
    mass += target[i];
    loss -= target[i] * (scores[i] - largest);
    sum += scores[i] = std::exp(scores[i] - largest);
  }
  for (std::size_t i = 0; i < scores.size(); ++i)
    scores[i] = weight * ((scores[i] / sum * mass) - target[i]);
  return loss + (mass * std::log(sum));
}

float plain_sigmoid_loss(std::span<float> scores, std::span<const float> target, float weight) {
  const auto count = static_cast<float>(scores.size());
  float loss = 0;
  for (std::size_t i = 0; i < scores.size(); ++i) {
    const float score = scores[i];
    const float tail = std::exp(-std::abs(score));
    loss += std::max(score, 0.0F) - (score * target[i]) + std::log1p(tail);
    scores[i] = weight / count * (((score < 0 ? tail : 1) / (1 + tail)) - target[i]);
  }
  return loss / count;
}

float plain_squared_error(std::span<float> scores, std::span<const float> target, float weight) {
  const auto count = static_cast<float>(scores.size());
  float loss = 0;
  for (std::size_t i = 0; i < scores.size(); ++i) {
    const float error = scores[i] - target[i];
    loss += error * error;
    scores[i] = 2 * weight / count * error;
  }
  return loss / count;
}

}  // namespace

PlainLoss plain_loss(const Loss& loss, std::string_view activation) {
  const bool is_linear = activation == "linear";
  if (loss.name == "mean_squared_error") return is_linear ? plain_squared_error : nullptr;
  if (!loss.is_crossentropy()) return nullptr;
  const bool is_binary = loss.name == "binary_crossentropy";
  if (activation != (is_binary ? "sigmoid" : "softmax") && !(is_linear && loss.from_logits))
    return nullptr;
  return is_binary ? plain_sigmoid_loss : plain_softmax_loss;
}

}  // namespace deepassay::engine
