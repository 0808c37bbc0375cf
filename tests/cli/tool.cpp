#include "cli/tool.hpp"

#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cstdlib>
#include <system_error>

#include "support/files.hpp"

namespace restride::test {

tool_outcome run_tool(std::vector<std::string> arguments, std::vector<std::string> settings) {
  const char* moved = std::getenv("RESTRIDE_CLI");
  std::string tool = moved != nullptr ? moved : RESTRIDE_BUILT_CLI;
  std::vector<char*> argv{tool.data()};
  for (auto& argument : arguments) argv.push_back(argument.data());
  argv.push_back(nullptr);
  // A look-up finds the first of a name.
  std::vector<char*> environment;
  environment.reserve(settings.size());
  for (auto& setting : settings) environment.push_back(setting.data());
  for (char** entry = environ; *entry != nullptr; ++entry) environment.push_back(*entry);
  environment.push_back(nullptr);

  const scratch_folder captures;
  const std::string out = captures.path("out");
  const std::string err = captures.path("err");
  posix_spawn_file_actions_t redirect;
  posix_spawn_file_actions_init(&redirect);
  posix_spawn_file_actions_addopen(&redirect, STDOUT_FILENO, out.c_str(), O_WRONLY | O_CREAT, 0600);
  posix_spawn_file_actions_addopen(&redirect, STDERR_FILENO, err.c_str(), O_WRONLY | O_CREAT, 0600);
  pid_t child = 0;
  const int problem =
      posix_spawn(&child, tool.c_str(), &redirect, nullptr, argv.data(), environment.data());
  posix_spawn_file_actions_destroy(&redirect);
  if (problem != 0) {
    throw std::system_error{problem, std::generic_category(), tool + " (set RESTRIDE_CLI)"};
  }

  int ending = 0;
  waitpid(child, &ending, 0);
  return {WIFEXITED(ending) ? WEXITSTATUS(ending) : 128 + WTERMSIG(ending), read_file(out),
          read_file(err)};
}

}  // namespace restride::test
