#include "project/sections/extension_metric.hpp"

#include "project/program/extension.hpp"

namespace deepassay {

std::optional<Metric> extension_metric(const Setting& setting, const Subject& subject) {
  std::optional<Metric> named;
  for (const auto& extension : of_kind(subject.extensions, "metric")) {
    const Setting* lower = extension->entry.find("lower_is_better");
    // All instances get one seed, or a random metric's noise would look like a real difference.
    const auto compute = [extension](const MetricInput& in) {
      if (in.task.is_segmentation())
        extension->entry.fail(
            "a metric in Python needs every score, and those of a segmentation are not kept; "
            "choose a built-in metric");
      const auto width = static_cast<std::int64_t>(in.task.outputs);
      const std::vector<float>& outputs = in.outcomes.outputs;
      Message request;
      request.arrays = {target_array(in.targets, in.task.classes, in.task.outputs),
                        Array({std::ssize(outputs) / width, width}, outputs)};
      return extension->call(std::move(request), Stream(0)).at(0).values<double>()[0];
    };
    const MetricType type{.name = extension->name,
                          .meaning = extension->meaning,
                          .compute = compute,
                          .lower_is_better = lower != nullptr && lower->flag(),
                          .needs_outputs = true};
    if (setting.is_scalar() && setting.scalar == extension->name)
      named = Metric{.name = extension->name, .own_type = std::make_shared<MetricType>(type)};
  }
  return named;
}

}  // namespace deepassay
