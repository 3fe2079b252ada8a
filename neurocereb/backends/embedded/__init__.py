"""The native engine as a Lava Process. It has its own folder, since Lava runs every file in it."""
