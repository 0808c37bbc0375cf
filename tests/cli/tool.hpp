#pragma once

#include <string>
#include <vector>

namespace restride::test {

struct tool_outcome {
  int status = 0;  ///< The exit status, or 128 plus the signal that ended it.
  std::string out;
  std::string err;
};

/// Runs the `restride` command in a process of its own. The environment variable RESTRIDE_CLI
/// gives its path where it is no longer in the build tree. `settings`, as NAME=VALUE, override the
/// environment.
tool_outcome run_tool(std::vector<std::string> arguments, std::vector<std::string> settings = {});

}  // namespace restride::test
