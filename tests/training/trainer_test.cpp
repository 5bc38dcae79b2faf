#include "training/trainer.hpp"

#include "support/subjects.hpp"
#include "training/model.hpp"

namespace deepassay {

TEST(Needs, EachMismatchIsExplained) {
  const Capabilities script{.has_steps = true, .is_watched = true, .adjustable = Names{"epochs"}};
  const Capabilities command{.takes_inputs = true, .adjustable = Names{"data"}};
  const Needs epochs{.edits = {SetRecipeField{"/epochs", 1}}};
  const Needs learning_rate{.edits = {SetRecipeField{"/optimizer/learning_rate", 1}}};
  const Needs data{.edits = {DataEdit(NoiseTargets{1})}};
  EXPECT_EQ(unmet_need(script, epochs), "");
  EXPECT_EQ(unmet_need(script, learning_rate), "the hook cannot set this script's learning_rate");
  EXPECT_EQ(unmet_need(script, data), "the hook cannot set this script's data");
  EXPECT_THAT(unmet_need(script, {.inputs = true}), HasSubstr("keeps its inputs to itself"));
  EXPECT_EQ(unmet_need(command, data), "");
  EXPECT_EQ(unmet_need(command, epochs), "'training' declares no epochs for the command");
  EXPECT_THAT(unmet_need(command, {.steps = true}), HasSubstr("training in steps"));
  EXPECT_THAT(unmet_need(command, {.model = true}), HasSubstr("looks inside a neural network"));
  EXPECT_THAT(unmet_need(command, {.model_edits = true}), HasSubstr("edits a trained network"));
}

TEST(Needs, TheEngineLacksOnlyARunOfTheUsersOwn) {
  const Scratch folder;
  const Subject subject = load_blobs(folder).subject;
  EXPECT_EQ(unmet_need_sentence(subject, {.model = true,
                                          .model_edits = true,
                                          .inputs = true,
                                          .steps = true,
                                          .edits = {SetRecipeField{"/loss/name", "hinge"}}}),
            "");
  EXPECT_EQ(unmet_need_sentence(subject, {.watched_run = true}),
            "It needs a script whose steps can be watched.");
}

TEST(Trainer, WeightsThatWereNotKeptAreTrainedAgainAlike) {
  const Scratch folder;
  const Subject subject = load_blobs(folder).subject;
  Store store(folder / "store");
  const auto trainer = make_trainer(subject, store, {}, KeepWeights::none);
  const Job job = original_jobs(subject, 1)[0];
  EXPECT_FALSE(trainer->recall(job));
  const Completed first = trainer->complete(job);
  EXPECT_TRUE(first.trained);
  EXPECT_FALSE(trainer->complete(job).trained);
  EXPECT_FALSE(trainer->can_skip_training(job));
  const auto model = load_model(subject, trainer->weights(job));
  EXPECT_EQ(model->evaluate(DataView::of(subject.test())).outputs,
            first.instance.outcomes.at(Subject::test_index).outputs);
}

TEST(Model, FineTuningStartsFromItsWeightsAndIsStored) {
  const Scratch folder;
  Subject subject = load_blobs(folder).subject;
  Store store(folder / "store");
  const auto model =
      load_model(subject, make_trainer(subject, store, {})->weights(studied_job(subject)));
  subject.recipe.epochs = 1;
  subject.recipe.optimizer.learning_rate = 0;
  const Model::FineTuned tuned = model->fine_tune(subject, store);
  ASSERT_NE(tuned.model, nullptr) << tuned.divergence;
  EXPECT_TRUE(tuned.trained);
  const DataView test = DataView::of(subject.test());
  EXPECT_EQ(tuned.model->evaluate(test).outputs, model->evaluate(test).outputs);
  EXPECT_FALSE(model->fine_tune(subject, store).trained);
}

}  // namespace deepassay
