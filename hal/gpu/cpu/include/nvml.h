// The types with which programs look for a multi-node NVLink fabric. They load NVML itself with
// dlopen(), so these have its layout, and none of its functions is declared.
#pragma once

// NOLINTBEGIN(readability-identifier-naming)
#define NVML_API_VERSION 13
#define NVML_GPU_FABRIC_UUID_LEN 16
#define NVML_GPU_FABRIC_STATE_COMPLETED 3
#define nvmlGpuFabricInfo_v2 static_cast<unsigned>(sizeof(nvmlGpuFabricInfo_v2_t) | (2U << 24U))

enum nvmlReturn_t : int { NVML_SUCCESS = 0, NVML_ERROR_NOT_SUPPORTED = 3 };
enum nvmlGpuP2PStatus_t : int { NVML_P2P_STATUS_OK = 0 };
enum nvmlGpuP2PCapsIndex_enum : int {
  NVML_P2P_CAPS_INDEX_READ,
  NVML_P2P_CAPS_INDEX_WRITE,
  NVML_P2P_CAPS_INDEX_NVLINK,
  NVML_P2P_CAPS_INDEX_ATOMICS,
};

struct nvmlGpuFabricInfo_v2_t {
  unsigned version;
  unsigned char clusterUuid[NVML_GPU_FABRIC_UUID_LEN];
  nvmlReturn_t status;
  unsigned cliqueId;
  unsigned char state;
  unsigned healthMask;
};

using nvmlDevice_t = struct nvmlDevice_st*;
using nvmlGpuFabricInfoV_t = nvmlGpuFabricInfo_v2_t;
using nvmlGpuP2PCapsIndex_t = nvmlGpuP2PCapsIndex_enum;
// NOLINTEND(readability-identifier-naming)
