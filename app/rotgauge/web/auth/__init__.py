"""Who may read the pages and the API: the token, the login form and its cookie."""
