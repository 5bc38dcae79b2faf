#include "methods/assertions/test_set.hpp"

#include <algorithm>

#include "core/hash.hpp"
#include "core/interrupt.hpp"

namespace deepassay::assertions {
namespace {

template <class Value>
std::string_view bytes_of(std::span<const Value> values) {
  return {reinterpret_cast<const char*>(values.data()), values.size_bytes()};
}

std::string digest_in_any_order(std::span<const float> targets, std::size_t width) {
  std::uint64_t sum = 0;
  for (std::size_t first = 0; first < targets.size(); first += width)
    sum += hash64(bytes_of(targets.subspan(first, width)), 0);
  return fmt::format("{:016x}", sum);
}

/// It depends on neither the files' format nor the preprocessing, which a new model may change.
std::string digest_of_inputs(const RawSet& set) {
  std::uint64_t hash = 0;
  for (const SourcedArray& input : set.inputs) {
    std::vector<float> sample(element_count(input.sample_shape()));
    for (std::size_t position = 0; position < set.rows(); ++position) {
      throw_if_interrupted();
      const std::size_t row = set.picked.empty() ? position : set.picked[position];
      if (input.texts) {
        hash = hash64(input.texts->at(row), hash);
        continue;
      }
      input.values.copy_as_float(row * sample.size(), sample);
      hash = hash64(bytes_of<float>(sample), hash);
    }
  }
  return fmt::format("{:016x}", hash);
}

}  // namespace

void TestSetIdentity::declare(Fields& fields) {
  fields("inputs", inputs, "How many it has");
  fields("labels_digest", labels_digest, "A checksum of its labels, in their order");
  fields.if_present("sorted_labels_digest", sorted_labels_digest,
                    "For a script or a command, one of its labels in any order");
  fields.if_present("inputs_digest", inputs_digest, "Otherwise, one of its inputs");
}

TestSetIdentity TestSetIdentity::of(const Project& project) {
  const Dataset& test = *project.subject.test();
  TestSetIdentity identity{test.rows(), digest_of(bytes_of<float>(test.targets()))};
  if (project.program) {
    identity.sorted_labels_digest = digest_in_any_order(test.targets(), test.target_width());
  } else {
    identity.inputs_digest = digest_of_inputs(project.stored_sets.at(Subject::test_index));
  }
  return identity;
}

bool TestSetIdentity::has_same_order(std::span<const float> targets) const {
  return digest_of(bytes_of(targets)) == labels_digest;
}

std::string TestSetIdentity::difference_of(std::span<const float> targets,
                                           std::size_t width) const {
  if (targets.size() != inputs * width)
    return fmt::format("it has {} in place of {}", count_of(targets.size() / width, "row"), inputs);
  if (sorted_labels_digest)
    return digest_in_any_order(targets, width) == sorted_labels_digest ? "" : "it has other labels";
  return has_same_order(targets) ? "" : "it has other labels, or its rows are in another order";
}

std::string TestSetIdentity::difference_of(const Project& project) const {
  const Dataset& test = *project.subject.test();
  std::string difference = difference_of(test.targets(), test.target_width());
  if (difference.empty() && inputs_digest && !project.program &&
      of(project).inputs_digest != inputs_digest)
    return "it has the same labels, but other inputs";
  return difference;
}

}  // namespace deepassay::assertions
