#include "project/keys.hpp"

#include <algorithm>
#include <stdexcept>

namespace deepassay {
namespace {

struct KeyHelp {
  const char* key;
  const char* help;
};

SectionKeys section_keys(std::string path, std::initializer_list<KeyHelp> keys) {
  SectionKeys section{std::move(path)};
  for (const auto& [key, help] : keys) section.keys.push_back(key_option(key, help));
  return section;
}

SectionKeys top_keys() {
  return section_keys(
      "",
      {{"model", "A model file, or a list of layers"},
       {"program", "The script or command that trains the model, in the place of `model`"},
       {"data", "The sets by name: `train`, `test`, and any others to score"},
       {"task", "`classification`, `regression` or `ordinal` [inferred from the model and labels]"},
       {"metric", "A metric's name, or one such as `{recall: 3}` [`accuracy` or `rmse`]"},
       {"preprocess", "A list of preprocessing steps; for several inputs, `{INPUT: [STEPS]}`"},
       {"training", "How the model is trained"},
       {"seed", "All random streams derive from it [0]"},
       {"store", "What the store keeps"},
       {"classes", "The labels, in the order of the model's outputs"},
       {"preprocess_targets", "A list of the steps `divide`, `multiply` and `subtract`"},
       {"augment", "A list of augmentation steps, or `{probability, steps}`"},
       {"extensions", "Your own operators, features, metrics and changes, as Python functions"}});
}

SectionKeys training_keys() {
  return section_keys(
      "training",
      {{"epochs", "Passes over the training set [10]"},
       {"batch_size", "Rows in each batch [32]"},
       {"optimizer",
        "A name, or one such as `{name: sgd, momentum: 0.9}`. Each also takes `weight_decay` as in "
        "AdamW, and `rate_decay`, which is Keras 2's `decay` [the model file's, or `adam`]"},
       {"learning_rate", "The initial learning rate [the optimiser's]"},
       {"loss",
        "Class labels are one-hot encoded for every loss. Naming a loss also drops the model "
        "file's loss weight, reduction and smoothing [the file's, cross-entropy, or "
        "`mean_squared_error`]"},
       {"from_logits",
        "Whether the outputs are logits [the model file's, or true if a cross-entropy follows a "
        "linear or log-softmax output]"},
       {"loss_weight", "Training multiplies the loss by it [the model file's, or 1]"},
       {"loss_reduction",
        "With `sum`, training adds up a batch's rows. Scores stay plain means [the model file's, "
        "or `mean`]"},
       {"loss_before_activation",
        "A binary cross-entropy after a softmax, or a categorical one after a sigmoid, reads the "
        "logits, as Keras does on TensorFlow [the model file's, or false]"},
       {"leave_out",
        "Parts of the model file's training that cannot be repeated, and that retraining may go "
        "without"},
       {"shuffle", "Shuffle the rows before each epoch [true]"},
       {"clipnorm", "Clip the norm of each gradient. Give at most one of the three clipping keys"},
       {"global_clipnorm", "Clip the norm of all gradients together"},
       {"clipvalue", "Clip each value of the gradients"},
       {"validation_split",
        "The fraction held out from the end of the training set, unshuffled [0]"},
       {"validation_data", "The name of a set to validate on instead"},
       {"early_stopping", "Stop when the monitored value no longer improves"},
       {"start",
        "`fresh`: layers start from their initialisers. `file`: from the model file's weights. "
        "`{file: FILE}`: from those of another file with the same layers [fresh]"},
       {"freeze",
        "The layers that keep the model file's weights: a list, `none`, or `{up_to: LAYER}` [the "
        "file's frozen layers]"},
       {"reinitialize", "With `start: file`, the layers that start afresh all the same"},
       {"schedule",
        "Factors on the learning rate, in place of a model file's schedule: one for each epoch, "
        "`[1, 0.7, 0.49]`, or points of epochs done and factor, joined by lines, `[[0, 0.01], "
        "[0.5, 1], [10, 0]]`. The last factor holds"},
       {"momentum_schedule", "The same for the momentum or `beta_1`"},
       {"reduce_on_plateau", "Lower the learning rate when progress stalls, as Keras does"},
       {"class_weights", "A weight on the loss for each class"},
       {"weighted_mean", "Divide the loss by the batch's sum of weights, as PyTorch does [false]"},
       {"sampler", "Draw each epoch's rows by class weights, with replacement"},
       {"label_smoothing", "It applies to the training labels only [the model file's, or 0]"},
       {"drop_last", "Leave out a last batch that is not full [false]"}});
}

SectionKeys tokenize_keys() {
  return section_keys(
      "preprocess.tokenize",
      {{"length", "The number of ids for each text, padded with 0"},
       {"words", "Ids stay below this [10,000 without a vocabulary]"},
       {"vocabulary",
        "A file with a word on each line or a JSON list, numbered from 0; a JSON object of ids; or "
        "`Tokenizer.to_json()` [the training set's commonest words]"},
       {"style",
        "`text_vectorization`, as Keras' layer: punctuation is deleted, and padding follows. "
        "`tokenizer`, as Keras' older Tokenizer with `pad_sequences`: punctuation splits, and "
        "padding comes first [the second for a JSON object, else the first]"},
       {"lower", "Turn texts into lower case [the style's]"},
       {"padding", "`pre` or `post` [the style's]"},
       {"truncating", "`pre` or `post` [the style's]"},
       {"start", "An id before every text"},
       {"unknown",
        "The id of other words, or `drop` [that of `[UNK]`, `<unk>` or the Tokenizer's own token; "
        "without a vocabulary, 1 for the first style]"},
       {"offset", "A number that is added to the vocabulary's ids [0]"}});
}

}  // namespace

const std::vector<SectionKeys>& project_keys() {
  static const std::vector<SectionKeys> sections{
      top_keys(),
      section_keys("model", {{"file", "The model file"},
                             {"weights", "The weights of a .json model [the file beside it]"},
                             {"output",
                              "Of several outputs, the one to use, by name or index [the first]"}}),
      section_keys(
          "model (as layers)",
          {{"input", "The shape of one sample [that of the data]"},
           {"inputs", "For several inputs: `{NAME: SHAPE, ...}`, in the order of the data's `x`"},
           {"layout",
            "`channels_last` or `channels_first`. It is required where a 2-D layer reads an input "
            "that could be either, such as 3 x 32 x 32 [channels_last]"},
           {"layers", "A list. The last layer gives one row of numbers for each sample"},
           {"file", "A model file, in the place of all these"}}),
      section_keys(
          "data.SET (as a split)",
          {{"split", "The fraction of all the training source's rows that the set takes"},
           {"method",
            "`stratified` by class or target, `random`, `last` for the last rows, or `stretches` "
            "for the end of each tenth, where neighbouring rows are alike. The first two also "
            "shuffle what is left [stratified]"},
           {"seed", "Chooses other rows. The project's seed does not [0]"},
           {"unseen", "The model file was never trained on these rows [false]"}}),
      section_keys("preprocess.crop", {{"top", "Rows to cut off at the top [0]"},
                                       {"bottom", "Rows to cut off at the bottom [0]"},
                                       {"left", "Columns to cut off on the left [0]"},
                                       {"right", "Columns to cut off on the right [0]"}}),
      section_keys("preprocess.resize",
                   {{"size", "`[ROWS, COLUMNS]`"},
                    {"method", "`bilinear`, `antialias` or `nearest` [bilinear]"}}),
      tokenize_keys(),
      section_keys("augment", {{"probability", "That a sample is augmented [1]"},
                               {"steps", "A list of augmentation steps"}}),
      training_keys(),
      section_keys("training.early_stopping",
                   {{"monitor", "`val_loss`, `val_accuracy` or `loss` [val_loss]"},
                    {"patience", "Epochs without improvement before it stops. It is required"},
                    {"min_delta", "The least change that counts as an improvement [0]"},
                    {"restore_best_weights", "End with the weights of the best epoch [false]"}}),
      section_keys("training.reduce_on_plateau",
                   {{"monitor", "`val_loss`, `val_accuracy` or `loss` [val_loss]"},
                    {"patience", "Epochs without improvement before a reduction [10]"},
                    {"min_delta", "The least change that counts as an improvement [0.0001]"},
                    {"factor", "Multiplies the learning rate [0.1]"},
                    {"cooldown", "Epochs to wait after a reduction [0]"},
                    {"min_learning_rate", "The learning rate stays at or above this [0]"}}),
      section_keys(
          "training.sampler",
          {{"class_weights", "A weight for each class"},
           {"share", "The rows drawn in each epoch, as a multiple of the set's size [1]"}}),
      section_keys("store", {{"keep_weights", "`all`, `originals` or `none` [all]"}})};
  return sections;
}

const Options& keys_of(std::string_view path) {
  const auto found = std::ranges::find(project_keys(), path, &SectionKeys::path);
  if (found == project_keys().end())
    throw std::logic_error(fmt::format("the keys of '{}' are not declared", path));
  return found->keys;
}

}  // namespace deepassay
