#include "methods/repair/failures.hpp"

#include <rapidcheck.h>

#include <cmath>
#include <numeric>
#include <set>

#include "data/derived_sets.hpp"
#include "formats/npz.hpp"
#include "support/subjects.hpp"

namespace deepassay::repair {
namespace {

Array samples(std::vector<float> values) {
  const std::int64_t rows = std::ssize(values) / 4;
  return {{rows, 4}, std::move(values)};
}

Array labels(std::vector<std::uint8_t> values) {
  const std::int64_t rows = std::ssize(values);
  return {{rows}, std::move(values)};
}

}  // namespace

TEST(Failures, ASeedsDescendantsStayOnOneSide) {
  EXPECT_TRUE(rc::check([](std::uint64_t key) {
    Random random{Stream(key)};
    Names seeds{"first", "second"};
    for (std::size_t left = random.below(60); left > 0; --left)
      seeds.push_back(std::to_string(random.below(12)));
    const FailureSplit split = split_by_seed(seeds, random.between(0.01, 0.99), Stream(key));
    RC_ASSERT(!split.trained.empty());
    RC_ASSERT(!split.held_out.empty());
    RC_ASSERT(split.trained.size() + split.held_out.size() == seeds.size());
    std::set<std::string> learned;
    for (const std::size_t row : split.trained) learned.insert(seeds[row]);
    for (const std::size_t row : split.held_out) RC_ASSERT(!learned.contains(seeds[row]));
  }));
}

TEST(Failures, AboutTheFractionIsHeldOut) {
  Names seeds(100);
  for (std::size_t row = 0; row < seeds.size(); ++row) seeds[row] = std::to_string(row);
  EXPECT_EQ(split_by_seed(seeds, 0.3, Stream(0)).held_out.size(), 30U);
}

TEST(Failures, SeedsAreKnownAcrossFilesAndRepeatsAreDropped) {
  const Scratch folder;
  const Project project = load_blobs(folder);
  const Path first = folder.write("a.npz", to_npz({{"x", samples({1, 1, 1, 1, 2, 2, 2, 2})},
                                                   {"seed_x", samples({7, 7, 7, 7, 8, 8, 8, 8})},
                                                   {"y", labels({0, 2})}}));
  const Path second = folder.write(
      "b.npz", to_npz({{"x", samples({2, 2, 2, 2, 7, 7, 7, 7})}, {"y", labels({2, 0})}}));
  const FailureSet failures = read_failures(project, {first, second});
  EXPECT_THAT(failures.data->targets(), ElementsAre(0, 2, 0));
  EXPECT_EQ(failures.seeds[0], failures.seeds[2]);
  EXPECT_NE(failures.seeds[0], failures.seeds[1]);
}

TEST(Failures, AWrongFileIsRefusedWithItsCause) {
  const Scratch folder;
  const Project project = load_blobs(folder);
  const auto error = [&](const std::map<std::string, Array>& arrays) {
    return input_error([&] { read_failures(project, {folder.write("bad.npz", to_npz(arrays))}); });
  };
  EXPECT_THAT(error({{"x", samples({1, 1, 1, 1})}}), HasSubstr("bad.npz: it has no array 'y'"));
  EXPECT_THAT(error({{"y", labels({0})}}), HasSubstr("no array 'x'"));
  EXPECT_THAT(error({{"x", samples({1, 1, 1, 1})}, {"y", labels({0, 1})}}), HasSubstr("shape"));
  EXPECT_THAT(error({{"x", samples({1, NAN, 1, 1})}, {"y", labels({0})}}), HasSubstr("not finite"));
  EXPECT_THAT(error({{"x", samples({1, 1, 1, 1})}, {"y", labels({9})}}), HasSubstr("9"));
}

TEST(Failures, RepeatsOfAnImageDifferAndKeepItsInkAndLabel) {
  std::vector<std::uint8_t> pixels(2 * 400UL);
  for (std::size_t row = 6; row < 14; ++row) std::fill_n(&pixels[(row * 20) + 6], 8, 255);
  const Dataset data({{Array({2, 20, 20}, pixels)}}, {1, 0});
  const SampleSpace space = SampleSpace::of(data.inputs()[0], {20, 20});
  const std::shared_ptr<const Dataset> varied = repeated(data, 5, &space, Stream(0));
  EXPECT_THAT(varied->targets(), ElementsAre(1, 0, 1, 0, 1, 0, 1, 0, 1, 0));
  EXPECT_EQ(digests_of_rows(*varied)[0], digests_of_rows(data)[0]);
  EXPECT_THAT(first_rows(*varied, {}), ElementsAre(0, 1, 2, 4, 6, 8));
  for (std::size_t row = 0; row < 10; row += 2) {
    const std::vector<float> sample = stored_samples(varied->inputs()[0], {&row, 1});
    EXPECT_NEAR(std::reduce(sample.begin(), sample.end()) / 255, 64, 15);
  }
  EXPECT_THAT(first_rows(*repeated(data, 5, nullptr, Stream(0)), {}), ElementsAre(0, 1));
}

}  // namespace deepassay::repair
