#include "methods/repair/failures.hpp"

#include <cmath>
#include <set>

#include "core/mapping.hpp"
#include "data/derived_sets.hpp"
#include "formats/npz.hpp"
#include "formats/zip.hpp"
#include "methods/generation/images/retouch.hpp"
#include "project/sets/targets.hpp"

namespace deepassay::repair {
namespace {

Array read_samples(const Npz& archive, const std::string& name, const Array& like,
                   std::size_t rows) {
  if (std::ranges::count(archive.names(), name) == 0)
    throw InputError("it has no array {}", quote(name));
  const Array values = archive.read(name);
  Shape shape = like.shape();
  shape[0] = static_cast<std::int64_t>(rows);
  if (values.rows() != rows || values.size() != element_count(shape) ||
      (values.shape().size() == shape.size() && values.shape() != shape)) {
    throw InputError("its {} has the shape {}, where the project's sets would have {}", name,
                     to_text(values.shape()), to_text(shape));
  }
  if (!std::ranges::all_of(values.to_floats(), [](float value) { return std::isfinite(value); }))
    throw InputError("its {} holds numbers that are not finite", name);
  return Array::from_bytes(values.dtype(), shape, std::string(values.bytes()));
}

std::shared_ptr<const Dataset> read_set(const Npz& archive, const std::string& stem,
                                        const Dataset& like, const std::vector<float>& targets) {
  std::vector<Input> inputs = like.inputs();
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    inputs[i].values = read_samples(archive, i == 0 ? stem : fmt::format("{}{}", stem, i),
                                    inputs[i].values, targets.size() / like.target_width());
    inputs[i].picked.clear();
  }
  return std::make_shared<Dataset>(std::move(inputs), targets);
}

FailureSet read_archive(const Project& project, const Npz& archive) {
  if (std::ranges::count(archive.names(), "y") == 0)
    throw InputError("it has no array 'y' of labels");
  RawSet labelled{.name = "failures", .place = "its labels", .labels = {archive.read("y"), "y"}};
  labelled.class_labels = project.stored_sets[Subject::train_index].class_labels;
  if (labelled.labels.values.empty()) return {};
  if (const Setting* steps = project.file.find("preprocess_targets"))
    preprocess_targets(*steps, labelled);
  const std::vector<float> targets = read_targets(labelled, project.subject.task);
  const Dataset& like = *project.subject.train();
  const std::shared_ptr<const Dataset> data = read_set(archive, "x", like, targets);
  const bool has_seeds = std::ranges::count(archive.names(), "seed_x") > 0;
  return {data, digests_of_rows(has_seeds ? *read_set(archive, "seed_x", like, targets) : *data)};
}

std::vector<float> moved(const Picture& picture, std::span<const float> sample, Stream stream) {
  using generation::Adjustment;
  Random random(stream);
  generation::Retouch amounts{};
  for (const Adjustment adjustment :
       {Adjustment::rotation, Adjustment::zoom, Adjustment::across, Adjustment::down})
    amounts.at(static_cast<std::size_t>(adjustment)) = random.between(-1, 1);
  const Array pixels = picture.pixels(sample);
  return picture.sample(
      generation::retouch(picture, pixels.values<std::uint8_t>(), amounts, stream));
}

}  // namespace

FailureSet FailureSet::select(const std::vector<std::size_t>& rows) const {
  FailureSet part{rows.empty() ? nullptr : rows_of(*data, rows)};
  for (const std::size_t row : rows) part.seeds.push_back(seeds[row]);
  return part;
}

void FailureSet::add(const FailureSet& more) {
  if (!more.data) return;
  data = data ? joined(*data, *more.data) : more.data;
  seeds.insert(seeds.end(), more.seeds.begin(), more.seeds.end());
}

FailureSet read_failures(const Project& project, const std::vector<Path>& files) {
  FailureSet all;
  for (const Path& file : files) {
    const Bytes content = map_file(file);
    if (!is_zip(content.view()))
      throw InputError("{}: is no npz archive; save the arrays x and y with numpy.savez",
                       file.string());
    const FailureSet more =
        naming_errors(file.string(), [&] { return read_archive(project, Npz(content)); });
    all.add(more);
  }
  return all.data ? all.select(first_rows(*all.data, {})) : all;
}

std::shared_ptr<const Dataset> repeated(const Dataset& data, std::size_t copies,
                                        const SampleSpace* images, Stream stream) {
  std::vector<std::size_t> rows(copies * data.rows());
  for (std::size_t i = 0; i < rows.size(); ++i) rows[i] = i % data.rows();
  if (images == nullptr || !images->picture || copies == 1) return rows_of(data, rows);
  rows.resize(rows.size() - data.rows());
  std::vector<float> samples;
  for (std::size_t i = 0; i < rows.size(); ++i)
    std::ranges::copy(
        moved(*images->picture, stored_samples(data.inputs()[0], {&rows[i], 1}), stream.child(i)),
        std::back_inserter(samples));
  const std::shared_ptr<const Dataset> plain = rows_of(data, rows);
  std::vector<Input> inputs = plain->inputs();
  inputs[0].values = images->to_array(samples);
  inputs[0].picked.clear();
  return joined(data, Dataset(std::move(inputs), plain->targets()));
}

FailureSplit split_by_seed(const Names& seeds, double fraction, Stream stream) {
  std::map<std::string, std::vector<std::size_t>> families;
  for (std::size_t row = 0; row < seeds.size(); ++row) families[seeds[row]].push_back(row);
  std::vector<std::vector<std::size_t>> order;
  order.reserve(families.size());
  for (const auto& [seed, rows] : families) order.push_back(rows);
  Random(stream).shuffle(order);
  FailureSplit split;
  for (const std::vector<std::size_t>& rows : order) {
    const auto held = static_cast<double>(split.held_out.size());
    const bool is_held = !split.trained.empty() &&
                         held <= fraction * (held + static_cast<double>(split.trained.size()));
    std::ranges::copy(rows, std::back_inserter(is_held ? split.held_out : split.trained));
  }
  return split;
}

}  // namespace deepassay::repair
