"""Plain typed values that the other packages exchange. Nothing here does I/O or knows an API's JSON."""
