"""A folder for each domain. A worker runs each folder's `tasks`, which the API never imports."""
