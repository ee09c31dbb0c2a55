"""What a picture file says about its picture, and how that is rid of the unmarked pictures in it."""
