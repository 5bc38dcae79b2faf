#include "training/edits/extension_edit.hpp"

#include "project/program/extension.hpp"

namespace deepassay {
namespace {

std::shared_ptr<const Extension> function_of(const CallExtension& edit, const Subject& subject) {
  if (auto found = find_extension(subject.extensions, "operator", edit.name)) return found;
  throw InputError("the project has no operator {} under 'extensions'", quote(edit.name));
}

}  // namespace

Json describe_edit(const CallExtension& edit, const Subject& subject) {
  Json described = describe_edit(edit);
  described["source"] = function_of(edit, subject)->digest;
  return described;
}

DataView apply_edit(const CallExtension& edit, const Subject& subject, const DataView& data,
                    Stream stream) {
  const Task& task = subject.task;
  Message request;
  request.fields = {{"value", edit.value},
                    {"classes", task.is_multilabel ? 2 : task.named_classes()}};
  if (const std::optional<float>& ignored = task.masks.ignored_label)
    request.fields["ignored"] = *ignored;
  std::vector<Input> inputs = data.data->inputs();
  for (const Input& input : inputs) {
    std::vector<std::size_t> rows = data.rows;
    for (std::size_t& row : rows) row = input.stored_row(row);
    request.arrays.push_back(input.values.select(rows));
  }
  request.arrays.push_back(target_array(data.targets, task.classes, task.target_width()));
  const std::vector<Array> changed = function_of(edit, subject)->call(std::move(request), stream);
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    inputs[i].values = changed.at(i);
    inputs[i].picked.clear();
  }
  DataView view =
      DataView::of(std::make_shared<Dataset>(std::move(inputs), changed.back().to_floats()));
  view.augmentation = data.augmentation;
  return view;
}

}  // namespace deepassay
