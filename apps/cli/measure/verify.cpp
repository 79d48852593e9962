// `pixlane verify`: every backend, SIMD target and variant against the reference.
#include <fmt/core.h>

#include "apps/cli/measure/images.hpp"
#include "apps/cli/messages.hpp"
#include "apps/cli/request.hpp"
#include "support/printable.hpp"

namespace pixlane::cli {
namespace {

struct Candidate {
  std::string name;
  EngineOptions options;
};

// Flags that name a backend, a SIMD target or a variant narrow the list.
std::vector<Candidate> candidates(const EngineOptions& asked) {
  const Devices found = pixlane::devices();
  std::vector<Candidate> list;
  const auto add = [&](Backend backend, const std::string& what, const auto& change) {
    EngineOptions options = asked;
    options.backend = backend;
    change(options);
    list.push_back({fmt::format("{} {}", to_string(backend), what), options});
  };
  const auto unfused = [](EngineOptions& options) { options.fusion = false; };
  if (asked.backend == Backend::reference)
    throw UsageError(
        "verify compares the other backends with the reference; choose cpu or cuda, or leave --backend out");
  if (asked.backend != Backend::cuda) {
    for (const std::string& target : asked.simd.empty() ? found.simd_targets : std::vector{asked.simd}) {
      add(Backend::cpu, target, [&](EngineOptions& options) { options.simd = target; });
    }
    add(Backend::cpu, "unfused", unfused);
  }
  if (asked.backend == Backend::cpu) return list;
  if (asked.backend == Backend::automatic && !found.cuda_usable()) {
    fmt::print(stderr, "cuda is skipped: {}\n", found.cuda_problem);
    return list;
  }
  if (asked.variant == Variant::automatic) {
    add(Backend::cuda, "prebuilt", [](EngineOptions& options) { options.compile = Compile::never; });
    if (found.cuda_usable() && !found.nvrtc_problem.empty()) {
      fmt::print(stderr, "fused kernels and variants are skipped: {}\n", found.nvrtc_problem);
      return list;
    }
    add(Backend::cuda, "fused", [](EngineOptions&) {});
    add(Backend::cuda, "unfused", unfused);
    if (asked.backend == Backend::hybrid) add(Backend::hybrid, "bands", [](EngineOptions&) {});
  }
  for (const Variant variant : asked.variant == Variant::automatic ? named_variants() : std::vector{asked.variant}) {
    add(Backend::cuda, std::string(to_string(variant)), [&](EngineOptions& options) { options.variant = variant; });
  }
  return list;
}

bool verify_one(const Request& request, const std::vector<Candidate>& list, const std::string& path) {
  const Image input = read_one(path, request.reading);
  const std::vector<NamedPipeline> results = results_of(request.pipeline);
  std::vector<Image> expected;
  std::string made;
  for (const NamedPipeline& result : results) {
    expected.push_back(Engine({.backend = Backend::reference}).run(result.pipeline, input, request.run_options()));
    made += (made.empty() ? "" : ", ") + expected.back().spec().name();
  }
  fmt::print("{}: {} to {}\n", core::printable(path), input.spec().name(), made);
  bool agreed = true;
  for (const Candidate& candidate : list) {
    std::string verdict;
    try {
      std::vector<Image> actual;
      std::vector<NamedImages> outputs;
      for (std::size_t i = 0; i < results.size(); ++i)
        outputs.push_back({results[i].name, actual.emplace_back(expected[i].spec())});
      Engine(candidate.options)
          .prepare(request.pipeline, input.spec(), request.specs())
          .run_into(input, outputs, request.run_options());
      std::optional<std::string> difference;
      for (std::size_t i = 0; i < results.size() && !difference; ++i)
        difference = apps::difference(expected[i], actual[i]);
      const bool excused = candidate.options.backend != Backend::cpu &&
                           request.pipeline.text().find("sampler=hardware") != std::string::npos;
      agreed = agreed && (!difference || excused);
      verdict = !difference
                    ? "same"
                    : fmt::format("{}: {}", excused ? "differs, as sampler=hardware may" : "DIFFERENT", *difference);
    } catch (const VariantError& refusal) {
      if (request.engine.variant != Variant::automatic) throw;
      verdict = fmt::format("skipped: {}", refusal.what());
    }
    fmt::print("  {:<15} {}\n", candidate.name, verdict);
  }
  return agreed;
}

}  // namespace

int verify(const Arguments& arguments) {
  const Request request(arguments);
  const std::vector<Candidate> list = candidates(request.engine);
  int status = 0;
  for (const std::string& path : arguments.inputs) {
    try {
      if (!verify_one(request, list, path)) status = exit_failed;
    } catch (const Error& error) {
      report(error);
      status = exit_failed;
    }
  }
  return status;
}

}  // namespace pixlane::cli
