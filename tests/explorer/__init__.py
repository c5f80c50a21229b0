"""A package, so that its modules share their browsers."""
