// The command as a process: its standard streams and its signals.
#pragma once

namespace pixlane::cli {

/// Call it first, before there is another thread. Closed standard streams then stay unusable without giving their
/// numbers to files, and Ctrl-C or `kill` ends the process without leaving a temporary file.
void set_up_process();

}  // namespace pixlane::cli
