"""The descent loop, its schedules and the maps that it starts from."""
