#include "project/program/program.hpp"

#include <algorithm>

#include "core/folder.hpp"
#include "core/hash.hpp"
#include "core/input_files.hpp"
#include "core/interrupt.hpp"
#include "core/mapping.hpp"
#include "core/process/process.hpp"
#include "core/process/write_guard.hpp"
#include "core/process/write_tracer.hpp"
#include "project/keys.hpp"
#include "project/program/launchers.hpp"
#include "project/program/local_code.hpp"
#include "project/program/notebook.hpp"
#include "project/program/read_record.hpp"
#include "project/program/variables.hpp"

namespace deepassay {
namespace {

namespace fs = std::filesystem;

Names texts_or_none(const Setting& section, const char* key) {
  const Setting* found = section.find(key);
  return found != nullptr ? found->texts() : Names();
}

void read_module_name(const Setting& module, Program& program) {
  const std::string& name = module.text();
  if (name.empty() || name.starts_with('.') || name.ends_with('.') || name.ends_with(".py") ||
      name.find_first_of("/\\ ") != std::string::npos)
    module.fail("{} is no module's name; write it as for 'python -m', such as digits.train",
                quote(name));
  program.script = name;
  program.is_module = true;
}

void read_script_path(const Setting& script, const Path& folder, Program& program) {
  const Path path = weakly_canonical(folder / script.text());
  if (!is_regular_file(path)) script.fail("there is no file {}", path.string());
  if (to_lower(path.extension().string()) == ".ipynb") program.cells = read_code_cells(path);
  program.script = path.lexically_relative(program.folder);
}

void read_script(const Setting& section, const Path& folder, Program& program) {
  const Setting* named_module = section.find("module");
  Names words = named_module != nullptr ? Names{"python", "-m", named_module->text()}
                                        : Names{section.at("script").text()};
  std::ranges::copy(texts_or_none(section, "args"), std::back_inserter(words));
  refuse_launcher(words);
  if (named_module != nullptr) {
    read_module_name(*named_module, program);
  } else {
    read_script_path(section.at("script"), folder, program);
  }
  program.executable = find_python(section, folder);
  program.arguments = texts_or_none(section, "args");
  if (const Setting* engine = section.find("engine"))
    program.tries_engine = engine->word({"auto", "never"}) == "auto";
}

/// Returns the files that the command's words name.
Names read_command(const Setting& section, Program& program) {
  const Setting& command = section.at("command");
  if (!command.is_list() || command.items().empty())
    command.fail("write it as a list of words, such as [Rscript, train.R]; no shell is involved");
  const Names words = command.texts();
  const std::optional<Path> executable = find_executable(words[0], program.folder);
  if (!executable) command.fail("there is no executable {}", quote(words[0]));
  program.executable = *executable;
  program.arguments = {words.begin() + 1, words.end()};
  if (const Setting* format = section.find("format"))
    program.takes_csv = format->word({"npy", "csv"}) == "csv";
  Names files;
  std::ranges::copy_if(words, std::back_inserter(files), [&](const std::string& word) {
    std::error_code ignored;
    return is_regular_file(program.folder / word, ignored);
  });
  return files;
}

Names read_files(const Setting& section, const char* key, const Path& folder) {
  const Names names = texts_or_none(section, key);
  for (const std::string& name : names) {
    if (!exists(folder / name)) section.at(key).fail("there is no {}", (folder / name).string());
  }
  return names;
}

/// No hook runs in a command, so its code is read to see what else it depends on.
void add_local_code(Program& program, const Names& files, Json& parts) {
  const auto own_path = program.environment.find("PYTHONPATH");
  CodeSearch search{.folder = program.folder,
                    .words = program.arguments,
                    .module_path = own_path != program.environment.end()
                                       ? own_path->second
                                       : environment_value("PYTHONPATH"),
                    .written = {program.store.parent_path()}};
  for (const std::string& name : files) search.files.push_back(program.folder / name);
  for (const Path& folder : program.writable) {
    if (!is_within(program.folder, folder)) search.written.push_back(folder);
  }
  LocalCode code = find_local_code(search);
  for (const Path& file : code.files) {
    const std::string name = file.lexically_relative(program.folder).string();
    parts["files"][name] = program.watch(name);
  }
  std::erase_if(code.variables,
                [&](const std::string& name) { return program.environment.contains(name); });
  if (const std::string values = digest_of_variables(code.variables); !values.empty())
    parts["variables"] = values;
}

std::string digest_below(const Path& path, int depth) {
  // The limit ends the recursion when symbolic links form a cycle.
  constexpr int max_depth = 30;
  throw_if_interrupted();
  std::error_code ignored;
  if (is_regular_file(path, ignored)) return digest_of(map_file(path).view());
  if (!is_directory(path, ignored)) return "missing";
  if (depth == max_depth)
    throw InputError("{}: is nested deeper than the limit of {} folders", path.string(), max_depth);
  std::string parts;
  for (const Path& entry : list_folder(path)) {
    if (entry.filename() != "__pycache__")
      parts += entry.filename().string() + digest_below(entry, depth + 1);
  }
  return digest_of(parts);
}

}  // namespace

Path find_python(const Setting& section, const Path& folder) {
  const Setting* named = section.find("python");
  const std::string wanted =
      named != nullptr ? named->text() : environment_value("DEEPASSAY_PYTHON");
  for (const std::string& name : wanted.empty() ? Names{"python", "python3"} : Names{wanted}) {
    if (const std::optional<Path> found = find_executable(name, folder)) return *found;
  }
  section.fail(
      "there is no {} to run; activate your code's environment, or give its Python as 'python'",
      quote(wanted.empty() ? "python" : wanted));
}

std::string digest_of_path(const Path& path) { return digest_below(path, 0); }

std::string Program::watch(const std::string& name) {
  std::error_code missing;
  const Path path = (folder / name).lexically_normal();
  file_times[path] = last_write_time(path, missing);
  return digest_of_path(path);
}

void Program::require_files_unchanged() const {
  require_inputs_unchanged();
  for (const auto& [path, time] : file_times) {
    std::error_code missing;
    if (last_write_time(path, missing) != time)
      throw RunError("{}: changed while the program was being run; run the same command again",
                     path.string());
  }
}

std::string Program::without_secrets(std::string text) const {
  // Hiding values such as "1" or "true" would garble the text.
  constexpr std::size_t shortest_secret = 6;
  for (const auto& [name, value] : environment) {
    if (value.size() < shortest_secret) continue;
    const std::string hidden = "$" + name;
    for (std::size_t at = text.find(value); at != std::string::npos;
         at = text.find(value, at + hidden.size()))
      text.replace(at, value.size(), hidden);
  }
  return text;
}

Program read_program(const Setting& section, const Path& folder, const ProgramHost& host) {
  const auto is_given = [&](const std::string& key) { return section.find(key) != nullptr; };
  if (!section.is_map() ||
      std::ranges::count_if(Names{"script", "module", "command"}, is_given) != 1)
    section.fail("write either {{script: train.py}}, {{module: NAME}} or {{command: [WORD, ...]}}");
  const bool is_script = !is_given("command");
  check_keys(section, keys_of(is_script ? "program (as a script)" : "program (as a command)") +
                          keys_of("program"));
  const Path base = fs::absolute(folder / ".");
  const Setting* own_folder = section.find("folder");
  Program program{
      .folder = weakly_canonical(own_folder != nullptr ? base / own_folder->text() : base),
      .store = weakly_canonical(fs::absolute(host.store)) / "programs",
      .announce = host.announce};
  if (own_folder != nullptr && !is_directory(program.folder))
    own_folder->fail("there is no such folder");
  Names files;
  if (is_script) {
    read_script(section, base, program);
  } else {
    files = read_command(section, program);
  }
  if (const Setting* environment = section.find("environment")) {
    for (const Setting& entry : environment->entries())
      program.environment[entry.name] = entry.text();
  }
  program.inputs = read_files(section, "inputs", program.folder);
  program.raw_files = read_files(section, "raw_files", program.folder);
  for (const std::string& name : read_files(section, "writable", program.folder))
    program.writable.push_back(canonical(program.folder / name));
  // Without the tracer, jobs cannot take turns at a shared path, since nobody sees them write.
  program.runs_alone = !WriteTracer::is_available() && !is_script;
  if (!WriteTracer::is_available() && !WriteGuard::is_available() &&
      std::ranges::count(program.writable, Path("/")) == 0)
    section.fail(
        "this system allows neither ptrace nor Landlock, so the program's mutants could overwrite "
        "your files; to run it all the same, add 'writable: [/]'");
  if (const Setting* timeout = section.find("timeout")) program.timeout = timeout->positive();
  if (const Setting* factor = section.find("time_factor")) program.time_factor = factor->positive();

  Json parts{{"protocol", protocol_version},
             {"program", is_script ? program.script.string() : section.at("command").texts()[0]},
             {"arguments", program.arguments},
             {"environment", program.environment},
             {"version", texts_or_none(section, "version")},
             {"csv", program.takes_csv}};
  if (program.is_module) parts["is_module"] = true;
  for (const Names* names : {&files, &program.inputs, &program.raw_files}) {
    for (const std::string& name : *names) parts["files"][name] = program.watch(name);
  }
  if (!is_script) add_local_code(program, files, parts);
  program.digest = digest_of(to_text(parts));
  if (!is_script) apply_read_record(program);
  return program;
}

}  // namespace deepassay
