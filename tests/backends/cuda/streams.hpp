// A caller's own CUDA stream, and a graph captured from it.
#pragma once

#include <chrono>
#include <thread>

#include "backends/cuda/device/runtime.hpp"
#include "pixlane/image.hpp"

namespace pixlane::test {

// Not ordered with the default stream, so nothing but the library's own care orders a run with it.
class LoneStream {
 public:
  LoneStream() { gpu::check(cudaStreamCreateWithFlags(&stream_, cudaStreamNonBlocking), "making a stream"); }
  ~LoneStream() { cudaStreamDestroy(stream_); }
  LoneStream(const LoneStream&) = delete;
  LoneStream& operator=(const LoneStream&) = delete;

  [[nodiscard]] cudaStream_t get() const { return stream_; }
  void wait() const { gpu::check(cudaStreamSynchronize(stream_), "waiting"); }
  void delay() const {
    gpu::check(cudaLaunchHostFunc(
                   stream_, [](void*) { std::this_thread::sleep_for(std::chrono::milliseconds(30)); }, nullptr),
               "delaying");
  }
  void copy(const Image& from, Image& to) const {
    gpu::check(cudaMemcpyAsync(to.bytes().data(), from.bytes().data(), from.bytes().size(), cudaMemcpyDefault, stream_),
               "copying");
  }

 private:
  cudaStream_t stream_ = nullptr;
};

// What was captured from a stream, ready to launch.
class CapturedGraph {
 public:
  template <class Work>
  CapturedGraph(const LoneStream& stream, const Work& work) : stream_(stream.get()) {
    gpu::check(cudaStreamBeginCapture(stream_, cudaStreamCaptureModeGlobal), "starting a capture");
    work();
    gpu::check(cudaStreamEndCapture(stream_, &graph_), "ending a capture");
    gpu::check(cudaGraphInstantiate(&executable_, graph_), "instantiating a graph");
  }
  ~CapturedGraph() {
    cudaGraphExecDestroy(executable_);
    cudaGraphDestroy(graph_);
  }
  CapturedGraph(const CapturedGraph&) = delete;
  CapturedGraph& operator=(const CapturedGraph&) = delete;

  void launch() const { gpu::check(cudaGraphLaunch(executable_, stream_), "launching a graph"); }
  [[nodiscard]] std::size_t steps() const {
    std::size_t count = 0;
    gpu::check(cudaGraphGetNodes(graph_, nullptr, &count), "counting a graph's nodes");
    return count;
  }

 private:
  cudaStream_t stream_;
  cudaGraph_t graph_ = nullptr;
  cudaGraphExec_t executable_ = nullptr;
};

}  // namespace pixlane::test
