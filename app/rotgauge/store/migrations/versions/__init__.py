"""A released migration is never edited. List a new one in `database.REVISIONS` too."""
