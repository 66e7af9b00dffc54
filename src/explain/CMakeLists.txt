add_library(platoon_explain INTERFACE)
add_library(platoon::explain ALIAS platoon_explain)
