#pragma once

#error "Belfry's CPU executor does not support run-time compilation"
