platoon_library(health SOURCES capacity_type.cc known_signals.cc node_health.cc PUBLIC platoon::scheduler)
