// Working without the GIL.
#include "python/native/gil.hpp"

#include <nanobind/nanobind.h>
#include <unistd.h>

#include <atomic>
#include <csignal>
#include <exception>
#include <optional>

#include "pixlane/stop.hpp"

namespace pixlane::python {
namespace {

namespace nb = nanobind;

unsigned long main_thread = 0;
std::atomic<bool> interrupted{false};
struct sigaction pythons_action{};

bool is_function(const struct sigaction& action) {
  return action.sa_handler != SIG_DFL && action.sa_handler != SIG_IGN;
}

// Python's own handler only notes the signal, for when the main thread is back in the interpreter.
class Listener {
 public:
  Listener() {
    interrupted = false;
    struct sigaction action{};
    action.sa_sigaction = on_signal;
    action.sa_flags = SA_SIGINFO | SA_ONSTACK;
    sigaction(SIGINT, &action, &pythons_action);
    if (!is_function(pythons_action)) sigaction(SIGINT, &pythons_action, nullptr);
  }
  ~Listener() { sigaction(SIGINT, &pythons_action, nullptr); }
  Listener(const Listener&) = delete;
  Listener& operator=(const Listener&) = delete;

 private:
  static void on_signal(int number, siginfo_t* details, void* context) {
    if (!is_function(pythons_action)) return;
    if ((pythons_action.sa_flags & SA_SIGINFO) != 0) {
      pythons_action.sa_sigaction(number, details, context);
    } else {
      pythons_action.sa_handler(number);
    }
    interrupted = true;
  }

  StopScope scope_{&interrupted};
};

bool has_default_handler() {
  const nb::module_ signals = nb::module_::import_("_signal");
  return signals.attr("getsignal")(SIGINT).is(signals.attr("default_int_handler"));
}

// Once the interpreter is ending, Python before 3.14 ends a daemon thread here by unwinding its stack, which aborts the
// process in C++. The thread sleeps instead, as it does in later versions.
void take_gil(PyThreadState* state) {
  struct SleepIfUnwound {
    ~SleepIfUnwound() {
      while (!returned) pause();
    }
    bool returned = false;
  } guard;
  PyEval_RestoreThread(state);
  guard.returned = true;
}

std::exception_ptr attempt(bool listens, const std::function<void()>& work) {
  PyThreadState* state = PyEval_SaveThread();
  std::exception_ptr failure;
  try {
    std::optional<Listener> listener;
    if (listens) listener.emplace();
    work();
  } catch (...) {
    failure = std::current_exception();
  }
  take_gil(state);
  return failure;
}

}  // namespace

void note_main_thread() {
  main_thread = nb::cast<unsigned long>(nb::module_::import_("threading").attr("main_thread")().attr("ident"));
}

void without_gil(Repeat repeat, const std::function<void()>& work) {
  const bool listens =
      PyThread_get_thread_ident() == main_thread && (repeat == Repeat::safely || has_default_handler());
  std::exception_ptr failure;
  do {
    if (PyErr_CheckSignals() != 0) throw nb::python_error();
    failure = attempt(listens, work);
  } while (failure && listens && interrupted);
  if (failure) std::rethrow_exception(failure);
}

}  // namespace pixlane::python
