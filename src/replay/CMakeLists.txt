add_library(platoon_replay INTERFACE)
add_library(platoon::replay ALIAS platoon_replay)
