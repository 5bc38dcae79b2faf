#include "project/program/extension.hpp"

#include <algorithm>
#include <cmath>
#include <mutex>
#include <set>
#include <sstream>

#include "core/hash.hpp"
#include "formats/bytes.hpp"
#include "project/keys.hpp"
#include "project/program/local_code.hpp"
#include "project/program/variables.hpp"

namespace deepassay {

/// The pool starts one worker per concurrent call, and each worker loads every function.
class PythonPool {
 public:
  PythonPool(Path python, Path folder, ProgramHost host)
      : python_(std::move(python)), folder_(std::move(folder)), host_(std::move(host)) {}

  /// This must be called before any other thread uses the pool.
  Message load(const Message& request) {
    Message answer = ask(request);
    loads_.push_back(request);
    return answer;
  }

  Message ask(const Message& request) {
    std::unique_ptr<PythonWorker> worker = take_worker();
    Message answer = worker->ask(request);
    const std::scoped_lock lock(mutex_);
    idle_.push_back(std::move(worker));
    announce(answer.fields.at("printed"));
    const std::string traceback = answer.fields.value("traceback", "");
    if (tracebacks_.insert(traceback).second) announce(traceback);
    if (answer.fields.contains("error"))
      throw ExtensionError(answer.fields.at("error").get<std::string>());
    return answer;
  }

 private:
  std::unique_ptr<PythonWorker> take_worker() {
    {
      const std::scoped_lock lock(mutex_);
      std::erase_if(idle_, [](const auto& worker) { return !worker->is_alive(); });
      if (!idle_.empty()) {
        std::unique_ptr<PythonWorker> worker = std::move(idle_.back());
        idle_.pop_back();
        return worker;
      }
    }
    auto worker = std::make_unique<PythonWorker>(python_, folder_, host_.announce);
    for (const Message& request : loads_) {
      if (const Json answer = worker->ask(request).fields; answer.contains("error"))
        throw ExtensionError(answer.at("error").get<std::string>());
    }
    return worker;
  }

  void announce(const std::string& text) const {
    std::istringstream lines(text);
    for (std::string line; std::getline(lines, line);) host_.announce(printable(line));
  }

