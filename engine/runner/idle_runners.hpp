// The runners of an engine's recent one-off runs, so that a loop over `Engine::run` plans only once.
#pragma once

#include <list>
#include <optional>
#include <string>
#include <vector>

#include "engine/runner/runner.hpp"

namespace pixlane::engine {

/// It serves many threads at once.
class IdleRunners {
 public:
  struct Key {
    std::string text;
    std::optional<ImageSpec> input;  ///< Unset for a batch, of any sizes.
    std::vector<NamedSpec> with;

    friend bool operator==(const Key&, const Key&) = default;
  };
  struct Entry {
    Entry(Key its_key, RunnerSetup setup) : key(std::move(its_key)), runner(std::move(setup)) {}

    [[nodiscard]] std::size_t bytes() const;

    Key key;
    Runner runner;
  };
  /// One entry or none. An entry cannot move, but passes between lists.
  using Taken = std::list<Entry>;

  /// Where there is no such runner, it makes room for the one that the caller is about to make.
  Taken take(const Key& key);
  void put_back(Taken taken);

 private:
  void trim(std::size_t most_for_latest, Taken& dropped);

  std::list<Entry> idle_;  // The most recently used first, under the fork-safe lock.
};

}  // namespace pixlane::engine
