#pragma once

#include <belfry/hal/gpu/portable/hip_bfloat16.h>

#include "hip_bf16.h"
