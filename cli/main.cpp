#include <csignal>
#include <iostream>

#include "cli/command_line.hpp"

int main(int argc, char** argv) {
  // Past a file size limit, a write then fails with a message, and the partial file is removed.
  std::signal(SIGXFSZ, SIG_IGN);
  return static_cast<int>(restride::cli::run(argc, argv, std::cout, std::cerr));
}
