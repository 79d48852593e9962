// Each thread's message from its latest call of the C API, which both shared libraries write.
#pragma once

namespace pixlane::core {

/// Null stands for no message. Without memory for a copy, the message says that instead.
void set_last_message(const char* text) noexcept;
const char* last_message() noexcept;

}  // namespace pixlane::core
