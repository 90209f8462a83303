# From the lowest layer to the highest. docs/architecture.md says what each is for.
add_subdirectory(settings)
add_subdirectory(bootstrap)
add_subdirectory(runtime)
add_subdirectory(testing)
add_subdirectory(backend)
add_subdirectory(api)
add_subdirectory(cli)
