#pragma once

#include <belfry/hal/gpu/portable/library_types.h>
