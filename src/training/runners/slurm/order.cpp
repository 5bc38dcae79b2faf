#include "training/runners/slurm/order.hpp"

#include <map>
#include <tuple>

#include "core/registry.hpp"
#include "training/runners/slurm/ledger.hpp"
#include "training/runners/slurm/query_files.hpp"
#include "training/trainers/trial_data.hpp"

namespace deepassay::cluster {
namespace {

// Each type lists its members once, for both directions. The structured bindings stop compiling
// when a type gains one.
// clang-format off
auto members(Grouping::Middle& x) { auto& [a, b] = x; return std::tie(a, b); }
auto members(Grouping& x) { auto& [a, b, c, d, e, f, g] = x; return std::tie(a, b, c, d, e, f, g); }
auto members(DropRows& x) { auto& [a, b] = x; return std::tie(a, b); }
auto members(CopyRows& x) { auto& [a, b, c, d] = x; return std::tie(a, b, c, d); }
auto members(Relabel& x) { auto& [a, b, c, d] = x; return std::tie(a, b, c, d); }
auto members(ReplaceLabel& x) { auto& [a, b, c, d, e] = x; return std::tie(a, b, c, d, e); }
auto members(NoiseTargets& x) { auto& [a] = x; return std::tie(a); }
auto members(NoiseInputs& x) { auto& [a, b, c] = x; return std::tie(a, b, c); }
auto members(SetLayerField& x) { auto& [a, b, c] = x; return std::tie(a, b, c); }
auto members(SetRecipeField& x) { auto& [a, b] = x; return std::tie(a, b); }
auto members(FreezeLayers& x) { auto& [a] = x; return std::tie(a); }
auto members(ForgetPretraining& /*x*/) { return std::tie(); }
auto members(RescaleInput& x) { auto& [a, b] = x; return std::tie(a, b); }
auto members(CallExtension& x) { auto& [a, b] = x; return std::tie(a, b); }
auto members(ChangeWeights& x) { auto& [a, b, c, d, e] = x; return std::tie(a, b, c, d, e); }
auto members(ChangeNeurons& x) { auto& [a, b, c] = x; return std::tie(a, b, c); }
auto members(ChangeLayer& x) { auto& [a, b] = x; return std::tie(a, b); }
auto members(TapLayer& x) { auto& [a, b] = x; return std::tie(a, b); }
auto members(RowRange& x) { auto& [a, b, c] = x; return std::tie(a, b, c); }
auto members(TableChange& x) { auto& [a, b, c, d, e, f] = x; return std::tie(a, b, c, d, e, f); }
auto members(Trial& x) { auto& [a, b, c, d, e, f, g, h, queries, i, key, work, data] = x; return std::tie(a, b, c, d, e, f, g, h, i); }
auto members(Setting& x) { auto& [a, b, c, d, e] = x; return std::tie(a, b, c, d, e); }
auto members(TaskProject& x) { auto& [a, b, c, d, e, f, g, h] = x; return std::tie(a, b, c, d, e, f, g, h); }
// clang-format on

template <class T, template <class...> class Template>
constexpr bool is_a = false;
template <template <class...> class Template, class... Arguments>
constexpr bool is_a<Template<Arguments...>, Template> = true;

template <class T>
Json pack(const T& value) {
  if constexpr (requires(T& changeable) { members(changeable); }) {
    T copy = value;
    return std::apply([](const auto&... each) { return Json(Json::array_t{pack(each)...}); },
                      members(copy));
  } else if constexpr (is_a<T, std::variant>) {
    return Json::array(
        {value.index(), std::visit([](const auto& one) { return pack(one); }, value)});
  } else if constexpr (is_a<T, std::vector>) {
    Json items = Json::array();
    for (const auto& item : value) items.push_back(pack(item));
    return items;
  } else if constexpr (is_a<T, std::optional>) {
    return value ? pack(*value) : Json();
  } else {
    return value;
  }
}

template <class T>
void unpack(const Json& packed, T& value);

template <class Choices, std::size_t... Indices>
void unpack_choice(const Json& packed, Choices& value, std::index_sequence<Indices...> /*all*/) {
  ((packed.at(0) == Indices ? unpack(packed.at(1), value.template emplace<Indices>()) : void()),
   ...);
}

template <class T>
void unpack(const Json& packed, T& value) {
  if constexpr (requires { members(value); }) {
    [[maybe_unused]] std::size_t next = 0;
    std::apply([&](auto&... each) { (unpack(packed.at(next++), each), ...); }, members(value));
  } else if constexpr (is_a<T, std::variant>) {
    unpack_choice(packed, value, std::make_index_sequence<std::variant_size_v<T>>());
  } else if constexpr (is_a<T, std::vector>) {
    for (const Json& item : packed) unpack(item, value.emplace_back());
  } else if constexpr (is_a<T, std::optional>) {
    if (!packed.is_null()) unpack(packed, value.emplace());
  } else {
    value = packed.get<T>();
  }
}

template <class T>
T unpacked(const Json& packed) {
  T value{};
  unpack(packed, value);
  return value;
}

}  // namespace

Json order_of(std::span<const Job> jobs, const engine::Device& device, const Path& submission) {
  Json order{{"variants", Json::array()}, {"jobs", Json::array()}};
  std::map<std::string, std::size_t> numbers;
  const auto number_of = [&](const Variant& variant) {
    const auto [entry, is_new] = numbers.emplace(variant.digest, numbers.size());
    if (is_new) order["variants"].push_back(pack(variant.edits));
    return entry->second;
  };
  for (const Job& job : jobs) {
    Json entry{{"key", job.key(device)},     {"variant", number_of(*job.variant)},
               {"stream", job.stream.key()}, {"replicate", job.replicate},
               {"original", job.original},   {"file_digest", job.file_digest},
               {"first_set", job.first_set}, {"end_set", pack(job.end_set)},
               {"stages", Json::array()}};
    for (const auto& stage : job.stages) entry["stages"].push_back(number_of(*stage));
    if (const auto& after = job.after)
      entry["after"] = Json::array({pack(*after->edit), after->stream.key()});
    if (const auto& trial = job.trial) {
      // All trials of a command change the same data.
      order["trial_data"] = Json::array({pack(trial->data->declaration()), trial->data->cpu()});
      entry["trial"] = Json::array({pack(*trial), names_of(trial->queries)});
      for (const NamedSet& query : trial->queries) write_query(query, submission);
    }
    order["jobs"].push_back(std::move(entry));
  }
  return order;
}

std::vector<Job> jobs_in(const Json& order, const Subject& subject, const engine::Device& device,
                         const Path& submission) {
  std::vector<std::shared_ptr<const Variant>> variants;
  for (const Json& edits : order.at("variants"))
    variants.push_back(
        std::make_shared<Variant>(Variant::of(subject, unpacked<std::vector<Edit>>(edits))));
  std::shared_ptr<const TrialData> trial_data;
  if (const auto data = order.find("trial_data"); data != order.end()) {
    trial_data = std::make_shared<const TrialData>(subject, unpacked<Setting>(data->at(0)), device,
                                                   data->at(1).get<std::string>());
  }
  std::vector<Job> jobs;
  for (const Json& entry : order.at("jobs")) {
    Job job{.variant = variants.at(entry.at("variant")),
            .stream = Stream(entry.at("stream")),
            .replicate = entry.at("replicate"),
            .original = entry.at("original"),
            .file_digest = entry.at("file_digest"),
            .first_set = entry.at("first_set"),
            .end_set = unpacked<std::optional<std::size_t>>(entry.at("end_set"))};
    for (const Json& stage : entry.at("stages")) job.stages.push_back(variants.at(stage));
    if (entry.contains("after")) {
      job.after =
          AfterTraining{std::make_shared<ModelEdit>(unpacked<ModelEdit>(entry.at("after")[0])),
                        Stream(entry.at("after")[1])};
    }
    if (entry.contains("trial")) {
      auto trial = unpacked<Trial>(entry.at("trial")[0]);
      for (const std::string& name : entry.at("trial")[1].get<Names>())
        trial.queries.push_back(read_query(name, submission, *subject.test()));
      job = trial_job(trial_data, std::move(trial));
    }
    const bool has_other_weights =
        !job.file_digest.empty() && job.file_digest != subject.file_digest;
    if (entry.at("key") != job.key(device) || has_other_weights)
      throw RunError(
          "the data, the model or deepassay itself changed after the task was submitted");
    jobs.push_back(std::move(job));
  }
  return jobs;
}

// Opening a project adds a program's sections to its file, and each task does that for itself. But
// a file in which the engine's copy has replaced a script spares the tasks a look at that script.
Setting file_for_tasks(const Project& project, Setting given) {
  if (capabilities_of(project.subject).gives_model) given = project.file;
  return given;
}

void write_task_project(const TaskProject& project, const Path& submission) {
  write_record(submission / "project.json", {{"project", pack(project)}});
}

std::optional<TaskProject> read_task_project(const Path& submission) {
  const Json record = read_record(submission / "project.json");
  if (record.is_null()) return std::nullopt;
  return unpacked<TaskProject>(record.at("project"));
}

}  // namespace deepassay::cluster
