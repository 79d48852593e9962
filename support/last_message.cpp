// The message has no destructor of C++'s, so a caller's own thread-local and exit handlers may still make calls.
#include "support/last_message.hpp"

#include <pthread.h>

#include <cstdlib>
#include <cstring>

namespace pixlane::core {
namespace {

thread_local bool has_message = false;

pthread_key_t message_key() {
  static const pthread_key_t key = [] {
    pthread_key_t made{};
    pthread_key_create(&made, std::free);
    return made;
  }();
  return key;
}

}  // namespace

void set_last_message(const char* text) noexcept {
  has_message = text != nullptr;
  if (!has_message) return;
  void* earlier = pthread_getspecific(message_key());
  pthread_setspecific(message_key(), strdup(text));
  std::free(earlier);
}

const char* last_message() noexcept {
  if (!has_message) return "";
  const void* text = pthread_getspecific(message_key());
  return text != nullptr ? static_cast<const char*>(text) : "there is not enough memory";
}

}  // namespace pixlane::core
