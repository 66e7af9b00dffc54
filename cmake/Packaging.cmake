include(GNUInstallDirs)

foreach(program platoon platoon-agent)
  if(TARGET ${program})
    install(TARGETS ${program})
  endif()
endforeach()
# kubectl finds its plugins by name.
file(MAKE_DIRECTORY ${CMAKE_RUNTIME_OUTPUT_DIRECTORY})
file(CREATE_LINK platoon ${CMAKE_RUNTIME_OUTPUT_DIRECTORY}/kubectl-platoon SYMBOLIC)
install(FILES ${CMAKE_RUNTIME_OUTPUT_DIRECTORY}/kubectl-platoon TYPE BIN)
install(DIRECTORY docs examples TYPE DOC)
install(FILES README.md CHANGELOG.md CONTRIBUTING.md TYPE DOC)
install(FILES LICENSE TYPE DOC RENAME copyright)

set(CPACK_GENERATOR DEB)
set(CPACK_STRIP_FILES ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_MAINTAINER "The platoon project")
set(CPACK_DEBIAN_PACKAGE_SECTION admin)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_DESCRIPTION
    "Starts the pods of a job together or not at all, packs GPUs, and places by link topology.")
include(CPack)
