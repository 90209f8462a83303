// NVTX's marks and ranges. No profiler can attach to the CPU executor, and without one they do
// nothing.
#pragma once

#include <cstdint>

#define NVTX_VERSION 3
#define NVTX_NO_PUSH_POP_TRACKING (-2)
#define NVTX_EVENT_ATTRIB_STRUCT_SIZE static_cast<std::uint16_t>(sizeof(nvtxEventAttributes_t))

// NOLINTBEGIN(readability-identifier-naming)
inline namespace belfry_cpu {

using nvtxRangeId_t = std::uint64_t;

enum nvtxColorType_t : int { NVTX_COLOR_UNKNOWN, NVTX_COLOR_ARGB };
enum nvtxMessageType_t : int { NVTX_MESSAGE_UNKNOWN, NVTX_MESSAGE_TYPE_ASCII };

struct nvtxEventAttributes_t {
  std::uint16_t version;
  std::uint16_t size;
  std::uint32_t category;
  std::int32_t colorType;
  std::uint32_t color;
  std::int32_t messageType;
  struct {
    const char* ascii;
  } message;
};

inline void nvtxMarkA(const char* /*message*/) {}
inline void nvtxMarkEx(const nvtxEventAttributes_t* /*event*/) {}
inline int nvtxRangePushA(const char* /*message*/) { return NVTX_NO_PUSH_POP_TRACKING; }
inline int nvtxRangePush(const char* message) { return nvtxRangePushA(message); }
inline int nvtxRangePushEx(const nvtxEventAttributes_t* /*event*/) {
  return NVTX_NO_PUSH_POP_TRACKING;
}
inline int nvtxRangePop() { return NVTX_NO_PUSH_POP_TRACKING; }
inline nvtxRangeId_t nvtxRangeStartA(const char* /*message*/) { return 0; }
inline void nvtxRangeEnd(nvtxRangeId_t /*range*/) {}

}  // namespace belfry_cpu
// NOLINTEND(readability-identifier-naming)
