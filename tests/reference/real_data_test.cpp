#include "formats/yaml.hpp"
#include "project/project.hpp"
#include "reference/shared.hpp"
#include "training/edits/variant.hpp"

namespace deepassay {

using RealData = Shared;

TEST_F(RealData, TheLeNetExampleReadsAndLearnsMnist) {
  const Subject subject =
      make_project(read_yaml(source_folder() / "examples/lenet5.yaml"), shared("data/mnist"))
          .subject;
  EXPECT_EQ(subject.train()->rows(), 60'000U);
  EXPECT_EQ(std::ranges::count(subject.test()->targets(), 1.0F), 1135);
  engine::Training training =
      Variant::of(subject, {SetRecipeField{"/epochs", 1}}).training(subject, Stream(0));
  training.data = DataView::of(subject.train(), 0, 10'000);
  const Weights weights = engine::train(training, {}).weights;
  const DataView test = DataView::of(subject.test(), 0, 2000);
  const Outcomes outcomes =
      engine::evaluate({subject.graph, weights, subject.task, subject.recipe.loss}, test, {});
  EXPECT_GT(subject.metric.of(subject.task, test.targets, outcomes), 0.85);
}

TEST_F(RealData, TheTwoInputExampleFitsTheGazeData) {
  const Subject subject =
      make_project(read_yaml(source_folder() / "examples/two_inputs.yaml"), shared("data/gaze"))
          .subject;
  const engine::Trained trained =
      engine::train(Variant::of(subject, {}).training(subject, Stream(0)), {});
  EXPECT_LT(trained.curve.loss.back(), trained.curve.loss.front() / 3);
}

}  // namespace deepassay
