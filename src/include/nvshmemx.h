// <nvshmem.h> declares everything.
#pragma once

#include <nvshmem.h>
