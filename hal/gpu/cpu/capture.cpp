#include "hal/gpu/cpu/capture.hpp"

#include <algorithm>
#include <map>
#include <utility>

#include "hal/gpu/cpu/graph.hpp"
#include "hal/gpu/cpu/machine.hpp"

namespace belfry::hal::executor {

struct Captures::Capture {
  /// Unique in the process.
  std::uint64_t id = 0;
  hipStreamCaptureMode mode = hipStreamCaptureModeGlobal;
  const HostThread* thread = nullptr;
  const Stream* origin = nullptr;
  std::unique_ptr<Graph> graph = std::make_unique<Graph>();
  /// For each stream in the capture, the nodes that its next would depend on.
  std::map<const Stream*, std::vector<std::size_t>> frontiers;
  bool spoilt = false;

  /// Whether the origin's next node would follow all the others.
  bool is_joined() const {
    std::vector<bool> followed(graph->nodes.size());
    for (const std::size_t number : frontiers.at(origin)) followed[number] = true;
    for (const GraphNode& node : graph->nodes) {
      for (const std::size_t number : node.dependencies) followed[number] = true;
    }
    return std::ranges::find(followed, false) == followed.end();
  }
};

Captures::Captures() = default;
Captures::~Captures() = default;

Captures::Capture* Captures::capture_of(const Stream& stream) {
  const auto found = std::ranges::find_if(
      captures_, [&](const auto& capture) { return capture->frontiers.contains(&stream); });
  return found != captures_.end() ? found->get() : nullptr;
}

Captures::Capture* Captures::with_id(std::uint64_t id) {
  const auto found = std::ranges::find(captures_, id, &Capture::id);
  return found != captures_.end() ? found->get() : nullptr;
}

bool Captures::holds_up(const Capture& capture, const Stream& stream) {
  return stream.is_null && std::ranges::any_of(capture.frontiers, [&](const auto& member) {
           return member.first->device == stream.device &&
                  member.first->flags != hipStreamNonBlocking;
         });
}

void Captures::remove(const Capture& capture) {
  std::erase_if(captures_, [ended = &capture](const auto& other) { return other.get() == ended; });
  any_ = !captures_.empty();
}

template <class Action>
std::optional<hipError_t> Captures::divert(const Stream& stream, Action action) {
  if (!any_) return std::nullopt;
  const std::scoped_lock lock(mutex_);
  if (Capture* capture = capture_of(stream)) {
    return capture->spoilt ? hipErrorStreamCaptureInvalidated : action(*capture);
  }
  std::optional<hipError_t> status;
  for (const auto& capture : captures_) {
    if (!holds_up(*capture, stream)) continue;
    capture->spoilt = true;
    status = hipErrorStreamCaptureImplicit;
  }
  return status;
}

Captures::Status Captures::status_of(const Stream& stream) {
  const std::scoped_lock lock(mutex_);
  if (const Capture* capture = capture_of(stream)) {
    return {hipSuccess,
            capture->spoilt ? hipStreamCaptureStatusInvalidated : hipStreamCaptureStatusActive,
            capture->id};
  }
  const bool held_up =
      std::ranges::any_of(captures_, [&](const auto& other) { return holds_up(*other, stream); });
  return {held_up ? hipErrorStreamCaptureImplicit : hipSuccess};
}

hipError_t Captures::begin(const Stream& stream, hipStreamCaptureMode mode,
                           const HostThread& thread) {
  static std::atomic<std::uint64_t> begun{0};
  if (stream.is_null) return hipErrorStreamCaptureUnsupported;
  const std::scoped_lock lock(mutex_);
  if (capture_of(stream) != nullptr) return hipErrorIllegalState;
  Capture& capture = *captures_.emplace_back(std::make_unique<Capture>());
  capture.id = ++begun;
  capture.mode = mode;
  capture.thread = &thread;
  capture.origin = &stream;
  capture.frontiers.try_emplace(&stream);
  any_ = true;
  return hipSuccess;
}

hipError_t Captures::end(const Stream& stream, const HostThread& thread,
                         std::unique_ptr<Graph>& graph) {
  const std::scoped_lock lock(mutex_);
  Capture* capture = capture_of(stream);
  if (capture == nullptr) return hipErrorIllegalState;
  if (capture->origin != &stream) {
    capture->spoilt = true;
    return hipErrorStreamCaptureUnmatched;
  }
  if (capture->mode != hipStreamCaptureModeRelaxed && capture->thread != &thread) {
    return hipErrorStreamCaptureWrongThread;
  }
  const hipError_t status = capture->spoilt        ? hipErrorStreamCaptureInvalidated
                            : capture->is_joined() ? hipSuccess
                                                   : hipErrorStreamCaptureUnjoined;
  if (status == hipSuccess) graph = std::move(capture->graph);
  remove(*capture);
  return status;
}

void Captures::forget(const Stream& stream) {
  if (!any_) return;
  const std::scoped_lock lock(mutex_);
  Capture* capture = capture_of(stream);
  if (capture == nullptr) return;
  capture->frontiers.erase(&stream);
  if (capture->origin == &stream) remove(*capture);
}

std::optional<hipError_t> Captures::add(const Stream& stream, Operation& operation) {
  return divert(stream, [&](Capture& capture) {
    std::vector<std::size_t>& frontier = capture.frontiers.at(&stream);
    frontier = {capture.graph->add(std::move(operation), stream.device, frontier).number};
    return hipSuccess;
  });
}

std::optional<hipError_t> Captures::mark(const Stream& stream, CapturePoint& point) {
  return divert(stream, [&](const Capture& capture) {
    point = {capture.id, capture.frontiers.at(&stream)};
    return hipSuccess;
  });
}

hipError_t Captures::join(const Stream& stream, const CapturePoint& point) {
  const std::scoped_lock lock(mutex_);
  Capture* capture = with_id(point.capture);
  if (capture == nullptr) return hipErrorCapturedEvent;
  if (capture->spoilt) return hipErrorStreamCaptureInvalidated;
  if (stream.is_null) {
    capture->spoilt = true;
    return hipErrorStreamCaptureImplicit;
  }
  if (Capture* own = capture_of(stream); own != nullptr && own != capture) {
    own->spoilt = capture->spoilt = true;
    return hipErrorStreamCaptureMerge;
  }
  std::vector<std::size_t>& frontier = capture->frontiers[&stream];
  for (const std::size_t number : point.frontier) {
    if (std::ranges::find(frontier, number) == frontier.end()) frontier.push_back(number);
  }
  return hipSuccess;
}

std::optional<hipError_t> Captures::refuse(const Stream& stream, hipError_t error) {
  return divert(stream, [&](Capture& capture) {
    capture.spoilt = true;
    return error;
  });
}

hipError_t Captures::permit_wait_for(const Stream& stream) {
  return refuse(stream, hipErrorStreamCaptureUnsupported).value_or(hipSuccess);
}

hipError_t Captures::permit_unsafe_call(const HostThread& thread) {
  if (thread.capture_mode == hipStreamCaptureModeRelaxed) return hipSuccess;
  const std::scoped_lock lock(mutex_);
  hipError_t status = hipSuccess;
  for (const auto& capture : captures_) {
    const bool forbids = capture->thread == &thread
                             ? capture->mode != hipStreamCaptureModeRelaxed
                             : capture->mode == hipStreamCaptureModeGlobal &&
                                   thread.capture_mode == hipStreamCaptureModeGlobal;
    if (!forbids) continue;
    capture->spoilt = true;
    status = hipErrorStreamCaptureUnsupported;
  }
  return status;
}

void Captures::spoil(const CapturePoint& point) {
  const std::scoped_lock lock(mutex_);
  if (Capture* capture = with_id(point.capture)) capture->spoilt = true;
}

bool Captures::spoil_all() {
  if (!any_) return false;
  const std::scoped_lock lock(mutex_);
  for (const auto& capture : captures_) capture->spoilt = true;
  return !captures_.empty();
}

}  // namespace belfry::hal::executor
