// Makes a value the first time that it is asked for.
#pragma once

#include <map>

namespace pixlane::core {

template <class Key, class Value, class Make>
Value once(std::map<Key, Value>& known, const Key& key, const Make& make) {
  const auto found = known.find(key);
  return found != known.end() ? found->second : known[key] = make();
}

}  // namespace pixlane::core
