// Choosing a backend for host images: by the cost model, and then by what the runs really took.
#pragma once

#include <array>
#include <limits>

#include "engine/cost/model.hpp"

namespace pixlane::engine {

/// What `Backend::automatic` chooses among.
constexpr std::array candidates{Backend::cpu, Backend::cuda, Backend::hybrid};
/// A call's time on each of them, in milliseconds; infinite on one that is ruled out.
using Times = std::array<double, candidates.size()>;

Times predict(const Model& model, bool compiled);
/// The position in `candidates` of the fastest. `hybrid` occupies both processors, so it has to win clearly.
std::size_t fastest(const Times& times);

/// What stands between an engine and its first run on the GPU.
struct StartupState {
  bool cuda_started = false;
  bool engine_started = false;
  double unprepared_programs = 1;
  bool can_compile = true;
};

double startup_ms(const Costs& costs, const Model& model, const StartupState& startup);

struct Payback {
  double saving_ms = 0;  ///< On each call, by the faster of `cuda` and `hybrid`; negative if both lose.
  double calls = std::numeric_limits<double>::infinity();  ///< How many repay the start.
};

/// `cpu_ms` is a call's time on the CPU. `backend` leaves out the other of `cuda` and `hybrid`.
Payback payback(const Costs& costs, const Model& model, const StartupState& startup, double cpu_ms,
                Backend backend = Backend::automatic);

/// Remembers what one kind of call took on each backend. It follows the model at first, and then gives a few runs to
/// any backend that the model puts within reach of the best time seen. So a wrong profile costs only those runs.
class RunHistory {
 public:
  /// The model is seldom further out than this.
  static constexpr double reach = 2;

  /// Predictions that are far from the last mean another kind of call, and start afresh.
  void expect(const Times& predicted);
  [[nodiscard]] Backend choose() const;
  void record(Backend backend, double milliseconds);
  /// What was seen, or else predicted.
  [[nodiscard]] double cpu_ms() const { return trials_[0].is_over() ? trials_[0].median() : predicted_[0]; }

 private:
  // The latest runs on one backend. Its first allocates, and is not among them.
  struct Trial {
    [[nodiscard]] bool is_over() const { return runs >= 4; }
    [[nodiscard]] double median() const;

    std::size_t runs = 0;
    std::array<double, 7> latest{};
  };

  Times predicted_{};
  std::array<Trial, candidates.size()> trials_{};
};

}  // namespace pixlane::engine
