#pragma once

/// The libraries hide every symbol that is not marked so. Each public header marks its namespace.
#define RESTRIDE_EXPORT __attribute__((visibility("default")))
