"""What each feature costs through each interface, beside the fastest peers."""
