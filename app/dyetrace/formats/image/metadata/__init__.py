"""A picture's metadata, and removing the unmarked thumbnails and previews from it."""
