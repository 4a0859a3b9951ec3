"""The descent loop, and the schedules that it follows."""
