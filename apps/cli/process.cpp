// The command as a process: its standard streams and its signals.
#include "apps/cli/process.hpp"

#include <fcntl.h>
#include <pthread.h>
#include <unistd.h>

#include <csignal>
#include <cstdio>
#include <thread>
#include <tuple>

#include "pixlane/io.hpp"

namespace pixlane::cli {
namespace {

// Each is opened the wrong way round, so that using it fails as it would have. Only messages are thrown away.
void occupy_closed_streams() {
  for (const int descriptor : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) {
    if (fcntl(descriptor, F_GETFD) < 0) open("/dev/null", descriptor == STDOUT_FILENO ? O_RDONLY : O_WRONLY);
  }
}

void end_on_one_of(sigset_t signals) {
  int number = 0;
  sigwait(&signals, &number);
  std::ignore = ftrylockfile(stderr);  // The writes that now fail are not worth a message.
  abandon_writes();
  pthread_sigmask(SIG_UNBLOCK, &signals, nullptr);
  std::raise(number);
}

}  // namespace

void set_up_process() {
  occupy_closed_streams();
  std::signal(SIGXFSZ, SIG_IGN);  // A file size limit is then an error like a full disk, and is cleaned up after.
  sigset_t signals;
  sigemptyset(&signals);
  for (const int number : {SIGINT, SIGTERM, SIGHUP}) {
    struct sigaction now{};
    if (sigaction(number, nullptr, &now) == 0 && now.sa_handler == SIG_DFL) sigaddset(&signals, number);
  }
  pthread_sigmask(SIG_BLOCK, &signals, nullptr);
  std::thread(end_on_one_of, signals).detach();
}

}  // namespace pixlane::cli
