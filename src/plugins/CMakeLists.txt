foreach(folder binpack gang noderules topology)
  add_subdirectory(${folder})
endforeach()
