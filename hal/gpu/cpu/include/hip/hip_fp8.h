#pragma once

#error "Belfry's CPU executor does not support fp8 types"
