#include "core/process/process.hpp"

#include <csignal>

#include "support/files.hpp"

namespace deepassay {
namespace {

Ending run_shell(const Scratch& folder, const std::string& script, double time_limit = 100) {
  create_directories(folder / "own");
  return run_process({.words = {"/bin/sh", "-c", script},
                      .folder = folder / "own",
                      .environment = {{"GIVEN", "a $b; c"}},
                      .log = folder / "log",
                      .writes = {.own = {folder / "own", "/dev"},
                                 .restored = {folder / "tmp"},
                                 .lock = folder / "lock",
                                 .backups = folder / "backups"},
                      .time_limit = time_limit});
}

bool is_alive(const Path& file_with_pid) {
  return kill(std::stoi(content_of(file_with_pid)), 0) == 0;
}

}  // namespace

TEST(Process, TellsHowItEnded) {
  const Scratch folder;
  EXPECT_EQ(run_shell(folder, "echo \"$GIVEN\"; echo oh >&2; cat").kind, Ending::Kind::finished);
  EXPECT_EQ(content_of(folder / "log"), "a $b; c\noh\n");
  EXPECT_EQ(run_shell(folder, "exit 3").reason, "exit status 3");
  EXPECT_EQ(run_shell(folder, "kill -SEGV $$").reason, "signal 11");
}

TEST(Process, LeavesNoDescendant) {
  const std::string daemon =
      "setsid sh -c 'sleep 600 & echo $! > new; mv new pid; wait' & until [ -e pid ]; do :; done; ";
  for (const bool hangs : {false, true}) {
    const Scratch folder;
    EXPECT_EQ(run_shell(folder, daemon + (hangs ? "sleep 600" : ""), hangs ? 3 : 100).kind,
              hangs ? Ending::Kind::timed_out : Ending::Kind::finished);
    EXPECT_FALSE(is_alive(folder / "own/pid"));
  }
}

TEST(Process, WritesOnlyWhereItMay) {
  const Scratch folder;
  folder.write("precious", "mine");
  run_shell(folder,
            "ln -s ../precious link; echo x > link; echo x >> ../precious; rm ../precious; mv "
            "../precious .; echo y > own");
  EXPECT_EQ(content_of(folder / "precious"), "mine");
  EXPECT_EQ(content_of(folder / "own/own"), "y\n");
}

TEST(Process, PutsBackWhatItReplacedInATemporaryFolder) {
  const Scratch folder;
  for (const char* name : {"tmp/best", "tmp/old/data", "tmp/moved", "tmp/log", "tmp/run/a"})
    folder.write(name, name);
  const std::string script =
      "cd ../tmp && echo x >> log && mv run last && mkdir run && echo x > run/a && "
      "echo x > best && rm -r old && mv moved best && echo new > made && cat best";
  EXPECT_EQ(run_shell(folder, script).kind, Ending::Kind::finished);
  EXPECT_EQ(content_of(folder / "log"), "tmp/moved");
  for (const char* name : {"tmp/best", "tmp/old/data", "tmp/moved", "tmp/log", "tmp/run/a"})
    EXPECT_EQ(content_of(folder / name), name);
  EXPECT_EQ(content_of(folder / "tmp/made"), "new\n");
}

}  // namespace deepassay
