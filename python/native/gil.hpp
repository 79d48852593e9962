// Working without the GIL, in a way that survives the interpreter's exit and hears Ctrl-C.
#pragma once

#include <cstdint>
#include <functional>

namespace pixlane::python {

/// What becomes of work that Ctrl-C has stopped, if the program's own handler then raises nothing.
enum class Repeat : std::uint8_t {
  safely,  ///< It starts again.
  never,   ///< It may have used up a pipe, so it is stopped only under Python's default handler, which always raises.
};

/// Call it once, with the GIL.
void note_main_thread();

/// Calls `work` without the GIL. On the main thread, Ctrl-C stops it and raises what the handler raises.
void without_gil(Repeat repeat, const std::function<void()>& work);

}  // namespace pixlane::python
