#include "formats/cifar.hpp"

#include <optional>

#include "core/error.hpp"

namespace deepassay {
namespace {

constexpr std::size_t plane_size = std::size_t{32} * 32;

std::optional<std::size_t> label_bytes(std::string_view file) {
  for (const std::size_t labels : {1U, 2U}) {
    const std::size_t record = labels + (3 * plane_size);
    bool fits = !file.empty() && file.size() % record == 0;
    for (std::size_t at = 0; fits && at < file.size(); at += record) {
      const auto first = static_cast<std::uint8_t>(file[at]);
      fits = labels == 1 ? first < 10 : first < 20 && static_cast<std::uint8_t>(file[at + 1]) < 100;
    }
    if (fits) return labels;
  }
  return std::nullopt;
}

}  // namespace

bool is_cifar(std::string_view file) { return label_bytes(file).has_value(); }

LabelledImages parse_cifar(std::span<const Bytes> batches) {
  std::vector<std::uint8_t> images;
  std::vector<std::uint8_t> labels;
  for (const Bytes& batch : batches) {
    const std::optional<std::size_t> header = label_bytes(batch.view());
    if (!header) throw InputError("it is not a whole batch of CIFAR's binary version");
    for (std::string_view rest = batch.view(); !rest.empty(); rest.remove_prefix(3 * plane_size)) {
      labels.push_back(rest[*header - 1]);
      rest.remove_prefix(*header);
      for (std::size_t i = 0; i < 3 * plane_size; ++i)
        images.push_back(rest[(i % 3 * plane_size) + (i / 3)]);
    }
  }
  const std::int64_t count = std::ssize(labels);
  return {{{count, 32, 32, 3}, std::move(images)}, {{count}, std::move(labels)}};
}

std::string refill_cifar(std::string_view batch, const LabelledImages& content) {
  std::string file(batch);
  const std::string_view images = content.images.bytes();
  const std::string_view labels = content.labels.bytes();
  const std::size_t record = file.size() / labels.size();
  for (std::size_t row = 0; row < labels.size(); ++row) {
    const std::size_t planes = ((row + 1) * record) - (3 * plane_size);
    file[planes - 1] = labels[row];
    for (std::size_t i = 0; i < 3 * plane_size; ++i)
      file[planes + (i % 3 * plane_size) + (i / 3)] = images[(row * 3 * plane_size) + i];
  }
  return file;
}

}  // namespace deepassay
