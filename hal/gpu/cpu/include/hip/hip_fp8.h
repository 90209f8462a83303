#pragma once

#include <belfry/hal/gpu/portable/hip_fp8.h>
