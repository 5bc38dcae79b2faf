// Against the people who labelled 500 generated fives for Riccio and Tonella (ICSE 2023).
#include <iostream>

#include "data/derived_sets.hpp"
#include "formats/data_file.hpp"
#include "methods/generation/images/edge_classifier.hpp"
#include "reference/shared.hpp"
#include "support/models.hpp"

namespace deepassay::generation {
namespace {

struct LabelledFive {
  double ratio = 0;
  float votes = 0;
  float generator = 0;
};

/// The fractions that are kept of the fives that both people read, and of those that neither does.
struct KeptFives {
  double valid = 0;
  double invalid = 0;
};

KeptFives kept_fives(std::span<const LabelledFive> fives,
                     const std::function<double(const LabelledFive&)>& limit_of) {
  std::array<double, 3> kept{};
  std::array<double, 3> all{};
  for (const LabelledFive& five : fives) {
    const auto votes = static_cast<std::size_t>(five.votes);
    ++all.at(votes);
    kept.at(votes) += five.ratio <= limit_of(five) ? 1 : 0;
  }
  return {kept[2] / all[2], kept[0] / all[0]};
}

/// Returns the limit that leaves the most room to both targets on the other generators.
double limit_without(std::vector<LabelledFive> fives, float generator) {
  std::erase_if(fives, [&](const LabelledFive& five) { return five.generator == generator; });
  std::pair best{-1.0, 0.0};
  for (int step = 160; step < 220; ++step) {
    const double limit = step / 200.0;
    const KeptFives kept = kept_fives(fives, [&](const LabelledFive&) { return limit; });
    best = std::max(best, {std::min(kept.valid - 0.8, 0.35 - kept.invalid), limit});
  }
  return best.second;
}

class Validity : public Shared {};

}  // namespace

TEST_F(Validity, TheGuardKeepsWhatPeopleReadAndDropsMostOfTheRest) {
  const Array images = read_array(shared("data/mnist/train-images-idx3-ubyte.gz"));
  const std::vector<float> classes =
      read_array(shared("data/mnist/train-labels-idx1-ubyte.gz")).to_floats();
  // The guard of `generate` takes these rows of the training set.
  const std::vector<std::size_t> rows =
      sampled_rows(images.rows(), 20'000, Stream(0).child("neighbours"));
  std::vector<std::size_t> labels;
  labels.reserve(rows.size());
  for (const std::size_t row : rows) labels.push_back(static_cast<std::size_t>(classes[row]));
  const EdgeClassifier classifier(
      {28, 28}, labels, [&](std::size_t i) { return images.select({&rows[i], 1}).to_floats(); }, 2);

  const auto arrays = read_arrays(shared("data/validity/generated_fives.npz"));
  const std::vector<float> votes = arrays.at("votes").to_floats();
  const std::vector<float> generators = arrays.at("generator").to_floats();
  std::vector<LabelledFive> fives;
  fives.reserve(votes.size());
  for (std::size_t row = 0; row < votes.size(); ++row)
    fives.push_back({classifier.ratio(arrays.at("x").select({&row, 1}).to_floats(), 5), votes[row],
                     generators[row]});
  std::map<float, double> limits;
  for (const float generator : {0.0F, 1.0F, 2.0F, 3.0F, 4.0F})
    limits[generator] = limit_without(fives, generator);
  for (const KeptFives& kept :
       {kept_fives(fives, [&](const LabelledFive& five) { return limits.at(five.generator); }),
        kept_fives(fives, [](const LabelledFive&) { return EdgeClassifier::most_ratio; })}) {
    std::cout << fmt::format("Kept {:.0f} of 362 valid and {:.0f} of 70 invalid.\n",
                             362 * kept.valid, 70 * kept.invalid);
    EXPECT_GE(kept.valid, 0.8);
    EXPECT_LE(kept.invalid, 0.35);
  }
}

}  // namespace deepassay::generation
