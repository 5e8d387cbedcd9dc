"""Reading and writing files, and converting the frames of other libraries."""
