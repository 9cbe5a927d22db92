"""A job of labelling, with its store and its adviser; and the server and page that show it."""
