#include <cstdio>
#include <exception>
#include <new>

#if defined(__GLIBC__)
#include <malloc.h>
#endif

#include "command.h"
#include "display.h"

namespace quantiler::cli {
namespace {

/// Tensors come and go by the megabyte. If glibc gave each back to the system, every page of the next would fault.
void keep_freed_memory() {
#if defined(__GLIBC__)
  mallopt(M_MMAP_THRESHOLD, 32 << 20);
  mallopt(M_TRIM_THRESHOLD, 256 << 20);
  mallopt(M_TOP_PAD, 4 << 20);
#endif
}

std::vector<Command> all_commands() {
  return {compile_command(), calibrate_command(), run_command(),  verify_command(),
          bench_command(),   export_command(),    test_command(), opt_command(),
          inspect_command(), gen_command(),       hash_command(), diff_command()};
}

}  // namespace
}  // namespace quantiler::cli

int main(int argc, char** argv) {
  using namespace quantiler::cli;
  keep_freed_memory();
  try {
    const Status status = run_command_line(all_commands(), argc, argv);
    if (std::fflush(stdout) == 0) return static_cast<int>(status);
    print_error("cannot write to standard output");
  } catch (const std::bad_alloc&) {
    std::fputs("quantiler: out of memory: the job needs more than this process's limit\n", stderr);
  } catch (const std::exception& error) {
    print_error(error.what());
  } catch (...) {
    print_error("an unknown exception was thrown");
  }
  return static_cast<int>(Status::bad_input);
}
