#include "project/keys.hpp"

#include <algorithm>
#include <stdexcept>

#include "importers/training_settings.hpp"

namespace deepassay {
namespace {

SectionKeys section_keys(std::string path, const std::vector<Term>& keys) {
  SectionKeys section{std::move(path)};
  for (const Term& key : keys)
    section.keys.push_back(key_option(std::string(key.name), std::string(key.meaning)));
  return section;
}

SectionKeys optimizer_own_keys() {
  SectionKeys section{"training.optimizer (for some optimisers)"};
  for (const auto& [key, meaning, defaults, is_optional] : optimizer_settings()) {
    Names uses;
    for (const auto& [name, value] : defaults) {
      const bool is_switch = is_optional || Optimizer::is_switch(key);
      uses.push_back(fmt::format("`{}` [{}]", name, is_switch ? "false" : format_number(value)));
    }
    section.keys.push_back(key_option(key, meaning + ". For " + join_words(uses, ", ")));
  }
  return section;
}

SectionKeys rate_schedule_keys() {
  SectionKeys section =
      section_keys("training.optimizer.rate_schedule", {{"name", "One of the schedules below"}});
  for (const auto& [key, meaning, fallback] : rate_schedule_settings()) {
    Names uses;
    for (const LearningRateScheduleKind& kind : rate_schedule_kinds()) {
      if (kind.defaults.contains(key)) uses.push_back("`" + kind.name + "`");
    }
    std::string help = meaning + ". For " + join_words(uses, ", ");
    help += fallback.is_null() ? ". It is required" : " [" + fallback.dump() + "]";
    section.keys.push_back(key_option(key, help));
  }
  return section;
}

SectionKeys top_keys() {
  return section_keys(
      "",
      {{"model", "A model file, or a list of layers"},
       {"program", "The script or command that trains the model, in the place of `model`"},
       {"data", "The sets by name: `train`, `test`, and any others to score"},
       {"task",
        "`classification`, `regression`, `ordinal`, `multilabel`, `segmentation` or `forecast`; or "
        "`{name: segmentation, ignore, channels, shape}` or `{name: forecast, steps}` [inferred "
        "from the model and labels]"},
       {"metric",
        "A metric's name, or one such as `{recall: 3}` [`accuracy`, `rmse`, `macro_f1` or "
        "`mean_iou`, by the task]"},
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
        "A name, or one such as `{name: sgd, momentum: 0.9}` [the model file's, or `adam`]"},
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
       {"reduce_on_plateau",
        "Lower the learning rate when progress stalls, as Keras or PyTorch does"},
       {"keep_best", "End with the weights of the best epoch"},
       {"accumulate",
        "Add up the gradients of several batches for each update, as a PyTorch loop does"},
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
      section_keys("model",
                   {{"file", "The model file"},
                    {"weights", "The weights of a .json model [the file beside it]"},
                    {"output",
                     "Of several outputs, the one to use, by name or index [the first that holds "
                     "no class ids]. An ONNX file may also give an inner value, by its name"},
                    {"constants",
                     "`{INPUT: NUMBER}`, for an ONNX file's inputs that are one number for the "
                     "whole batch"}}),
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
          "program",
          {{"folder", "Where it runs. The paths below start there [the project file's]"},
           {"environment",
            "Further variables, whose values appear in no result. Thread counts such as "
            "`OMP_NUM_THREADS` are 1 unless set here"},
           {"inputs", "Further files and folders that it reads. A change to one trains anew"},
           {"raw_files", "Inputs of which a job may get rewritten copies"},
           {"writable", "Folders in which it may really write"},
           {"version", "Any text. A change to it trains anew"},
           {"timeout", "Seconds after which a [job](programs.md#jobs) is stopped"},
           {"time_factor",
            "Without `timeout`, a job gets 10 s plus this times the original's time [5]"}}),
      section_keys("program (as a script)",
                   {{"script", "A [Python script or a notebook](scripts.md)"},
                    {"module", "In the place of `script`, a module that is run as by `python -m`"},
                    {"args", "The script's arguments"},
                    {"python", "The interpreter [`$DEEPASSAY_PYTHON`, or `python` on the PATH]"},
                    {"engine",
                     "`auto` lets [the engine's copy](scripts.md#the-engines-copy) of the training "
                     "stand in for the script [never]"}}),
      section_keys("program (as a command)", {{"command", "A list of words, which no shell sees"},
                                              {"format", "`npy` or `csv` [npy]"}}),
      section_keys(
          "data.SET",
          {{"take", "Only this many rows, stratified. A split takes none of these keys but `seed`"},
           {"shuffle",
            "Put the rows in a random order, as `validation_split` needs if they are sorted by "
            "class. A folder is shuffled for that by default"},
           {"seed", "Another choice of rows and order [0]"}}),
      section_keys("data.SET (as array files)",
                   {{"x", "An npy or idx file or a table of numbers; a list for several inputs"},
                    {"y", "Such a file with the labels, which may also be words"},
                    {"header", "As for a table"},
                    {"delimiter", "As for a table"},
                    {"decimal", "As for a table"},
                    {"path", "Makes the set one of the forms below"},
                    {"split", "Makes the set a split"},
                    {"ids", "As for a table"},
                    {"drop", "As for a table"}}),
      section_keys("data.SET (as an archive)",
                   {{"path", "An npz or HDF5 file"},
                    {"x", "The inputs' array, or a list of them [`x`, or one named after the set]"},
                    {"y", "The labels' array [`y`, or one named after the set]"}}),
      section_keys("data.SET (as MNIST or CIFAR)",
                   {{"path", "Their folder, or a list of CIFAR's batches"}}),
      section_keys(
          "data.SET (as class folders)",
          {{"path", "A folder with a folder of images or clips for each class"},
           {"size",
            "`[ROWS, COLUMNS]` to resize images to as they are read; needed if their sizes differ"},
           {"resize",
            "`bilinear` as TensorFlow and OpenCV, `antialias` as Pillow and torchvision, or "
            "`nearest` [bilinear]"},
           {"color", "`gray` or `rgb` [grey only if all files are]"},
           {"depth", "The bits of an image's values, `8` or `16` [16 only if all files have them]"},
           {"length", "Cuts clips, or pads them with silence, to this many samples [the longest]"},
           {"ignore", "The endings or names of files to leave out, such as `[txt, Cat/666.jpg]`"}}),
      section_keys(
          "data.SET (as a table)",
          {{"path",
            "A CSV, Parquet or JSON lines file. A table in parts is a list of files, or a folder "
            "of Parquet files"},
           {"label", "The column to predict; a list for several regression targets"},
           {"x", "For a model with several inputs: a column, or a list of columns, for each"},
           {"y", "It is refused; write `label`"},
           {"columns",
            "The features [all but the label, pandas' unnamed row index, ids and dates]"},
           {"drop", "The features to leave out"},
           {"ids", "Columns of ids that the model takes. `standardize` and noise spare them"},
           {"categories",
            "Columns of categories, which columns of words are without being listed. Listing the "
            "label column numbers its values from 0"},
           {"encode",
            "Categories become `one_hot` columns, those without the first (`drop_first`), or `ids` "
            "from 0. With `ids_if_binary`, only those of two values become ids [one_hot]"},
           {"order",
            "Categories are `sorted`, in the order of their `appearance`, or as in `{COLUMN: "
            "[VALUE, ...]}` [sorted]"},
           {"missing",
            "For blanks, `#N/A`, `NaN` and the like: `refuse`, `drop` the row, or the training "
            "rows' `mean`. With `mean`, a missing category is none, and a row without a label is "
            "dropped [refuse]"},
           {"missing_values",
            "The cells, beside blank ones, that count as missing [NaN, NA, #N/A and the like]"},
           {"text", "A column of [texts](data.md#text)"},
           {"files",
            "A column that names images or clips, or holds them. Another machine's paths are "
            "matched by their "
            "ends"},
           {"folder", "Where those files are [beside the table]"},
           {"views",
            "`{COLUMN: NUMBER}`: other files of each row for [`swap_view`](data.md#augmentation), "
            "and what each adds to the target"},
           {"header",
            "Whether the first row names the columns. This key and the next two are needed only if "
            "the file is ambiguous, which is an error that says so"},
           {"delimiter", "`,`, `;`, `|`, `tab` or `space`"},
           {"decimal", "`.` or `,`"},
           {"size", "As for class folders"},
           {"color", "As for class folders"},
           {"depth", "As for class folders"},
           {"length", "As for class folders"},
           {"resize", "As for class folders"},
           {"one_hot",
            "Where one-hot columns go: `in_place`, `last` as from `pandas.get_dummies`, or `first` "
            "[in_place]"}}),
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
      section_keys("augment",
                   {{"probability", "That a sample is augmented [1]"},
                    {"channels_first", "The samples are `[channels, rows, columns]` [false]"},
                    {"steps", "A list of augmentation steps"}}),
      section_keys(
          "augment.random_crop",
          {{"size", "`[ROWS, COLUMNS]` [the samples']"},
           {"padding",
            "One width, `[LEFT_AND_RIGHT, TOP_AND_BOTTOM]` or `[LEFT, TOP, RIGHT, BOTTOM]` [0]"},
           {"padding_mode", "`constant`, `edge`, `reflect` or `symmetric` [constant]"},
           {"fill", "The value of a constant padding, or one for each channel [0]"}}),
      section_keys("augment.random_resized_crop",
                   {{"size", "`[ROWS, COLUMNS]` [the samples']"},
                    {"scale", "The range of the crop's share of the area [0.08 to 1]"},
                    {"ratio", "The range of its columns over its rows [3/4 to 4/3]"},
                    {"method", "`antialias`, `bilinear` or `nearest` [antialias]"}}),
      section_keys("augment.horizontal_flip", {{"probability", "That an image is flipped [0.5]"}}),
      section_keys("augment.vertical_flip", {{"probability", "That an image is flipped [0.5]"}}),
      section_keys("augment.center_crop", {{"size", "`[ROWS, COLUMNS]` [the samples']"}}),
      section_keys("augment.resize",
                   {{"size", "`[ROWS, COLUMNS]` [the samples']"},
                    {"method", "`antialias`, `bilinear` or `nearest` [antialias]"}}),
      section_keys(
          "augment.originals",
          {{"pixels",
            "An .npy file with the values of all images in the order of the stored training set, "
            "each as `[rows, columns, channels]`. It is required"},
           {"sizes", "An .npy file with the rows and columns of each image. It is required"},
           {"scale", "Multiplies the values, or those of each channel [1]"},
           {"offset", "Is then added to them [0]"}}),
      section_keys("augment.mirror", {{"target_factor", "Multiplies a mirrored row's target [1]"}}),
      section_keys("augment.shift",
                   {{"rows", "The most pixels that an image moves up or down [0]"},
                    {"columns", "The most pixels that an image moves left or right [0]"},
                    {"target_per_column", "Added to the target for each column to the right [0]"}}),
      section_keys("augment.mix_noise",
                   {{"folder", "The folder of WAV files with the noise. It is required"},
                    {"scale", "The peak of the noise, as a multiple of the clip's [0.5]"}}),
      training_keys(),
      section_keys("training.optimizer", optimizer_keys()),
      optimizer_own_keys(),
      rate_schedule_keys(),
      section_keys("training.optimizer.groups", parameter_group_keys()),
      section_keys("training.optimizer.ema", weight_average_keys()),
      section_keys("training.early_stopping",
                   {{"monitor", "`val_loss`, `val_accuracy` or `loss` [val_loss]"},
                    {"patience", "Epochs without improvement before it stops. It is required"},
                    {"min_delta", "The least change that counts as an improvement [0]"},
                    {"restore_best_weights", "End with the weights of the best epoch [false]"}}),
      section_keys(
          "training.reduce_on_plateau",
          {{"monitor", "`val_loss`, `val_accuracy` or `loss` [val_loss]"},
           {"patience", "Epochs without improvement before a reduction [10]"},
           {"min_delta", "The least change that counts as an improvement [0.0001]"},
           {"factor", "Multiplies the learning rate [0.1]"},
           {"cooldown", "Epochs to wait after a reduction [0]"},
           {"min_learning_rate", "The learning rate stays at or above this [0]"},
           {"like_pytorch", "Follow PyTorch's rules, which reduce one epoch later [false]"},
           {"threshold_mode",
            "`abs`, or `rel` for a `min_delta` that is a fraction of the best value [abs, or rel "
            "with `like_pytorch`]"},
           {"mode", "Whether `min` or `max` is best [max for the accuracy, or else min]"}}),
      section_keys("training.keep_best",
                   {{"monitor", "`val_loss`, `val_accuracy` or `loss` [val_loss]"},
                    {"ties", "Of equally good epochs, keep the `first` or the `last` [first]"}}),
      section_keys(
          "training.accumulate",
          {{"batches",
            "An update takes the sum of this many batches' gradients, divided by this number. It "
            "is required"},
           {"remainder",
            "An epoch's last batches make an `update` of their own, `drop` out, or `carry` over "
            "into the next update; with `continue`, counting goes on across epochs [update]"}}),
      section_keys(
          "training.sampler",
          {{"class_weights", "A weight for each class"},
           {"share", "The rows drawn in each epoch, as a multiple of the set's size [1]"}}),
      section_keys("extensions",
                   {{"python", "The interpreter [`$DEEPASSAY_PYTHON`, or the first on the PATH]"},
                    {"operators", "Mutation operators by name, each as `f(x, y, value, seed)`"},
                    {"features", "Features by name, each as `f(x, seed)`"},
                    {"metrics", "Metrics by name, each as `f(y, outputs, seed)`"},
                    {"changes", "Changes for relations by name, each as `f(x, value, seed)`"}}),
      section_keys("extensions.KIND.NAME",
                   {{"function",
                     "`FILE:NAME`, which may also be the whole entry. The first line of its "
                     "docstring describes it in reports"},
                    {"inputs", "Files or folders that it reads by names that it computes"}}),
      section_keys("extensions.operators.NAME",
                   {{"values",
                     "Each gives a mutant. What reads as a number arrives as one, and the rest as "
                     "text. Without them, `value` is `None`"},
                    {"description", "Completes \"The test set does not notice when ...\""}}),
      section_keys("extensions.features.NAME",
                   {{"whole", "Cut its values to whole numbers [false]"}}),
      section_keys("extensions.metrics.NAME",
                   {{"lower_is_better", "Whether a lower value is the better one [false]"}}),
      section_keys("store", {{"keep_weights", "`all`, `originals` or `none` [all]"},
                             {"cache_gb",
                              "The most gigabytes of [decoded images and "
                              "clips](data.md#large-folders) that it keeps [10]"}})};
  return sections;
}

const Options& keys_of(std::string_view path) {
  const auto found = std::ranges::find(project_keys(), path, &SectionKeys::path);
  if (found == project_keys().end())
    throw std::logic_error(fmt::format("the keys of '{}' are not declared", path));
  return found->keys;
}

}  // namespace deepassay
