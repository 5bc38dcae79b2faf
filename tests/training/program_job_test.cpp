#include "training/trainers/program_job.hpp"

#include "core/process/process.hpp"
#include "formats/npz.hpp"
#include "support/models.hpp"
#include "support/subjects.hpp"
#include "training/trainers/program_files.hpp"

namespace deepassay {
namespace {

constexpr std::string_view reading = R"(
import numpy as np
train, test = np.load("train.npz"), np.load("test.npz")
x, y, x_test, y_test = train["x"] * 2, train["y"].astype(int), test["x"] * 2, test["y"].astype(int)
)";

// Both descend plainly on a linear model without a bias, and have a parameter that gets no
// gradient.
constexpr std::string_view in_pytorch = R"(
import torch
from torch.utils.data import DataLoader, TensorDataset
model = torch.nn.Sequential(torch.nn.Linear(4, 3, bias=False), torch.nn.Dropout(0.0))
model.idle = torch.nn.Parameter(torch.ones(1))
optimizer = torch.optim.SGD(model.parameters(), 0.5)
halving = torch.optim.lr_scheduler.StepLR(optimizer, 1, 0.5)
rows = lambda x, y: DataLoader(TensorDataset(torch.tensor(x).float(), torch.tensor(y)), 100)
batches, tests = rows(x, y), rows(x_test, y_test)
for epoch in range(3):
    for inputs, labels in batches:
        optimizer.zero_grad()
        torch.nn.functional.cross_entropy(model(inputs), labels).backward()
        optimizer.step()
    halving.step()
for inputs, labels in tests:
    model(inputs)
)";

constexpr std::string_view in_keras = R"(
import keras
model = keras.Sequential([keras.Input((4,)), keras.layers.Dense(3, use_bias=False)])
model.layers[0]._tracker.unlock()
model.layers[0].idle = model.layers[0].add_weight((1,), "ones", name="idle")
model.compile(keras.optimizers.SGD(0.5), keras.losses.SparseCategoricalCrossentropy(True))
halving = keras.callbacks.LearningRateScheduler(lambda epoch, rate: 0.5 ** (epoch + 1))
model.fit(x, y, 100, 3, shuffle=False, callbacks=[halving])
model.evaluate(x_test, y_test)
)";

class Protocol : public testing::TestWithParam<std::string_view> {};

}  // namespace

TEST_P(Protocol, StepsWeightsTracesAndRawFiles) {
  if (environment_value("DEEPASSAY_PYTHON").empty()) GTEST_SKIP() << "DEEPASSAY_PYTHON is not set";
  const Scratch folder;
  write_blobs(folder);
  folder.write("train.py", std::string(reading) + std::string(GetParam()));
  const Subject subject =
      load_project(folder.write("p.yaml", "program: {script: train.py, raw_files: [test.npz]}"))
          .subject;
  const auto run = [&](const ProgramRequest& request) {
    ProgramResult result = run_program_job(subject, original_jobs(subject, 1)[0], request);
    EXPECT_EQ(result.instance.reason, "");
    return result;
  };

  Weights zeros = run({.stop_after_steps = 0, .wants_weights = true}).weights;
  ASSERT_EQ(zeros.size(), 2U);
  for (auto& [name, array] : zeros) array = Array(array.shape(), std::vector<float>(array.size()));
  const ProgramResult three =
      run({.stop_after_steps = 3, .weights = zeros, .wants_weights = true, .wants_trace = true});
  ASSERT_EQ(three.trace.size(), 3U);
  EXPECT_NEAR(three.trace[0].at("loss").get<double>(), std::log(3), 1e-5);
  EXPECT_LT(three.trace[1].at("loss"), 1);
  EXPECT_EQ(three.trace[1].at("rate"), 0.5);
  EXPECT_EQ(three.trace[2].at("rate"), 0.25);
  EXPECT_EQ(three.trace[2].at("gradients").size(), 1U);

  // The model is linear, so negated raw inputs negate its raw decision values.
  std::map<std::string, Array> raw = read_arrays(folder / "test.npz");
  std::vector<float> negated = raw.at("x").to_floats();
  for (float& value : negated) value = -value;
  raw["x"] = Array(raw.at("x").shape(), negated);
  const Scratch other;
  const ProgramResult turned =
      run({.stop_after_steps = 0,
           .weights = three.weights,
           .raw_files = {{"test.npz", other.write("t.npz", to_npz(raw))}}});
  std::vector<float> expected = three.instance.outcomes.at(1).outputs;
  for (float& value : expected) value = -value;
  EXPECT_THAT(turned.instance.outcomes.at(1).outputs,
              testing::Pointwise(testing::FloatNear(1e-5F), expected));
  EXPECT_EQ(turned.instance.outcomes.at(0).outputs, three.instance.outcomes.at(0).outputs);
}

INSTANTIATE_TEST_SUITE_P(Scripts, Protocol, testing::Values(in_pytorch, in_keras),
                         [](const auto& script) {
                           return script.index == 0 ? "pytorch" : "keras";
                         });

TEST(ProgramFiles, RowsAreReadAsProgramsWriteThem) {
  const Scratch folder;
  for (const char* text : {"\"1\",2\n3,4e0\n",
                           "\xEF\xBB\xBF"
                           "1, 2\r\n3, 4\r\n\r\n",
                           "  1   2\n3\t4"}) {
    const Array rows = read_rows(folder.write("rows", text));
    EXPECT_THAT(rows.shape(), ElementsAre(2, 2));
    EXPECT_THAT(rows.to_floats(), ElementsAre(1, 2, 3, 4));
  }
  for (const auto& [text, cause] : {std::pair("a,b\n1,2", "no header"),
                                    {"1,2\n3", "line 2 has 1 number"},
                                    {"1,,2", "not a number"},
                                    {" \n", "no rows"}})
    EXPECT_THAT(input_error([&, file = folder.write("rows", text)] { read_rows(file); }),
                HasSubstr(cause));
}

}  // namespace deepassay