  Path python_;
  Path folder_;
  ProgramHost host_;
  std::vector<Message> loads_;
  std::mutex mutex_;
  std::vector<std::unique_ptr<PythonWorker>> idle_;
  /// All instances of a mutant fail alike, so each distinct traceback is shown only once.
  std::set<std::string> tracebacks_;
};

namespace {

/// This is far above any real source file, and stops a data file from being read as one.
constexpr std::size_t max_source_bytes = 10'000'000;

std::filesystem::file_time_type latest_write(const Path& path) {
  std::error_code ignored;
  auto latest = last_write_time(path, ignored);
  for (const auto& entry : std::filesystem::recursive_directory_iterator(path, ignored))
    latest = std::max(latest, entry.last_write_time(ignored));
  return latest;
}

Setting as_map(const Setting& entry) {
  if (entry.is_map()) return entry;
  Setting function = entry;
  function.name = "function";
  return {Setting::Kind::map, entry.name, "", {function}, entry.place};
}

Extension read_extension(const Setting& given, const std::string& kind, const Path& folder,
                         const std::shared_ptr<PythonPool>& pool) {
  Extension extension{.kind = kind, .name = given.name, .entry = as_map(given), .pool = pool};
  const auto is_plain = [](unsigned char letter) {
    return std::isalnum(letter) != 0 || letter == '_';
  };
  if (!std::ranges::all_of(given.name, is_plain))
    given.fail("name it with letters, digits and underscores");
  const Options own = kind == "change" ? Options() : keys_of("extensions." + kind + "s.NAME");
  check_keys(extension.entry, keys_of("extensions.KIND.NAME") + own);
  const Setting& named = extension.entry.at("function");
  const std::size_t colon = named.text().rfind(':');
  if (colon == std::string::npos) named.fail("write FILE:FUNCTION, as in ideas.py:{}", given.name);
  const Path file = (folder / named.text().substr(0, colon)).lexically_normal();
  const std::string function = named.text().substr(colon + 1);
  const std::string source =
      named.placing_errors([&] { return decode_text(read_file(file, max_source_bytes)); });
  std::string parts = function + digest_of(source);
  if (const Setting* inputs = extension.entry.find("inputs")) {
    for (const std::string& name : inputs->texts()) {
      if (!exists(folder / name)) inputs->fail("there is no {}", (folder / name).string());
      extension.file_times[folder / name] = latest_write(folder / name);
      parts += digest_of_path(folder / name);
    }
  }
  const LocalCode code = find_local_code({.folder = folder,
                                          .files = {file},
                                          .module_path = environment_value("PYTHONPATH"),
                                          .counts_data = true});
  for (const Path& used : code.files) {
    extension.file_times[used] = latest_write(used);
    parts += digest_of_path(used);
  }
  extension.digest = digest_of(parts + digest_of_variables(code.variables));
  const Json request{{"kind", kind},
                     {"name", given.name},
                     {"file", file.string()},
                     {"function", function},
                     {"source", source}};
  try {
    extension.meaning = pool->load(Message{request}).fields.at("meaning");
  } catch (const ExtensionError& error) {
    named.fail("{}", error.what());
  }
  if (extension.meaning.empty()) extension.meaning = named.text();
  return extension;
}

}  // namespace

std::vector<Array> Extension::call(Message request, Stream stream) const {
  request.fields.update({{"kind", kind}, {"name", name}, {"seed", stream.key() >> 33U}});
  try {
    std::vector<Array> arrays = pool->ask(request).arrays;
    // Only an operator's results are stored, so only there would a change do lasting harm.
    for (const auto& [path, time] : file_times) {
      if (kind == "operator" && latest_write(path) != time)
        throw RunError("{}: changed while it was in use; run the same command again",
                       path.string());
    }
    return arrays;
  } catch (const ExtensionError& error) {
    throw ExtensionError(fmt::format("the {} {}: {}", kind, quote(name), error.what()));
  }
}

Extensions read_extensions(const Setting& section, const Path& folder, const ProgramHost& host) {
  check_keys(section, keys_of("extensions"));
  if (section.entries().empty()) return {};
  const Path base = weakly_canonical(absolute(folder / "."));
  const auto pool = std::make_shared<PythonPool>(find_python(section, base), base, host);
  Extensions all;
  for (const std::string kind : {"operator", "feature", "metric", "change"}) {
    const Setting* listed = section.find(kind + "s");
    if (listed == nullptr) continue;
    for (const Setting& entry : listed->entries())
      all.push_back(std::make_shared<Extension>(read_extension(entry, kind, base, pool)));
  }
  return all;
}

Extensions of_kind(const Extensions& all, std::string_view kind) {
  Extensions some = all;
  std::erase_if(some, [&](const auto& extension) { return extension->kind != kind; });
  return some;
}

std::shared_ptr<const Extension> find_extension(const Extensions& all, std::string_view kind,
                                                std::string_view name) {
  const auto found = std::ranges::find_if(all, [&](const auto& extension) {
    return extension->kind == kind && extension->name == name;
  });
  return found != all.end() ? *found : nullptr;
}

Json plain_value(const Setting& setting) {
  if (setting.is_null()) return nullptr;
  if (setting.is("true") || setting.is("false")) return setting.flag();
  if (setting.is_scalar()) {
    const double number = parse_number(setting.scalar).value_or(NAN);
    if (!std::isfinite(number)) return setting.scalar;
    const bool is_whole = number == std::floor(number) && std::abs(number) < 1e15;
    return is_whole ? Json(static_cast<std::int64_t>(number)) : Json(number);
  }
  Json all = setting.is_map() ? Json::object() : Json::array();
  for (const Setting& child : setting.children)
    (setting.is_map() ? all[child.name] : all.emplace_back()) = plain_value(child);
  return all;
}

Array target_array(std::span<const float> targets, std::size_t classes, std::size_t width) {
  if (classes == 0) {
    const auto columns = static_cast<std::int64_t>(width);
    return {{std::ssize(targets) / columns, columns},
            std::vector<float>(targets.begin(), targets.end())};
  }
  std::vector<std::int64_t> labels(targets.size());
  std::ranges::transform(targets, labels.begin(),
                         [](float label) { return static_cast<std::int64_t>(label); });
  return {{std::ssize(targets)}, std::move(labels)};
}

}  // namespace deepassay
